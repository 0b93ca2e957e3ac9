// Whatever is allowed for some operands is allowed for any intervals around them. Otherwise a
// target that is right at every node could fail as a whole graph.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "generators/graphs/generator.h"
#include "generators/random/values.h"
#include "specs/ir/graph_text.h"
#include "tests/reference/apply.h"

namespace lockstep {
namespace {

using Range = Interval<Scalar>;

// Stretches some of the scalars, to a near value or to an unrelated one.
Bounds Around(Random& random, const Tensor& tensor) {
  const DType dtype = ScalarDType(tensor.dtype());
  const InputMode mode =
      random.Pick({InputMode::kOrdinary, InputMode::kExact, InputMode::kExtreme});
  const Scalars others = ReadScalars(RandomTensor(random, tensor.type(), {mode}));
  const double share = random.Pick({0.05, 0.5, 1.0});
  const Scalar reach = HasFloatScalars(dtype) ? random.Pick({0.0, 0x1p-20, 0x1p-6}) : 0;
  Intervals<Scalar> ranges;
  for (Scalar x : ReadScalars(tensor)) {
    const Scalar other = reach > 0 ? RoundToFloat(x * (1 + reach), dtype) : others[ranges.size()];
    ranges.push_back(Range::Of(x));
    if (random.Chance(share)) ranges.back().Include(other);
  }
  return {tensor.type(), ranges};
}

// An end, a value at which operators turn, or any other.
Scalar Inside(Random& random, const Range& range, DType dtype) {
  if (!range.HasNumbers() || (range.nan && random.Chance(0.1))) return kNotANumber;
  if (range.lo == range.hi) return range.lo;
  const Scalar largest = HasFloatScalars(dtype) ? FormatOf(dtype).max : kInfinity;
  const Scalar between = std::lerp(std::max(range.lo, -largest), std::min(range.hi, largest),
                                   Scalar{random.Fraction()});
  const auto x = random.Pick<Scalar>({range.lo, range.hi, between, between, 0, 1, -1});
  return std::clamp(HasFloatScalars(dtype) ? x : std::floor(x), range.lo, range.hi);
}

Bounds Inside(Random& random, const Bounds& wide) {
  Scalars scalars(wide.type().scalar_count());
  for (size_t i = 0; i < scalars.size(); ++i) {
    scalars[i] = Inside(random, wide.At(i), wide.type().dtype);
  }
  return Bounds(MakeTensor(wide.type(), scalars));
}

// The reference's own rounding moves an end by about 2^-11 of what f64 is allowed. Near zero, where
// that allowance is absolute, this is many values of the dtype. Elsewhere it can still tip the end
// over a tie, to the next value.
Range WithoutMargin(const Range& x, DType dtype) {
  if (dtype != DType::kF64 || !x.IsFinite()) return x;
  const Scalar width = x.hi - x.lo;
  const Scalar one_value = 0x1p-52L * x.Magnitude();
  return x.Widened(-width / 1024 - (width > 3 * one_value ? one_value : 0));
}

std::string Describe(const std::vector<Bounds>& operands) {
  std::string text;
  for (const Bounds& operand : operands) text += "\n  " + Text(operand).substr(0, 2000);
  return text;
}

void AssertSound(const EvaluatedCase& generated, Random& random) {
  const Node& node = generated.test_case.graph.nodes().front();
  std::vector<Bounds> wide;
  std::vector<Bounds> points;
  for (ValueId id : node.operands) {
    const Tensor value = generated.bounds[id].Representative();
    // Any other limit, of a nested loop too, may be past that on a model's trips.
    const bool is_limit =
        node.op == Op::kLoop && kIntegers.contains(value.dtype()) && value.shape().empty();
    wide.push_back(is_limit ? Bounds(value) : Around(random, value));
    points.push_back(Inside(random, wide.back()));
  }
  const std::vector<Bounds> outer = ApplyForAll(node.op, wide, node.attributes);
  const std::vector<Bounds> inner = ApplyForAll(node.op, points, node.attributes);
  for (size_t k = 0; k < outer.size(); ++k) {
    const DType dtype = outer[k].type().dtype;
    for (int64_t i = 0; i < outer[k].type().scalar_count(); ++i) {
      const Range a = WithoutMargin(inner[k].At(i), dtype);
      const Range b = outer[k].At(i);
      if (a.Within(b) && (b.nan || !a.nan) && (a.nan || a.HasNumbers())) continue;
      RC_FAIL(StrFormat("{}scalar {}: {} is not within {}\npoints:{}\nintervals:{}",
                        ToString(generated.test_case.graph), i, ToString(a, dtype),
                        ToString(b, dtype), Describe(points), Describe(wide)));
    }
  }
}

class Soundness : public testing::TestWithParam<Op> {};

TEST_P(Soundness, IntervalsAllowWhatTheirPointsDo) {
  OpSet ops = {GetParam()};
  if (kControlFlowOps.contains(GetParam())) ops = ops | OpSet{Op::kAdd, Op::kMul, Op::kTanh};
  const GeneratorSettings settings = {.nodes = 1, .support = Support::Of(ops)};
  EXPECT_TRUE(rc::check([&] {
    int64_t index = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint32_t>()));
    Random random(1, index);
    EvaluatedCase generated = GenerateCase(settings, index);
    while (kControlFlowOps.contains(GetParam()) &&
           generated.test_case.graph.nodes().front().op != GetParam()) {
      generated = GenerateCase(settings, ++index);
    }
    AssertSound(generated, random);
  }));
}

INSTANTIATE_TEST_SUITE_P(, Soundness, testing::ValuesIn(OpSet::All().Members()),
                         [](const auto& info) { return std::string(ToString(info.param)); });

}  // namespace
}  // namespace lockstep
