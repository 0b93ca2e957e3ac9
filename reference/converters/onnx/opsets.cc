// The operators that are written, and the dtypes that each opset defines them for.
#include <array>
#include <map>
#include <ranges>

#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_writer {
namespace {

// What an opset adds to the one before it, of those that are written.
struct Addition {
  int64_t opset;
  DTypeSet dtypes;
  std::string_view operators;
};

constexpr DTypeSet kIeee = kFloats - DTypeSet{DType::kBF16};
constexpr DTypeSet kWhole = kIntegers - kPacked;
constexpr DTypeSet kBytes = {DType::kI8, DType::kU8};
constexpr DTypeSet kLong = kWhole - kActivations;

constexpr auto kAdditions = std::to_array<Addition>({
    {11, kIeee,
     "Round Sin Cos Atan Elu Selu HardSigmoid Softplus InstanceNormalization Conv ConvTranspose "
     "AveragePool GlobalMaxPool GlobalAveragePool Floor Ceil Reciprocal Sqrt Exp Log Tanh Erf "
     "Sigmoid Sum IsNaN Dropout Softmax LogSoftmax LRN Relu LeakyRelu BatchNormalization Pow Max "
     "Min Clip MaxPool"},
    {11, kIeee | kLong,
     "Add Sub Mul Div PRelu ReduceSum ReduceProd ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 "
     "ReduceSumSquare ReduceLogSum MatMul Gemm"},
    {11, kIeee | kWhole, "Abs Sign Mod Less Greater ArgMax ArgMin TopK Pad"},
    {11, kIeee | kWhole | kBools, "Equal Cast"},
    {11, kIeee | kWhole | kBools | kComplexes,
     "Identity Reshape Flatten Squeeze Unsqueeze Transpose Shape Size Where If Resize Expand Tile "
     "Concat Split Slice SpaceToDepth DepthToSpace Gather GatherElements GatherND ScatterElements "
     "ScatterND"},
    {11, kIeee | (kWhole & kSigned), "Neg"},
    {11, (kIeee - kHalves) | kLong, "CumSum"},
    {11, kBools, "Not And Or Xor"},
    {11, kWhole & kUnsigned, "BitShift"},
    {11, {DType::kI64}, "Range"},
    {11, kBytes, "QuantizeLinear QLinearConv QLinearMatMul ConvInteger MatMulInteger"},
    {11, kBytes | DTypeSet{DType::kI32}, "DequantizeLinear"},

    {13,
     {DType::kBF16},
     "Abs Sign Mod Less Greater ArgMax ArgMin Neg Floor Ceil Reciprocal Sqrt Exp Log Tanh Erf "
     "Sigmoid Sum IsNaN Dropout Softmax LogSoftmax LRN Relu Add Sub Mul Div Pow Max Min Clip Equal "
     "Cast Identity Reshape Flatten Squeeze Unsqueeze Transpose Shape Size ReduceSum ReduceProd "
     "ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum MatMul Gemm "
     "Resize Expand Tile Concat Split Slice SpaceToDepth DepthToSpace Gather GatherElements "
     "GatherND ScatterElements ScatterND Pad"},
    {13, kWhole, "Max Min Clip"},
    {13, kIeee | kWhole, "LessOrEqual GreaterOrEqual"},
    {13, kBytes, "ReduceMax ReduceMin MaxPool"},
    {13, kBools | kComplexes, "Pad"},

    {18, {DType::kBF16}, "LeakyRelu BatchNormalization PRelu LessOrEqual GreaterOrEqual Where If"},
    {18, kWhole, "Add Sub Mul Div BitwiseNot BitwiseAnd BitwiseOr BitwiseXor"},
    {18, kWhole & kSigned, "Relu"},
    {18, kIeee, "HardSwish"},
    {18, kFloats, "CumSum LayerNormalization"},
    {18, kFloats | kWhole | kBools, "CastLike Trilu"},

    {23,
     {DType::kBF16},
     "Round Sin Cos Atan Elu Selu HardSigmoid Softplus InstanceNormalization Conv ConvTranspose "
     "AveragePool GlobalMaxPool GlobalAveragePool HardSwish MaxPool"},
    {23, kFloats, "Gelu GroupNormalization RMSNormalization"},
    {23, kPacked, "Cast Identity Reshape Flatten Squeeze Unsqueeze Transpose Shape Size Pad If"},
    {23, kPacked | kActivations, "QuantizeLinear DequantizeLinear"},
    {23, kBools, "ReduceMax ReduceMin"},
});

std::multimap<std::string_view, const Addition*> AdditionsByOperator() {
  std::multimap<std::string_view, const Addition*> additions;
  for (const Addition& addition : kAdditions) {
    for (const auto name : std::views::split(addition.operators, ' ')) {
      additions.emplace(std::string_view(name), &addition);
    }
  }
  return additions;
}

}  // namespace

int64_t OpsetFor(Spelling spelling) {
  const bool older = spelling.contains(Respelling::kOlderVersion);
  if (spelling.contains(Respelling::kOldestVersion)) return older ? 11 : 13;
  return older ? 18 : kDefaultOpset;
}

bool OpsetHas(int64_t opset, std::string_view op_type, DType dtype) {
  static const auto kByOperator = AdditionsByOperator();
  const auto [first, last] = kByOperator.equal_range(op_type);
  return std::any_of(first, last, [&](const auto& entry) {
    return entry.second->opset <= opset && entry.second->dtypes.contains(dtype);
  });
}

}  // namespace lockstep::onnx_writer
