// ONNX's quantised values are plain integers, and its operators take scales as inputs. They round
// to nearest, ties to even, so none of them becomes one of our fixed-point operators.
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/windows.h"

namespace lockstep::runtime::onnx_reader {
namespace {

constexpr DTypeSet kBytes = {DType::kI8, DType::kU8};

// A scale or a zero point, shaped to broadcast: a list lies along `axis`, which counts from the
// end.
Term Along(Importer& to, ValueId parameter, int64_t axis) {
  const int64_t count = to.TypeOf(parameter).element_count();
  if (count == 1) return {to, Reshape(to, parameter, {})};
  if (to.RankOf(parameter) != 1) return {to, parameter};
  Shape shape(-axis, 1);
  shape.front() = count;
  return {to, Reshape(to, parameter, shape)};
}

// The scale and the zero point that inputs `first` and `first + 1` give to values of this shape.
class Scaling {
 public:
  Scaling(Call& call, size_t first, Shape shape, DType dtype)
      : to_(call.to),
        shape_(std::move(shape)),
        scale_(call[first]),
        zero_(call.Has(first + 1)
                  ? call[first + 1]
                  : BroadcastTo(to_, IntsConstant(to_, {0}, {}, dtype), to_.ShapeOf(scale_))),
        axis_(call.Int("axis", 1)),
        block_(call.Int("block_size", 0)) {
    const TensorType zeros = to_.TypeOf(zero_);
    if (zeros.dtype != dtype || zeros.element_count() != to_.TypeOf(scale_).element_count()) {
      Fail("the zero point {} does not suit {} and the scale {}", zeros, dtype, to_.TypeOf(scale_));
    }
  }

  ValueId Dequantize(ValueId x) const {
    if (const std::optional<Quantization> fixed = Fixed()) {
      return to_.Add(Op::kDequantize, {Reinterpret(to_, x, fixed)});
    }
    const Term steps = Term(to_, x).As(DType::kI32) - Spread(zero_, DType::kI32);
    return (steps.As(DType::kF32) * Spread(scale_, DType::kF32)).id;
  }

  // The division is done in `precision`.
  ValueId Quantize(ValueId x, DType precision = DType::kF32) const {
    Term real = Term(to_, x).As(precision);
    std::optional<Quantization> fixed = precision == DType::kF32 ? Fixed() : std::nullopt;
    if (!fixed) {
      const Term steps = Apply(Op::kRound, real / Spread(scale_, precision));
      real = steps.As(DType::kF32) + Spread(zero_, DType::kF32);
      fixed = Quantization{{1}, {0}};
    }
    const Attributes attributes = {{Attr::kTo, to_.DTypeOf(zero_)}, {Attr::kQuantization, fixed}};
    return Reinterpret(to_, to_.Add(Op::kQuantize, {real.id}, attributes), std::nullopt);
  }

 private:
  // None where our types cannot hold it: by blocks, computed from the inputs, or not positive.
  std::optional<Quantization> Fixed() const {
    if (block_ != 0 || !to_.IsFixed(scale_) || !to_.IsFixed(zero_)) return std::nullopt;
    Quantization fixed = {{std::from_range, to_.KnownReals(scale_)}, to_.KnownInts(zero_)};
    if (fixed.scales.size() != 1) fixed.axis = PositiveAxis(axis_, std::ssize(shape_));
    const auto usable = [](float scale) { return std::isfinite(scale) && scale > 0; };
    return std::ranges::all_of(fixed.scales, usable) ? std::optional(fixed) : std::nullopt;
  }

  // With an entry for each element.
  Term Spread(ValueId parameter, DType dtype) const {
    parameter = Cast(to_, parameter, dtype);
    if (to_.TypeOf(parameter).element_count() == 1) return Along(to_, parameter, -1);
    const int64_t axis = PositiveAxis(axis_, std::ssize(shape_));
    if (block_ == 0) {
      return {to_, BroadcastTo(to_, Along(to_, parameter, axis - std::ssize(shape_)).id, shape_)};
    }
    Shape blocks = shape_;
    if (block_ > 0) blocks[axis] = (shape_[axis] - 1) / block_ + std::min<int64_t>(shape_[axis], 1);
    if (block_ < 0 || to_.ShapeOf(parameter) != blocks) {
      Fail("{} does not suit blocks of {} in {}", to_.TypeOf(parameter), block_, shape_);
    }
    const Term places =
        Apply(Op::kTruncDiv, Term(to_, Iota(to_, shape_[axis])), static_cast<double>(block_));
    return {to_, to_.Add(Op::kGather, {parameter, places.id}, {{Attr::kAxis, axis}})};
  }

