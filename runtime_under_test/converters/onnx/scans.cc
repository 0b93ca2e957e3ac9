// Operators that run along one axis.
#include <cmath>

#include "runtime_under_test/converters/common/elementary.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

// Moves the elements so far along the axis, and fills in at its start.
Term Delayed(Term x, int64_t axis, int64_t distance, double fill) {
  const Shape shape = x.shape();
  Ints pads(2 * shape.size());
  pads[axis] = distance;
  const ValueId longer = x.to->Add(Op::kPad, {x.id, x.Number(fill).id}, {{Attr::kPads, pads}});
  return x.With(SliceAxis(*x.to, longer, axis, {0, shape[axis]}));
}

// Each element with all before it, in steps that double the distance.
Term Scanned(Term x, int64_t axis, double neutral, Term (*combine)(Term, Term)) {
  for (int64_t distance = 1; distance < x.shape()[axis]; distance *= 2) {
    x = combine(x, Delayed(x, axis, distance, neutral));
  }
  return x;
}

Values CumProd(Call& call) {
  Importer& to = call.to;
  const int64_t axis = PositiveAxis(to.KnownInt(call[1]), call.rank());
  const Ints reversed = call.Flag("reverse") ? Ints{axis} : Ints{};
  Term x(to, Reverse(to, Widened(to, call[0]), reversed));
  if (call.Flag("exclusive")) x = Delayed(x, axis, 1, 1);
  const Term y = Scanned(x, axis, 1, [](Term a, Term b) { return a * b; });
  return {Cast(to, Reverse(to, y.id, reversed), call.dtype())};
}

Term LogAddExp(Term a, Term b) {
  // Two equal infinities would give NaN for their difference.
  const Term gap = Select(Apply(Op::kEqual, a, b), a.Number(0), Apply(Op::kAbs, a - b));
  return Apply(Op::kMaximum, a, b) + a.With(Log1p(*a.to, Apply(Op::kExp, 0 - gap).id));
}

Values LogCumSumExp(Call& call) {
  const Term x(call.to, Widened(call.to, call[0]));
  return {Scanned(x, call.Axis(0), -HUGE_VAL, LogAddExp).As(call.dtype()).id};
}

Values ReadReverseSequence(Call& call) {
  return {ReverseSequence(call.to, call[0], call[1], call.Int("time_axis", 0),
                          call.Int("batch_axis", 1))};
}

}  // namespace

std::span<const Operator> ScanOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"CumProd", 26, 2, 2, kNumeric, CumProd},
      {"LogCumSumExp", 29, 1, 1, kFloats, LogCumSumExp},
      {"ReverseSequence", 10, 2, 2, kAllDTypes, ReadReverseSequence},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
