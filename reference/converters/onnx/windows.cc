// Convolutions, pools and resizing.
#include <algorithm>
#include <array>
#include <cmath>

#include "reference/converters/common/constants.h"
#include "reference/converters/onnx/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

// The value of auto_pad that gives each axis its pads, if they are to add up to `total(axis)`.
std::optional<std::string_view> SameSplit(const Window& window,
                                          int64_t (*total)(const WindowAxis&)) {
  const auto halves = [&](int64_t WindowAxis::* smaller) {
    return std::ranges::all_of(window, [&](const WindowAxis& axis) {
      return axis.overhang == 0 && axis.pad_start + axis.pad_end == total(axis) &&
             axis.*smaller == total(axis) / 2;
    });
  };
  if (halves(&WindowAxis::pad_start)) return "SAME_UPPER";
  if (halves(&WindowAxis::pad_end)) return "SAME_LOWER";
  return std::nullopt;
}

int64_t SameTotal(const WindowAxis& axis) {
  return ((axis.input + axis.stride - 1) / axis.stride - 1) * axis.stride + axis.extent() -
         axis.input;
}

int64_t TransposedSameTotal(const WindowAxis& axis) { return axis.extent() - axis.stride; }

OnnxAttributes Placement(Emitter& e, const Window& window) {
  const bool pools = SpecOf(e.node.op).form == Form::kPool;
  OnnxAttributes attrs = {{"strides", Each(window, &WindowAxis::stride)}};
  if (pools || !e.implied()) attrs.emplace_back("kernel_shape", Each(window, &WindowAxis::kernel));
  if (const Ints dilations = Each(window, &WindowAxis::dilation); std::ranges::max(dilations) > 1) {
    attrs.emplace_back("dilations", dilations);
  }
  Ints pads = Each(window, &WindowAxis::pad_start);
  pads.append_range(Each(window, &WindowAxis::pad_end));
  std::optional<std::string_view> auto_pad;
  if (e.Uses(Respelling::kOtherPadding)) {
    auto_pad = SameSplit(window, e.node.op == Op::kConvTranspose ? TransposedSameTotal : SameTotal);
    const bool overhangs = std::ranges::max(Each(window, &WindowAxis::overhang)) > 0;
    if (std::ranges::max(pads) == 0 && !overhangs) auto_pad = "VALID";
  }
  attrs.emplace_back(auto_pad ? "auto_pad" : "pads",
                     auto_pad ? OnnxAttribute(std::string(*auto_pad)) : pads);
  return attrs;
}

Tensors Conv(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = ConvolutionAttributes(e);
  const std::optional<FusedActivation> fused =
      e.FuseIf(e.Uses(Respelling::kRuntimeOperators) && e.x.dtype == DType::kF32);
  if (!fused) return {e.Emit(op_type, e.operands, attrs)};
  attrs.emplace_back("activation", fused == FusedActivation::kRelu ? "Relu" : "Clip");
  if (fused != FusedActivation::kRelu) {
    attrs.emplace_back("activation_params", fused == FusedActivation::kRelu6
                                                ? std::vector<float>{0, 6}
                                                : std::vector<float>{-1, 1});
  }
  return {e.Emit("com.microsoft.FusedConv", e.operands, attrs)};
}

// ONNX's weights are [C, M / groups, kernel...].
TensorIndex ChannelsFirstWeights(Emitter& e) {
  const int64_t groups = e.attributes.Int(Attr::kGroups);
  Shape shape = e.TypeOf(1).shape;
  if (groups == 1) {
    return e.Emit("Transpose", {e.operands[1]}, {{"perm", MovingAxis(e.x.rank(), 0, 1)}});
  }
  const TensorIndex grouped = e.Reshape(e.operands[1], {groups, shape[0] / groups, shape[1],
                                                        ElementCount(std::span(shape).subspan(2))});
  shape[1] = shape[0] / groups;
  shape[0] = e.x.shape[1];
  return e.Reshape(e.Emit("Transpose", {grouped}, {{"perm", Ints{0, 2, 1, 3}}}), shape);
}

