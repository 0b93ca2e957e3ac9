// Operators that multiply by weights.
#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/lowering.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

bool HasBias(const Site& site) { return site.node.operands.size() == 3; }

// TFLite's word for an operator with dynamic-range quantisation.
bool IsHybrid(const Site& site) { return IsDynamicRange(site.attributes()); }

bool HasScalesByFilter(const Site& site) {
  return site.operand(1).quantization && site.operand(1).quantization->axis;
}

// The steps in which the products, and so the bias, count.
Quantization BiasQuantization(const Site& site) {
  Quantization steps = *site.operand(1).quantization;
  for (float& scale : steps.scales) scale *= site.x().quantization->scales.front();
  std::ranges::fill(steps.zero_points, 0);
  if (steps.axis) steps.axis = 0;
  return steps;
}

// There are two schemes: u8 with one scale and any zero point, and signed weights with no zero
// point.
UnsupportedReason SchemeLimits(const Site& site, DTypeSet signed_weights) {
  const TensorType& weights = site.operand(1);
  if (weights.element_count() == 0) return "its weights cannot be empty";
  if (IsHybrid(site))
    return Unless(signed_weights.contains(weights.dtype), "float data takes i8 weights");
  if (!site.x().quantization) return std::nullopt;
  if (!IsSymmetricIfWide(site.y())) return "its arithmetic on i16 has no zero points";
  if (!std::ranges::all_of(BiasQuantization(site).scales,
                           [](float s) { return std::isnormal(s); })) {
    return "the bias would have a scale outside the range of f32";
  }
  if (site.x().dtype == DType::kU8) {
    return Unless(weights.dtype == DType::kU8 && !weights.quantization->axis,
                  "u8 data takes u8 weights with one scale");
  }
  const Ints& zero_points = weights.quantization->zero_points;
  return Unless(signed_weights.contains(weights.dtype) &&
                    std::ranges::count(zero_points, 0) == std::ssize(zero_points),
                "signed data takes i8 weights with no zero point");
}

// An i32 bias, or none, beside i16 data would select a narrower accumulator.
TensorIndex Bias(const Emitter& e, int64_t filters) {
  TensorType type = {DType::kF32, {filters}};
  if (e.x().quantization) {
    type = {e.x().dtype == DType::kI16 ? DType::kI64 : DType::kI32, {filters}, BiasQuantization(e)};
  }
  if (!HasBias(e)) return e.listing.AddConstant(Tensor(type));
  if (!type.quantization) return e.In(2);
  if (e.constant(2)) return e.listing.AddConstant(MakeTensor(type, ReadScalars(*e.constant(2))));
  return e.Relabel(e.operand(2).dtype == type.dtype ? e.In(2) : e.Cast(e.In(2), type.dtype), type);
}

bool NeedsBias(const Emitter& e) { return HasBias(e) || e.x().dtype == DType::kI16; }

bool HasPackedWeights(const Site& site) { return kPacked.contains(site.operand(1).dtype); }

UnsupportedReason FullyConnectedLimits(const Site& site) {
  const TensorType& weights = site.operand(1);
  if (weights.rank() != 2) return "FULLY_CONNECTED takes one matrix of weights";
  if (!IsHybrid(site) && HasScalesByFilter(site) && weights.shape[1] == 1) {
    return "a single column's scale would count as the tensor's, which rounds differently";
  }
  return SchemeLimits(site, {DType::kI4, DType::kI8});
}

Tensors FullyConnected(const Emitter& e) {
  Tensors inputs = {e.In(0), e.listing.Transposed(e.In(1), {1, 0})};
  const bool keeps_rank = e.x().rank() > 2 && !e.Spells(Respelling::kOldestVersion);
  int32_t version = keeps_rank ? 5 : 1;
  if (NeedsBias(e) || e.Spells(Respelling::kOldestVersion)) {
    inputs.push_back(Bias(e, e.y().shape.back()));
  } else if (e.Spells(Respelling::kImpliedSizes)) {
    version = 6;
  } else {
    inputs.push_back(kNoTensor);
  }
  if (HasPackedWeights(e)) version = e.x().dtype == DType::kI16 ? 13 : 10;
  const bool asymmetric = e.attributes().Flag(Attr::kAsymmetric);
  if (IsHybrid(e)) version = std::max({version, asymmetric ? 9 : 3, HasScalesByFilter(e) ? 12 : 3});
  Shape shape = e.y().shape;
  if (!keeps_rank) shape = {ElementCount(std::span(shape).first(shape.size() - 1)), shape.back()};
  const Options options = OptionsOf(wire::CreateFullyConnectedOptions, e.activation,
                                    wire::WeightsFormat::DEFAULT, keeps_rank, asymmetric);
  return {
      e.Reshape(e.Add({e.code, options, version}, inputs, e.y().WithShape(shape)), e.y().shape)};
}

