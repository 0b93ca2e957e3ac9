// Operators that multiply by weights.
#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/tflite/rules.h"
#include "specs/ops/operand_types.h"

namespace lockstep::runtime::tflite {
namespace {

// The kernels take one scale for each filter, whichever axis the file names.
ValueId WithScalesByFilter(Importer& to, Op op, ValueId weights) {
  TensorType type = to.TypeOf(weights);
  const int64_t axis = FilterAxis(op, type.rank());
  if (type.quantization->axis == axis ||
      std::ssize(type.quantization->scales) != type.shape[axis]) {
    return weights;
  }
  to.Note("Weights name another quantised axis than that of their filters, which kernels ignore.");
  type.quantization->axis = axis;
  return Reinterpret(to, weights, type.quantization);
}

// Every operator here has its weights as input 1.
ValueId WeightsOf(const Call& call) {
  return call.result().dtype == DType::kF32 ? call.HybridWeights(1) : call.In(1);
}

// Whether the kernels round the data to 8 bits. Those for volumes never do.
bool IsHybrid(const Importer& to, Op op, ValueId x, ValueId weights) {
  return to.DTypeOf(x) == DType::kF32 && to.IsQuantized(weights) &&
         kDynamicRangeWeights.contains(to.DTypeOf(weights)) &&
         (op == Op::kMatMul || to.RankOf(x) == 4);
}

// The weights are in the graph's layout, and the optional bias is the input at `bias_position`.
ValueId Weighted(const Call& call, Op op, ValueId x, ValueId weights, size_t bias_position,
                 Attributes attributes) {
  Importer& to = call.to;
  const bool hybrid = IsHybrid(to, op, x, weights);
  const std::optional<Quantization> scales = to.TypeOf(weights).quantization;
  const bool per_filter = (hybrid || to.IsQuantized(x)) && scales && scales->axis;
  Values operands = {x, per_filter ? WithScalesByFilter(to, op, weights) : weights};
  if (call.Has(bias_position)) {
    // Only the integer kernels for a single scale look at that of the bias.
    const ValueId bias = per_filter && !hybrid ? call.Plain(bias_position) : call.In(bias_position);
    operands.push_back(Reshape(to, bias, {to.TypeOf(bias).element_count()}));
  }
  if (to.DTypeOf(x) == DType::kF32) {
    for (ValueId& operand : operands) {
      if (kHalves.contains(to.DTypeOf(operand))) operand = Cast(to, operand, DType::kF32);
    }
  }
  if (!hybrid)
    return call.Compute(op, std::move(operands), WithoutDynamicRange(std::move(attributes)));
  if (operands.size() == 3) operands[2] = RealValue(to, operands[2]);
  attributes.Set(Attr::kDynamicRange, true);
  return to.Add(op, std::move(operands), std::move(attributes));
}

// The kernels round each row of the data to 8 bits.
ValueId TimesBlocks(const Call& call, ValueId x) {
  const auto bias = call.Has(2) ? std::optional(call.In(2)) : std::nullopt;
  return AddComposite(call.to, Op::kBlockMatMul, {x, call.In(1), call.blocks->scales, {}, bias},
                      {{Attr::kBlockSize, call.blocks->size}, {Attr::kRoundsData, true}})
      .front();
}

Values FullyConnected(const Call& call) {
  Importer& to = call.to;
  const auto& options = call.Options<wire::FullyConnectedOptions>();
  if (options.weights_format() != wire::WeightsFormat::DEFAULT) {
    Fail("shuffled weights are unsupported");
  }
  const ValueId weights = call.OfRank(WeightsOf(call), 2);
  const bool keeps_rank = options.keep_num_dims();
  const bool is_matrix = keeps_rank && to.RankOf(call.In(0)) >= 2;
  const ValueId x = is_matrix ? call.In(0) : Reshape(to, call.In(0), {-1, to.ShapeOf(weights)[1]});
  const ValueId product =
      call.blocks ? TimesBlocks(call, x)
                  : Weighted(call, Op::kMatMul, x, Transpose(to, weights, {1, 0}), 2,
                             {{Attr::kAsymmetric, options.asymmetric_quantize_inputs()}});
  const ValueId y = call.Activate(product, options.activation());
  return {keeps_rank && !is_matrix ? Squeeze(to, y, {0}) : y};
}

Values BatchMatMul(const Call& call) {
  Importer& to = call.to;
  const auto& options = call.Options<wire::BatchMatMulOptions>();
  const auto oriented = [&](ValueId matrix, bool adjoint) {
    return adjoint ? MoveAxis(to, matrix, -1, -2) : matrix;
  };
  const ValueId a = oriented(call.In(0), options.adj_x() || call.CustomFlag("adj_x"));
  const ValueId b = oriented(WeightsOf(call), options.adj_y() || call.CustomFlag("adj_y"));
  if (call.result().dtype != DType::kI32) {
    return {Weighted(call, Op::kMatMul, a, b, 2,
                     {{Attr::kAsymmetric, options.asymmetric_quantize_inputs()}})};
  }
  // This kernel multiplies the stored integers, whatever their scales and zero points are.
  if (to.DTypeOf(b) != DType::kI8) Fail("input 1 is {}, but input 0 is i8", to.DTypeOf(b));
  const auto widened = [&](ValueId x) { return Cast(to, Reinterpret(to, x, {}), DType::kI32); };
  return {to.Add(Op::kMatMul, {widened(a), widened(b)})};
}

// What the options of every kind of convolution come to.
struct Convolution {
  // Takes the file's weights to [filters, channels, kernel...].
  Ints weights_order;
  wire::Padding padding;
  wire::Activation activation;
  Ints strides;
  Ints dilations;
};

Convolution Planar(const auto& options, Ints weights_order) {
  return {std::move(weights_order),
          options.padding(),
          options.activation(),
          {options.stride_h(), options.stride_w()},
          {options.dilation_h_factor(), options.dilation_w_factor()}};
}

Convolution Volumetric(const Call& call, Ints weights_order) {
  const auto& options = call.Options<wire::Conv3DOptions>();
  Convolution conv = Planar(options, std::move(weights_order));
  conv.strides.insert(conv.strides.begin(), options.stride_d());
  conv.dilations.insert(conv.dilations.begin(), options.dilation_d_factor());
  return conv;
}

Values Convolve(const Call& call, const Convolution& conv) {
  Importer& to = call.to;
  const ValueId weights = Transpose(to, WeightsOf(call), conv.weights_order);
  const ValueId x = ChannelsFirst(to, call.OfRank(call.In(0), to.RankOf(weights)));
  const Shape input = to.ShapeOf(x);
  const Shape kernel = to.ShapeOf(weights);
  const Ints pads = conv.padding == wire::Padding::VALID
                        ? Ints()
                        : SamePads(std::span(input).subspan(2), std::span(kernel).subspan(2),
                                   conv.strides, conv.dilations);
  const ValueId y = Weighted(call, Op::kConv, x, weights, 2,
                             {{Attr::kStrides, conv.strides},
                              {Attr::kDilations, conv.dilations},
                              {Attr::kPads, pads},
                              {Attr::kGroups, kernel[1] == 0 ? 1 : input[1] / kernel[1]}});
  return {ChannelsLast(to, call.Activate(y, conv.activation))};
}

// The result has the given shape, and SAME starts it where a convolution of it would have padded.
Values ConvolveTransposed(const Call& call, const Convolution& conv) {
  Importer& to = call.to;
  const ValueId weights = Transpose(to, WeightsOf(call), conv.weights_order);
  const ValueId x = ChannelsFirst(to, call.OfRank(call.In(2), to.RankOf(weights)));
  const Shape input = to.ShapeOf(x);
  const Shape kernel = to.ShapeOf(weights);
  const Shape output = call.List(0);
  ValidateShape(output);
  if (output.size() != input.size()) Fail("the output shape {} for {}", output, to.TypeOf(x));
  const size_t axes = input.size() - 2;
  Ints pads = SamePads(std::span(output).subspan(1, axes), std::span(kernel).subspan(2),
                       conv.strides, conv.dilations);
  Ints output_padding(axes);
  for (size_t i = 0; i < axes; ++i) {
    if (conv.padding == wire::Padding::VALID) pads[i] = 0;
    const WindowAxis axis = {input[i + 2], kernel[i + 2], conv.strides[i], conv.dilations[i],
                             pads[i]};
    const int64_t excess = axis.transposed_output() - output[i + 1];
    pads[axes + i] = std::max<int64_t>(excess, 0);
    output_padding[i] = std::max<int64_t>(-excess, 0);
  }
  const ValueId y = Weighted(call, Op::kConvTranspose, x, weights, 3,
                             {{Attr::kStrides, conv.strides},
                              {Attr::kDilations, conv.dilations},
                              {Attr::kPads, pads},
                              {Attr::kOutputPadding, output_padding}});
  return {ChannelsLast(to, call.Activate(y, conv.activation))};
}

Values Conv2d(const Call& call) {
  return Convolve(call, Planar(call.Options<wire::Conv2DOptions>(), {0, 3, 1, 2}));
}

// The stored depth_multiplier follows from the shapes, and some converters leave it at 0.
Values DepthwiseConv2d(const Call& call) {
  return Convolve(call, Planar(call.Options<wire::DepthwiseConv2DOptions>(), {3, 0, 1, 2}));
}

Values Conv3d(const Call& call) { return Convolve(call, Volumetric(call, {4, 3, 0, 1, 2})); }

Values TransposeConv(const Call& call) {
  const auto& options = call.Options<wire::TransposeConvOptions>();
  return ConvolveTransposed(call, {.weights_order = {0, 3, 1, 2},
                                   .padding = options.padding(),
                                   .activation = options.activation(),
                                   .strides = {options.stride_h(), options.stride_w()},
                                   .dilations = {1, 1}});
}

Values Conv3dTranspose(const Call& call) {
  return ConvolveTransposed(call, Volumetric(call, {3, 4, 0, 1, 2}));
}

// x * cos + (-second half, first half) * sin, on the last axis. The sines come first.
Values Rope(const Call& call) {
  Importer& to = call.to;
  if (call.Options<wire::RoPEOptions>().mode() != wire::RoPEMode::GPT_NEOX) {
    Fail("only the mode GPT_NEOX is supported");
  }
  const ValueId x = call.Real(0);
  const Values halves = SplitEvenly(to, x, -1, 2);
  const ValueId turned = to.Add(Op::kConcat, {to.Add(Op::kNeg, {halves[1]}), halves[0]},
                                {{Attr::kAxis, to.RankOf(x) - 1}});
  return {call.Compute(
      Op::kAdd, {to.Add(Op::kMul, {x, call.Real(2)}), to.Add(Op::kMul, {turned, call.Real(1)})})};
}

}  // namespace

std::span<const Rule> ProductRules() {
  using enum Code;
  constexpr Inputs kWeighted = {2, 3};
  constexpr Inputs kShapeFirst = {.fewest = 3, .most = 4, .data = 2};
  static constexpr auto kRules = std::to_array<Rule>({
      {FULLY_CONNECTED, kWeighted, kReals, FullyConnected, Outputs::kAlikeOrWider},
      {BATCH_MATMUL, {2}, kReals, BatchMatMul, Outputs::kAlikeOrSums},
      {CONV_2D, kWeighted, kReals, Conv2d},
      {DEPTHWISE_CONV_2D, kWeighted, kReals, DepthwiseConv2d},
      {CONV_3D, kWeighted, kReals, Conv3d},
      {TRANSPOSE_CONV, kShapeFirst, kReals, TransposeConv},
      {CONV_3D_TRANSPOSE, kShapeFirst, kReals, Conv3dTranspose},
      {ROPE, {.fewest = 3, .alike = 3}, kReals, Rope},
  });
  return kRules;
}

}  // namespace lockstep::runtime::tflite