Tensors ConvTranspose(Emitter& e, std::string_view op_type) {
  const Window window = WindowOf(e.graph, e.node);
  for (const WindowAxis& axis : window) {
    e.Require(axis.overhang < std::max(axis.stride, axis.dilation), "output_padding is too long");
  }
  OnnxAttributes attrs = ConvolutionAttributes(e);
  attrs.emplace_back("output_padding", Each(window, &WindowAxis::overhang));
  // Pads that follow from output_shape have their odd cell at the start. ONNX's own inference of
  // shapes takes no output_shape that is smaller than the input.
  const auto follows = [](const WindowAxis& a) {
    return a.pad_end == (a.pad_start + a.pad_end) / 2 && a.transposed_output() >= a.input;
  };
  if (e.implied() && std::ranges::all_of(window, follows) &&
      std::erase_if(attrs, [](const auto& attr) { return attr.first == "pads"; }) > 0) {
    attrs.emplace_back("output_shape", Ints(e.y.shape.begin() + 2, e.y.shape.end()));
  }
  e.operands[1] = ChannelsFirstWeights(e);
  return {e.Emit(op_type, e.operands, attrs)};
}

Tensors MaxPool(Emitter& e, std::string_view op_type) {
  const OnnxAttributes attrs = PoolAttributes(e, WindowOf(e.graph, e.node));
  const bool widens = kIntegers.contains(e.x.dtype) && !OpsetHas(e.opset, op_type, e.x.dtype);
  const TensorIndex x = widens ? e.Cast(e.operands[0], DType::kF32) : e.operands[0];
  if (!e.rare() || e.x.element_count() == 0)
    return {e.Cast(e.Emit(op_type, {x}, attrs), e.x.dtype)};
  const TensorIndex places = e.EmitMany(op_type, {x}, attrs, {std::nullopt, DType::kI64})[1];
  return {e.Emit("Gather", {e.Reshape(e.operands[0], {-1}), places})};
}

Tensors AveragePool(Emitter& e, std::string_view op_type) {
  Window window = WindowOf(e.graph, e.node);
  // Dilation has no effect on a kernel of size 1.
  for (WindowAxis& axis : window) {
    if (e.rare() && e.opset >= 19 && axis.kernel == 1) axis.dilation = 2;
  }
  OnnxAttributes attrs = PoolAttributes(e, window);
  attrs.emplace_back("count_include_pad", int64_t{e.attributes.Flag(Attr::kCountPadding)});
  return {e.Emit(op_type, e.operands, attrs)};
}

// The scale of each axis as an f32, if those give the node's shape and keep its coordinates.
std::optional<std::vector<double>> FloatScales(const Emitter& e, const Ints& fractions) {
  const bool may_round = e.node.op == Op::kResizeLinear && e.x.dtype != DType::kF64;
  std::vector<double> scales;
  for (int64_t axis = 0; axis < e.x.rank(); ++axis) {
    const auto p = static_cast<double>(fractions[axis]);
    const auto q = static_cast<double>(fractions[e.x.rank() + axis]);
    const auto from = static_cast<double>(e.x.shape[axis]);
    const auto to = static_cast<double>(e.y.shape[axis]);
    const double scale = static_cast<float>(p / q);
    if ((!may_round && scale * q != p) || std::floor(from * scale) != to ||
        std::floor(static_cast<float>(from * scale)) != to) {
      return std::nullopt;
    }
    scales.push_back(scale);
  }
  return scales;
}

