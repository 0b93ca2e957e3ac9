// Fourier transforms, and the filters of a spectrogram.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::onnx_reader {
namespace {

// The real part, and the imaginary one if the last axis has it.
Values PartsOf(Importer& to, ValueId x) {
  const Shape shape = to.ShapeOf(x);
  if (shape.size() < 2 || shape.back() < 1 || shape.back() > 2) {
    Fail("{} does not end in an axis of 1 or 2", to.TypeOf(x));
  }
  return Unstack(to, x, -1);
}

// Along the last axis. With `one_sided`, only the half that the rest mirrors.
Values Transformed(Importer& to, const Values& parts, bool inverse, bool one_sided) {
  Values results =
      AddComposite(to, Op::kDft, {std::from_range, parts}, {{Attr::kInverse, inverse}});
  if (!one_sided) return results;
  for (ValueId& part : results)
    part = SliceAxis(to, part, -1, {0, to.ShapeOf(part).back() / 2 + 1});
  return results;
}

// The spectrum of so many real samples, from its first half.
void Mirror(Importer& to, Values& parts, int64_t samples) {
  const int64_t last = to.RankOf(parts[0]) - 1;
  for (ValueId& part : parts) {
    const ValueId half = WithLength(to, part, last, samples / 2 + 1);
    ValueId rest = Reverse(to, SliceAxis(to, half, last, {1, (samples + 1) / 2}), {last});
    if (&part != parts.data()) rest = to.Add(Op::kNeg, {rest});
    part = to.Add(Op::kConcat, {half, rest}, {{Attr::kAxis, last}});
  }
}

Values Dft(Call& call) {
  Importer& to = call.to;
  const int64_t given =
      call.Has(2) ? to.KnownInt(call[2]) : call.Int("axis", call.opset < 20 ? 1 : -2);
  const int64_t axis = PositiveAxis(given, call.rank());
  const bool inverse = call.Flag("inverse");
  const bool one_sided = call.Flag("onesided");
  const bool gives_reals = inverse && one_sided;
  const int64_t length = call.shape()[axis];
  const int64_t usual = gives_reals ? 2 * (length - 1) : length;
  const int64_t samples = call.Has(1) ? to.KnownInt(call[1]) : usual;
  Values parts = PartsOf(to, call[0]);
  for (ValueId& part : parts) {
    part = WithLength(to, MoveAxis(to, part, axis, -1), call.rank() - 2, samples);
  }
  if (gives_reals) Mirror(to, parts, samples);
  parts = Transformed(to, parts, inverse, one_sided && !inverse);
  if (gives_reals) parts.pop_back();
  for (ValueId& part : parts) part = MoveAxis(to, part, -1, axis);
  return {Stack(to, parts, -1)};
}

Values Stft(Call& call) {
  Importer& to = call.to;
  if (call.rank() != 2 && call.rank() != 3) Fail("the signal is {}", call.shape());
  const int64_t step = to.KnownInt(call[1]);
  const int64_t total = call.shape()[1];
  const int64_t of_window = call.Has(2) ? to.TypeOf(call[2]).element_count() : total;
  const int64_t length = call.Has(3) ? to.KnownInt(call[3]) : of_window;
  if (step <= 0 || length <= 0 || length > total) {
    Fail("frames of {} in steps of {}, for {} samples", length, step, total);
  }
  const int64_t frames = (total - length) / step + 1;
  const Term places = Term(to, Iota(to, frames)).Reshaped({frames, 1}) * static_cast<double>(step) +
                      Term(to, Iota(to, length));
  Values parts = call.rank() == 2 ? Values{call[0]} : PartsOf(to, call[0]);
  for (ValueId& part : parts) {
    part = to.Add(Op::kGather, {part, places.id}, {{Attr::kAxis, 1}});
    if (call.Has(2)) part = to.Add(Op::kMul, {part, call[2]});
  }
  return {Stack(to, Transformed(to, parts, false, call.Flag("onesided", true)), -1)};
}

// Triangles whose corners are evenly spaced on the mel scale, and rounded down to whole bins.
Values MelWeightMatrix(Call& call) {
  Importer& to = call.to;
  const int64_t bands = to.KnownInt(call[0]);
  const int64_t samples = to.KnownInt(call[1]);
  const Shape shape = {samples / 2 + 1, bands};
  ValidateShape(shape);
  CheckByteCount(ElementCount(shape) * sizeof(double), "the mel weights");
  const auto mel_of = [&](size_t input) { return std::log10(1 + to.KnownReal(call[input]) / 700); };
  const double low = mel_of(3);
  const double step = (mel_of(4) - low) / static_cast<double>(bands + 2);
  const double bins_per_hertz = static_cast<double>(samples + 1) / to.KnownReal(call[2]);
  const auto corner = [&](int64_t i) {
    return std::floor(700 * (std::pow(10, low + step * static_cast<double>(i)) - 1) *
                      bins_per_hertz);
  };
  std::vector<double> weights(ElementCount(shape));
  for (int64_t band = 0; band < bands; ++band) {
    const double peak = corner(band + 1);
    for (int64_t bin = 0; bin < shape[0]; ++bin) {
      const auto at = static_cast<double>(bin);
      const double foot = corner(at < peak ? band : band + 2);
      weights[bin * bands + band] = at == peak ? 1 : std::max((at - foot) / (peak - foot), 0.0);
      if (at != peak && peak == foot) weights[bin * bands + band] = 0;
    }
  }
  return {RealsConstant(to, weights, shape, ElementType(call.Int("output_datatype", 1)))};
}

}  // namespace

std::span<const Operator> SignalOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"DFT", 17, 1, 3, kFloats, Dft},
      {"STFT", 17, 2, 4, kFloats, Stft},
      {"MelWeightMatrix", 17, 5, 5, {DType::kI32, DType::kI64}, MelWeightMatrix},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
