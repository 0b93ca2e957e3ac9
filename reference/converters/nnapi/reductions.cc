// The operators that work along axes: reductions, rankings, softmax and the norms.
#include <algorithm>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"

namespace lockstep::nnapi::client {
namespace {

OperandSpec ReducedAxes(const Emitter& e) {
  Ints axes = e.attributes.List(Attr::kAxes);
  for (int64_t& axis : axes) axis = e.Axis(axis);
  // Their order does not matter, and one may come twice.
  if (e.Spells(Respelling::kRareSynonyms)) axes.insert(axes.begin(), axes.back());
  return List(axes);
}

template <OperationCode kCode, OperationCode kCodeForBooleans = kCode>
Results WriteReduction(Emitter& e) {
  const bool keeps = e.attributes.Flag(Attr::kKeepDims);
  const OperandSpec keep = kCode == OperationCode::kMean ? Int(keeps ? 1 : 0) : Flag(keeps);
  return {e.Emit(e.x.dtype == DType::kBool ? kCodeForBooleans : kCode, {e[0], ReducedAxes(e), keep},
                 e.y)};
}

UnsupportedReason ToReduction(const Site& site) {
  if (site.attributes.List(Attr::kAxes).empty()) return "it needs an axis";
  return CheckRescaling(site);
}

OperandSpec AxisOf(const Emitter& e) { return Int(e.Axis(e.attributes.Int(Attr::kAxis))); }

template <OperationCode kCode>
Results WriteArgExtremum(Emitter& e) {
  return {e.Emit(kCode, {e[0], AxisOf(e)}, e.y)};
}

UnsupportedReason ToArgExtremum(const Site& site) {
  return Unless(!site.attributes.Flag(Attr::kKeepDims), "it cannot keep the axis");
}

// TOPK_V2 puts the higher index first among equals, so it is given each row reversed.
Results WriteTopK(Emitter& e) {
  const TensorIndex reversed = e.Emit(OperationCode::kReverse, {e[0], List({e.x.rank() - 1})}, e.x);
  const TensorType indices = {DType::kI64, e.y.shape};
  const Results top = e.EmitMany(OperationCode::kTopkV2, {reversed, Int(e.y.shape.back())},
                                 std::array{e.y, indices});
  const TensorIndex last = e.Constant(IntegerTensor({e.x.shape.back() - 1}, DType::kI32));
  return {top[0], e.Emit(OperationCode::kSub, {last, top[1], Int(0)}, indices)};
}

UnsupportedReason ToTopK(const Site& site) {
  return Unless(site.attributes.Int(Attr::kAxis) == site.x.rank() - 1 &&
                    !site.attributes.Flag(Attr::kSmallest),
                "it takes only the greatest, along the last axis");
}

// The older forms have no axis, and mean the last.
Arguments WithOptionalAxis(const Emitter& e, Arguments arguments, int64_t axis) {
  if (!e.Spells(Respelling::kOlderVersion) || axis != e.x.rank() - 1) {
    arguments.emplace_back(Int(e.Axis(axis)));
  }
  return arguments;
}

Results WriteSoftmax(Emitter& e) {
  const Arguments arguments = {e[0], Real(1, e.x.dtype)};
  return {e.Emit(OperationCode::kSoftmax,
                 WithOptionalAxis(e, arguments, e.attributes.Int(Attr::kAxis)), e.y)};
}

UnsupportedReason ToSoftmax(const Site& site) { return CheckResultScale(site, 1.0F / 256, 0); }

Results WriteLogSoftmax(Emitter& e) {
  return {e.Emit(OperationCode::kLogSoftmax, {e[0], Real(1, e.x.dtype), AxisOf(e)}, e.y)};
}

Results WriteL2Norm(Emitter& e) {
  return {e.Emit(OperationCode::kL2Normalization,
                 WithOptionalAxis(e, {e[0]}, e.attributes.Int(Attr::kAxis)), e.y)};
}

UnsupportedReason ToL2Norm(const Site& site) {
  return Unless(static_cast<float>(site.attributes.Real(Attr::kEpsilon)) == 1e-6F,
                "its epsilon is 1e-6");
}

// NNAPI does not divide alpha by the size of the window.
double AlphaOfEachSquare(const Site& site) {
  return site.attributes.Real(Attr::kAlpha) / static_cast<double>(site.attributes.Int(Attr::kSize));
}

Results WriteResponseNorm(Emitter& e) {
  const DType dtype = e.x.dtype;
  const Arguments arguments = {
      e[0], Int(e.attributes.Int(Attr::kSize) / 2), Real(e.attributes.Real(Attr::kBias), dtype),
      Real(AlphaOfEachSquare(e), dtype), Real(e.attributes.Real(Attr::kBeta), dtype)};
  return {
      e.Emit(OperationCode::kLocalResponseNormalization, WithOptionalAxis(e, arguments, 1), e.y)};
}

UnsupportedReason ToResponseNorm(const Site& site) {
  if (site.attributes.Int(Attr::kSize) % 2 == 0) return "its window has an odd size";
  return CheckScalars(site, {site.attributes.Real(Attr::kBias), AlphaOfEachSquare(site),
                             site.attributes.Real(Attr::kBeta)});
}

Results WriteInstanceNorm(Emitter& e) {
  const DType dtype = e.x.dtype;
  return {e.EmitImage(OperationCode::kInstanceNormalization,
                      {e.Image(), Real(1, dtype), Real(0, dtype),
                       Real(e.attributes.Real(Attr::kEpsilon), dtype), e.Layout()})};
}

UnsupportedReason ToInstanceNorm(const Site& site) {
  if (site.node.operands.size() > 1) return "it has no scale or bias for each channel";
  return CheckScalars(site, {site.attributes.Real(Attr::kEpsilon)});
}

}  // namespace

std::span<const Operator> ReductionOperators() {
  using enum Op;
  using Code = OperationCode;
  constexpr DataTypes kExtreme = {kMovable.plain | kBools, kBytes};
  // clang-format off
  static constexpr auto kOperators = std::to_array<Operator>({
      {{kReduceSum}, kReals, 1, 4, WriteReduction<Code::kReduceSum>, ToReduction},
      {{kReduceProd}, kReals, 1, 4, WriteReduction<Code::kReduceProd>, ToReduction},
      {{kReduceMean}, kRealsOrQuantized, 1, 4, WriteReduction<Code::kMean>, ToReduction},
      {{kReduceMax}, kExtreme, 1, 4, WriteReduction<Code::kReduceMax, Code::kReduceAny>, ToReduction},
      {{kReduceMin}, kExtreme, 1, 4, WriteReduction<Code::kReduceMin, Code::kReduceAll>, ToReduction},
      {{kArgMax}, kMovableOrWords, 1, kMaxRank, WriteArgExtremum<Code::kArgmax>, ToArgExtremum},
      {{kArgMin}, kMovableOrWords, 1, kMaxRank, WriteArgExtremum<Code::kArgmin>, ToArgExtremum},
      {{kTopK}, kMovableOrWords, 1, 4, WriteTopK, ToTopK},
      {{kSoftmax}, kRealsOrQuantized, 1, 4, WriteSoftmax, ToSoftmax},
      {{kLogSoftmax}, kReals, 1, kMaxRank, WriteLogSoftmax},
      {{kL2Norm}, kReals, 1, 4, WriteL2Norm, ToL2Norm},
      {{kLocalResponseNorm}, kReals, 2, 4, WriteResponseNorm, ToResponseNorm},
      {{kInstanceNorm}, kReals, 4, 4, WriteInstanceNorm, ToInstanceNorm},
  });
  // clang-format on
  return kOperators;
}

}  // namespace lockstep::nnapi::client
