#include "harness/verdict/whole_graph.h"

#include <format>
#include <ranges>

#include "reference/domain.h"
#include "reference/evaluate.h"
#include "reference/fusion.h"
#include "specs/lsir.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// With the passes off, since they may break a node that has a kernel, or remove one that has none.
std::optional<std::string> Lack(const Prober& prober, const Graph& alone,
                                std::span<const Tensor> inputs, Spelling spelling) {
  auto passes = prober.worker.info().passes | std::views::filter(&PassInfo::concerns_operators) |
                std::views::transform(&PassInfo::name);
  const PrepareOptions options = {{std::from_range, passes}, spelling};
  RunResult run = prober.worker.Run(alone, inputs, prober.limit, options);
  // A short limit on a busy machine, or a crash from earlier damage, says nothing of this node.
  if (!run && !IsRefusal(run)) {
    run = prober.worker.Run(alone, inputs, std::max(prober.limit, Seconds(1)), options);
  }
  return IsRefusal(run) ? std::optional(ReasonOf(run.error())) : std::nullopt;
}

// Gives `fed` the value that each input stands for. An operand that comes twice is one input, since
// a writer may spell that case in its own way.
Graph GraphOfNode(const Graph& graph, const Node& node, std::vector<ValueId>& fed) {
  GraphBuilder builder;
  std::map<ValueId, ValueId> copies;
  std::vector<ValueId> operands;
  for (ValueId id : node.operands) {
    if (!copies.contains(id)) {
      const Value& value = graph.values()[id];
      if (!value.constant) fed.push_back(id);
      copies[id] =
          value.constant ? builder.AddConstant(*value.constant) : builder.AddInput(value.type);
    }
    operands.push_back(copies[id]);
  }
  std::vector<ValueId> results = builder.AddNode(node.op, std::move(operands), node.attributes);
  return std::move(builder).Build(std::move(results));
}

std::string LackKey(const Graph& alone, Spelling spelling) {
  const Bytes encoded = EncodeGraph(alone);
  return std::format("{}", NamesOf(spelling))
      .append(reinterpret_cast<const char*>(encoded.data()), encoded.size());
}

std::map<NodeId, std::string> LackingNodes(const Prober& prober, const Graph& graph,
                                           std::span<const Tensor> inputs, Spelling spelling) {
  LackMemo own_memo;
  LackMemo& memo = prober.lacks ? *prober.lacks : own_memo;
  std::vector<Bounds> bounds;
  // A kernel that stops at some numbers is faulty and not missing, so floats are all 1. Integers
  // may be indices or divisors, and keep their values.
  const auto value_of = [&](ValueId id) {
    const TensorType& type = graph.TypeOf(id);
    if (HasFloatScalars(type.dtype)) return MakeTensor(type, std::vector(type.scalar_count(), 1.0));
    if (bounds.empty()) bounds = EvaluateGraph(graph, inputs);
    return bounds[id].Representative();
  };
  std::map<NodeId, std::string> lacking;
  for (const auto& [id, node] : std::views::enumerate(graph.nodes())) {
    std::vector<ValueId> fed;
    const Graph alone = GraphOfNode(graph, node, fed);
    const auto [answer, is_new] = memo.try_emplace(LackKey(alone, spelling));
    if (is_new) {
      const std::vector<Tensor> operands(std::from_range, fed | std::views::transform(value_of));
      answer->second = Lack(prober, alone, operands, spelling);
    }
    if (answer->second) lacking[id] = *answer->second;
  }
  return lacking;
}

// Most formats need an operator to copy an output that is a leaf, or is listed twice.
bool LacksACopy(const Prober& prober, const Graph& graph) {
  return std::ranges::any_of(graph.outputs(), [&](ValueId id) {
    if (graph.values()[id].producer && std::ranges::count(graph.outputs(), id) == 1) return false;
    GraphBuilder builder;
    const ValueId x = builder.AddInput(graph.TypeOf(id));
    const std::array inputs = {Tensor(graph.TypeOf(id))};
    return Lack(prober, std::move(builder).Build({x}), inputs, prober.spelling).has_value();
  });
}

