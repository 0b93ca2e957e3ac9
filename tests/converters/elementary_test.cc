// The formulas against the C library in extended precision, over the whole range of each dtype.
#include "runtime_under_test/converters/common/elementary.h"

#include <gtest/gtest.h>

#include <cmath>

#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"

namespace lockstep::runtime {
namespace {

struct Formula {
  const char* name;
  ValueId (*build)(Importer&, ValueId);
  Scalar (*truth)(Scalar);
};

const std::vector<Formula> kFormulas = {{"expm1", Expm1, expm1l}, {"log1p", Log1p, log1pl},
                                        {"tan", Tan, tanl},       {"asin", Asin, asinl},
                                        {"acos", Acos, acosl},    {"sinh", Sinh, sinhl},
                                        {"cosh", Cosh, coshl},    {"asinh", Asinh, asinhl},
                                        {"acosh", Acosh, acoshl}, {"atanh", Atanh, atanhl}};

// Numbers of every size, also close to 1 and to where the exponential overflows.
Tensor ArgumentsIn(DType dtype) {
  const FloatFormat format = FormatOf(dtype);
  const Scalar max = format.max;
  std::vector<Scalar> sizes = {0, 1, max, std::log(max) + 0.5, kInf<Scalar>, kNaN<Scalar>};
  for (int exponent = std::ilogb(format.min_normal); exponent < std::ilogb(max); ++exponent) {
    const Scalar size = std::ldexp(1.37L, exponent);
    sizes.append_range(std::array{size, 1 + size, 1 - size});
  }
  std::vector<Scalar> arguments;
  for (Scalar size : sizes) arguments.append_range(std::array{size, -size});
  return MakeTensor({dtype, {std::ssize(arguments)}}, arguments);
}

void ExpectTrueAndRoomForAKernel(const Formula& formula, DType dtype) {
  const std::array inputs = {ArgumentsIn(dtype)};
  const ReadOptions none;
  Importer to(none);
  const ValueId y = formula.build(to, to.Input({dtype, inputs[0].shape()}, "x"));
  const Graph graph = std::move(to).Finish({y}).graph;
  const std::vector<Scalar> results = ReadScalars(Plan(graph).Run(inputs)[0]);
  const Bounds allowed = EvaluateGraph(graph, inputs)[graph.outputs()[0]];
  const std::vector<Scalar> arguments = ReadScalars(inputs[0]);
  const Scalar ulp = 2 * FormatOf(dtype).unit_roundoff;
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    const Scalar truth = formula.truth(arguments[i]);
    const auto within = [&](Scalar ulps) {
      return OnValuesOf(dtype, Interval<Scalar>::Of(truth).Widened(0, ulps * ulp));
    };
    const auto where = [&] { return StrFormat("{}({}) in {}", formula.name, arguments[i], dtype); };
    ASSERT_TRUE(within(6).Contains(results[i])) << where() << " is " << results[i];
    // These may be exact, as at the ends of their range.
    const Scalar room = truth == std::rint(truth) ? 0 : 2;
    ASSERT_TRUE(std::isnan(truth) ? allowed.At(i).nan : within(room).Within(allowed.At(i)))
        << where() << " may be " << ToString(allowed.At(i), dtype);
  }
}

TEST(ElementaryFormulas, AreAccurateEverywhereAndAllowAKernelItsOwnError) {
  for (const Formula& formula : kFormulas) {
    ExpectTrueAndRoomForAKernel(formula, DType::kF32);
    ExpectTrueAndRoomForAKernel(formula, DType::kF64);
  }
}

}  // namespace
}  // namespace lockstep::runtime
