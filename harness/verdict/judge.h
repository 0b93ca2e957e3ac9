#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "harness/verdict/whole_graph.h"

namespace lockstep {

// From best to worst.
enum class Outcome : uint8_t { kCompared, kInconclusive, kUnsupported };

struct Verdict {
  Outcome outcome = Outcome::kCompared;
  // The nodes that were judged alone by a check that could have failed.
  std::vector<NodeId> compared_nodes;
  // Whether its nodes were judged alone, and not only the whole graph.
  bool judged_nodes = false;
  // The first fault: the case itself, or the part of it in which a node's alarm was confirmed.
  std::optional<FailingCase> failure;
  // If it is unsupported: the target's refusal.
  std::optional<RunFailure> refusal;
  // If it is inconclusive: why.
  std::string doubt;
  // Whether the graph ran as it is, and passed the whole-graph verdict.
  bool passed_whole = false;
  // Of that run.
  RunCoverage coverage;
  // For a case with a sequence: whether its steps were judged, and else why the target lacks them.
  bool judged_steps = false;
  std::string refusal_of_steps;
};

// A cache of the per-node bounds of one case. Targets mostly agree bit for bit on a node's
// operands, and then the reference need not be asked again.
struct NodeMemo {
  // Larger results are not kept, since their cases set a campaign's peak memory.
  static constexpr int64_t kMostElements = 1 << 15;

  struct Entry {
    Accuracy accuracy;
    std::vector<Tensor> computed_operands;
    std::vector<Bounds> results;
  };
  // By NodeId.
  std::map<NodeId, Entry> entries;
};

// Judges a case whole, once for each plan, then node by node, and then with its other steps.
// `bounds` are those of its values under the target's contract. See docs/verdict.md.
Verdict Judge(Runner& runner, const TracedCase& traced, std::span<const Bounds> bounds,
              std::span<const RunPlan> plans, NodeMemo& memo, PerNode per_node = PerNode::kAlways);

}  // namespace lockstep
