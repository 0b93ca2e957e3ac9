// Operators that multiply by weights.
#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/emitter.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

bool HasBias(const NodeView& v) { return v.node.operands.size() == 3; }

// TFLite's word for an operator with dynamic-range quantisation.
bool IsHybrid(const NodeView& v) { return IsDynamicRange(v.attributes); }

bool HasScalesByFilter(const NodeView& v) { return IsPerAxis(v.TypeOf(1)); }

// The scale of the bias is the product of the data's and the weights' scales.
Quantization BiasQuantization(const NodeView& v) {
  Quantization steps = *v.TypeOf(1).quantization;
  for (float& scale : steps.scales) scale *= v.x.quantization->scales.front();
  std::ranges::fill(steps.zero_points, 0);
  if (steps.axis) steps.axis = 0;
  return steps;
}

// There are two schemes: u8 with one scale and any zero point, and signed weights with no zero
// point.
UnsupportedReason CheckScheme(const NodeView& v, DTypeSet signed_weights) {
  const TensorType& weights = v.TypeOf(1);
  if (weights.element_count() == 0) return "its weights cannot be empty";
  if (IsHybrid(v))
    return Unless(signed_weights.contains(weights.dtype), "float data takes i8 weights");
  if (!v.x.quantization) return std::nullopt;
  if (!IsSymmetricIfWide(v.y)) return "its arithmetic on i16 has no zero points";
  if (!std::ranges::all_of(BiasQuantization(v).scales, [](float s) { return std::isnormal(s); })) {
    return "the bias would have a scale outside the range of f32";
  }
  if (v.x.dtype == DType::kU8) {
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
  if (e.x.quantization) {
    type = {e.x.dtype == DType::kI16 ? DType::kI64 : DType::kI32, {filters}, BiasQuantization(e)};
  }
  if (!HasBias(e)) return e.Constant(Tensor(type));
  if (!type.quantization) return e.In(2);
  if (e.ConstantOf(2)) return e.Constant(MakeTensor(type, ReadScalars(*e.ConstantOf(2))));
  return e.Relabel(e.TypeOf(2).dtype == type.dtype ? e.In(2) : e.Cast(e.In(2), type.dtype), type);
}

bool NeedsBias(const Emitter& e) { return HasBias(e) || e.x.dtype == DType::kI16; }

bool HasPackedWeights(const NodeView& v) { return kPacked.contains(v.TypeOf(1).dtype); }

UnsupportedReason CheckFullyConnected(const NodeView& v) {
  const TensorType& weights = v.TypeOf(1);
  if (weights.rank() != 2) return "FULLY_CONNECTED takes one matrix of weights";
  if (!IsHybrid(v) && HasScalesByFilter(v) && weights.shape[1] == 1) {
    return "a single column's scale would count as the tensor's, which rounds differently";
  }
  return CheckScheme(v, {DType::kI4, DType::kI8});
}

Tensors FullyConnected(const Emitter& e) {
  Tensors inputs = {e.In(0), e.Weights(e.model.Transposed(e.In(1), {1, 0}))};
  const bool keeps_rank = e.x.rank() > 2 && !e.Uses(Respelling::kOldestVersion);
  int32_t version = keeps_rank ? 5 : 1;
  if (NeedsBias(e) || e.Uses(Respelling::kOldestVersion)) {
    inputs.push_back(Bias(e, e.y.shape.back()));
  } else if (e.Uses(Respelling::kImpliedSizes)) {
    version = 6;
  } else {
    inputs.push_back(kNoTensor);
  }
  if (HasPackedWeights(e)) version = e.x.dtype == DType::kI16 ? 13 : 10;
  const bool asymmetric = e.attributes.Flag(Attr::kAsymmetric);
  if (IsHybrid(e)) version = std::max({version, asymmetric ? 9 : 3, HasScalesByFilter(e) ? 12 : 3});
  Shape shape = e.y.shape;
  if (!keeps_rank) shape = {ElementCount(std::span(shape).first(shape.size() - 1)), shape.back()};
  const Options options = OptionsOf(wire::CreateFullyConnectedOptions, e.activation,
                                    wire::WeightsFormat::DEFAULT, keeps_rank, asymmetric);
  return {e.Reshape(e.Add({e.code, options, version}, inputs, e.y.WithShape(shape)), e.y.shape)};
}

// The value that an operand was cast from, if that is plain i8.
std::optional<ValueId> BytesBehind(const NodeView& v, size_t k) {
  const Node* cast = v.ProducerOf(k, Op::kCast);
  if (!cast || v.graph.DTypeOf(*cast) != DType::kI8) return std::nullopt;
  return cast->operands.front();
}

UnsupportedReason CheckBatchMatMul(const NodeView& v) {
  const TensorType& b = v.TypeOf(1);
  if (HasBias(v)) return "BATCH_MATMUL has no bias";
  if (v.x.dtype == DType::kI32) {
    return Unless(BytesBehind(v, 0) && BytesBehind(v, 1), "BATCH_MATMUL gives i32 only from i8");
  }
  if (IsHybrid(v)) return CheckScheme(v, {DType::kI8});
  if (!b.quantization) return std::nullopt;
  return Unless(b.dtype == v.x.dtype && !b.quantization->axis && IsSymmetricIfWide(b) &&
                    IsSymmetricIfWide(v.y),
                "BATCH_MATMUL takes one dtype, with one scale and for i16 no zero point");
}

Tensors BatchMatMul(const Emitter& e) {
  const bool adjoint_a = e.Uses(Respelling::kOtherLayout) && e.Uses(Respelling::kSynonyms);
  const bool adjoint_b = e.Uses(Respelling::kOtherLayout);
  const auto factor = [&](size_t k, bool adjoint) {
    const int64_t rank = e.TypeOf(k).rank();
    const TensorIndex matrix = e.x.dtype == DType::kI32 ? e.tensors[*BytesBehind(e, k)] : e.In(k);
    return adjoint ? e.model.Transposed(matrix, MovingAxis(rank, rank - 1, rank - 2)) : matrix;
  };
  const bool asymmetric = e.attributes.Flag(Attr::kAsymmetric);
  return e.Emit({factor(0, adjoint_a), factor(1, adjoint_b)},
                OptionsOf(wire::CreateBatchMatMulOptions, adjoint_a, adjoint_b, asymmetric),
                asymmetric ? 4 : 1);
}

int64_t GroupsOf(const NodeView& v) { return v.attributes.Int(Attr::kGroups); }

UnsupportedReason CheckConv(const NodeView& v, int64_t rank) {
  if (v.x.rank() != rank) return StrFormat("it is not {}-dimensional", rank - 2);
  if (!PaddingOf(WindowOf(v.graph, v.node))) return "it pads only as SAME or VALID";
  return CheckScheme(
      v, v.x.dtype == DType::kI16 ? DTypeSet{DType::kI8} : DTypeSet{DType::kI4, DType::kI8});
}

// With groups, the hybrid kernels demand a scale for each filter.
TensorIndex Filters(const Emitter& e) {
  if (!IsHybrid(e) || GroupsOf(e) == 1 || HasScalesByFilter(e)) return e.In(1);
  TensorType type = e.TypeOf(1);
  const int64_t filters = type.shape.front();
  type.quantization = {std::vector(filters, type.quantization->scales.front()), Ints(filters), 0};
  return e.Relabel(e.In(1), type);
}

UnsupportedReason CheckConv2d(const NodeView& v) { return CheckConv(v, 4); }

Tensors Conv2d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options =
      OptionsOf(wire::CreateConv2DOptions, *PaddingOf(window, e.options.spelling), window[1].stride,
                window[0].stride, e.activation, window[1].dilation, window[0].dilation);
  int32_t version = 1;
  if (IsHybrid(e)) version = HasScalesByFilter(e) ? 5 : 2;
  if (GroupsOf(e) > 1) version = 6;
  return e.EmitChannelsLast(
      {e.In(0), e.model.Transposed(Filters(e), ToChannelsLast(4)), Bias(e, e.y.shape[1])}, options,
      HasPackedWeights(e) ? 7 : version);
}

