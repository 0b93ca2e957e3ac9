#include <array>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

UnsupportedReason ObjectToSoftmax(const Site& s) {
  return NeedsRankUpTo<5>(s).or_else([&] { return NeedsUnitRange(s); });
}

// The only negative axis that these kernels take is -1.
int64_t SoftmaxAxis(const Emitter& e) {
  return e.Axis() == -1 ? -1 : e.attributes.Int(Attr::kAxis);
}

Tensors WriteSoftmax(Emitter& e) {
  const Ints axes = {SoftmaxAxis(e)};
  return {e.Add({Operator::Softmax, msl::CreateAxesDirect(e.file, &axes)}, e.Operands())};
}

Tensors WriteLogSoftmax(Emitter& e) {
  return {e.Add({Operator::LogSoftmax, msl::CreateAxis(e.file, SoftmaxAxis(e))}, e.Operands())};
}

UnsupportedReason NeedsScaleAndBias(const Site& s) {
  return Unless(s.operand_count() == 3, "it takes a scale and a bias");
}

Tensors WriteLayerNorm(Emitter& e) {
  const auto table = msl::CreateLayerNorm(e.file, e.Axis(), e.Real(Attr::kEpsilon), true, e.Axis());
  return {e.Add({Operator::LayerNormFusion, table}, e.Operands())};
}

UnsupportedReason ObjectToInstanceNorm(const Site& s) {
  return NeedsImages(s).or_else([&] { return NeedsScaleAndBias(s); });
}

Tensors WriteInstanceNorm(Emitter& e) {
  const auto table = msl::CreateEpsilon(e.file, e.Real(Attr::kEpsilon));
  if (e.Uses(Respelling::kOtherLayout)) {
    return {e.Add({Operator::InstanceNorm, table, msl::Layout::NCHW}, e.Operands())};
  }
  return {e.AddChannelsLast({Operator::InstanceNorm, table, msl::Layout::NHWC}, e.Operands())};
}

UnsupportedReason ObjectToBatchNorm(const Site& s) {
  return Unless(s.HasConstantParameters(), "its parameters are constants");
}

Tensors WriteBatchNorm(Emitter& e) {
  const float epsilon = e.Real(Attr::kEpsilon);
  if (e.Synonym() == 0 || e.DefersShapes()) {
    return {e.AddChannelsLast(
        {Operator::FusedBatchNorm, msl::CreateFusedBatchNorm(e.file, epsilon)}, e.Operands())};
  }
  // As Caffe has it.
  const TensorIndex standard =
      e.AddChannelsLast({Operator::BatchNorm, msl::CreateEpsilon(e.file, epsilon)},
                        {e.Operand(0), e.Operand(3), e.Operand(4)});
  const auto table = msl::CreateScale(e.file, e.Axis(1, e.x.rank()), e.FuseActivation());
  return {e.Add({Operator::ScaleFusion, table}, {standard, e.Operand(1), e.Operand(2)})};
}

// Its epsilon is the square of the graph's, and the runtime raises it to a millionth.
UnsupportedReason ObjectToL2Norm(const Site& s) {
  return Unless(
      s.attributes.Int(Attr::kAxis) == s.x.rank() - 1 && s.attributes.Real(Attr::kEpsilon) >= 1e-3,
      "it takes the last axis, and an epsilon of at least 0.001");
}

Tensors WriteL2Norm(Emitter& e) {
  const Ints axes = {e.Axis()};
  const double epsilon = e.attributes.Real(Attr::kEpsilon);
  const auto table = msl::CreateL2NormDirect(e.file, &axes, static_cast<float>(epsilon * epsilon));
  return {e.Add({Operator::L2NormalizeFusion, table}, e.Operands())};
}

UnsupportedReason ObjectToLrn(const Site& s) {
  const int64_t size = s.attributes.Int(Attr::kSize);
  return size % 2 == 0 || size == 1 ? "its size is odd, and at least 3" : NeedsImages(s);
}

Tensors WriteLrn(Emitter& e) {
  const int64_t size = e.attributes.Int(Attr::kSize);
  const auto alpha =
      static_cast<float>(e.attributes.Real(Attr::kAlpha) / static_cast<double>(size));
  const auto table =
      msl::CreateLRN(e.file, size / 2, e.Real(Attr::kBias), alpha, e.Real(Attr::kBeta));
  return {e.AddChannelsLast({Operator::LRN, table, msl::Layout::NHWC}, e.Operands())};
}

}  // namespace

std::span<const OperatorWriter> NormalizationWriters() {
  using enum Op;
  static constexpr auto kTable = std::to_array<OperatorWriter>({
      {{kSoftmax}, kFloat | kQuantized, WriteSoftmax, ObjectToSoftmax},
      {{kLogSoftmax}, kFloat, WriteLogSoftmax, ObjectToSoftmax},
      {{kLayerNorm}, kFloat, WriteLayerNorm, NeedsScaleAndBias},
      {{kInstanceNorm}, kFloat, WriteInstanceNorm, ObjectToInstanceNorm},
      {{kBatchNorm}, kFloat, WriteBatchNorm, ObjectToBatchNorm},
      {{kL2Norm}, kFloat, WriteL2Norm, ObjectToL2Norm},
      {{kLocalResponseNorm}, kFloat, WriteLrn, ObjectToLrn},
  });
  return kTable;
}

}  // namespace lockstep::mslite
