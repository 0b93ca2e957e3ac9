// Judges the results that a run has reported. A result's segment is the nodes between it and the
// reported results before it: one node if all are reported, and the whole model if none is.
#pragma once

#include <expected>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "harness/check/exposures.h"
#include "harness/verdict/fault.h"
#include "reference/spread/perturbed_runs.h"

namespace lockstep {

struct SegmentVerdict {
  enum class Standing : uint8_t {
    kPassed,
    // It is outside the segment's bounds, but within the spread. That is a fault only if the
    // segment also fails alone: the target may have given it other operands than it reported.
    kDoubtful,
    kFailed,
  };

  ValueId value;
  Standing standing = Standing::kPassed;
  bool could_fail = false;
  Deviation deviation;
};

// How far it is from the true values, as a share of their RMS. Nothing if that has no size.
std::optional<double> ErrorOf(const SegmentVerdict& verdict);

enum class Segments : uint8_t {
  // Bounds decide, and the spread only picks the nodes that need them, and judges long sums.
  kOfOneNode,
  // Both the spread and, where they cost little, bounds.
  kShort,
  // Only the spread.
  kLong,
};

class SegmentJudge {
 public:
  // `tensors` are the model's outputs, and then the `added` ones. The model and the contract must
  // outlive this.
  SegmentJudge(const ModelUnderCheck& model, const Contract& contract,
               std::span<const ValueId> added, std::vector<Tensor> tensors);

  std::span<const Tensor> outputs() const { return outputs_; }
  const Tensor& Reported(ValueId id) const { return reported_.at(id); }

  // For the values, in their order. If a tensor has the wrong dtype or shape, only that is judged.
  std::vector<SegmentVerdict> Judge(std::span<const ValueId> values, Segments segments) const;

  std::vector<NodeId> SegmentOf(ValueId id) const;
  // The segment as a case of its own, on the operands that the target reported.
  TracedCase Alone(ValueId id) const;
  // For a verdict that has not passed.
  Fault FaultOf(const SegmentVerdict& verdict) const;
  // For each of the values, a range that correct results stay in.
  std::vector<Bounds> RangesOf(std::span<const ValueId> values) const;

 private:
  bool IsReported(ValueId id) const { return known_.contains(id); }
  SegmentVerdict WithBounds(SegmentVerdict verdict, Segments segments) const;

  const ModelUnderCheck& model_;
  const Contract& contract_;
  std::vector<Tensor> outputs_;
  TensorsByValue reported_;
  // The inputs, and the reported results of nodes.
  TensorsByValue known_;
  // The first tensor that has the wrong dtype or shape, or that differs from another of its value.
  std::optional<Fault> malformed_;
  // Those that judged last. Describing what they found takes the same runs.
  mutable std::optional<PerturbedRuns> runs_;
};

// Runs the model once.
std::expected<SegmentJudge, RunFailure> RunExposing(Runner& runner, const ModelUnderCheck& model,
                                                    const Exposure& exposure,
                                                    const RunOptions& options);

// Whether the bounds of the case are worth their time and memory, once something seems wrong in it.
bool CanAffordBounds(const Graph& graph);

}  // namespace lockstep
