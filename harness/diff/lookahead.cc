#include "harness/diff/lookahead.h"

#include <algorithm>

#include "specs/ops/operand_types.h"

namespace lockstep::diff {
namespace {

// How far the effect of a value is followed.
constexpr int kLookaheadNodes = 96;
constexpr size_t kLookaheadValues = 24;
constexpr int kLookaheadProducts = 2;

}  // namespace

Lookahead::Lookahead(const Network& network, const Evaluation& settled, ValueId start)
    : network_(network),
      start_(start),
      others_(network, [&settled](ValueId id) { return settled.Find(id); }),
      affected_{start} {
  const std::span<const Node> nodes = network.graph().nodes();
  int products = 0;
  int seen = 0;
  for (const Node& node : nodes.subspan(*network.graph().values()[start].producer + 1)) {
    if (network.IsFixed(node.results.front())) continue;
    if (++seen > kLookaheadNodes || values_.size() >= kLookaheadValues) break;
    if (std::ranges::none_of(node.operands, [&](ValueId id) { return affected_.contains(id); })) {
      continue;
    }
    if (kWeightedOps.contains(node.op) && ++products > kLookaheadProducts) break;
    for (ValueId id : node.results) {
      affected_.insert(id);
      if (network.EndsLayer(id) && network.HoldsReals(id) &&
          network.SourceOf(id) != network.SourceOf(start)) {
        values_.push_back(id);
      }
    }
  }
}

Evaluation Lookahead::With(ValueId at, const Tensor& tensor, const Tensor& start) {
  Evaluation trial(network_, [this](ValueId id) {
    return affected_.contains(id) ? std::nullopt : std::optional(others_[id]);
  });
  trial.Set(start_, start);
  trial.Set(at, tensor);
  return trial;
}

}  // namespace lockstep::diff
