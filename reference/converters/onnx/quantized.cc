// In ONNX a quantised value is a plain integer, and each operator is handed its scales.
#include <algorithm>
#include <array>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "reference/converters/onnx/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

Shape PairsShape(const TensorType& type) {
  return type.quantization->axis ? Shape{std::ssize(type.quantization->scales)} : Shape();
}

}  // namespace

TensorIndex Scales(Emitter& e, const TensorType& type) {
  return e.Constant(MakeTensor({DType::kF32, PairsShape(type)},
                               std::vector<double>(std::from_range, type.quantization->scales)));
}

TensorIndex ZeroPoints(Emitter& e, const TensorType& type) {
  return e.Constant(IntegerTensor(type.quantization->zero_points, type.dtype, PairsShape(type)));
}

TensorIndex Linear(Emitter& e, std::string_view op_type, TensorIndex x, const TensorType& type) {
  const bool quantizes = op_type == "QuantizeLinear";
  const auto& [scales, zero_points, axis] = *type.quantization;
  const bool centred = std::ranges::all_of(zero_points, [](int64_t zero) { return zero == 0; });
  e.Require(centred || type.dtype != DType::kI32, "an i32 has no zero point");
  e.Require(!axis || e.opset >= 13, "scales for each index of an axis came with opset 13");
  Tensors inputs = {x, Scales(e, type), ZeroPoints(e, type)};
  OnnxAttributes attrs;
  if (axis) {
    attrs.emplace_back("axis", e.Axis(*axis));
  } else if (e.rare() && e.opset >= 21 && type.element_count() > 2) {
    // The same pair for each block of two.
    Shape blocks = type.shape;
    blocks.back() = (blocks.back() + 1) / 2;
    inputs = {x, e.Filled(DType::kF32, blocks, scales[0]),
              e.Filled(type.dtype, blocks, static_cast<double>(zero_points[0]))};
    attrs = {{"axis", e.Uses(Respelling::kNegativeAxes) ? -1 : type.rank() - 1}, {"block_size", 2}};
  }
  if (e.implied() && centred && (!quantizes || type.dtype == DType::kU8 || e.opset >= 21)) {
    inputs.pop_back();
    if (quantizes && type.dtype != DType::kU8) attrs.emplace_back("output_dtype", type.dtype);
  }
  return e.Emit(op_type, inputs, attrs, quantizes ? type.dtype : DType::kF32);
}

namespace {

Tensors Dequantize(Emitter& e, std::string_view op_type) {
  return {Linear(e, op_type, e.operands[0], e.x)};
}

Tensors Quantize(Emitter& e, std::string_view op_type) {
  e.Require(e.attributes.Chosen<Ties>(Attr::kTies) != Ties::kAway, "it rounds ties to even");
  const TensorIndex real =
      e.x.quantization ? Dequantize(e, "DequantizeLinear").front() : e.operands[0];
  return {Linear(e, op_type, real, e.y)};
}

// Computes the sums in i32, scales them to real numbers, and quantises those.
TensorIndex ThroughIntegerSums(Emitter& e, const OnnxAttributes& attrs) {
  const bool convolves = e.node.op == Op::kConv;
  const TensorType& weights = e.TypeOf(1);
  const Ints& zeros = weights.quantization->zero_points;
  const bool shared =
      std::ranges::adjacent_find(zeros, std::not_equal_to()) == zeros.end() && !zeros.empty();
  const TensorIndex zero =
      shared ? e.Filled(weights.dtype, {}, static_cast<double>(zeros[0])) : ZeroPoints(e, weights);
  TensorIndex sums =
      e.Emit(convolves ? "ConvInteger" : "MatMulInteger",
             {e.operands[0], e.operands[1], ZeroPoints(e, e.x), zero}, attrs, DType::kI32);
  Shape filters(convolves ? e.y.rank() - 1 : 1, 1);
  filters[0] = e.y.shape[convolves ? 1 : e.y.rank() - 1];
  std::vector<double> steps;
  for (int64_t i = 0; i < filters[0]; ++i) {
    const std::vector<float>& scales = weights.quantization->scales;
    steps.push_back(double{e.x.quantization->scales[0]} * scales[i % scales.size()]);
  }
  sums = e.Cast(sums, DType::kF64);
  if (e.operands.size() == 3) {
    sums = e.Emit("Add", {sums, e.Cast(e.Reshape(e.operands[2], filters), DType::kF64)});
  }
  const TensorIndex real =
      e.Emit("Mul", {sums, e.Constant(MakeTensor({DType::kF64, filters}, steps))});
  return Linear(e, "QuantizeLinear", e.Cast(real, DType::kF32), e.y);
}

// Without a synonym, the common rewrite applies: DequantizeLinear, the operator, QuantizeLinear.
UnsupportedReason CheckQuantizedProduct(const NodeView& v) {
  return Unless(v.x.quantization && v.synonym() > 0 && BitsOf(v.x.dtype) == 8 &&
                    BitsOf(v.TypeOf(1).dtype) == 8,
                "it computes on real numbers");
}

Tensors QuantizedProduct(Emitter& e, std::string_view op_type) {
  const bool convolves = e.node.op == Op::kConv;
  const TensorType& weights = e.TypeOf(1);
  // No term is above 255 * 255.
  const int64_t terms =
      convolves ? ElementCount(std::span(weights.shape).subspan(1)) : e.x.shape.back();
  e.Require(terms < (1 << 15), "the sums might not fit in 32 bits");
  e.Require(convolves || weights.rank() == 2 || !weights.quantization->axis,
            "a list of scales is for the columns of one matrix");
  const OnnxAttributes attrs = convolves ? ConvolutionAttributes(e) : OnnxAttributes();
  if (e.rare()) return {ThroughIntegerSums(e, attrs)};

  Tensors inputs = {e.operands[0],  Scales(e, e.x),     ZeroPoints(e, e.x),
                    e.operands[1],  Scales(e, weights), ZeroPoints(e, weights),
                    Scales(e, e.y), ZeroPoints(e, e.y)};
  if (e.operands.size() == 3) {
    e.Require(convolves, "QLinearMatMul has no bias");
    inputs.push_back(e.operands[2]);
  }
  return {e.Emit(op_type, inputs, attrs)};
}

}  // namespace

std::span<const Row> QuantizedLowerings() {
  static constexpr auto kLowerings = std::to_array<Row>({
      {{Op::kQuantize}, "QuantizeLinear", Quantize},
      {{Op::kRequantize}, "QuantizeLinear", Quantize},
      {{Op::kDequantize}, "DequantizeLinear", Dequantize},
      {{Op::kConv}, "QLinearConv", QuantizedProduct, CheckQuantizedProduct},
      {{Op::kMatMul}, "QLinearMatMul", QuantizedProduct, CheckQuantizedProduct},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
