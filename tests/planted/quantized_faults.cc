// Faults in quantised kernels. Most move a result by a single step.
#include <algorithm>
#include <cmath>

#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

Victim OnQuantized(Op op, DTypeSet dtypes = kAllDTypes) { return {op, dtypes, true}; }

Quantization& QuantizationOfWeights(Operation& product) {
  return *(product.packed_weights ? *product.packed_weights : product.operands[1]).quantization;
}

// Whether the passes have left the operation as its node was.
bool IsUntouched(const Operation& product) {
  return !product.packed_weights && kQuantizedWeights.contains(product.operands[1].dtype) &&
         product.epilogue.size() == product.operands.size() - 2;
}

void QuantizeTiesAlwaysAway(Sabotage& runtime) {
  runtime.Misread({Op::kQuantize},
                  [](Operation& quantize) { quantize.attributes.Set(Attr::kTies, Ties::kAway); });
}

void DequantizesI4AsUnsigned(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kDequantize, {DType::kI4}),
                  [](Operation& dequantize) { dequantize.operands[0].dtype = DType::kU4; });
}

void ConvUsesFirstScale(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kConv, {DType::kI8}), [](Operation& conv) {
    std::vector<float>& scales = QuantizationOfWeights(conv).scales;
    if (!scales.empty()) std::ranges::fill(scales, float{scales.front()});
  });
}

void MatMulIgnoresWeightZeroPoint(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kMatMul, {DType::kU8}), [](Operation& matmul) {
    if (!matmul.packed_weights) std::ranges::fill(QuantizationOfWeights(matmul).zero_points, 0);
  });
}

void AddSharesItsFirstScale(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kAdd, {DType::kI16}), [](Operation& add) {
    add.operands[1].quantization->scales = add.operands[0].quantization->scales;
  });
}

void MulScaleThroughF16(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kMul, {DType::kI8}), [](Operation& mul) {
    int exponent = 0;
    float& scale = mul.operands[0].quantization->scales[0];
    const float fraction = RoundToFloat(double{std::frexp(scale, &exponent)}, DType::kF16);
    scale = std::ldexp(fraction, exponent);
  });
}

void MatMulRoundsOnce(Sabotage& runtime) {
  runtime.EditResult(OnQuantized(Op::kMatMul, {DType::kI8}), [](const Operation& matmul,
                                                                Operands in, Scalars& y) {
    if (!IsUntouched(matmul)) return;
    std::vector<Bounds> operands;
    std::vector<const Bounds*> pointers;
    operands.reserve(in.size());
    pointers.reserve(in.size());
    for (size_t i = 0; i < in.size(); ++i) {
      pointers.push_back(&operands.emplace_back(MakeTensor(matmul.operands[i], in[i])));
    }
    const Contract single = {{{Relaxation::Kind::kSingleRounding, kFixedPointOps, kActivations}}};
    y = ReadScalars(
        EvaluateOp(Op::kMatMul, pointers, matmul.attributes, single)[0].Representative());
  });
}

// As x86's instruction for u8 times i8 does.
void MatMulSaturatesPairs(Sabotage& runtime) {
  runtime.EditResult(
      OnQuantized(Op::kMatMul, {DType::kU8}), [](const Operation& matmul, Operands in, Scalars& y) {
        const TensorType& weights = matmul.operands[1];
        if (!IsUntouched(matmul) || weights.dtype != DType::kI8 || weights.rank() > 2) return;
        const size_t depth = weights.shape[0];
        const size_t columns = weights.shape[1];
        const std::vector<float>& scales = weights.quantization->scales;
        const Scalar ratio =
            matmul.operands[0].quantization->scales[0] / matmul.results[0].quantization->scales[0];
        for (size_t i = 0; i < y.size(); ++i) {
          const auto term = [&](size_t k) {
            return in[0][i / columns * depth + k] * in[1][k * columns + i % columns];
          };
          Scalar lost = 0;
          for (size_t k = 1; k < depth; k += 2) {
            const Scalar pair = term(k - 1) + term(k);
            lost += pair - std::clamp<Scalar>(pair, INT16_MIN, INT16_MAX);
          }
          y[i] = std::clamp<Scalar>(
              y[i] - std::round(lost * ratio * scales[i % columns % scales.size()]), 0, 255);
        }
      });
}

void SigmoidTableEndsEarly(Sabotage& runtime) {
  runtime.EditOperand(OnQuantized(Op::kSigmoid, {DType::kU8}),
                      [](const Operation&, Scalars& x) { std::ranges::replace(x, 255, 254); });
}

void RequantizeSaturatesSymmetrically(Sabotage& runtime) {
  runtime.EditResult(OnQuantized(Op::kRequantize, {DType::kI8}),
                     [](const Operation& requantize, Operands, Scalars& y) {
                       if (requantize.results[0].dtype == DType::kI8)
                         std::ranges::replace(y, -128, -127);
                     });
}

void AvgPoolShortReciprocal(Sabotage& runtime) {
  runtime.Misread(OnQuantized(Op::kAvgPool, {DType::kU8}),
                  [](Operation& pool) { pool.results[0].quantization->scales[0] *= 1 + 0x1p-9F; });
}

}  // namespace

std::vector<PlantedFault> QuantizedFaults() {
  using enum FindingKind;
  return {
      {"quantize-ties-always-away", kValue, {"quantize"}, QuantizeTiesAlwaysAway},
      {"dequantizes-i4-as-unsigned", kValue, {"dequantize"}, DequantizesI4AsUnsigned},
      {"conv-uses-first-scale", kValue, {"conv"}, ConvUsesFirstScale},
      {"matmul-ignores-weight-zero-point", kValue, {"matmul"}, MatMulIgnoresWeightZeroPoint},
      {"add-shares-its-first-scale", kValue, {"add"}, AddSharesItsFirstScale},
      {"mul-scale-through-f16", kValue, {"mul"}, MulScaleThroughF16},
      {"matmul-rounds-once", kValue, {"matmul"}, MatMulRoundsOnce},
      {"matmul-saturates-pairs", kValue, {"matmul"}, MatMulSaturatesPairs},
      {"sigmoid-table-ends-early", kValue, {"sigmoid"}, SigmoidTableEndsEarly},
      {"requantize-saturates-symmetrically",
       kValue,
       {"requantize"},
       RequantizeSaturatesSymmetrically},
      {"avg-pool-short-reciprocal", kValue, {"avg_pool"}, AvgPoolShortReciprocal},
  };
}

}  // namespace lockstep::planted