  Importer& to_;
  Shape shape_;
  ValueId scale_;
  ValueId zero_;
  int64_t axis_;
  int64_t block_;
};

DType TypeNamed(Call& call, std::string_view attribute, DType usual) {
  const int64_t code = call.Int(attribute, 0);
  return code == 0 ? usual : ElementType(code);
}

DType OutputType(Call& call, DType usual) { return TypeNamed(call, "output_dtype", usual); }

Values QuantizeLinear(Call& call) {
  // Only floats of 8 bits can do other than saturate.
  call.Ignore({"saturate"});
  // The quotient is rounded to nearest, so that of integers is no integer division.
  DType precision = TypeNamed(call, "precision", call.to.DTypeOf(call[1]));
  if (!kFloats.contains(precision)) precision = DType::kF32;
  const DType dtype = OutputType(call, call.Has(2) ? call.to.DTypeOf(call[2]) : DType::kU8);
  if (!kQuantizable.contains(dtype)) Fail("it cannot give {}", dtype);
  return {Scaling(call, 1, call.shape(), dtype).Quantize(call[0], precision)};
}

Values DequantizeLinear(Call& call) {
  const ValueId real = Scaling(call, 1, call.shape(), call.dtype()).Dequantize(call[0]);
  return {Cast(call.to, real, OutputType(call, call.to.DTypeOf(call[1])))};
}

Values DynamicQuantizeLinear(Call& call) {
  const Term x(call.to, call[0]);
  const Ints axes = AllAxes(call.rank());
  const Term low = Apply(Op::kMinimum, Reduce(Op::kReduceMin, x, axes, false), 0);
  const Term high = Apply(Op::kMaximum, Reduce(Op::kReduceMax, x, axes, false), 0);
  const Term scale = Select(low < high, (high - low) / 255, x.Number(1));
  const Term zero = Apply(Op::kRound, (0 - low) / scale);
  const auto stored = [&](Term y) { return Cast(call.to, y.id, DType::kU8, Overflow::kSaturate); };
  return {stored(Apply(Op::kRound, x / scale) + zero), scale.id, stored(zero)};
}

// The input less its zero point, in i32.
ValueId Centred(Call& call, size_t input, size_t zero, int64_t axis) {
  Importer& to = call.to;
  const Term x(to, call[input]);
  if (!kBytes.contains(x.dtype())) Fail("it does not take {}", x.dtype());
  if (!call.Has(zero)) return x.As(DType::kI32).id;
  const Term zeros = Along(to, call[zero], axis).As(DType::kI32);
  if (BroadcastShapes(to.ShapeOf(x.id), to.ShapeOf(zeros.id)) != to.ShapeOf(x.id)) {
    Fail("the zero point {} does not suit {}", to.TypeOf(call[zero]), to.TypeOf(x.id));
  }
  return (x.As(DType::kI32) - zeros).id;
}

int64_t FiltersFromEnd(Call& call) { return -std::max<int64_t>(call.rank(), 2); }

Values MatMulInteger(Call& call) {
  return {MatMul(call.to, Centred(call, 0, 2, -2), Centred(call, 1, 3, -1))};
}

Values ConvInteger(Call& call) {
  return {Convolve(call, {Centred(call, 0, 2, -1), Centred(call, 1, 3, FiltersFromEnd(call))})};
}

// In f64 the product of two scales is exact, so the real value is rounded to f32 only once.
Values Requantized(Call& call, ValueId sums, int64_t data_axis, int64_t weights_axis) {
  Importer& to = call.to;
  const Term step = Along(to, call[1], data_axis).As(DType::kF64) *
                    Along(to, call[4], weights_axis).As(DType::kF64);
  const Term real = Term(to, sums).As(DType::kF64) * step;
  return {Scaling(call, 6, to.ShapeOf(sums), to.DTypeOf(call[7])).Quantize(real.id)};
}

Values QLinearMatMul(Call& call) {
  const ValueId sums = MatMul(call.to, Centred(call, 0, 2, -2), Centred(call, 3, 5, -1));
  return Requantized(call, sums, call.to.RankOf(call[3]) == 1 ? -1 : -2, -1);
}

Values QLinearConv(Call& call) {
  Values operands = {Centred(call, 0, 2, -1), Centred(call, 3, 5, FiltersFromEnd(call))};
  if (call.Has(8)) operands.push_back(call[8]);
  return Requantized(call, Convolve(call, operands), -1, FiltersFromEnd(call) + 1);
}

}  // namespace

std::span<const Operator> QuantizedOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"QuantizeLinear", 10, 2, 3, kFloats | DTypeSet{DType::kI32}, QuantizeLinear},
      {"DequantizeLinear", 10, 2, 3, kQuantizable, DequantizeLinear},
      {"DynamicQuantizeLinear", 11, 1, 1, {DType::kF32}, DynamicQuantizeLinear},
      {"MatMulInteger", 10, 2, 4, kBytes, MatMulInteger},
      {"ConvInteger", 10, 2, 4, kBytes, ConvInteger},
      {"QLinearMatMul", 10, 8, 8, kBytes, QLinearMatMul},
      {"QLinearConv", 10, 8, 9, kBytes, QLinearConv},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
