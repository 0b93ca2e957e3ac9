#include <array>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

UnsupportedReason CheckSoftmax(const NodeView& v) {
  return CheckRankUpTo<5>(v).or_else([&] { return CheckUnitRange(v); });
}

// The only negative axis that release 2.0 takes is -1.
int64_t SoftmaxAxis(const Emitter& e) {
  const int64_t axis = e.Axis(e.axis());
  return axis < -1 && e.Avoids(Workaround::kNegativeGatherAndSoftmaxAxes) ? e.axis() : axis;
}

Tensors WriteSoftmax(const Emitter& e) {
  const Ints axes = {SoftmaxAxis(e)};
  return {e.Add({Operator::Softmax, msl::CreateAxesDirect(e.file, &axes)}, e.operands)};
}

Tensors WriteLogSoftmax(const Emitter& e) {
  return {e.Add({Operator::LogSoftmax, msl::CreateAxis(e.file, SoftmaxAxis(e))}, e.operands)};
}

UnsupportedReason CheckScaleAndBias(const NodeView& v) {
  return Unless(v.operand_count() == 3, "it takes a scale and a bias");
}

Tensors WriteLayerNorm(const Emitter& e) {
  const auto table = msl::CreateLayerNorm(e.file, e.Axis(e.axis()), e.Real(Attr::kEpsilon), true,
                                          e.Axis(e.axis()));
  return {e.Add({Operator::LayerNormFusion, table}, e.operands)};
}

UnsupportedReason CheckInstanceNorm(const NodeView& v) {
  return CheckRankFour(v).or_else([&] { return CheckScaleAndBias(v); });
}

Tensors WriteInstanceNorm(const Emitter& e) {
  const auto table = msl::CreateEpsilon(e.file, e.Real(Attr::kEpsilon));
  if (e.Uses(Respelling::kOtherLayout)) {
    return {e.Add({Operator::InstanceNorm, table, msl::Layout::NCHW}, e.operands)};
  }
  return {e.AddChannelsLast({Operator::InstanceNorm, table, msl::Layout::NHWC}, e.operands)};
}

UnsupportedReason CheckBatchNorm(const NodeView& v) {
  for (size_t k = 1; k < v.operand_count(); ++k) {
    if (!v.ConstantOf(k)) return "its parameters are constants";
  }
  return std::nullopt;
}

Tensors WriteBatchNorm(const Emitter& e) {
  const float epsilon = e.Real(Attr::kEpsilon);
  if (e.synonym() == 0 || e.AvoidsScaleFusion()) {
    return {e.AddChannelsLast(
        {Operator::FusedBatchNorm, msl::CreateFusedBatchNorm(e.file, epsilon)}, e.operands)};
  }
  // Caffe splits it into a normalisation and a scaling.
  const TensorIndex standard = e.AddChannelsLast(
      {Operator::BatchNorm, msl::CreateEpsilon(e.file, epsilon)}, {e.In(0), e.In(3), e.In(4)});
  const auto table = msl::CreateScale(e.file, e.Axis(1, e.x.rank()), e.FuseActivation());
  return {e.Add({Operator::ScaleFusion, table}, {standard, e.In(1), e.In(2)})};
}

// Its epsilon is the square of the graph's, and the runtime raises it to a millionth.
UnsupportedReason CheckL2Norm(const NodeView& v) {
  return Unless(
      v.attributes.Int(Attr::kAxis) == v.x.rank() - 1 && v.attributes.Real(Attr::kEpsilon) >= 1e-3,
      "it takes the last axis, and an epsilon of at least 0.001");
}

Tensors WriteL2Norm(const Emitter& e) {
  const Ints axes = {e.Axis(e.axis())};
  const double epsilon = e.attributes.Real(Attr::kEpsilon);
  const auto table = msl::CreateL2NormDirect(e.file, &axes, static_cast<float>(epsilon * epsilon));
  return {e.Add({Operator::L2NormalizeFusion, table}, e.operands)};
}

UnsupportedReason CheckLrn(const NodeView& v) {
  const int64_t size = v.attributes.Int(Attr::kSize);
  return size % 2 == 0 || size == 1 ? "its size is odd, and at least 3" : CheckRankFour(v);
}

Tensors WriteLrn(const Emitter& e) {
  const int64_t size = e.attributes.Int(Attr::kSize);
  const auto alpha =
      static_cast<float>(e.attributes.Real(Attr::kAlpha) / static_cast<double>(size));
  const auto table =
      msl::CreateLRN(e.file, size / 2, e.Real(Attr::kBias), alpha, e.Real(Attr::kBeta));
  return {e.AddChannelsLast({Operator::LRN, table, msl::Layout::NHWC}, e.operands)};
}

}  // namespace

std::span<const Row> NormalizationLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kSoftmax}, kFloat | kQuantized, WriteSoftmax, CheckSoftmax},
      {{kLogSoftmax}, kFloat, WriteLogSoftmax, CheckSoftmax},
      {{kLayerNorm}, kFloat, WriteLayerNorm, CheckScaleAndBias},
      {{kInstanceNorm}, kFloat, WriteInstanceNorm, CheckInstanceNorm},
      {{kBatchNorm}, kFloat, WriteBatchNorm, CheckBatchNorm},
      {{kL2Norm}, kFloat, WriteL2Norm, CheckL2Norm},
      {{kLocalResponseNorm}, kFloat, WriteLrn, CheckLrn},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