// Appends the inputs `scales` or `sizes`.
void ResizeAmounts(Emitter& e, Coordinates coordinates, OnnxAttributes& attrs) {
  Ints of_sizes = e.y.shape;
  of_sizes.append_range(e.x.shape);
  const Ints& given = e.attributes.List(Attr::kScales);
  bool needs_scales = false;
  Ints changed;
  for (int64_t axis = 0; axis < e.x.rank(); ++axis) {
    const int64_t length = e.y.shape[axis];
    if (length != e.x.shape[axis]) changed.push_back(axis);
    if (given.empty() || given[axis] * e.x.shape[axis] == length * given[e.x.rank() + axis])
      continue;
    needs_scales = coordinates != Coordinates::kAlignCorners;
    e.Require(length > 1 || coordinates != Coordinates::kPyTorchHalfPixel,
              "a length of 1 is in doubt");
  }
  const auto scales = FloatScales(e, needs_scales ? given : of_sizes);
  if (!e.Require(scales || !needs_scales, "no f32 scales give this shape and these coordinates"))
    return;
  if (needs_scales || (scales && e.synonyms() && coordinates != Coordinates::kAlignCorners)) {
    e.operands.push_back(e.Constant(MakeTensor({DType::kF32, {e.x.rank()}}, *scales)));
    return;
  }
  Ints sizes = e.y.shape;
  if (e.implied() && e.opset >= 18 && !changed.empty()) {
    sizes.clear();
    for (int64_t axis : changed) sizes.push_back(e.y.shape[axis]);
    attrs.emplace_back("axes", e.Axes(changed));
    if (changed.size() == 1 && e.rare())
      attrs.emplace_back("keep_aspect_ratio_policy", "not_larger");
  }
  e.operands.push_back(e.operands.back());
  e.operands.push_back(e.Sizes(sizes));
}

Tensors Resize(Emitter& e, std::string_view mode) {
  static constexpr auto kCoordinates = std::to_array<std::string_view>(
      {"half_pixel", "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"});
  static constexpr auto kRoundings =
      std::to_array<std::string_view>({"round_prefer_ceil", "round_prefer_floor", "floor", "ceil"});
  const auto coordinates = e.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  if (!e.Require(e.x.rank() > 0 && e.y.element_count() > 0, "it resizes no scalar or empty tensor"))
    return {};
  e.Require(e.opset >= 19 || coordinates != Coordinates::kHalfPixelSymmetric,
            "half_pixel_symmetric came with opset 19");
  OnnxAttributes attrs = {{"mode", std::string(mode)},
                          {"coordinate_transformation_mode",
                           std::string(kCoordinates[static_cast<size_t>(coordinates)])}};
  if (e.node.op == Op::kResizeNearest) {
    attrs.emplace_back("nearest_mode",
                       std::string(kRoundings[e.attributes.Chosen<size_t>(Attr::kRounding)]));
  }
  // Before opset 13, an input that is not used is an empty tensor.
  e.operands.push_back(e.opset < 13 ? e.Filled(DType::kF32, {0}, 0) : kNoTensor);
  ResizeAmounts(e, coordinates, attrs);
  return {e.Emit("Resize", e.operands, attrs)};
}

}  // namespace

OnnxAttributes ConvolutionAttributes(Emitter& e) {
  OnnxAttributes attrs = Placement(e, WindowOf(e.graph, e.node));
  attrs.emplace_back("group", e.attributes.Int(Attr::kGroups));
  return attrs;
}

OnnxAttributes PoolAttributes(Emitter& e, const Window& window) {
  OnnxAttributes attrs = Placement(e, window);
  if (std::ranges::max(Each(window, &WindowAxis::overhang)) == 0) return attrs;
  for (const WindowAxis& axis : window) {
    e.Require(
        e.opset >= 22 || axis.overhang > 0 || (axis.padded() - axis.extent()) % axis.stride == 0,
        "before opset 22, ceil_mode keeps a window that starts in the padding");
  }
  attrs.emplace_back("ceil_mode", 1);
  return attrs;
}

std::span<const Row> WindowLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kConv}, "Conv", Conv},
      {{kConvTranspose}, "ConvTranspose", ConvTranspose},
      {{kMaxPool}, "MaxPool", MaxPool},
      {{kAvgPool}, "AveragePool", AveragePool},
      {{kResizeNearest}, "nearest", Resize},
      {{kResizeLinear}, "linear", Resize},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
