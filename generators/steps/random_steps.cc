#include "generators/steps/random_steps.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "generators/random/values.h"
#include "generators/shrink/resized.h"
#include "generators/steps/open_graph.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/specialize.h"
#include "specs/ir/decompose.h"
#include "specs/ir/regions.h"
#include "specs/ops/composite.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using Inputs = std::vector<Tensor>;
using Shapes = std::map<ValueId, Shape>;

constexpr int kTriesForAxis = 4;
constexpr int kStepsWithState = 3;
// Another step's largest tensor is at most this many times the case's, or else small.
constexpr int64_t kMostGrowth = 4;
constexpr int64_t kSmallTensor = 256;
constexpr int64_t kLargestToGrow = 4096;
// Likewise, its multiply-adds are at most the square of that times the case's, or else few.
constexpr int64_t kLittleWork = 1 << 22;

// A composite's operand, and the result that takes its place in the next step.
constexpr auto kCaches =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"past_key", "present_key"},
                                                                  {"past_value", "present_value"},
                                                                  {"state", "next_state"},
                                                                  {"cell", "next_cell"}});

// Of its products. Their tensors' sizes do not limit these, as when a kernel is state that grows.
int64_t MultiplyAdds(const Graph& graph) {
  int64_t count = 0;
  for (const Node& node : graph.nodes()) {
    if (node.op != Op::kMatMul && node.op != Op::kConv && node.op != Op::kConvTranspose) continue;
    const TensorType& x = graph.TypeOf(node.operands[0]);
    const TensorType& y = graph.TypeOf(node.results[0]);
    if (node.op == Op::kMatMul) {
      count += y.element_count() * x.shape.back();
    } else {
      // Each weight is used once at each position.
      const TensorType& image = node.op == Op::kConv ? y : x;
      const int64_t positions = image.element_count() / std::max<int64_t>(image.shape[1], 1);
      count += positions * graph.TypeOf(node.operands[1]).element_count();
    }
  }
  return count;
}

int64_t LargestInComposites(const Graph& graph) {
  return HasComposite(graph) ? LargestTensor(WithoutComposites(graph)) : 0;
}

// Draws the other steps of one case.
class StepMaker {
 public:
  StepMaker(const Case& own, Random& random) : own_(own), graph_(own.graph), random_(random) {
    for (const Node& node : graph_.nodes()) {
      has_domain_ |= !OperandsWithDomain(graph_, node).empty();
      if (node.op == Op::kLoop) limits_.insert(node.operands.end()[-2]);
    }
  }

  // State may grow with each step, far past what there is time to draw.
  bool Fits(const TensorTypes& types) const {
    return std::ranges::all_of(
        graph_.inputs(), [&](ValueId id) { return types[id].element_count() <= most_elements_; });
  }

  // With the types that the inputs have among `types`. Nothing if it leaves a domain.
  std::optional<Inputs> Draw(const TensorTypes& types, const std::map<size_t, Tensor>& state = {}) {
    for (bool redraws : {true, false}) {
      Inputs inputs;
      for (const auto& [k, id] : std::views::enumerate(graph_.inputs())) {
        inputs.push_back(state.contains(k) ? state.at(k) : InputOf(k, types[id], redraws));
      }
      if (IsValid(inputs)) return inputs;
    }
    return std::nullopt;
  }

 private:
  // Other integers may be indices or divisors, and other floats may be scales or boxes.
  Tensor InputOf(size_t k, const TensorType& type, bool redraws) {
    Tensor resized = Resized(own_.inputs[k], type.shape, redraws);
    if (!redraws) return resized;
    if (limits_.contains(graph_.inputs()[k])) {
      return MakeTensor(type, std::vector{static_cast<double>(random_.PickWeighted(odds::kTrips))});
    }
    if (type.dtype == DType::kBool) return RandomTensor(random_, type);
    if (kLowBit.contains(type.dtype)) return resized;
    std::vector<Scalar> values = ReadScalars(resized);
    random_.Shuffle(values);
    if (HasFloatScalars(type.dtype) && !has_domain_) {
      for (Scalar& value : values) value /= 2;
    }
    return MakeTensor(resized.type(), values);
  }

  // The scores inside an attention grow with the square of its operands.
  bool IsSmall(const Graph& instance) const {
    return LargestTensor(instance) <= most_elements_ && MultiplyAdds(instance) <= most_work_ &&
           LargestInComposites(instance) <= most_in_composites_;
  }

  // To specialise a graph with dynamic nodes is to evaluate it, so its sizes are estimated first.
  bool MayBeSmall(const Inputs& inputs) const try {
    return !HasDynamicNode(graph_) || IsSmall(Resized(graph_, TypesOf(inputs)));
  } catch (const TooManyElements&) {
    return false;
  } catch (const Error&) {
    return true;
  }

