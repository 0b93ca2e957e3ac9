#include "generators/graphs/generator.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "generators/random/random.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"
#include "tests/generators/liveness.h"

namespace lockstep {
namespace {

TEST(Random, IsSplitMix64) {
  // The published first outputs from a state of 0.
  Random random(0, 0);
  EXPECT_EQ(random.Bits(), 0xe220'a839'7b1d'cdaf);
  EXPECT_EQ(random.Bits(), 0x6e78'9e6a'a1b9'65f4);
}

RC_GTEST_PROP(Generator, DependsOnSeedAndIndexAndNotOnWhatCameBefore,
              (uint64_t seed, uint32_t index)) {
  const Case first = GenerateCase({.seed = seed}, index).test_case;
  RC_ASSERT(GenerateCase({.seed = seed}, index + 1L).test_case != first);
  RC_ASSERT(GenerateCase({.seed = seed + 1}, index).test_case != first);
  RC_ASSERT(GenerateCase({.seed = seed}, index).test_case == first);
}

RC_GTEST_PROP(Generator, GivesAsManyLiveNodesAsAskedWithTheReferencesBounds, (uint64_t seed)) {
  const int64_t nodes = *rc::gen::inRange(1, 40);
  const auto [test_case, bounds] = GenerateCase({.seed = seed, .nodes = nodes}, 0);
  RC_ASSERT(std::ssize(test_case.graph.nodes()) == nodes);
  RC_ASSERT(AllNodesAreLive(test_case.graph));
  const std::vector<Bounds> again = EvaluateGraph(test_case.graph, test_case.inputs);
  RC_ASSERT(bounds.size() == again.size());
  for (ValueId id = 0; id < bounds.size(); ++id) {
    RC_ASSERT(bounds[id].Representative() == again[id].Representative());
    RC_ASSERT(bounds[id].Violations(bounds[id].Representative()).empty());
  }
}

RC_GTEST_PROP(Generator, GivesBoundsThatRelaxToThoseOfAnyContract, (uint64_t seed)) {
  using enum Relaxation::Kind;
  const OpSet some = {Op::kCast, Op::kConv, Op::kMatMul, Op::kAdd, Op::kExp, Op::kReduceSum};
  const auto kind = *rc::gen::element(kAbsolute, kFlushSubnormals, kSteps, kDoubleRounding,
                                      kNarrowed, kUnspecifiedInfinity, kWinograd);
  const Contract contract = {{{kind, kind == kNarrowed ? OpSet::All() : some, kAllDTypes, 1}}};
  const auto [test_case, strict] = GenerateCase({.seed = seed, .size_class = odds::kTiny}, 0);
  const std::vector<Bounds> relaxed = Relax(test_case.graph, strict, contract);
  const std::vector<Bounds> afresh = EvaluateGraph(test_case.graph, test_case.inputs, contract);
  for (ValueId id = 0; id < afresh.size(); ++id) {
    const DType dtype = afresh[id].type().dtype;
    for (int64_t i = 0; i < afresh[id].type().scalar_count(); ++i)
      RC_ASSERT(ToString(relaxed.at(id).At(i), dtype) == ToString(afresh[id].At(i), dtype));
  }
}

// A campaign's speed must not come from leaving the vector loops and cache blocks untested.
TEST(Generator, KeepsItsTensorsLargeEnough) {
  constexpr int64_t kCases = 6000;
  Ints sizes;
  int64_t large_cases = 0;
  for (int64_t index = 0; index < kCases; ++index) {
    const Graph graph = GenerateCase({}, index).test_case.graph;
    for (const Value& value : graph.values()) sizes.push_back(value.type.element_count());
    if (LargestTensor(graph) > 16'000) ++large_cases;
  }
  std::ranges::sort(sizes);
  EXPECT_GE(sizes[sizes.size() / 2], 55);
  EXPECT_GE(large_cases, kCases / 100);
}

void ExpectWithin(const Support& support, int64_t nodes, int64_t index) {
  const Graph graph = GenerateCase({.nodes = nodes, .support = support}, index).test_case.graph;
  EXPECT_EQ(std::ssize(graph.nodes()), nodes);
  for (const Node& node : graph.nodes()) {
    EXPECT_TRUE(support.Covers(graph, node))
        << StrFormat("{} on {} in case {}", node.op, graph.DTypeOf(node), index);
    if (node.op != Op::kCast) continue;
    EXPECT_TRUE(support.dtypes().contains(node.attributes.Type(Attr::kTo))) << index;
  }
}

TEST(Generator, MakesDoWithAnyOneOperatorOnAnyOneDType) {
  int64_t index = 0;
  for (const OpSpec& spec : OpTable()) {
    for (DType dtype : spec.dtypes.Members()) {
      ExpectWithin(Support::Of({spec.op}, {dtype}), 3, index++);
    }
  }
}

TEST(Generator, StaysWithinARaggedSupport) {
  for (int64_t index = 0; index < 300; ++index) {
    Random random(1, index);
    const double share = random.Pick({0.03, 0.3, 0.8});
    Support support;
    for (const OpSpec& spec : OpTable()) {
      for (DType dtype : spec.dtypes.Members()) {
        if (random.Chance(share)) support[spec.op].Insert(dtype);
      }
    }
    ExpectWithin(support, 10, index);
  }
}

// Counts how often each named feature has come up.
class Census {
 public:
  void Add(const EvaluatedCase& generated) {
    const Graph& graph = generated.test_case.graph;
    std::vector<int> users(graph.values().size());
    for (const Node& node : graph.nodes()) {
      AddNode(graph, node);
      for (ValueId id : node.operands) Note("a value with several users", ++users[id] > 1);
    }
    for (ValueId id = 0; id < users.size(); ++id) {
      const Value& value = graph.values()[id];
      const bool is_output = std::ranges::contains(graph.outputs(), id);
      Note("an output with a user", is_output && value.producer && users[id] > 0);
      Note("an input or constant as an output", is_output && !value.producer);
      Note("a constant", value.constant.has_value());
      AddType(value.type);
    }
    for (const Tensor& input : generated.test_case.inputs) AddValues(input);
  }

  const Support& pairs() const { return pairs_; }
  const std::map<std::string_view, int64_t>& counts() const { return counts_; }

 private:
  void Note(std::string_view feature, bool present) { counts_[feature] += present ? 1 : 0; }

  void AddNode(const Graph& graph, const Node& node) {
    pairs_[node.op].Insert(graph.DTypeOf(node));
    const TensorType& x = graph.TypeOf(node.operands[0]);
    const TensorType& y = graph.TypeOf(node.results[0]);
    const auto producer = graph.values()[node.operands[0]].producer;
    const auto follows = [&](Op op) { return producer && graph.nodes()[*producer].op == op; };
    Note("a broadcast", node.op == Op::kAdd && x.shape != y.shape);
    Note("a cast that does nothing", node.op == Op::kCast && x == y);
    Note("a transpose that does nothing",
         node.op == Op::kTranspose && x.rank() > 3 &&
             std::ranges::is_sorted(node.attributes.List(Attr::kPermutation)));
    Note("a grouped conv", node.op == Op::kConv && node.attributes.Int(Attr::kGroups) > 1);
    Note("relu after conv", node.op == Op::kRelu && follows(Op::kConv));
    Note("add after matmul", node.op == Op::kAdd && follows(Op::kMatMul));
  }

  void AddType(const TensorType& type) {
    Note("rank 0", type.rank() == 0);
    Note("the highest rank", type.rank() == kMaxRank);
    Note("an empty tensor", type.element_count() == 0);
    Note("a tensor larger than a first-level cache", type.byte_size() > 65'536);
    Note("quantisation per tensor", type.quantization && !type.quantization->axis);
    Note("quantisation per axis", type.quantization && type.quantization->axis);
    for (int64_t length : type.shape) {
      Note("a length of 1", length == 1);
      Note("a prime length", length == 53);
      Note("a vector's width less one", length == 63);
      Note("a vector's width plus one", length == 65);
    }
  }

  void AddValues(const Tensor& tensor) {
    const DType dtype = tensor.dtype();
    for (Scalar x : ReadScalars(tensor) | std::views::take(64)) {
      if (kFloats.contains(dtype)) {
        Note("NaN", std::isnan(x));
        Note("infinity", x == kInf<Scalar>);
        Note("minus infinity", x == -kInf<Scalar>);
        Note("minus zero", x == 0 && std::signbit(x));
        Note("a subnormal", x > 0 && x < FormatOf(dtype).min_normal);
        Note("the largest float", x == FormatOf(dtype).max);
        Note("a negative tie", x == -2.5);
      } else if (dtype == DType::kI64) {
        Note("the lowest i64", x == LowestInteger(dtype));
        Note("the highest i64", x == HighestInteger(dtype));
        Note("an integer that f32 cannot hold", x < 0x1p31 && x > 0 && static_cast<float>(x) != x);
        Note("an integer that i32 cannot hold", x >= 0x1p31 && x < 0x1p53);
        Note("an integer that f64 cannot hold", static_cast<double>(x) != x);
      }
    }
  }

  Support pairs_;
  std::map<std::string_view, int64_t> counts_;
};

TEST(Generator, ReachesEveryOperatorDTypeAndEdgeByDefault) {
  Census census;
  for (int64_t index = 0; index < 3000; ++index) census.Add(GenerateCase({}, index));
  for (const OpSpec& spec : OpTable()) EXPECT_FALSE(census.pairs()[spec.op].empty()) << spec.name;
  EXPECT_EQ(ToString(kAllDTypes - census.pairs().dtypes()), ToString(DTypeSet()));
  for (const auto& [feature, count] : census.counts()) EXPECT_GT(count, 0) << feature;
}

}  // namespace
}  // namespace lockstep
