#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "harness/verdict/prober.h"

namespace lockstep {

// From best to worst.
enum class Outcome : uint8_t { kCompared, kInconclusive, kUnsupported };

struct Verdict {
  Outcome outcome = Outcome::kCompared;
  // The nodes that were judged alone by a check that could have failed.
  std::vector<NodeId> compared_nodes;
  // The first fault: the case itself, or the part of it in which a node's alarm was confirmed.
  std::optional<FailingCase> failure;
};

// Judges a case whole and node by node. `bounds` are those of its values under the target's
// contract. See docs/verdict.md.
Verdict Judge(const Prober& prober, const TracedCase& traced, std::span<const Bounds> bounds);

}  // namespace lockstep