  bool IsValid(const Inputs& inputs) const try {
    if (!MayBeSmall(inputs)) return false;
    const Graph instance = Specialize(graph_, inputs);
    return IsSmall(instance) &&
           (!has_domain_ || InDomain(instance, EvaluateGraph(instance, inputs)));
  } catch (const Error&) {
    return false;
  }

  const Case& own_;
  const Graph& graph_;
  Random& random_;
  int64_t most_elements_ = std::max(kMostGrowth * LargestTensor(graph_), kSmallTensor);
  int64_t most_work_ = std::max(kMostGrowth * kMostGrowth * MultiplyAdds(graph_), kLittleWork);
  int64_t most_in_composites_ =
      std::max(kMostGrowth * kMostGrowth * LargestInComposites(graph_), kLargestToGrow);
  bool has_domain_ = false;
  std::set<ValueId> limits_;
};

std::optional<Case> OpenedFor(const OpenGraph& open, const Case& source,
                              std::span<const Dialect> dialects) {
  Case opened = open.Opened(source.inputs);
  opened.spelling = source.spelling;
  const auto holds = [&](const Dialect& dialect) { return CanLegalize(opened.graph, dialect); };
  if (!open.changed_constants().empty() && !std::ranges::all_of(dialects, holds))
    return std::nullopt;
  return opened;
}

// An input that starts a chain, and one or two of its axes. A size of 1 may be stretched, and so
// would not tell what follows it.
std::optional<std::pair<ValueId, Ints>> DrawAxes(const Graph& graph, Random& random) {
  const Node& node =
      graph.nodes()[random.Chance(0.6) ? 0 : random.Below(std::ssize(graph.nodes()))];
  const ValueId id = node.operands[DataOperand(node.op)];
  Ints axes;
  for (const auto [axis, size] : std::views::enumerate(graph.TypeOf(id).shape)) {
    if (size > 1) axes.push_back(axis);
  }
  if (graph.values()[id].producer || axes.empty()) return std::nullopt;
  if (!random.Chance(odds::kFirstAxisIsOpen)) random.Shuffle(axes);
  axes.resize(axes.size() > 1 && random.Chance(odds::kSecondDimension) ? 2 : 1);
  return std::pair(id, axes);
}

std::optional<Case> AtSeveralSizes(const Case& source, Random& random,
                                   std::span<const Dialect> dialects) {
  const auto drawn = DrawAxes(source.graph, random);
  if (!drawn) return std::nullopt;
  const auto& [id, axes] = *drawn;
  OpenGraph open(source.graph);
  const auto types_for = [&](auto resize) {
    Shape shape = source.graph.TypeOf(id).shape;
    for (int64_t axis : axes) shape[axis] = resize(shape[axis]);
    return open.TypesFor({{id, shape}});
  };
  const bool grows = LargestTensor(source.graph) <= kLargestToGrow && random.Chance(0.5);
  std::optional<TensorTypes> other = types_for([&](int64_t size) {
    return grows ? size + random.Between(1, size) : random.Between(1, size - 1);
  });
  // A reshape may take only multiples.
  if (!other) other = types_for([&](int64_t size) { return grows ? 2 * size : size / 2; });
  if (!other) return std::nullopt;
  const std::optional<TensorTypes> empty = random.Chance(odds::kEmptyStep)
                                               ? types_for([](int64_t) { return int64_t{0}; })
                                               : std::nullopt;
  std::optional<Case> opened = OpenedFor(open, source, dialects);
  if (!opened) return std::nullopt;
  StepMaker maker(*opened, random);
  const std::optional<Inputs> step = maker.Draw(*other);
  if (!step) return std::nullopt;
  Sequence sequence = {.after = {*step}};
  (grows ? sequence.after : sequence.before).push_back(grows ? opened->inputs : *step);
  if (std::optional<Inputs> last = empty ? maker.Draw(*empty) : std::nullopt) {
    sequence.after.push_back(*std::move(last));
  }
  opened->sequence = std::move(sequence);
  return opened;
}

// An input, and the output that feeds it.
using Links = std::vector<std::pair<ValueId, ValueId>>;

bool MayFeed(const Graph& graph, ValueId input, ValueId output) {
  const TensorType& taken = graph.TypeOf(input);
  const TensorType& given = graph.TypeOf(output);
  return std::ranges::contains(graph.inputs(), input) && graph.values()[output].producer &&
         std::ranges::contains(graph.outputs(), output) && taken.dtype == given.dtype &&
         !taken.quantization && !given.quantization &&
         std::ranges::equal(taken.shape, given.shape, std::less_equal());
}

