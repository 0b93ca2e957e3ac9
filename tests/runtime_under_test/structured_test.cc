// Reductions, windows and movement.
#include <cmath>

#include "tests/runtime_under_test/examples.h"
#include "tests/runtime_under_test/support.h"

namespace lockstep::runtime {
namespace {

using enum DType;

TEST(Structured, EveryOperatorHasAKernelForEveryDType) {
  Values values;
  for (const OpSpec& spec : OpTable()) {
    const std::optional<std::vector<Example>> examples = ExamplesOf(spec);
    if (!examples) continue;
    EXPECT_FALSE(examples->empty()) << spec.name;
    for (DType dtype : spec.dtypes.Members()) {
      SCOPED_TRACE(StrFormat("{} on {}", spec.op, dtype));
      for (const auto& [shapes, attributes] : *examples) {
        std::vector<Tensor> exact;
        std::vector<Tensor> wild;
        for (const Shape& shape : shapes) {
          const bool indices = IndexOperand(spec.op) == exact.size();
          exact.push_back(values.SmallIntegers(indices ? kI32 : dtype, shape));
          wild.push_back(values.AnyBits(indices ? kI64 : dtype, shape));
        }
        EXPECT_TRUE(Conforms(spec.op, exact, attributes));
        EXPECT_TRUE(Conforms(spec.op, wild, attributes));
      }
    }
  }
}

TEST(Structured, RowsAndColumnsOfEveryLengthHold) {
  Values values;
  for (DType dtype : {kI8, kU16, kF32, kF64}) {
    for (int64_t n = 1; n <= 4 * 512 / BitsOf(dtype) + 1; ++n) {
      const bool is_float = kFloats.contains(dtype);
      // Far below zero, so that a lane of padding would show in a maximum or a variance.
      const Tensor x =
          is_float ? values.Uniform(dtype, {3, n}, -120, -110) : values.AnyBits(dtype, {3, n});
      for (int64_t axis : {0, 1}) {
        for (Op op : {Op::kReduceSum, Op::kReduceMax, Op::kReduceMin}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxes, Ints{axis}}}));
        }
        if (!is_float) continue;
        for (Op op : {Op::kSoftmax, Op::kLogSoftmax, Op::kLayerNorm, Op::kRmsNorm}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxis, axis}}));
        }
      }
    }
  }
}

TEST(Structured, ANanOrInfinityReachesOnlyItsOwnResults) {
  Values values;
  for (float special : {NAN, INFINITY, -INFINITY}) {
    for (int64_t position = 0; position < 70; position += 3) {
      Tensor x = values.SmallIntegers(kF32, {1, 2, 35});
      x.As<float>()[position] = special;
      for (int64_t axis : {1, 2}) {
        EXPECT_TRUE(Conforms(Op::kReduceMin, {x}, {{Attr::kAxes, Ints{axis}}}));
        EXPECT_TRUE(Conforms(Op::kTopK, {x}, {{Attr::kAxis, axis}, {Attr::kK, 2}}));
        for (Op op : {Op::kSoftmax, Op::kLogSoftmax, Op::kArgMax, Op::kArgMin}) {
          EXPECT_TRUE(Conforms(op, {x}, {{Attr::kAxis, axis}}));
        }
      }
      EXPECT_TRUE(
          Conforms(Op::kMaxPool, {x}, {{Attr::kKernel, Ints{2}}, {Attr::kStrides, Ints{3}}}));
      EXPECT_TRUE(
          Conforms(Op::kConv, {x, values.SmallIntegers(kF32, {2, 1, 3})}, {{Attr::kGroups, 2}}));
    }
  }
}

}  // namespace
}  // namespace lockstep::runtime
