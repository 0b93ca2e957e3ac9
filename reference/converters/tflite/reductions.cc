// Operators that combine the elements along some axes.
#include "reference/converters/tflite/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

TensorIndex AxesOf(const Emitter& e) {
  const Ints& axes = e.attributes.List(Attr::kAxes);
  const bool are_last = !axes.empty() && axes.front() + std::ssize(axes) == e.x.rank();
  if (are_last && e.Uses(Respelling::kComputedShapes)) {
    const TensorIndex rank = e.Add({Code::RANK}, {e.In(0)}, {DType::kI32, {}});
    return e.Add({Code::RANGE}, {e.Int(axes.front()), rank, e.Int(1)},
                 {DType::kI32, {std::ssize(axes)}});
  }
  return e.Integers(e.Axes(axes));
}

Tensors Reduce(const Emitter& e) {
  return e.Emit({e.In(0), AxesOf(e)},
                OptionsOf(wire::CreateReducerOptions, e.attributes.Flag(Attr::kKeepDims)));
}

UnsupportedReason SymmetricResult(const NodeView& v) {
  return Unless(IsSymmetricIfWide(v.y), "its arithmetic on i16 has no zero points");
}

Tensors CumSum(const Emitter& e) {
  return e.Emit({e.In(0), e.Int(e.Axis(e.axis()))},
                OptionsOf(wire::CreateCumsumOptions, e.attributes.Flag(Attr::kExclusive),
                          e.attributes.Flag(Attr::kReverse)));
}

template <auto kCreate>
Tensors ArgExtremum(const Emitter& e) {
  const DType dtype = e.Uses(Respelling::kSynonyms) ? DType::kI32 : DType::kI64;
  const TensorIndex index = e.Add({e.code, OptionsOf(kCreate, e.variant.TypeFor(dtype))},
                                  {e.In(0), e.Int(e.Axis(e.axis()))}, {dtype, e.y.shape});
  return {dtype == DType::kI64 ? index : e.Cast(index, DType::kI64)};
}

UnsupportedReason CheckTopK(const NodeView& v) {
  return v.attributes.Flag(Attr::kSmallest) ? "TOPK_V2 finds only the greatest" : CheckLastAxis(v);
}

Tensors TopK(const Emitter& e) {
  const Tensors top = e.AddMany({e.code}, {e.In(0), e.Int(e.attributes.Int(Attr::kK))},
                                std::array{e.y, TensorType{DType::kI32, e.y.shape}});
  return {top[0], e.Cast(top[1], DType::kI64)};
}

UnsupportedReason CheckSoftmax(const NodeView& v) {
  return CheckLastAxis(v).or_else([&] { return ProbabilityScale(v); });
}

Tensors Softmax(const Emitter& e) {
  return e.Emit(e.operands, OptionsOf(wire::CreateSoftmaxOptions, /*beta=*/1));
}

UnsupportedReason CheckL2Norm(const NodeView& v) {
  return v.attributes.Real(Attr::kEpsilon) == 1e-6 ? CheckLastAxis(v)
                                                   : "L2_NORMALIZATION has an epsilon of 1e-6";
}

Tensors L2Norm(const Emitter& e) {
  return e.Emit(e.operands, OptionsOf(wire::CreateL2NormOptions, wire::Activation::NONE));
}

UnsupportedReason CheckResponse(const NodeView& v) {
  return v.attributes.Int(Attr::kSize) % 2 == 1 ? CheckRankFour(v) : "its window has an odd size";
}

Tensors LocalResponseNorm(const Emitter& e) {
  const Attributes& attributes = e.attributes;
  const int64_t size = attributes.Int(Attr::kSize);
  return e.EmitChannelsLast(e.operands,
                            OptionsOf(wire::CreateLocalResponseNormalizationOptions, size / 2,
                                      attributes.Real(Attr::kBias),
                                      attributes.Real(Attr::kAlpha) / static_cast<double>(size),
                                      attributes.Real(Attr::kBeta)));
}

// Circle's norms have no optional inputs.
TensorIndex ParameterOr(const Emitter& e, size_t k, int64_t count, double neutral) {
  if (k < e.node.operands.size()) return e.In(k);
  return e.Constant(MakeTensor({DType::kF32, {count}}, std::vector(count, neutral)));
}

UnsupportedReason HasEpsilon(const NodeView& v) {
  return Unless(!v.Avoids(Workaround::kZeroEpsilon) ||
                    static_cast<float>(v.attributes.Real(Attr::kEpsilon)) != 0,
                "onert puts a default in place of an epsilon of 0");
}

UnsupportedReason CheckInstanceNorm(const NodeView& v) {
  return CheckRankFour(v).or_else([&] { return HasEpsilon(v); });
}

Tensors InstanceNorm(const Emitter& e) {
  const int64_t channels = e.x.shape[1];
  return e.EmitChannelsLast(
      {e.In(0), ParameterOr(e, 1, channels, 1), ParameterOr(e, 2, channels, 0)},
      OptionsOf(wire::CreateInstanceNormOptions, e.attributes.Real(Attr::kEpsilon), e.activation));
}

UnsupportedReason CheckRmsNorm(const NodeView& v) {
  if (v.x.rank() != 3 && v.x.rank() != 4) return "RMS_NORM takes three or four axes";
  return CheckLastAxis(v).or_else([&] { return HasEpsilon(v); });
}

Tensors RmsNorm(const Emitter& e) {
  return e.Emit({e.In(0), ParameterOr(e, 1, e.x.shape.back(), 1)},
                OptionsOf(wire::CreateRmsNormOptions, e.attributes.Real(Attr::kEpsilon)));
}

}  // namespace

std::span<const Row> ReductionLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReduceSum}, SUM, Reduce, SymmetricResult},
      {{kReduceMean}, MEAN, Reduce, SymmetricResult},
      {{kReduceProd}, REDUCE_PROD, Reduce},
      {{kReduceMax}, REDUCE_ANY, Reduce},
      {{kReduceMax}, REDUCE_MAX, Reduce},
      {{kReduceMin}, REDUCE_ALL, Reduce},
      {{kReduceMin}, REDUCE_MIN, Reduce},
      {{kCumSum}, CUMSUM, CumSum},
      {{kArgMax}, ARG_MAX, ArgExtremum<wire::CreateArgMaxOptions>, CheckDropsAxis},
      {{kArgMin}, ARG_MIN, ArgExtremum<wire::CreateArgMinOptions>, CheckDropsAxis},
      {{kTopK}, TOPK_V2, TopK, CheckTopK},
      {{kSoftmax}, SOFTMAX, Softmax, CheckSoftmax},
      {{kLogSoftmax}, LOG_SOFTMAX, WithoutOptions, CheckLastAxis},
      {{kL2Norm}, L2_NORMALIZATION, L2Norm, CheckL2Norm},
      {{kLocalResponseNorm}, LOCAL_RESPONSE_NORMALIZATION, LocalResponseNorm, CheckResponse},
      {{kInstanceNorm}, INSTANCE_NORM, InstanceNorm, CheckInstanceNorm},
      {{kRmsNorm}, RMS_NORM, RmsNorm, CheckRmsNorm},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