UnsupportedReason CheckDepthwise(const NodeView& v) {
  return GroupsOf(v) > 1 && v.TypeOf(1).shape[1] == 1 ? CheckConv(v, 4) : "it is not depthwise";
}

Tensors DepthwiseConv2d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options =
      OptionsOf(wire::CreateDepthwiseConv2DOptions, *PaddingOf(window, e.options.spelling),
                window[1].stride, window[0].stride, /*depth_multiplier=*/e.y.shape[1] / GroupsOf(e),
                e.activation, window[1].dilation, window[0].dilation);
  int32_t version = window[0].dilation * window[1].dilation > 1 ? 2 : 1;
  if (IsHybrid(e)) version = 6;
  return e.EmitChannelsLast(
      {e.In(0), e.model.Transposed(Filters(e), {1, 2, 3, 0}), Bias(e, e.y.shape[1])}, options,
      HasPackedWeights(e) ? 7 : version);
}

Options VolumeOptions(const Emitter& e, const Window& window, wire::Padding padding) {
  return OptionsOf(wire::CreateConv3DOptions, padding, window[0].stride, window[2].stride,
                   window[1].stride, e.activation, window[0].dilation, window[2].dilation,
                   window[1].dilation);
}

UnsupportedReason CheckConv3d(const NodeView& v) {
  if (IsHybrid(v)) return "CONV_3D takes only float weights";
  return GroupsOf(v) == 1 ? CheckConv(v, 5) : "CONV_3D has no groups";
}

