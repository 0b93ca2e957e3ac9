#include "runtime_under_test/plan/session.h"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/selection.h"
#include "runtime_under_test/plan/passes.h"
#include "specs/ir/model.h"
#include "specs/ir/regions.h"
#include "specs/types/limits.h"
#include "specs/types/scalars.h"

namespace lockstep::runtime {
namespace {

using Tensors = std::vector<Tensor>;

// A decoder meets new sizes in each step, and would else keep a plan for each.
constexpr size_t kPlansKept = 4;

Scalar NumberIn(const Tensor& tensor) { return ReadScalars(tensor).front(); }

void AppendRow(Tensor& stack, const Tensor& row) {
  TensorType type = row.type();
  type.shape.insert(type.shape.begin(), stack.shape().front() + 1);
  Bytes bytes(std::from_range, stack.bytes());
  bytes.append_range(row.bytes());
  stack = Tensor(std::move(type), bytes);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
class Session::Routine {
 public:
  Routine(Graph graph, Options options, Pipeline pipeline)
      : graph_(std::move(graph)), options_(std::move(options)), pipeline_(std::move(pipeline)) {
    if (!HasDynamicNode(graph_)) return;
    for (const auto run : graph_.nodes() | std::views::chunk_by([](const Node& a, const Node& b) {
                            return !IsDynamic(a.op) && !IsDynamic(b.op);
                          })) {
      Stage& stage = stages_.emplace_back();
      if (!IsDynamic(run.front().op)) {
        CutOut({run.begin(), run.end()}, stage);
        continue;
      }
      stage = {
          .inputs = run.front().operands, .outputs = run.front().results, .node = &run.front()};
      for (const Graph* region : RegionsOf(stage.node->attributes)) {
        regions_.try_emplace(region, *region, options_, pipeline_);
      }
    }
  }

  Tensors Run(std::span<const Tensor> inputs) {
    if (stages_.empty()) return PlanFor(whole_, graph_, inputs).Run(inputs);
    std::map<ValueId, Tensor> values;
    for (const auto& [id, input] : std::views::zip(graph_.inputs(), inputs)) {
      values.emplace(id, input);
    }
    const auto tensors_of = [&](std::span<const ValueId> ids) {
      Tensors tensors;
      for (ValueId id : ids) {
        const std::optional<Tensor>& constant = graph_.values()[id].constant;
        tensors.push_back(constant ? *constant : values.at(id));
      }
      return tensors;
    };
    for (Stage& stage : stages_) {
      if (stage.outputs.empty()) continue;
      Tensors operands = tensors_of(stage.inputs);
      Tensors results = stage.node ? RunDynamic(*stage.node, std::move(operands))
                                   : PlanFor(stage.plans, stage.graph, operands).Run(operands);
      for (auto [id, result] : std::views::zip(stage.outputs, results)) {
        values.emplace(id, std::move(result));
      }
    }
    return tensors_of(graph_.outputs());
  }

 private:
  // By the types of their inputs, the newest first.
  using Plans = std::deque<std::pair<TensorTypes, Plan>>;

  // One dynamic node, or a graph of static ones.
  struct Stage {
    std::vector<ValueId> inputs;
    std::vector<ValueId> outputs;
    const Node* node = nullptr;
    Graph graph;
    Plans plans;
  };

  void CutOut(std::span<const Node> nodes, Stage& stage) const {
    GraphBuilder builder;
    std::map<ValueId, ValueId> ids;
    for (const Node& node : nodes) {
      std::vector<ValueId> operands;
      for (ValueId id : node.operands) {
        const Value& value = graph_.values()[id];
        if (!ids.contains(id)) {
          ids[id] =
              value.constant ? builder.AddConstant(*value.constant) : builder.AddInput(value.type);
          if (!value.constant) stage.inputs.push_back(id);
        }
        operands.push_back(ids[id]);
      }
      const ValueId first = builder.Add(node.op, operands, node.attributes);
      for (ValueId id : node.results) ids[id] = first + id - node.results.front();
    }
    std::vector<ValueId> read_later(std::from_range, graph_.outputs());
    for (const Node& later : std::span(nodes.end(), graph_.nodes().end())) {
      read_later.append_range(later.operands);
    }
    std::vector<ValueId> outputs;
    for (ValueId id : nodes | std::views::transform(&Node::results) | std::views::join) {
      if (!std::ranges::contains(read_later, id)) continue;
      stage.outputs.push_back(id);
      outputs.push_back(ids[id]);
    }
    if (!outputs.empty()) stage.graph = std::move(builder).Build(std::move(outputs));
  }

  Plan& PlanFor(Plans& plans, const Graph& graph, std::span<const Tensor> inputs) const {
    TensorTypes types = TypesOf(inputs);
    const auto kept = std::ranges::find(plans, types, &Plans::value_type::first);
    if (kept != plans.end()) return kept->second;
    if (plans.size() == kPlansKept) plans.pop_back();
    Plan plan(Resized(graph, types), options_, pipeline_);
    return plans.emplace_front(std::move(types), std::move(plan)).second;
  }

  Tensors RunRegion(const Node& node, Attr attr, std::span<const Tensor> inputs) {
    return regions_.at(&node.attributes.GraphOf(attr)).Run(inputs);
  }

  Tensors RunDynamic(const Node& node, Tensors operands) {
    if (!kControlFlowOps.contains(node.op)) return Select(node.op, operands, node.attributes);
    if (node.op != Op::kIf) return RunTrips(node, std::move(operands));
    const bool holds = NumberIn(operands.back()) != 0;
    operands.pop_back();
    return RunRegion(node, holds ? Attr::kThen : Attr::kElse, operands);
  }

  // The stacked results before any trip.
  static Tensors EmptyStacks(const Node& node, const Tensors& operands) {
    const Attributes& attributes = node.attributes;
    Tensors stacks;
    if (CountStacked(attributes) == 0) return stacks;
    const Graph body = Resized(attributes.GraphOf(Attr::kBody),
                               ParameterTypes(node.op, TypesOf(operands), attributes));
    for (TensorType type : TypesOf(body, body.outputs().subspan(attributes.Int(Attr::kCarried),
                                                                CountStacked(attributes)))) {
      type.shape.insert(type.shape.begin(), 0);
      stacks.emplace_back(std::move(type));
    }
    return stacks;
  }

  Tensors RunTrips(const Node& node, Tensors operands) {
    const Attributes& attributes = node.attributes;
    const bool scans = node.op == Op::kScan;
    const auto first = static_cast<std::ptrdiff_t>(FirstCarriedParameter(attributes));
    const int64_t carried = attributes.Int(Attr::kCarried);
    const int64_t axis = scans ? attributes.Int(Attr::kAxis) : 0;
    Tensors stacks = EmptyStacks(node, operands);
    const Scalar limit = scans ? operands[0].shape()[axis] : NumberIn(operands.end()[-2]);
    bool goes_on = scans || NumberIn(operands.back()) != 0;
    Tensors inputs = operands;
    if (!scans) {
      // The trip's number, in the dtype of the limit, comes first.
      inputs.erase(inputs.end() - 2, inputs.end());
      inputs.insert(inputs.begin(), operands.end()[-2]);
    }
    for (int64_t trip = 0; goes_on && trip < limit; ++trip) {
      if (trip == kMaxIterations) Fail("a loop is past the limit of {} iterations", kMaxIterations);
      const int64_t place =
          scans && attributes.Flag(Attr::kReverse) ? static_cast<int64_t>(limit) - 1 - trip : trip;
      for (std::ptrdiff_t k = 0; k < first; ++k) {
        inputs[k] = scans ? SliceAt(operands[k], axis, place)
                          : MakeTensor(inputs[k].type(), std::vector{static_cast<double>(trip)});
      }
      Tensors outputs = RunRegion(node, Attr::kBody, inputs);
      goes_on = scans || NumberIn(outputs.back()) != 0;
      for (auto [stack, row] : std::views::zip(stacks, outputs | std::views::drop(carried))) {
        AppendRow(stack, row);
      }
      std::move(outputs.begin(), outputs.begin() + carried, inputs.begin() + first);
    }
    stacks.insert(stacks.begin(), inputs.begin() + first, inputs.begin() + first + carried);
    return stacks;
  }

  Graph graph_;
  Options options_;
  Pipeline pipeline_;
  Plans whole_;
  std::deque<Stage> stages_;
  std::map<const Graph*, Routine> regions_;
};
// NOLINTEND(misc-no-recursion)

Session::Session(const Graph& graph, std::span<const State> state, const Options& options,
                 const Pipeline& pipeline)
    : main_(std::make_unique<Routine>(graph, options, pipeline)), links_(std::from_range, state) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::Run(std::span<const Tensor> inputs) {
  Tensors fed(std::from_range, inputs);
  for (auto [link, value] : std::views::zip(links_, state_)) fed[link.input] = std::move(value);
  Tensors outputs = main_->Run(fed);
  state_.clear();
  for (const State& link : links_) state_.push_back(outputs[link.output]);
  return outputs;
}

}  // namespace lockstep::runtime