// The value that an operand was cast from, if that is plain i8.
std::optional<ValueId> BytesBehind(const Site& site, size_t k) {
  const std::optional<NodeId> producer = site.graph.values()[site.node.operands[k]].producer;
  if (!producer) return std::nullopt;
  const Node& cast = site.graph.nodes()[*producer];
  if (cast.op != Op::kCast || site.graph.DTypeOf(cast) != DType::kI8) return std::nullopt;
  return cast.operands.front();
}

UnsupportedReason BatchMatMulLimits(const Site& site) {
  const TensorType& b = site.operand(1);
  if (HasBias(site)) return "BATCH_MATMUL has no bias";
  if (site.x().dtype == DType::kI32) {
    return Unless(BytesBehind(site, 0) && BytesBehind(site, 1),
                  "BATCH_MATMUL gives i32 only from i8");
  }
  if (IsHybrid(site)) return SchemeLimits(site, {DType::kI8});
  if (!b.quantization) return std::nullopt;
  return Unless(b.dtype == site.x().dtype && !b.quantization->axis && IsSymmetricIfWide(b) &&
                    IsSymmetricIfWide(site.y()),
                "BATCH_MATMUL takes one dtype, with one scale and for i16 no zero point");
}

Tensors BatchMatMul(const Emitter& e) {
  const bool adjoint_a = e.Spells(Respelling::kOtherLayout) && e.Spells(Respelling::kSynonyms);
  const bool adjoint_b = e.Spells(Respelling::kOtherLayout);
  const auto factor = [&](size_t k, bool adjoint) {
    const int64_t rank = e.operand(k).rank();
    const TensorIndex matrix =
        e.x().dtype == DType::kI32 ? e.listing.Of(*BytesBehind(e, k)) : e.In(k);
    return adjoint ? e.listing.Transposed(matrix, MovingAxis(rank, rank - 1, rank - 2)) : matrix;
  };
  const bool asymmetric = e.attributes().Flag(Attr::kAsymmetric);
  return e.Own({factor(0, adjoint_a), factor(1, adjoint_b)},
               OptionsOf(wire::CreateBatchMatMulOptions, adjoint_a, adjoint_b, asymmetric),
               asymmetric ? 4 : 1);
}

int64_t GroupsOf(const Site& site) { return site.attributes().Int(Attr::kGroups); }

UnsupportedReason ConvLimits(const Site& site, int64_t rank) {
  if (site.x().rank() != rank) return StrFormat("it is not {}-dimensional", rank - 2);
  if (!PaddingOf(WindowOf(site.graph, site.node))) return "it pads only as SAME or VALID";
  return SchemeLimits(site, site.x().dtype == DType::kI16 ? DTypeSet{DType::kI8}
                                                          : DTypeSet{DType::kI4, DType::kI8});
}

// With groups, the hybrid kernels demand a scale for each filter.
TensorIndex Filters(const Emitter& e) {
  if (!IsHybrid(e) || GroupsOf(e) == 1 || HasScalesByFilter(e)) return e.In(1);
  TensorType type = e.operand(1);
  const int64_t filters = type.shape.front();
  type.quantization = {std::vector(filters, type.quantization->scales.front()), Ints(filters), 0};
  return e.Relabel(e.In(1), type);
}

UnsupportedReason Conv2dLimits(const Site& site) {
  return GroupsOf(site) == 1 || site.variant.has_grouped_convolution
             ? ConvLimits(site, 4)
             : "its convolution has one group, or one for each channel";
}

Tensors Conv2d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options =
      OptionsOf(wire::CreateConv2DOptions, *PaddingOf(window, e.spelling), window[1].stride,
                window[0].stride, e.activation, window[1].dilation, window[0].dilation);
  int32_t version = 1;
  if (IsHybrid(e)) version = HasScalesByFilter(e) ? 5 : 2;
  if (GroupsOf(e) > 1) version = 6;
  return e.OwnChannelsLast(
      {e.In(0), e.listing.Transposed(Filters(e), ToChannelsLast(4)), Bias(e, e.y().shape[1])},
      options, HasPackedWeights(e) ? 7 : version);
}

UnsupportedReason DepthwiseLimits(const Site& site) {
  return GroupsOf(site) > 1 && site.operand(1).shape[1] == 1 ? ConvLimits(site, 4)
                                                             : "it is not depthwise";
}