// Those of the first composite whose caches are inputs.
Links LinksOfCaches(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (!IsComposite(node.op)) continue;
    const std::vector<ResultSpec> results = ResultsOf(node.op, node.attributes);
    Links links;
    for (const auto& [operand, result] : kCaches) {
      const std::optional<size_t> k = FindOperand(node.op, node.attributes, operand);
      const size_t j = std::ranges::find(results, result, &ResultSpec::name) - results.begin();
      if (k && j < results.size() && MayFeed(graph, node.operands[*k], node.results[j])) {
        links.emplace_back(node.operands[*k], node.results[j]);
      }
    }
    if (!links.empty()) return links;
  }
  return {};
}

Links AnyLink(const Graph& graph, Random& random) {
  Links all;
  for (const auto& [input, output] :
       std::views::cartesian_product(graph.inputs(), graph.outputs())) {
    if (MayFeed(graph, input, output)) all.emplace_back(input, output);
  }
  return all.empty() ? all : Links{random.Pick(all)};
}

std::optional<Case> WithState(const Case& source, const Links& links, Random& random,
                              std::span<const Dialect> dialects) {
  OpenGraph open(source.graph);
  std::vector<TensorTypes> types = {open.TypesFor({}).value()};
  while (types.size() < kStepsWithState) {
    Shapes fed;
    for (const auto& [input, output] : links) fed[input] = types.back()[output].shape;
    std::optional<TensorTypes> next = open.TypesFor(fed);
    if (!next) return std::nullopt;
    types.push_back(*std::move(next));
  }
  std::optional<Case> opened = OpenedFor(open, source, dialects);
  if (links.empty() || !opened) return std::nullopt;
  const Graph& graph = opened->graph;
  Sequence sequence;
  for (const auto& [input, output] : links) {
    sequence.state.emplace_back(
        std::ranges::find(graph.inputs(), input) - graph.inputs().begin(),
        std::ranges::find(graph.outputs(), output) - graph.outputs().begin());
  }
  StepMaker maker(*opened, random);
  for (const TensorTypes& of_step : types | std::views::drop(1)) {
    if (!maker.Fits(of_step)) return std::nullopt;
    const Inputs& last = sequence.after.empty() ? opened->inputs : sequence.after.back();
    const std::vector<Bounds> bounds = EvaluateGraph(Specialize(graph, last), last);
    std::map<size_t, Tensor> state;
    for (const auto& [input, output] : sequence.state) {
      state.emplace(input, bounds[graph.outputs()[output]].Representative());
    }
    std::optional<Inputs> step = maker.Draw(of_step, state);
    if (!step) return std::nullopt;
    sequence.after.push_back(*std::move(step));
  }
  opened->sequence = std::move(sequence);
  return opened;
}

bool Take(std::optional<Case> edited, Case& test_case) {
  if (!edited) return false;
  test_case = *std::move(edited);
  return true;
}

// Other values take other branches, and select other elements.
void AddOtherValues(Case& test_case, Random& random) {
  const TensorTypes types(std::from_range,
                          test_case.graph.values() | std::views::transform(&Value::type));
  std::optional<Inputs> step = StepMaker(test_case, random).Draw(types);
  if (step && !step->empty()) test_case.sequence.after = {*std::move(step), test_case.inputs};
}

}  // namespace

bool AddSeveralSizes(Case& test_case, Random& random, std::span<const Dialect> dialects) {
  for (int tries = 0; tries < kTriesForAxis && !test_case.graph.nodes().empty(); ++tries) {
    if (Take(AtSeveralSizes(test_case, random, dialects), test_case)) return true;
  }
  return false;
}

bool AddState(Case& test_case, Random& random, std::span<const Dialect> dialects) {
  return Take(WithState(test_case, AnyLink(test_case.graph, random), random, dialects), test_case);
}

void AddRandomSteps(Case& test_case, uint64_t seed, int64_t index,
                    std::span<const Dialect> dialects) {
  Random random(~seed, ~static_cast<uint64_t>(index));
  const Links caches = LinksOfCaches(test_case.graph);
  if (!caches.empty() && random.Chance(odds::kStateOfCache) &&
      Take(WithState(test_case, caches, random, dialects), test_case)) {
    return;
  }
  if (random.Chance(odds::kState) && AddState(test_case, random, dialects)) return;
  if (random.Chance(odds::kSeveralSizes) && AddSeveralSizes(test_case, random, dialects)) return;
  if (HasDynamicNode(test_case.graph) && random.Chance(odds::kOtherDecisions)) {
    AddOtherValues(test_case, random);
  }
}

}  // namespace lockstep
