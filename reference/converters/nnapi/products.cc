// Convolutions and matrix products.
#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/windows.h"

namespace lockstep::nnapi::client {
namespace {

float StepOfProducts(const NodeView& v) {
  return v.x.quantization->scales.front() * v.TypeOf(1).quantization->scales.front();
}

// The bias is not optional. If the weights have one scale, the bias must declare that scale times
// the data's.
TensorIndex Bias(const Emitter& e, int64_t filters) {
  TensorType type = {e.x.quantization ? DType::kI32 : e.x.dtype, {filters}};
  if (e.x.quantization && !e.TypeOf(1).quantization->axis) {
    type.quantization = {{StepOfProducts(e)}, {0}};
  }
  if (e.node.operands.size() < 3) return e.Constant(Tensor(type));
  if (!type.quantization) return e.In(2);
  const Tensor* constant = e.ConstantOf(2);
  return constant ? e.Constant(Tensor(type, constant->bytes()))
                  : e.Emit(OperationCode::kCast, {e.In(2)}, type);
}

UnsupportedReason CheckWeights(const NodeView& v) {
  if (!v.x.quantization) return std::nullopt;
  const TensorType& weights = v.TypeOf(1);
  if (weights.quantization->axis) {
    return Unless(v.node.op != Op::kMatMul && v.ConstantOf(1) != nullptr,
                  "only the constant filters of a convolution have a scale each");
  }
  if (weights.dtype != v.x.dtype) return "weights with one scale have the dtype of the data";
  return Unless(std::isnormal(StepOfProducts(v)), "the scale of the bias is outside f32");
}

bool IsDepthwise(const NodeView& v) { return v.TypeOf(1).shape[1] == 1; }

OperationCode ConvolutionCode(const Emitter& e, bool dilated) {
  if (e.Uses(Respelling::kSynonyms) && !dilated) return OperationCode::kGroupedConv2d;
  const bool grouped = e.attributes.Int(Attr::kGroups) > 1;
  if (IsDepthwise(e) && (grouped || e.Uses(Respelling::kRareSynonyms))) {
    return OperationCode::kDepthwiseConv2d;
  }
  return grouped ? OperationCode::kGroupedConv2d : OperationCode::kConv2d;
}

Tensors WriteConv(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const OperationCode code = ConvolutionCode(e, IsDilated(window));
  const bool depthwise = code == OperationCode::kDepthwiseConv2d;
  const bool grouped = code == OperationCode::kGroupedConv2d;
  const TensorIndex filters =
      e.model.Transposed(e.In(1), depthwise ? Ints{1, 2, 3, 0} : ToChannelsLast(4));
  Arguments arguments = {e.Image(), filters, Bias(e, e.y.shape[1])};
  arguments.append_range(Padding(e, window));
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  if (depthwise) arguments.emplace_back(Int(e.y.shape[1] / e.x.shape[1]));
  if (grouped) arguments.emplace_back(Int(e.attributes.Int(Attr::kGroups)));
  arguments.emplace_back(e.Fuse());
  if (grouped || IsDilated(window) || !e.OmitsLayout()) arguments.emplace_back(e.Layout());
  if (!grouped && (IsDilated(window) || !e.Uses(Respelling::kOlderVersion))) {
    arguments.append_range(WidthAndHeight(window, &WindowAxis::dilation));
  }
  return {e.EmitImage(code, std::move(arguments))};
}

UnsupportedReason CheckConv(const NodeView& v) {
  const Window window = WindowOf(v.graph, v.node);
  if (!PadsWithinWindow(window)) return "its padding is shorter than its window";
  if (IsDilated(window) && v.attributes.Int(Attr::kGroups) > 1 && !IsDepthwise(v)) {
    return "it has no dilation with groups";
  }
  return CheckWeights(v);
}

bool CropsOnly(const Window& window) {
  return std::ranges::all_of(window,
                             [](const WindowAxis& axis) { return axis.pad_end >= axis.overhang; });
}

// The padding scheme of the forward convolution from the result to the data, if it has one.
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

Tensors WriteConvTranspose(const Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  Arguments arguments = {e.Image(), e.model.Transposed(e.In(1), ToChannelsLast(4)),
                         Bias(e, e.y.shape[1])};
  const std::optional<PaddingCode> scheme = TransposedScheme(window);
  if (scheme && (e.Uses(Respelling::kOtherPadding) || !CropsOnly(window))) {
    const bool channels_first = e.Uses(Respelling::kOtherLayout);
    arguments.emplace_back(List((channels_first ? e.y : Transposed(e.y, ToChannelsLast(4))).shape));
    arguments.emplace_back(Int(std::to_underlying(*scheme)));
  } else {
    arguments.append_range(PaddingAmounts(window, -1));
  }
  arguments.append_range(WidthAndHeight(window, &WindowAxis::stride));
  arguments.append_range(Arguments{e.Fuse(), e.Layout()});
  return {e.EmitImage(OperationCode::kTransposeConv2d, std::move(arguments))};
}

UnsupportedReason CheckConvTranspose(const NodeView& v) {
  const Window window = WindowOf(v.graph, v.node);
  if (IsDilated(window) || v.attributes.Int(Attr::kGroups) > 1) {
    return "it has no dilation or groups";
  }
  if (!CropsOnly(window) && !TransposedScheme(window)) return "it has no output padding";
  return CheckWeights(v);
}

bool IsFullyConnected(const NodeView& v) {
  return v.TypeOf(1).rank() == 2 && v.x.dtype != DType::kI32;
}

bool IsBatchProduct(const NodeView& v) {
  const Shape& a = v.x.shape;
  const Shape& b = v.TypeOf(1).shape;
  return v.node.operands.size() == 2 && v.x.dtype != DType::kU8 && a.size() == b.size() &&
         std::equal(a.begin(), a.end() - 2, b.begin());
}

Tensors WriteMatMul(const Emitter& e) {
  if (IsFullyConnected(e) && !(IsBatchProduct(e) && e.Uses(Respelling::kSynonyms))) {
    const int64_t columns = e.y.shape.back();
    const TensorIndex rows =
        e.Emit(OperationCode::kFullyConnected,
               {e.In(0), e.model.Transposed(e.In(1), {1, 0}), Bias(e, columns), e.Fuse()},
               e.y.WithShape({e.y.element_count() / columns, columns}));
    return {e.Reshaped(rows, e.y.shape)};
  }
  const Ints swap = MovingAxis(e.x.rank(), e.x.rank() - 1, e.x.rank() - 2);
  const bool can_swap = e.x.dtype != DType::kI32;
  const bool swaps_a = can_swap && e.Uses(Respelling::kRareSynonyms);
  const bool swaps_b = can_swap && e.Uses(Respelling::kOtherLayout);
  return {
      e.Emit(OperationCode::kBatchMatmul,
             {swaps_a ? e.model.Transposed(e.In(0), swap) : e.In(0),
              swaps_b ? e.model.Transposed(e.In(1), swap) : e.In(1), Flag(swaps_a), Flag(swaps_b)},
             e.y)};
}

UnsupportedReason CheckMatMul(const NodeView& v) {
  if (!IsFullyConnected(v) && !IsBatchProduct(v)) {
    return "it needs a matrix of weights, or equal batches with no bias and no u8";
  }
  return CheckWeights(v);
}

}  // namespace

std::span<const Row> ProductLowerings() {
  static constexpr auto kLowerings = std::to_array<Row>({
      {{Op::kConv}, {kRealsOrQuantized, 4, 4}, WriteConv, CheckConv},
      {{Op::kConvTranspose}, {kRealsOrQuantized, 4, 4}, WriteConvTranspose, CheckConvTranspose},
      {{Op::kMatMul}, {kArithmetic, 2, 4}, WriteMatMul, CheckMatMul},
  });
  return kLowerings;
}

}  // namespace lockstep::nnapi::client