Tensors DepthwiseConv2d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options = OptionsOf(
      wire::CreateDepthwiseConv2DOptions, *PaddingOf(window, e.spelling), window[1].stride,
      window[0].stride, /*depth_multiplier=*/e.y().shape[1] / GroupsOf(e), e.activation,
      window[1].dilation, window[0].dilation);
  int32_t version = window[0].dilation * window[1].dilation > 1 ? 2 : 1;
  if (IsHybrid(e)) version = 6;
  return e.OwnChannelsLast(
      {e.In(0), e.listing.Transposed(Filters(e), {1, 2, 3, 0}), Bias(e, e.y().shape[1])}, options,
      HasPackedWeights(e) ? 7 : version);
}

Options VolumeOptions(const Emitter& e, const Window& window, wire::Padding padding) {
  return OptionsOf(wire::CreateConv3DOptions, padding, window[0].stride, window[2].stride,
                   window[1].stride, e.activation, window[0].dilation, window[2].dilation,
                   window[1].dilation);
}

UnsupportedReason Conv3dLimits(const Site& site) {
  if (IsHybrid(site)) return "CONV_3D takes only float weights";
  return GroupsOf(site) == 1 ? ConvLimits(site, 5) : "CONV_3D has no groups";
}

Tensors Conv3d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  return e.OwnChannelsLast(
      {e.In(0), e.listing.Transposed(e.In(1), {2, 3, 4, 1, 0}), Bias(e, e.y().shape[1])},
      VolumeOptions(e, window, *PaddingOf(window, e.spelling)));
}

// The padding of the convolution that would take the result back to the data's shape.
std::optional<wire::Padding> TransposedPadding(const Site& site, Spelling spelling = {}) {
  Window window = WindowOf(site.graph, site.node);
  for (WindowAxis& axis : window) {
    const int64_t length = axis.input;
    axis.input = axis.transposed_output();
    axis.overhang = 0;
    if (axis.padded() < axis.extent() || axis.output() != length) return std::nullopt;
  }
  return PaddingOf(window, spelling);
}

template <int64_t kRank>
UnsupportedReason TransposedLimits(const Site& site) {
  const Ints& dilations = site.attributes().List(Attr::kDilations);
  if (site.x().rank() != kRank) return StrFormat("it is not {}-dimensional", kRank - 2);
  if (GroupsOf(site) > 1) return "its transposed convolution has no groups";
  if (kRank == 5 && IsHybrid(site)) return "CONV_3D_TRANSPOSE takes only float weights";
  if (kRank == 4 && ElementCount(dilations) > 1) return "TRANSPOSE_CONV has no dilation";
  if (!TransposedPadding(site)) return "it pads only as SAME or VALID";
  return SchemeLimits(site, {DType::kI8});
}

Tensors TransposedInputs(const Emitter& e, const Ints& weights_order) {
  Tensors inputs = {e.List(Transposed(e.y(), ToChannelsLast(e.y().rank())).shape),
                    e.listing.Transposed(e.In(1), weights_order), e.In(0)};
  if (NeedsBias(e)) inputs.push_back(Bias(e, e.y().shape[1]));
  return inputs;
}

Tensors TransposeConv(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options =
      OptionsOf(wire::CreateTransposeConvOptions, *TransposedPadding(e, e.spelling),
                window[1].stride, window[0].stride, e.activation);
  int32_t version = IsHybrid(e) ? 2 : 1;
  if (NeedsBias(e)) version = 3;
  return e.OwnChannelsLast(TransposedInputs(e, ToChannelsLast(4)), options,
                           e.activation == wire::Activation::NONE ? version : 4, /*position=*/2);
}

Tensors Conv3dTranspose(const Emitter& e) {
  return e.OwnChannelsLast(
      TransposedInputs(e, {2, 3, 4, 0, 1}),
      VolumeOptions(e, WindowOf(e.graph, e.node), *TransposedPadding(e, e.spelling)), 1,
      /*position=*/2);
}

}  // namespace

std::span<const Lowering> ProductLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Lowering>({
      {kMatMul, BATCH_MATMUL, BatchMatMul, BatchMatMulLimits, Respelling::kSynonyms},
      {kMatMul, FULLY_CONNECTED, FullyConnected, FullyConnectedLimits},
      {kMatMul, BATCH_MATMUL, BatchMatMul, BatchMatMulLimits},
      {kConv, CONV_3D, Conv3d, Conv3dLimits},
      {kConv, DEPTHWISE_CONV_2D, DepthwiseConv2d, DepthwiseLimits},
      {kConv, CONV_2D, Conv2d, Conv2dLimits},
      {kConvTranspose, CONV_3D_TRANSPOSE, Conv3dTranspose, TransposedLimits<5>},
      {kConvTranspose, TRANSPOSE_CONV, TransposeConv, TransposedLimits<4>},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
