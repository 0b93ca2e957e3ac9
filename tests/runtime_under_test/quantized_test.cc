// Quantised operands, on every operator that the table admits them to.
#include <cmath>

#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"
#include "tests/runtime_under_test/examples.h"
#include "tests/runtime_under_test/guarded_kernel.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {
namespace {

using enum DType;

// The dtype's integers stand for a range of that width, with zero that part of the way along it.
Quantization Spanning(DType dtype, double width, double zero_at) {
  const auto lowest = static_cast<double>(LowestInteger(dtype));
  const double steps = static_cast<double>(HighestInteger(dtype)) - lowest;
  return {{static_cast<float>(width / steps)}, {std::llround(lowest + zero_at * steps)}};
}

Quantization PerAxis(DType dtype, const Shape& shape, int64_t axis) {
  Quantization all = {.axis = axis};
  for (int64_t i = 0; i < shape[axis]; ++i) {
    const Quantization one =
        Spanning(dtype, 1 + 0.3 * static_cast<double>(i % 7), 0.25 * static_cast<double>(i % 5));
    all.scales.push_back(one.scales[0]);
    all.zero_points.push_back(one.zero_points[0]);
  }
  return all;
}

Attributes Giving(Quantization result, Attributes attributes = {}) {
  attributes.Set(Attr::kQuantization, std::move(result));
  return attributes;
}

std::vector<Example> QuantizedExamples(const OpSpec& spec) {
  if (std::optional<std::vector<Example>> examples = ExamplesOf(spec)) return *std::move(examples);
  std::vector<Shape> shapes = {{3, 300}, {3, 1}, {300}};
  shapes.resize(FewestOperands(spec.form));
  return {{shapes}};
}

std::vector<Tensor> QuantizedOperands(Values& values, Op op, DType dtype,
                                      const std::vector<Shape>& shapes) {
  const Quantization quantization = {{BitsOf(dtype) == 8 ? 0.037F : 0.00015F},
                                     {BitsOf(dtype) == 2 ? 1 : 3}};
  std::vector<Tensor> operands;
  for (const Shape& shape : shapes) {
    if (IndexOperand(op) == operands.size()) {
      operands.push_back(values.SmallIntegers(kI32, shape));
    } else if (operands.size() < DataOperand(op)) {
      operands.push_back(values.AnyBits(kBool, shape));
    } else {
      operands.push_back(WithQuantization(values.AnyBits(dtype, shape), quantization));
    }
  }
  return operands;
}

TEST(Quantized, EveryOperatorWithoutWeightsHoldsForEveryDType) {
  Values values;
  for (const OpSpec& spec : OpTable()) {
    if (spec.quantized == Quantized::kConverted || kWeightedOps.contains(spec.op)) continue;
    for (DType dtype : spec.quantized_dtypes.Members()) {
      for (auto [shapes, attributes] : QuantizedExamples(spec)) {
        if (spec.quantized == Quantized::kRescaled) {
          attributes = Giving(Spanning(dtype, spec.op == Op::kSoftmax ? 1 : 23, 0.3), attributes);
        }
        EXPECT_TRUE(
            Conforms(spec.op, QuantizedOperands(values, spec.op, dtype, shapes), attributes));
      }
    }
  }
}

// Every stored value, which for 16 bits is also enough for a table to be filled.
TEST(Quantized, TablesHoldForEveryStoredValue) {
  for (DType dtype : kActivations.Members()) {
    const Tensor x = WithQuantization(TellingValues(dtype), Spanning(dtype, 13, 0.6));
    for (Op op : {Op::kRelu, Op::kElu, Op::kHardSwish}) {
      EXPECT_TRUE(Conforms(op, {x}, Giving(Spanning(dtype, 5, 0.2))));
    }
    EXPECT_TRUE(Conforms(Op::kSoftmax, {Reshaped(x, {8, x.shape()[0] / 8})},
                         Giving(Spanning(dtype, 1, 0), {{Attr::kAxis, 0}})));
  }
}

// Powers of two make ties, and the ends reach the limits of the multiplier's exponent.
constexpr std::array kRatios = {1e-12F, 1e-5F, 0.013F, 0.125F, 0.5F, 1.0F, 2.7F, 40000.0F, 1e12F};

TEST(Quantized, ArithmeticHoldsForAnyRatioOfScales) {
  Values values;
  for (DType dtype : kActivations.Members()) {
    for (float ratio : kRatios) {
      for (double zero_at : {0.0, 0.5, 1.0}) {
        const Ints zero = Spanning(dtype, 1, zero_at).zero_points;
        const Tensor a = WithQuantization(values.AnyBits(dtype, {300}), {{ratio}, zero});
        const Tensor b = WithQuantization(values.AnyBits(dtype, {300}), {{0.25}, zero});
        for (Op op : {Op::kAdd, Op::kSub, Op::kMul}) {
          EXPECT_TRUE(Conforms(op, {a, b}, Giving({{1}, zero})));
        }
        const Tensor near_zero =
            WithQuantization(values.SmallIntegers(dtype, {9, 1}), {{ratio}, {1}});
        const Tensor weights = WithQuantization(values.SmallIntegers(dtype, {1, 9}), {{1}, {1}});
        EXPECT_TRUE(Conforms(Op::kMatMul, {near_zero, weights}, Giving({{1}, zero})));
      }
    }
  }
}

TEST(Quantized, TablesOfBytesHoldForEveryPair) {
  for (DType dtype : {kI8, kU8}) {
    const Tensor a = WithQuantization(TellingValues(dtype), {{0.37F}, {3}});
    const Tensor b = Reshaped(WithQuantization(a, {{0.011F}, {90}}), {256, 1});
    for (Op op : {Op::kAdd, Op::kSub, Op::kMul}) {
      EXPECT_TRUE(Conforms(op, {a, b}, Giving({{0.5}, {7}})));
      EXPECT_TRUE(Conforms(op, {b, a}, Giving({{0.5}, {7}})));
    }
    const Tensor many = WithQuantization(Values().AnyBits(dtype, {5000}), {{0.37F}, {3}});
    EXPECT_TRUE(Conforms(Op::kRequantize, {many}, Giving({{0.5}, {7}}, {{Attr::kTo, kU8}})));
  }
}

TEST(Quantized, RequantizeHoldsForEveryTieRule) {
  Values values;
  for (DType from : kActivations.Members()) {
    for (DType to : kActivations.Members()) {
      for (float ratio : kRatios) {
        const Tensor x = WithQuantization(values.AnyBits(from, {300}), {{ratio}, {100}});
        for (Ties ties : {Ties::kUnspecified, Ties::kEven, Ties::kAway}) {
          EXPECT_TRUE(Conforms(Op::kRequantize, {x},
                               Giving({{1}, {7}}, {{Attr::kTo, to}, {Attr::kTies, ties}})));
        }
      }
    }
  }
}

TEST(Quantized, QuantizeAndDequantizeHoldPerTensorAndPerAxis) {
  Values values;
  const Shape shape = {3, 5, 19};
  for (DType dtype : kQuantizable.Members()) {
    const auto quantizes = [&](const Tensor& x, const Quantization& quantization) {
      for (Ties ties : {Ties::kEven, Ties::kAway}) {
        EXPECT_TRUE(Conforms(Op::kQuantize, {x},
                             Giving(quantization, {{Attr::kTo, dtype}, {Attr::kTies, ties}})));
      }
    };
    quantizes(TellingValues(kF32), {{1}, {BitsOf(dtype) == 2 ? 1 : 3}});
    EXPECT_TRUE(
        Conforms(Op::kDequantize, {WithQuantization(TellingValues(dtype), Spanning(dtype, 7, 1))}));
    for (int64_t axis = 0; axis < 3; ++axis) {
      const Quantization per_axis = PerAxis(dtype, shape, axis);
      quantizes(values.Uniform(kF32, shape, -2, 2), per_axis);
      EXPECT_TRUE(
          Conforms(Op::kDequantize, {WithQuantization(values.AnyBits(dtype, shape), per_axis)}));
    }
  }
}

// With constant weights, and a fused relu.
Case QuantizedLayer(Values& values, Op op, const Example& example, DType dtype,
                    const Tensor& weights) {
  const Quantization result = Spanning(dtype, 9, 0.4);
  CaseBuilder builder;
  std::vector<ValueId> operands = {
      builder.Input(
          WithQuantization(values.AnyBits(dtype, example.operands[0]), Spanning(dtype, 2, 0.6))),
      builder.AddConstant(weights)};
  if (example.operands.size() == 3) {
    const DType bias = weights.dtype() == kI16 ? kI64 : kI32;
    operands.push_back(builder.Input(values.Uniform(bias, example.operands[2], -3000, 3000)));
  }
  const ValueId y = builder.Add(op, operands, Giving(result, example.attributes));
  const ValueId fused = builder.Add(op, operands, Giving(result, example.attributes));
  const ValueId relu = builder.Add(Op::kRelu, {fused}, Giving(result));
  return std::move(builder).Finish({y, relu});
}

void ExpectProductsHold(Values& values, Op op, const Example& example, DType dtype) {
  const Pipeline guarded = {StandardPipeline().passes, GuardedKernel};
  const Shape& shape = example.operands[1];
  for (DType stored : (kQuantizedWeights | DTypeSet{dtype}).Members()) {
    for (const Quantization& quantization :
         {Spanning(stored, 1.7, 0.3), PerAxis(stored, shape, FilterAxis(op, std::ssize(shape)))}) {
      const Case layer =
          QuantizedLayer(values, op, example, dtype,
                         WithQuantization(values.AnyBits(stored, shape), quantization));
      EXPECT_TRUE(Conforms(layer, {}, guarded));
      EXPECT_TRUE(Conforms(layer, {"prepack_weights"}, guarded));
    }
  }
}

TEST(Quantized, ProductsHoldForEveryKindOfWeights) {
  Values values;
  for (Op op : kWeightedOps.Members()) {
    std::vector<Example> examples = ExamplesOf(SpecOf(op)).value();
    if (op == Op::kMatMul) examples.push_back({{{2, 3}, {3, 300}, {300}}});
    for (const Example& example : examples) {
      for (DType dtype : kActivations.Members()) ExpectProductsHold(values, op, example, dtype);
    }
  }
}

}  // namespace
}  // namespace lockstep::runtime
