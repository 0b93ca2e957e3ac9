#include "harness/check/exposures.h"

#include <algorithm>
#include <ranges>

#include "reference/spread/perturbed_runs.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

// In the graph's nodes. A transformer's layer has about 50.
constexpr size_t kShortestBlock = 32;
constexpr size_t kLongestBlock = 80;

// Optimisers take these into the product that follows.
constexpr OpSet kTakenIntoProduct = {Op::kReshape, Op::kTranspose,  Op::kPad,
                                     Op::kCast,    Op::kDequantize, Op::kReinterpret};

// The nearest result that can be exposed, at or before the value, past any node of `skipped`.
std::optional<ValueId> CutBefore(const ModelUnderCheck& model, ValueId id, OpSet skipped) {
  std::optional<ValueId> cut;
  while (!model.IsFixed(id)) {
    if (model.CanExpose(id)) cut = id;
    const std::optional<NodeId> producer = model.graph().values()[id].producer;
    if (!producer) return std::nullopt;
    const Node& node = model.graph().nodes()[*producer];
    // A quantised result is the end of one fusion and the start of the next.
    const bool is_quantized = cut == id && kActivations.contains(model.graph().TypeOf(id).dtype);
    if (cut == id && (is_quantized || !skipped.contains(node.op))) break;
    id = node.operands[0];
  }
  return cut;
}

// The reported results that the values' segments start from, other than those values.
std::set<ValueId> OperandsOfSegments(const Graph& graph, std::span<const ValueId> values,
                                     const std::function<bool(ValueId)>& is_reported) {
  std::set<ValueId> operands;
  for (NodeId node : NodesBehind(graph, values, is_reported)) {
    operands.insert_range(graph.nodes()[node].operands | std::views::filter(is_reported));
  }
  for (ValueId id : values) operands.erase(id);
  return operands;
}

}  // namespace

std::set<ValueId> EveryResult(const ModelUnderCheck& model) {
  return {std::from_range, std::views::iota(size_t{0}, model.graph().values().size()) |
                               std::views::filter([&](ValueId id) { return model.CanExpose(id); })};
}

std::set<ValueId> LayerInputs(const ModelUnderCheck& model) {
  const Graph& graph = model.graph();
  std::set<ValueId> cuts;
  for (const Node& node : graph.nodes()) {
    std::optional<ValueId> cut;
    if (kWeightedOps.contains(node.op) && model.IsFixed(node.operands[1])) {
      cut = CutBefore(model, node.operands[0], kTakenIntoProduct);
    } else if (node.op == Op::kDequantize ||
               OpSet{Op::kArgMax, Op::kArgMin, Op::kTopK}.contains(node.op)) {
      cut = CutBefore(model, node.operands[0], {});
    }
    if (cut) cuts.insert(*cut);
  }
  return cuts;
}

std::set<ValueId> BlockBoundaries(const ModelUnderCheck& model) {
  const Graph& graph = model.graph();
  std::vector<const Node*> nodes;
  std::map<ValueId, size_t> last_use;
  for (const Node& node : graph.nodes()) {
    if (model.IsFixed(node.results[0])) continue;
    for (ValueId id : node.operands) last_use[id] = nodes.size();
    nodes.push_back(&node);
  }
  // By position: the results that are in use after that node, and how many elements they have.
  std::vector<std::pair<int64_t, std::vector<ValueId>>> in_use;
  std::vector<ValueId> live;
  for (const auto& [position, node] : std::views::enumerate(nodes)) {
    live.append_range(node->results);
    std::erase_if(live, [&](ValueId id) { return last_use[id] <= position; });
    int64_t elements = 0;
    for (ValueId id : live) {
      // Fusions lie between a dequantize and a quantize, so a cut there would break one.
      const bool breaks =
          !model.CanExpose(id) || graph.nodes()[*graph.values()[id].producer].op == Op::kDequantize;
      elements += breaks ? kMaxElements : graph.TypeOf(id).byte_size();
    }
    in_use.emplace_back(elements, live);
  }
  std::set<ValueId> cuts;
  for (size_t start = 0; start + 2 * kShortestBlock <= nodes.size();) {
    const auto candidates =
        std::span(in_use).first(nodes.size() - kShortestBlock + 1).subspan(start + kShortestBlock) |
        std::views::take(kLongestBlock - kShortestBlock);
    const auto least =
        std::ranges::min_element(candidates, {}, [](const auto& x) { return x.first; });
    for (ValueId id : least->second) {
      if (model.CanExpose(id)) cuts.insert(id);
    }
    start = &*least - in_use.data();
  }
  return cuts;
}

// Each run loads the model. If this did not grow with the weights, a model of twice the depth would
// take four times as long.
int64_t MostReportedElements(const ModelUnderCheck& model) {
  constexpr int64_t kLeast = 8'000'000;
  constexpr int64_t kMost = 64'000'000;
  return std::clamp(std::ssize(model.user_model()->memory().view) / 64, kLeast, kMost);
}

// The runs are planned from the last. What one needs from before its first result becomes a cut
// too, so that an earlier run judges it.
std::vector<Exposure> ExposuresFor(const ModelUnderCheck& model, std::set<ValueId> cuts,
                                   const std::set<ValueId>& trusted) {
  const Graph& graph = model.graph();
  cuts.insert_range(graph.outputs());
  cuts.insert_range(trusted);
  const std::set<ValueId> all = cuts;
  std::vector<Exposure> exposures;
  while (!cuts.empty()) {
    Exposure exposure;
    ValueId first = 0;
    for (int64_t elements = 0; !cuts.empty() && elements < MostReportedElements(model);) {
      first = cuts.extract(std::prev(cuts.end())).value();
      elements += graph.TypeOf(first).element_count();
      if (!trusted.contains(first)) exposure.judged.insert(exposure.judged.begin(), first);
    }
    if (cuts.empty()) first = 0;
    const auto is_reported = [&](ValueId id) {
      return model.CanExpose(id) && (all.contains(id) || id < first);
    };
    exposure.given = OperandsOfSegments(graph, exposure.judged, is_reported);
    cuts.insert(exposure.given.begin(), exposure.given.lower_bound(first));
    if (!exposure.judged.empty()) exposures.insert(exposures.begin(), std::move(exposure));
  }
  return exposures;
}

}  // namespace lockstep
