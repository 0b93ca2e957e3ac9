#include "specs/ops/operand_types.h"

#include <algorithm>

#include "specs/ops/rules.h"

namespace lockstep {
namespace {

void CheckData(const OpSpec& spec, const TensorType& x) {
  if (!x.quantization) {
    Require(spec.dtypes.contains(x.dtype), rule::kDType, "plain {} is not one of [{}]", x.dtype,
            spec.dtypes);
    return;
  }
  Require(spec.quantized_dtypes.contains(x.dtype), rule::kQuantized, "{} is not one of [{}]", x,
          spec.quantized_dtypes);
  Require(!x.quantization->axis || spec.quantized == Quantized::kConverted, rule::kPerTensor,
          "the operand is {}", x);
}

void CheckScalesByFilter(Op op, const TensorType& weights) {
  const std::optional<int64_t> axis = weights.quantization->axis;
  Require(!axis || axis == FilterAxis(op, weights.rank()), rule::kPerTensor, "the weights are {}",
          weights);
}

void CheckDynamicRange(Op op, std::span<const TensorType> operands) {
  const TensorType& weights = operands[1];
  const bool symmetric =
      weights.quantization &&
      std::ranges::all_of(weights.quantization->zero_points, [](int64_t z) { return z == 0; });
  Require(
      operands[0].dtype == DType::kF32 && kDynamicRangeWeights.contains(weights.dtype) && symmetric,
      rule::kDynamicRange, "data {} and weights {}", operands[0], weights);
  CheckScalesByFilter(op, weights);
  if (operands.size() < 3) return;
  Require(operands[2].dtype == DType::kF32, rule::kDynamicRange, "the bias is {}", operands[2]);
}

void CheckWeightsAndBias(Op op, std::span<const TensorType> operands) {
  const TensorType& x = operands[0];
  const TensorType& weights = operands[1];
  Require(weights.quantization &&
              (kQuantizedWeights.contains(weights.dtype) || weights.dtype == x.dtype),
          rule::kWeights, "data {} and weights {}", x, weights);
  CheckScalesByFilter(op, weights);
  if (operands.size() < 3) return;
  const TensorType& bias = operands[2];
  const bool wide = bias.dtype == DType::kI64 && BitsOf(x.dtype) == 16;
  Require(!bias.quantization && (bias.dtype == DType::kI32 || wide), rule::kQuantizedBias,
          "data {} and bias {}", x, bias);
}

bool IsSet(const Attributes& attributes, Attr flag) {
  return attributes.Find(flag) != nullptr && attributes.Flag(flag);
}

}  // namespace

bool IsDynamicRange(const Attributes& attributes) { return IsSet(attributes, Attr::kDynamicRange); }

Attributes WithoutDynamicRange(Attributes attributes) {
  for (Attr flag : {Attr::kDynamicRange, Attr::kAsymmetric}) {
    if (IsSet(attributes, flag)) attributes.Set(flag, false);
  }
  return attributes;
}

void CheckOperandTypes(const OpSpec& spec, std::span<const TensorType> operands,
                       const Attributes& attributes) {
  std::span<const TensorType> data = operands.subspan(DataOperand(spec.op));
  const TensorType& x = data.front();
  CheckData(spec, x);
  if (const std::optional<size_t> position = IndexOperand(spec.op)) {
    const TensorType& indices = operands[*position];
    Require((indices.dtype == DType::kI32 || indices.dtype == DType::kI64) && !indices.quantization,
            rule::kIndices, "they are {}", indices);
    data = data.first(*position);
  }

  const bool rescales = spec.quantized == Quantized::kRescaled;
  if (rescales) {
    const std::optional<Quantization>& result = attributes.ResultQuantization();
    Require(result.has_value() == x.quantization.has_value(), rule::kResultQuantization,
            "it is {} for the operand {}", result ? "given" : "missing", x);
    Require(!result || !result->axis, rule::kPerTensor, "the result is per axis");
    if (IsDynamicRange(attributes)) {
      CheckDynamicRange(spec.op, operands);
      return;
    }
    Require(!IsSet(attributes, Attr::kAsymmetric), rule::kAsymmetric, "the data is {}", x);
    if (result && kWeightedOps.contains(spec.op)) {
      CheckWeightsAndBias(spec.op, operands);
      return;
    }
  }
  for (const TensorType& other : data.subspan(1)) {
    const bool own_scale = rescales && x.quantization && other.quantization;
    Require(other.dtype == x.dtype && (own_scale || other.quantization == x.quantization),
            rule::kSameDType, "{} and {}", x, other);
    Require(!own_scale || !other.quantization->axis, rule::kPerTensor, "an operand is {}", other);
  }
}

}  // namespace lockstep
