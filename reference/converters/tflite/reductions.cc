// Operators that combine the elements along some axes.
#include "reference/converters/tflite/lowering.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

TensorIndex AxesOf(const Emitter& e) {
  Ints axes = e.attributes().List(Attr::kAxes);
  const bool are_last = !axes.empty() && axes.front() + std::ssize(axes) == e.x().rank();
  if (are_last && e.Spells(Respelling::kComputedShapes)) {
    const TensorIndex rank = e.Add({Code::RANK}, {e.In(0)}, {DType::kI32, {}});
    return e.Add({Code::RANGE}, {e.Int(axes.front()), rank, e.Int(1)},
                 {DType::kI32, {std::ssize(axes)}});
  }
  for (int64_t& axis : axes) axis = e.Spelled(axis);
  return e.List(axes);
}

Tensors Reduce(const Emitter& e) {
  return e.Own({e.In(0), AxesOf(e)},
               OptionsOf(wire::CreateReducerOptions, e.attributes().Flag(Attr::kKeepDims)));
}

UnsupportedReason SymmetricResult(const Site& site) {
  return Unless(IsSymmetricIfWide(site.y()), "its arithmetic on i16 has no zero points");
}

Tensors CumSum(const Emitter& e) {
  return e.Own({e.In(0), e.Int(e.Spelled(e.axis()))},
               OptionsOf(wire::CreateCumsumOptions, e.attributes().Flag(Attr::kExclusive),
                         e.attributes().Flag(Attr::kReverse)));
}

UnsupportedReason LosesAxis(const Site& site) {
  return Unless(!site.attributes().Flag(Attr::kKeepDims), "it cannot keep the axis");
}

template <auto kCreate>
Tensors ArgExtremum(const Emitter& e) {
  const DType dtype = e.Spells(Respelling::kSynonyms) ? DType::kI32 : DType::kI64;
  const TensorIndex index = e.Add({e.code, OptionsOf(kCreate, e.variant.TypeFor(dtype))},
                                  {e.In(0), e.Int(e.Spelled(e.axis()))}, {dtype, e.y().shape});
  return {dtype == DType::kI64 ? index : e.Cast(index, DType::kI64)};
}

UnsupportedReason OnLastAxis(const Site& site) {
  return Unless(site.axis() == site.x().rank() - 1, "it works only on the last axis");
}

UnsupportedReason TopKLimits(const Site& site) {
  return site.attributes().Flag(Attr::kSmallest) ? "TOPK_V2 finds only the greatest"
                                                 : OnLastAxis(site);
}

Tensors TopK(const Emitter& e) {
  const Tensors top = e.AddMany({e.code}, {e.In(0), e.Int(e.attributes().Int(Attr::kK))},
                                std::array{e.y(), TensorType{DType::kI32, e.y().shape}});
  return {top[0], e.Cast(top[1], DType::kI64)};
}

UnsupportedReason SoftmaxLimits(const Site& site) {
  return OnLastAxis(site).or_else([&] { return ProbabilityScale(site); });
}

Tensors Softmax(const Emitter& e) {
  return e.Own(e.Inputs(), OptionsOf(wire::CreateSoftmaxOptions, /*beta=*/1));
}

UnsupportedReason L2NormLimits(const Site& site) {
  return site.attributes().Real(Attr::kEpsilon) == 1e-6 ? OnLastAxis(site)
                                                        : "L2_NORMALIZATION has an epsilon of 1e-6";
}

Tensors L2Norm(const Emitter& e) {
  return e.Own(e.Inputs(), OptionsOf(wire::CreateL2NormOptions, wire::Activation::NONE));
}

UnsupportedReason IsImage(const Site& site) {
  return Unless(site.x().rank() == 4, "it takes four axes");
}

UnsupportedReason ResponseLimits(const Site& site) {
  return site.attributes().Int(Attr::kSize) % 2 == 1 ? IsImage(site) : "its window has an odd size";
}

Tensors LocalResponseNorm(const Emitter& e) {
  const Attributes& attributes = e.attributes();
  const int64_t size = attributes.Int(Attr::kSize);
  return e.OwnChannelsLast(e.Inputs(),
                           OptionsOf(wire::CreateLocalResponseNormalizationOptions, size / 2,
                                     attributes.Real(Attr::kBias),
                                     attributes.Real(Attr::kAlpha) / static_cast<double>(size),
                                     attributes.Real(Attr::kBeta)));
}

// Circle's norms have no optional inputs.
TensorIndex ParameterOr(const Emitter& e, size_t k, int64_t count, double neutral) {
  if (k < e.node.operands.size()) return e.In(k);
  return e.listing.AddConstant(MakeTensor({DType::kF32, {count}}, std::vector(count, neutral)));
}

UnsupportedReason HasEpsilon(const Site& site) {
  return Unless(static_cast<float>(site.attributes().Real(Attr::kEpsilon)) != 0,
                "onert puts a default in place of an epsilon of 0");
}

UnsupportedReason InstanceNormLimits(const Site& site) {
  return IsImage(site).or_else([&] { return HasEpsilon(site); });
}

Tensors InstanceNorm(const Emitter& e) {
  const int64_t channels = e.x().shape[1];
  return e.OwnChannelsLast(
      {e.In(0), ParameterOr(e, 1, channels, 1), ParameterOr(e, 2, channels, 0)},
      OptionsOf(wire::CreateInstanceNormOptions, e.attributes().Real(Attr::kEpsilon),
                e.activation));
}

UnsupportedReason RmsNormLimits(const Site& site) {
  if (site.x().rank() != 3 && site.x().rank() != 4) return "RMS_NORM takes three or four axes";
  return OnLastAxis(site).or_else([&] { return HasEpsilon(site); });
}

Tensors RmsNorm(const Emitter& e) {
  return e.Own({e.In(0), ParameterOr(e, 1, e.x().shape.back(), 1)},
               OptionsOf(wire::CreateRmsNormOptions, e.attributes().Real(Attr::kEpsilon)));
}

}  // namespace

std::span<const Lowering> ReductionLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kReduceSum, SUM, Reduce, SymmetricResult},
      {kReduceMean, MEAN, Reduce, SymmetricResult},
      {kReduceProd, REDUCE_PROD, Reduce},
      {kReduceMax, REDUCE_ANY, Reduce},
      {kReduceMax, REDUCE_MAX, Reduce},
      {kReduceMin, REDUCE_ALL, Reduce},
      {kReduceMin, REDUCE_MIN, Reduce},
      {kCumSum, CUMSUM, CumSum},
      {kArgMax, ARG_MAX, ArgExtremum<wire::CreateArgMaxOptions>, LosesAxis},
      {kArgMin, ARG_MIN, ArgExtremum<wire::CreateArgMinOptions>, LosesAxis},
      {kTopK, TOPK_V2, TopK, TopKLimits},
      {kSoftmax, SOFTMAX, Softmax, SoftmaxLimits},
      {kLogSoftmax, LOG_SOFTMAX, Plainly, OnLastAxis},
      {kL2Norm, L2_NORMALIZATION, L2Norm, L2NormLimits},
      {kLocalResponseNorm, LOCAL_RESPONSE_NORMALIZATION, LocalResponseNorm, ResponseLimits},
      {kInstanceNorm, INSTANCE_NORM, InstanceNorm, InstanceNormLimits},
      {kRmsNorm, RMS_NORM, RmsNorm, RmsNormLimits},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
