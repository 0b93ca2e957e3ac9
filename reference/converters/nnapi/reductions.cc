// The operators that work along axes: reductions, rankings, softmax and the norms.
#include <algorithm>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

OperandSpec ReducedAxes(const Emitter& e) {
  Ints axes = e.Axes(e.attributes.List(Attr::kAxes));
  // Their order does not matter, and one may come twice.
  if (e.Uses(Respelling::kRareSynonyms)) axes.insert(axes.begin(), axes.back());
  return List(axes);
}

template <OperationCode kCode, OperationCode kCodeForBooleans = kCode>
Tensors WriteReduction(const Emitter& e) {
  const bool keeps = e.attributes.Flag(Attr::kKeepDims);
  const OperandSpec keep = kCode == OperationCode::kMean ? Int(keeps ? 1 : 0) : Flag(keeps);
  return {e.Emit(e.x.dtype == DType::kBool ? kCodeForBooleans : kCode,
                 {e.In(0), ReducedAxes(e), keep}, e.y)};
}

UnsupportedReason CheckReduction(const NodeView& v) {
  return CheckHasAxes(v).or_else([&] { return CheckRescaling(v); });
}

OperandSpec AxisOf(const Emitter& e) { return Int(e.Axis(e.axis())); }

template <OperationCode kCode>
Tensors WriteArgExtremum(const Emitter& e) {
  return {e.Emit(kCode, {e.In(0), AxisOf(e)}, e.y)};
}

// TOPK_V2 puts the higher index first among equals, so it is given each row reversed.
Tensors WriteTopK(const Emitter& e) {
  const TensorIndex reversed =
      e.Emit(OperationCode::kReverse, {e.In(0), List({e.x.rank() - 1})}, e.x);
  const TensorType indices = {DType::kI64, e.y.shape};
  const Tensors top = e.EmitMany(OperationCode::kTopkV2, {reversed, Int(e.y.shape.back())},
                                 std::array{e.y, indices});
  const TensorIndex last = e.Constant(IntegerTensor({e.x.shape.back() - 1}, DType::kI32));
  return {top[0], e.Emit(OperationCode::kSub, {last, top[1], Int(0)}, indices)};
}

UnsupportedReason CheckTopK(const NodeView& v) {
  return Unless(v.axis() == v.x.rank() - 1 && !v.attributes.Flag(Attr::kSmallest),
                "it takes only the greatest, along the last axis");
}

// The older forms have no axis, and mean the last.
Arguments WithOptionalAxis(const Emitter& e, Arguments arguments, int64_t axis) {
  if (!e.Uses(Respelling::kOlderVersion) || axis != e.x.rank() - 1) {
    arguments.emplace_back(Int(e.Axis(axis)));
  }
  return arguments;
}

Tensors WriteSoftmax(const Emitter& e) {
  const Arguments arguments = {e.In(0), Real(1, e.x.dtype)};
  return {e.Emit(OperationCode::kSoftmax, WithOptionalAxis(e, arguments, e.axis()), e.y)};
}

UnsupportedReason CheckSoftmax(const NodeView& v) { return CheckResultScale(v, 1.0F / 256, 0); }

Tensors WriteLogSoftmax(const Emitter& e) {
  return {e.Emit(OperationCode::kLogSoftmax, {e.In(0), Real(1, e.x.dtype), AxisOf(e)}, e.y)};
}

Tensors WriteL2Norm(const Emitter& e) {
  return {e.Emit(OperationCode::kL2Normalization, WithOptionalAxis(e, {e.In(0)}, e.axis()), e.y)};
}

UnsupportedReason ToL2Norm(const NodeView& v) {
  return Unless(static_cast<float>(v.attributes.Real(Attr::kEpsilon)) == 1e-6F,
                "its epsilon is 1e-6");
}

// NNAPI does not divide alpha by the size of the window.
double AlphaOfEachSquare(const NodeView& v) {
  return v.attributes.Real(Attr::kAlpha) / static_cast<double>(v.attributes.Int(Attr::kSize));
}

Tensors WriteResponseNorm(const Emitter& e) {
  const DType dtype = e.x.dtype;
  const Arguments arguments = {
      e.In(0), Int(e.attributes.Int(Attr::kSize) / 2), Real(e.attributes.Real(Attr::kBias), dtype),
      Real(AlphaOfEachSquare(e), dtype), Real(e.attributes.Real(Attr::kBeta), dtype)};
  return {
      e.Emit(OperationCode::kLocalResponseNormalization, WithOptionalAxis(e, arguments, 1), e.y)};
}

UnsupportedReason CheckResponseNorm(const NodeView& v) {
  if (v.attributes.Int(Attr::kSize) % 2 == 0) return "its window has an odd size";
  return CheckScalars(
      v, {v.attributes.Real(Attr::kBias), AlphaOfEachSquare(v), v.attributes.Real(Attr::kBeta)});
}

Tensors WriteInstanceNorm(const Emitter& e) {
  const DType dtype = e.x.dtype;
  return {e.EmitImage(OperationCode::kInstanceNormalization,
                      {e.Image(), Real(1, dtype), Real(0, dtype),
                       Real(e.attributes.Real(Attr::kEpsilon), dtype), e.Layout()})};
}

UnsupportedReason CheckInstanceNorm(const NodeView& v) {
  if (v.node.operands.size() > 1) return "it has no scale or bias for each channel";
  return CheckScalars(v, {v.attributes.Real(Attr::kEpsilon)});
}

}  // namespace

std::span<const Row> ReductionLowerings() {
  using enum Op;
  using Code = OperationCode;
  constexpr DataTypes kExtreme = {kMovable.plain | kBools, kBytes};
  // clang-format off
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReduceSum}, {kReals, 1, 4}, WriteReduction<Code::kReduceSum>, CheckReduction},
      {{kReduceProd}, {kReals, 1, 4}, WriteReduction<Code::kReduceProd>, CheckReduction},
      {{kReduceMean}, {kRealsOrQuantized, 1, 4}, WriteReduction<Code::kMean>, CheckReduction},
      {{kReduceMax}, {kExtreme, 1, 4}, WriteReduction<Code::kReduceMax, Code::kReduceAny>, CheckReduction},
      {{kReduceMin}, {kExtreme, 1, 4}, WriteReduction<Code::kReduceMin, Code::kReduceAll>, CheckReduction},
      {{kArgMax}, {kMovableOrWords, 1, kMaxRank}, WriteArgExtremum<Code::kArgmax>, CheckDropsAxis},
      {{kArgMin}, {kMovableOrWords, 1, kMaxRank}, WriteArgExtremum<Code::kArgmin>, CheckDropsAxis},
      {{kTopK}, {kMovableOrWords, 1, 4}, WriteTopK, CheckTopK},
      {{kSoftmax}, {kRealsOrQuantized, 1, 4}, WriteSoftmax, CheckSoftmax},
      {{kLogSoftmax}, {kReals, 1, kMaxRank}, WriteLogSoftmax},
      {{kL2Norm}, {kReals, 1, 4}, WriteL2Norm, ToL2Norm},
      {{kLocalResponseNorm}, {kReals, 2, 4}, WriteResponseNorm, CheckResponseNorm},
      {{kInstanceNorm}, {kReals, 4, 4}, WriteInstanceNorm, CheckInstanceNorm},
  });
  // clang-format on
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
