// ONNX Runtime's own operators on quantised values, for Respelling::kRuntimeOperators.
#include <algorithm>
#include <array>
#include <bit>

#include "reference/converters/common/constants.h"
#include "reference/converters/onnx/emitter.h"
#include "specs/ops/composite.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

UnsupportedReason CheckBlocks(const NodeView& v) {
  const int64_t block = v.attributes.Int(Attr::kBlockSize);
  return Unless(block >= 16 && std::has_single_bit(static_cast<uint64_t>(block)) &&
                    v.x.element_count() > 0 && v.y.element_count() > 0 && v.y.dtype != DType::kBF16,
                "its blocks have a power of two of elements, from 16 on");
}

// Each row of the codes as unsigned ones, filled up to `columns`, in bytes.
TensorIndex PackedRows(Emitter& e, const Tensor& codes, int64_t columns, const Shape& shape) {
  const int bits = BitsOf(codes.dtype());
  const int64_t length = codes.shape()[1];
  const int64_t row_bytes = (columns * bits + 7) / 8;
  const int offset = kSigned.contains(codes.dtype()) ? 1 << (bits - 1) : 0;
  Tensor packed({DType::kU8, shape});
  const std::span<uint8_t> bytes = packed.As<uint8_t>();
  for (int64_t i = 0; double code : ReadScalars<double>(codes)) {
    const int64_t bit = i % length * bits;
    bytes[i++ / length * row_bytes + bit / 8] |=
        static_cast<uint8_t>((static_cast<int>(code) + offset) << (bit % 8));
  }
  return e.Constant(std::move(packed));
}

// Its codes are unsigned, and its zero points default to their middle.
Tensors MatMulNBits(Emitter& e, std::string_view op_type) {
  const Tensor* codes = e.ConstantOf(1);
  if (!e.Require(codes != nullptr, "its weights are packed")) return e.operands;
  const bool is_signed = kSigned.contains(codes->dtype());
  const int64_t bits = BitsOf(codes->dtype());
  const int64_t block = e.attributes.Int(Attr::kBlockSize);
  const Shape& by_block = e.TypeOf(2).shape;
  const auto [rows, blocks] = std::pair(by_block[0], by_block[1]);
  const Shape of_zero_points = {rows, (blocks * bits + 7) / 8};

  TensorIndex zero_points = e["zero_points"];
  if (zero_points == kNoTensor) {
    if (!is_signed) zero_points = e.Filled(DType::kU8, of_zero_points, 0);
  } else if (kFloats.contains(e.TypeOf(3).dtype)) {
    e.Require(!is_signed, "its codes are unsigned");
  } else if (e.Require(e.ConstantOf(3) != nullptr, "its zero points are packed")) {
    zero_points = PackedRows(e, *e.ConstantOf(3), blocks, of_zero_points);
  }
  OnnxAttributes attrs = {
      {"K", e.x.shape.back()}, {"N", rows}, {"bits", bits}, {"block_size", block}};
  const bool rounds = e.attributes.Flag(Attr::kRoundsData);
  if (rounds || e.synonyms()) attrs.emplace_back("accuracy_level", rounds ? 4 : 1);
  return {e.Emit(op_type,
                 {e.In(0), PackedRows(e, *codes, blocks * block, {rows, blocks, block * bits / 8}),
                  e["scales"], zero_points, kNoTensor, e["bias"]},
                 attrs)};
}

Tensors GatherBlockQuantized(Emitter& e, std::string_view op_type) {
  e.Require(e.x.dtype != DType::kI8, "it has no i8 codes");
  Tensors inputs = {e.In(0), e["indices"], e["scales"], e["zero_points"]};
  // Those of u8 default to 128.
  if (e.x.dtype == DType::kU8 && inputs[3] == kNoTensor) {
    inputs[3] = e.Filled(DType::kU8, e.TypeOf(1).shape, 0);
  }
  return {e.Emit(op_type, inputs,
                 {{"bits", int64_t{BitsOf(e.x.dtype)}},
                  {"block_size", e.attributes.Int(Attr::kBlockSize)},
                  {"quantize_axis", e.Axis(1)}},
                 e.y.dtype)};
}

UnsupportedReason CheckScalesAndZeroPointsAlike(const NodeView& v) {
  return Unless(!v.attributes.Flag(Attr::kZeroPoints) || v.TypeOf(2).shape == v.TypeOf(3).shape,
                "it has as many zero points as scales");
}

Tensors DynamicQuantizeMatMul(Emitter& e, std::string_view op_type) {
  if (!e.synonyms())
    return {e.Emit(op_type, {e.In(0), e.In(1), e["scales"], e["zero_points"], e["bias"]})};
  const Tensors data = QuantizeDynamically(e);
  return {e.Emit("com.microsoft.MatMulIntegerToFloat",
                 {data[0], e.In(1), data[1], e["scales"], data[2], e["zero_points"], e["bias"]}, {},
                 DType::kF32)};
}

UnsupportedReason CheckQuantizedBytes(const NodeView& v) {
  return Unless(v.x.quantization && BitsOf(v.x.dtype) == 8 && v.x.element_count() > 0 &&
                    v.y.element_count() > 0,
                "it takes quantised bytes");
}

