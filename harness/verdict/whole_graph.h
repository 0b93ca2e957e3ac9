#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "harness/verdict/fault.h"
#include "harness/runner/worker.h"

namespace lockstep {

// A user's file, and the graph that our reader made of it.
struct OriginalModel {
  std::string format;
  std::span<const std::byte> file;
  const Graph& graph;
};

// What a target has said of single nodes: its reason for each that it lacks. The keys leave out the
// values of inputs, so a memo is good for one case only.
using LackMemo = std::map<std::string, std::optional<std::string>>;

// Runs cases on a target and gives the whole-graph verdict: the graph's own outputs, against
// intervals that were carried from its inputs.
struct Prober {
  Worker& worker;
  Seconds limit;
  // For every graph that it runs, since a part of a case has no spelling of its own.
  Spelling spelling;
  // How many runs a fault gets to show itself in.
  int patience = 1;
  // If set, a target that reads its format is given the file in the place of that very graph.
  const OriginalModel* original = nullptr;
  // If set, the target is asked about each node only once.
  LackMemo* lacks = nullptr;

  // Like Worker::Run, but it fails as unsupported without running, and on a wrong count of outputs.
  // A probed target's refusal is unsupported too, if it lacks one of the nodes: if it refuses that
  // alone, with its passes off.
  RunResult Run(const Graph& graph, std::span<const Tensor> inputs,
                const std::vector<std::string>& disabled_passes = {}) const;

  // Nothing if the case passes, is unsupported, or leaves an operator's domain.
  std::optional<Fault> Probe(const Case& test_case,
                             const std::vector<std::string>& disabled_passes = {}) const;

  // Nothing if the run was unsupported, or if its outputs are within `bounds`, which are by
  // ValueId, or within what fusion may make of those.
  std::optional<Fault> Judge(const Graph& graph, std::span<const Bounds> bounds,
                             const RunResult& run) const;
};

}  // namespace lockstep