Tensors Conv3d(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  return e.EmitChannelsLast(
      {e.In(0), e.model.Transposed(e.In(1), {2, 3, 4, 1, 0}), Bias(e, e.y.shape[1])},
      VolumeOptions(e, window, *PaddingOf(window, e.options.spelling)));
}

// TFLite gives a transposed convolution the padding of the forward one from its result to its data.
std::optional<wire::Padding> TransposedPadding(const NodeView& v, Spelling spelling = {}) {
  Window window = WindowOf(v.graph, v.node);
  for (WindowAxis& axis : window) {
    const int64_t length = axis.input;
    axis.input = axis.transposed_output();
    axis.overhang = 0;
    if (axis.padded() < axis.extent() || axis.output() != length) return std::nullopt;
  }
  return PaddingOf(window, spelling);
}

template <int64_t kRank>
UnsupportedReason CheckTransposed(const NodeView& v) {
  const Ints& dilations = v.attributes.List(Attr::kDilations);
  if (v.x.rank() != kRank) return StrFormat("it is not {}-dimensional", kRank - 2);
  if (GroupsOf(v) > 1) return "its transposed convolution has no groups";
  if (kRank == 5 && IsHybrid(v)) return "CONV_3D_TRANSPOSE takes only float weights";
  if (kRank == 4 && ElementCount(dilations) > 1) return "TRANSPOSE_CONV has no dilation";
  if (!TransposedPadding(v)) return "it pads only as SAME or VALID";
  return CheckScheme(v, {DType::kI8});
}

Tensors TransposedInputs(const Emitter& e, const Ints& weights_order) {
  Tensors inputs = {e.Integers(Transposed(e.y, ToChannelsLast(e.y.rank())).shape),
                    e.model.Transposed(e.In(1), weights_order), e.In(0)};
  if (NeedsBias(e)) inputs.push_back(Bias(e, e.y.shape[1]));
  return inputs;
}

Tensors TransposeConv(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const Options options =
      OptionsOf(wire::CreateTransposeConvOptions, *TransposedPadding(e, e.options.spelling),
                window[1].stride, window[0].stride, e.activation);
  int32_t version = IsHybrid(e) ? 2 : 1;
  if (NeedsBias(e)) version = 3;
  return e.EmitChannelsLast(TransposedInputs(e, ToChannelsLast(4)), options,
                            e.activation == wire::Activation::NONE ? version : 4, /*position=*/2);
}

Tensors Conv3dTranspose(const Emitter& e) {
  return e.EmitChannelsLast(
      TransposedInputs(e, {2, 3, 4, 0, 1}),
      VolumeOptions(e, WindowOf(e.graph, e.node), *TransposedPadding(e, e.options.spelling)), 1,
      /*position=*/2);
}

}  // namespace

std::span<const Row> ProductLowerings() {
  using enum Code;
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kMatMul}, BATCH_MATMUL, BatchMatMul, CheckBatchMatMul, Respelling::kSynonyms},
      {{kMatMul}, FULLY_CONNECTED, FullyConnected, CheckFullyConnected},
      {{kMatMul}, BATCH_MATMUL, BatchMatMul, CheckBatchMatMul},
      {{kConv}, CONV_3D, Conv3d, CheckConv3d},
      {{kConv}, DEPTHWISE_CONV_2D, DepthwiseConv2d, CheckDepthwise},
      {{kConv}, CONV_2D, Conv2d, CheckConv2d},
      {{kConvTranspose}, CONV_3D_TRANSPOSE, Conv3dTranspose, CheckTransposed<5>},
      {{kConvTranspose}, TRANSPOSE_CONV, TransposeConv, CheckTransposed<4>},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