// The operands from `first` up to `end`, each followed by its scale and zero point.
Tensors Triples(Emitter& e, size_t first, size_t end) {
  Tensors inputs;
  for (size_t k = first; k < end; ++k) {
    inputs.append_range(std::array{e.In(k), Scales(e, e.TypeOf(k)), ZeroPoints(e, e.TypeOf(k))});
  }
  return inputs;
}

Tensors ResultPair(Emitter& e) { return {Scales(e, e.y), ZeroPoints(e, e.y)}; }

OnnxAttributes QLinearAttributes(Emitter& e) {
  const Op op = e.node.op;
  if (op == Op::kLeakyRelu) return {{"alpha", e.Real(Attr::kAlpha)}};
  if (op == Op::kSoftmax) return {{"axis", e.Axis(e.axis())}, {"opset", 13}};
  if (op != Op::kAvgPool) return {};
  OnnxAttributes attrs = PoolAttributes(e, WindowOf(e.graph, e.node));
  std::erase_if(attrs, [](const auto& attr) { return attr.first == "dilations"; });
  attrs.emplace_back("count_include_pad", int64_t{e.attributes.Flag(Attr::kCountPadding)});
  return attrs;
}

Tensors QLinear(Emitter& e, std::string_view op_type) {
  Tensors inputs = Triples(e, DataOperand(e.node.op), e.operand_count());
  if (e.node.op == Op::kWhere) inputs.insert(inputs.begin(), e.In(0));
  inputs.append_range(ResultPair(e));
  return {e.Emit(op_type, inputs, QLinearAttributes(e), e.y.dtype)};
}

UnsupportedReason CheckGlobalMean(const NodeView& v) {
  Ints spatial = AllAxes(v.x.rank());
  std::erase_if(spatial, [](int64_t axis) { return axis < 2; });
  return CheckQuantizedBytes(v).or_else([&] {
    return Unless(!spatial.empty() && v.attributes.List(Attr::kAxes) == spatial,
                  "it averages over the spatial axes");
  });
}

Tensors QLinearGlobalMean(Emitter& e, std::string_view op_type) {
  return {e.Reshape(QLinear(e, op_type).front(), e.y.shape)};
}

Tensors QLinearConcat(Emitter& e, std::string_view op_type) {
  Tensors inputs = ResultPair(e);
  inputs.append_range(Triples(e, 0, e.operand_count()));
  return {e.Emit(op_type, inputs, {{"axis", e.Axis(e.axis())}}, e.y.dtype)};
}

UnsupportedReason CheckQGemm(const NodeView& v) {
  return CheckQuantizedBytes(v).or_else([&] {
    return Unless(v.y.rank() == 2 && BitsOf(v.TypeOf(1).dtype) == 8 && v.x.shape[1] < (1 << 15),
                  "it multiplies two matrices of bytes");
  });
}

Tensors QGemm(Emitter& e, std::string_view op_type) {
  Tensors inputs = Triples(e, 0, 2);
  inputs.push_back(e.operand_count() == 3 ? e.In(2) : kNoTensor);
  const bool transposes = e.Uses(Respelling::kOtherLayout);
  if (transposes) inputs[3] = e.Emit("Transpose", {inputs[3]});
  const OnnxAttributes attrs = {{"transB", int64_t{transposes}}};
  if (e.synonyms())
    return {Linear(e, "QuantizeLinear", e.Emit(op_type, inputs, attrs, DType::kF32), e.y)};
  inputs.append_range(ResultPair(e));
  return {e.Emit(op_type, inputs, attrs)};
}

}  // namespace

std::span<const Row> RuntimeQuantizedLowerings() {
  using enum Op;
  constexpr Respelling kOwn = Respelling::kRuntimeOperators;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kBlockMatMul}, "com.microsoft.MatMulNBits", MatMulNBits, CheckBlocks, kOwn},
      {{kBlockGather},
       "com.microsoft.GatherBlockQuantized",
       GatherBlockQuantized,
       CheckBlocks,
       kOwn},
      {{kDynamicMatMul},
       "com.microsoft.DynamicQuantizeMatMul",
       DynamicQuantizeMatMul,
       CheckScalesAndZeroPointsAlike,
       kOwn},
      {{kAdd}, "com.microsoft.QLinearAdd", QLinear, CheckQuantizedBytes, kOwn},
      {{kMul}, "com.microsoft.QLinearMul", QLinear, CheckQuantizedBytes, kOwn},
      {{kSigmoid}, "com.microsoft.QLinearSigmoid", QLinear, CheckQuantizedBytes, kOwn},
      {{kLeakyRelu}, "com.microsoft.QLinearLeakyRelu", QLinear, CheckQuantizedBytes, kOwn},
      {{kSoftmax}, "com.microsoft.QLinearSoftmax", QLinear, CheckQuantizedBytes, kOwn},
      {{kAvgPool}, "com.microsoft.QLinearAveragePool", QLinear, CheckQuantizedBytes, kOwn},
      {{kWhere}, "com.microsoft.QLinearWhere", QLinear, CheckQuantizedBytes, kOwn},
      {{kReduceMean},
       "com.microsoft.QLinearGlobalAveragePool",
       QLinearGlobalMean,
       CheckGlobalMean,
       kOwn},
      {{kConcat}, "com.microsoft.QLinearConcat", QLinearConcat, CheckQuantizedBytes, kOwn},
      {{kMatMul}, "com.microsoft.QGemm", QGemm, CheckQGemm, kOwn},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
