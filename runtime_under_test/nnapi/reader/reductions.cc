// The operations that work along axes: reductions, rankings, softmax and the norms.
#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

template <Op kOp>
std::vector<ValueId> Reduce(Call& call) {
  const Ints axes = PositiveAxes(call.List(1), call.to.RankOf(call[0]));
  const Attributes attributes = {{Attr::kAxes, axes}, {Attr::kKeepDims, call.Int(2) > 0}};
  return {Compute(call.to, kOp, {call[0]}, attributes, call.result)};
}

template <Op kOp>
std::vector<ValueId> ArgExtremum(Call& call) {
  return {Cast(call.to, call.to.Add(kOp, {call[0]}, {{Attr::kAxis, call.Axis(1)}}), DType::kI32)};
}

// Among equals the higher index comes first, which is the graph's order on a reversed row.
std::vector<ValueId> TopK(Call& call) {
  Importer& to = call.to;
  const Shape shape = to.ShapeOf(call[0]);
  const int64_t k = call.Int(1);
  if (k <= 0) Fail("k is {}", k);
  const std::vector<ValueId> top =
      to.AddNode(Op::kTopK, {Reverse(to, call[0], {-1})},
                 {{Attr::kAxis, std::ssize(shape) - 1}, {Attr::kK, k}});
  const ValueId last = IntsConstant(to, {shape.back() - 1}, {}, DType::kI32);
  return {top[0], to.Add(Op::kSub, {last, Cast(to, top[1], DType::kI32)})};
}

template <Op kOp>
std::vector<ValueId> Softmax(Call& call) {
  Importer& to = call.to;
  const double beta = call.Real(1);
  const int64_t axis = call.Axis(2);
  if (kOp == Op::kSoftmax && !(beta > 0)) Fail("beta is {}, which is not positive", beta);
  if (beta == 1) return {Compute(to, kOp, {call[0]}, {{Attr::kAxis, axis}}, call.result)};
  // The maximum goes first, so that the product neither overflows nor loses small differences.
  const ValueId x = call.Widened(0);
  const ValueId most =
      to.Add(Op::kReduceMax, {x}, {{Attr::kAxes, Ints{axis}}, {Attr::kKeepDims, true}});
  const ValueId scaled = to.Add(Op::kMul, {to.Add(Op::kSub, {x, most}), ScalarLike(to, x, beta)});
  return {call.Narrowed(to.Add(kOp, {scaled}, {{Attr::kAxis, axis}}))};
}

std::vector<ValueId> L2Normalize(Call& call) {
  // What Android's own implementation divides a row of zeros by.
  constexpr double kLeastNorm = 1e-6;
  return {Compute(call.to, Op::kL2Norm, {call[0]},
                  {{Attr::kAxis, call.Axis(1)}, {Attr::kEpsilon, kLeastNorm}}, call.result)};
}

std::vector<ValueId> NormalizeResponse(Call& call) {
  Importer& to = call.to;
  const int64_t axis = call.Axis(5);
  const int64_t size = 2 * call.Int(1) + 1;
  const Shape shape = to.ShapeOf(call[0]);
  const Shape around = {ElementCount(std::span(shape).first(axis)), shape[axis],
                        ElementCount(std::span(shape).subspan(axis + 1))};
  // The graph's operator divides alpha by the size.
  const ValueId y = to.Add(Op::kLocalResponseNorm, {Reshape(to, call[0], around)},
                           {{Attr::kSize, size},
                            {Attr::kBias, call.Real(2)},
                            {Attr::kAlpha, call.Real(3) * static_cast<double>(size)},
                            {Attr::kBeta, call.Real(4)}});
  return {Reshape(to, y, shape)};
}

std::vector<ValueId> NormalizeInstances(Call& call) {
  Importer& to = call.to;
  const ValueId x = call.Image(4);
  const Shape channels = {to.ShapeOf(x)[1]};
  const ValueId y =
      to.Add(Op::kInstanceNorm,
             {x, BroadcastTo(to, call[1], channels), BroadcastTo(to, call[2], channels)},
             {{Attr::kEpsilon, call.Real(3)}});
  return {call.InLayout(y, 4)};
}

}  // namespace

std::span<const Operator> ReductionOperators() {
  using enum OperationCode;
  using enum ResultScale;
  static constexpr auto kOperators = std::to_array<Operator>({
      {kMean, kRealsOrQuant8, kUpTo4d, "xLI>x", Reduce<Op::kReduceMean>, kAsData},
      {kReduceSum, kReals, kUpTo4d, "xLB>x", Reduce<Op::kReduceSum>},
      {kReduceProd, kReals, kUpTo4d, "xLB>x", Reduce<Op::kReduceProd>},
      {kReduceMax, kRealsOrQuant8, kUpTo4d, "xLB>x", Reduce<Op::kReduceMax>, kAsData},
      {kReduceMin, kRealsOrQuant8, kUpTo4d, "xLB>x", Reduce<Op::kReduceMin>, kAsData},
      {kReduceAny, kTruths, kUpTo4d, "xLB>x", Reduce<Op::kReduceMax>},
      {kReduceAll, kTruths, kUpTo4d, "xLB>x", Reduce<Op::kReduceMin>},
      {kArgmax, kNumbers, kAnyRank, "xI>j", ArgExtremum<Op::kArgMax>},
      {kArgmin, kNumbers, kAnyRank, "xI>j", ArgExtremum<Op::kArgMin>},
      {kTopkV2, kNumbers, kAnyRank, "xI>xj", TopK, kAsData},
      {kSoftmax, kRealsOrQuant8, kUpTo4d, "xF[I>x", Softmax<Op::kSoftmax>, kZeroToOne},
      {kLogSoftmax, kReals, kAnyRank, "xFI>x", Softmax<Op::kLogSoftmax>},
      {kL2Normalization, kRealsOrQuant8, kUpTo4d, "x[I>x", L2Normalize, kMinusOneToOne},
      {kLocalResponseNormalization, kReals, kUpTo4d, "xIFFF[I>x", NormalizeResponse},
      {kInstanceNormalization, kReals, kOnly4d, "xvvFB>x", NormalizeInstances},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