// Takes the kind from a refusal that is only for something that the target lacks.
void ExcuseLacks(const Prober& prober, const Graph& graph, std::span<const Tensor> inputs,
                 RunFailure& refusal) {
  refusal.refused_nodes = LackingNodes(prober, graph, inputs, prober.spelling);
  // A writer turns to its newest version if one node needs that, and then so do all the others.
  const Spelling newest =
      prober.spelling - Spelling{Respelling::kOlderVersion, Respelling::kOldestVersion};
  if (refusal.refused_nodes.empty() && newest != prober.spelling && graph.nodes().size() > 1) {
    refusal.refused_nodes = LackingNodes(prober, graph, inputs, newest);
  }
  if (!refusal.refused_nodes.empty() || graph.nodes().empty() || LacksACopy(prober, graph)) {
    refusal.kind.reset();
  }
}

std::optional<Fault> FirstFault(const Graph& graph, std::span<const Bounds> bounds,
                                std::span<const Tensor> outputs) {
  for (const auto& [id, output] : std::views::zip(graph.outputs(), outputs)) {
    if (auto fault = Compare(id, bounds[id], output)) return fault;
  }
  return std::nullopt;
}

}  // namespace

RunResult Prober::Run(const Graph& graph, std::span<const Tensor> inputs,
                      const std::vector<std::string>& disabled_passes) const {
  for (const Node& node : graph.nodes()) {
    if (worker.info().support.Covers(graph, node)) continue;
    return std::unexpected(
        RunFailure{.message = std::format("has no {} for {}", node.op, graph.DTypeOf(node))});
  }
  const bool has_file = original != nullptr && !original->file.empty() &&
                        original->format == worker.info().format && original->graph == graph;
  const PrepareOptions options = {disabled_passes, spelling,
                                  has_file ? original->file : std::span<const std::byte>()};
  RunResult run;
  // A second try is for a process that has taken the place of a worn-out one.
  for (int tries = 0; tries < 2; ++tries) {
    run = worker.Run(graph, inputs, limit, options);
    if (!worker.info().probed || !IsRefusal(run)) break;
    ExcuseLacks(*this, graph, inputs, run.error());
    if (!worker.RenewIfWornOut(limit)) break;
    if (lacks != nullptr) lacks->clear();
  }
  if (run && run->size() != graph.outputs().size()) {
    return std::unexpected(RunFailure{
        FindingKind::kShape,
        std::format("gave {} outputs where {} are due", run->size(), graph.outputs().size())});
  }
  return run;
}

std::optional<Fault> Prober::Probe(const Case& test_case,
                                   const std::vector<std::string>& disabled_passes) const {
  const Graph& graph = test_case.graph;
  const std::vector<Tensor>& inputs = test_case.inputs;
  const std::vector<Bounds> bounds = EvaluateGraph(graph, inputs, worker.info().contract);
  if (!InDomain(graph, bounds)) return std::nullopt;
  for (int run = 0; run < patience; ++run) {
    if (auto fault = Judge(graph, bounds, Run(graph, inputs, disabled_passes))) return fault;
  }
  return std::nullopt;
}

std::optional<Fault> Prober::Judge(const Graph& graph, std::span<const Bounds> bounds,
                                   const RunResult& run) const {
  if (!run) {
    const auto& [kind, message, output, refused_nodes] = run.error();
    if (!kind || !InDomain(graph, bounds)) return std::nullopt;
    return Fault{*kind, message, output};
  }
  std::optional<Fault> fault = FirstFault(graph, bounds, *run);
  if (!fault || fault->kind != FindingKind::kValue) return fault;
  // Fusions cost more to bound, and only ever widen the bounds.
  return FirstFault(graph, AllowForFusion(graph, bounds, worker.info().contract), *run);
}

}  // namespace lockstep
