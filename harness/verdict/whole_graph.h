// The whole-graph verdict: a graph's own outputs, against intervals that were propagated from its
// inputs. It is sound for every correct target.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "harness/verdict/fault.h"

namespace lockstep {

struct WholeGraphResult {
  // The runs of the first load. On success, each has as many outputs as the graph.
  RunResult run;
  std::optional<Fault> fault;

  bool passed() const { return run && !fault; }
};

// Nothing if the graph is unsupported, or if it leaves an operator's domain: there a correct target
// may stop.
std::optional<Fault> FaultOf(const RunFailure& failure, const std::function<bool()>& in_domain);

// Whether it stays in its operators' domains, and every target that keeps the contract must take
// the same branches and select the same elements.
bool IsJudgeable(const Case& test_case, std::span<const Bounds> bounds, const Contract& contract);

// How a case is run, and what its outputs are held to.
struct RunChecks {
  std::function<RunResult(const Steps& steps, const RunOptions& options)> run;
  std::function<std::optional<Fault>(std::span<const Tensor> outputs)> wrong_output;
  std::function<bool()> in_domain;
  // The inputs of some runs to make before the case's own. There may be none.
  std::function<std::vector<std::vector<Tensor>>()> other_inputs;
};

// Makes the runs that the plan asks for, and judges each.
WholeGraphResult JudgeRuns(const TargetInfo& target, const Case& test_case, const RunChecks& checks,
                           const RunPlan& plan);

// The first output that is outside its bounds, even if those allow for fusion.
std::optional<Fault> OutsideBounds(const Graph& graph, std::span<const Bounds> bounds,
                                   std::span<const Tensor> outputs, const Contract& contract);

// `bounds` are by ValueId, under the target's contract. Of a sequence, only the case's own step is
// judged.
WholeGraphResult JudgeWholeGraph(Runner& runner, const Case& test_case,
                                 std::span<const Bounds> bounds, const RunPlan& plan = {});

// The same, with the bounds worked out. A case that leaves an operator's domain is not run, and
// comes back as unsupported.
WholeGraphResult EvaluateAndJudge(Runner& runner, const Case& test_case, const RunPlan& plan = {});

// Nothing if the case passes or is unsupported.
std::optional<Fault> FindFault(Runner& runner, const Case& test_case, const RunPlan& plan = {});

// Whether the target runs the case and gets it right.
bool Passes(Runner& runner, const Case& test_case, const RunPlan& plan = {});

}  // namespace lockstep
