// Convolutions and matrix products.
#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/windows.h"

namespace lockstep::nnapi::client {
namespace {

float StepOfProducts(const Site& site) {
  return site.x.quantization->scales.front() * site.TypeOf(1).quantization->scales.front();
}

// Every operation needs one. Beside weights with one scale it declares the step of the products.
TensorIndex Bias(Emitter& e, int64_t filters) {
  TensorType type = {e.x.quantization ? DType::kI32 : e.x.dtype, {filters}};
  if (e.x.quantization && !e.TypeOf(1).quantization->axis) {
    type.quantization = {{StepOfProducts(e)}, {0}};
  }
  if (e.node.operands.size() < 3) return e.Constant(Tensor(type));
  if (!type.quantization) return e[2];
  const std::optional<Tensor>& constant = e.ConstantOf(2);
  return constant ? e.Constant(Tensor(type, constant->bytes()))
                  : e.Emit(OperationCode::kCast, {e[2]}, type);
}

UnsupportedReason ToWeights(const Site& site) {
  if (!site.x.quantization) return std::nullopt;
  const TensorType& weights = site.TypeOf(1);
  if (weights.quantization->axis) {
    return Unless(site.node.op != Op::kMatMul && site.ConstantOf(1),
                  "only the constant filters of a convolution have a scale each");
  }
  if (weights.dtype != site.x.dtype) return "weights with one scale have the dtype of the data";
  return Unless(std::isnormal(StepOfProducts(site)), "the scale of the bias is outside f32");
}

bool IsDepthwise(const Site& site) { return site.TypeOf(1).shape[1] == 1; }

OperationCode ConvolutionCode(const Emitter& e, bool dilated) {
  if (e.Spells(Respelling::kSynonyms) && !dilated) return OperationCode::kGroupedConv2d;
  const bool grouped = e.attributes.Int(Attr::kGroups) > 1;
  if (IsDepthwise(e) && (grouped || e.Spells(Respelling::kRareSynonyms))) {
    return OperationCode::kDepthwiseConv2d;
  }
  return grouped ? OperationCode::kGroupedConv2d : OperationCode::kConv2d;
}

Results WriteConv(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const OperationCode code = ConvolutionCode(e, IsDilated(window));
  const bool depthwise = code == OperationCode::kDepthwiseConv2d;
  const bool grouped = code == OperationCode::kGroupedConv2d;
  const TensorIndex filters = e.Transposed(e[1], depthwise ? Ints{1, 2, 3, 0} : ToChannelsLast(4));
  Arguments arguments = {e.Image(), filters, Bias(e, e.y.shape[1])};
  arguments.append_range(Padding(e, window));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  if (depthwise) arguments.emplace_back(Int(e.y.shape[1] / e.x.shape[1]));
  if (grouped) arguments.emplace_back(Int(e.attributes.Int(Attr::kGroups)));
  arguments.emplace_back(e.Fuse());
  if (grouped || IsDilated(window) || !e.OmitsLayout()) arguments.emplace_back(e.Layout());
  if (!grouped && (IsDilated(window) || !e.Spells(Respelling::kOlderVersion))) {
    arguments.append_range(WidthAndHeight(window, &WindowAxis::dilation));
  }
  return {e.EmitImage(code, std::move(arguments))};
}

UnsupportedReason ToConv(const Site& site) {
  const Window window = WindowOf(site.graph, site.node);
  if (!PadsWithinWindow(window)) return "its padding is shorter than its window";
  if (IsDilated(window) && site.attributes.Int(Attr::kGroups) > 1 && !IsDepthwise(site)) {
    return "it has no dilation with groups";
  }
  return ToWeights(site);
}

bool CropsOnly(const Window& window) {
  return std::ranges::all_of(window,
                             [](const WindowAxis& axis) { return axis.pad_end >= axis.overhang; });
}

// The scheme under which a convolution would take the output back to the input, if there is one.
std::optional<PaddingCode> TransposedScheme(const Window& window) {
  const auto is_valid = [](const WindowAxis& axis) {
    return axis.pad_start == 0 && axis.pad_end == axis.overhang;
  };
  const auto is_same = [](const WindowAxis& axis) {
    const int64_t total = axis.pad_start + axis.pad_end - axis.overhang;
    return (axis.transposed_output() + axis.stride - 1) / axis.stride == axis.input &&
           axis.pad_start == std::max<int64_t>(total, 0) / 2;
  };
  if (std::ranges::all_of(window, is_same)) return PaddingCode::kSame;
  if (std::ranges::all_of(window, is_valid)) return PaddingCode::kValid;
  return std::nullopt;
}

Results WriteConvTranspose(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  Arguments arguments = {e.Image(), e.Transposed(e[1], ToChannelsLast(4)), Bias(e, e.y.shape[1])};
  const std::optional<PaddingCode> scheme = TransposedScheme(window);
  if (scheme && (e.Spells(Respelling::kOtherPadding) || !CropsOnly(window))) {
    const bool channels_first = e.Spells(Respelling::kOtherLayout);
    arguments.emplace_back(List((channels_first ? e.y : Transposed(e.y, ToChannelsLast(4))).shape));
    arguments.emplace_back(Int(std::to_underlying(*scheme)));
  } else {
    arguments.append_range(PaddingAmounts(window, -1));
  }
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  arguments.append_range(Arguments{e.Fuse(), e.Layout()});
  return {e.EmitImage(OperationCode::kTransposeConv2d, std::move(arguments))};
}

UnsupportedReason ToConvTranspose(const Site& site) {
  const Window window = WindowOf(site.graph, site.node);
  if (IsDilated(window) || site.attributes.Int(Attr::kGroups) > 1) {
    return "it has no dilation or groups";
  }
  if (!CropsOnly(window) && !TransposedScheme(window)) return "it has no output padding";
  return ToWeights(site);
}

bool IsFullyConnected(const Site& site) {
  return site.TypeOf(1).rank() == 2 && site.x.dtype != DType::kI32;
}

bool IsBatchProduct(const Site& site) {
  const Shape& a = site.x.shape;
  const Shape& b = site.TypeOf(1).shape;
  return site.node.operands.size() == 2 && site.x.dtype != DType::kU8 && a.size() == b.size() &&
         std::equal(a.begin(), a.end() - 2, b.begin());
}

Results WriteMatMul(Emitter& e) {
  if (IsFullyConnected(e) && !(IsBatchProduct(e) && e.Spells(Respelling::kSynonyms))) {
    const int64_t columns = e.y.shape.back();
    const TensorIndex rows = e.Emit(OperationCode::kFullyConnected,
                                    {e[0], e.Transposed(e[1], {1, 0}), Bias(e, columns), e.Fuse()},
                                    e.y.WithShape({e.y.element_count() / columns, columns}));
    return {e.Reshaped(rows, e.y.shape)};
  }
  const Ints swap = MovingAxis(e.x.rank(), e.x.rank() - 1, e.x.rank() - 2);
  const bool can_swap = e.x.dtype != DType::kI32;
  const bool swaps_a = can_swap && e.Spells(Respelling::kRareSynonyms);
  const bool swaps_b = can_swap && e.Spells(Respelling::kOtherLayout);
  return {e.Emit(OperationCode::kBatchMatmul,
                 {swaps_a ? e.Transposed(e[0], swap) : e[0],
                  swaps_b ? e.Transposed(e[1], swap) : e[1], Flag(swaps_a), Flag(swaps_b)},
                 e.y)};
}

UnsupportedReason ToMatMul(const Site& site) {
  if (!IsFullyConnected(site) && !IsBatchProduct(site)) {
    return "it needs a matrix of weights, or equal batches with no bias and no u8";
  }
  return ToWeights(site);
}

}  // namespace

std::span<const Operator> ProductOperators() {
  static constexpr auto kOperators = std::to_array<Operator>({
      {{Op::kConv}, kRealsOrQuantized, 4, 4, WriteConv, ToConv},
      {{Op::kConvTranspose}, kRealsOrQuantized, 4, 4, WriteConvTranspose, ToConvTranspose},
      {{Op::kMatMul}, kArithmetic, 2, 4, WriteMatMul, ToMatMul},
  });
  return kOperators;
}

}  // namespace lockstep::nnapi::client
