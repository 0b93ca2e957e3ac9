// Faults that need changing sizes, state, control flow or a recurrent layer.
#include <algorithm>

#include "specs/ir/regions.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"
#include "tests/planted/spoiled_runs.h"

namespace lockstep::planted {
namespace {

// As many of its first bytes as fit in `count`, and then zeros.
Tensor FirstBytes(const Tensor& from, const TensorType& type, size_t count) {
  Tensor to(type);
  count = std::min({count, from.bytes().size(), std::as_const(to).bytes().size()});
  std::copy_n(from.bytes().begin(), count, to.bytes().begin());
  return to;
}

void PlanIsCachedByRank(const Inference& run) {
  if (run.earlier.empty()) return;
  for (size_t k = 0; k < run.outputs.size(); ++k) {
    run.outputs[k] = FirstBytes(run.outputs[k], run.earlier.front()[k].type(), SIZE_MAX);
  }
}

void BufferDoesNotGrow(const Inference& run) {
  if (run.earlier.empty()) return;
  for (size_t k = 0; k < run.outputs.size(); ++k) {
    run.outputs[k] =
        FirstBytes(run.outputs[k], run.outputs[k].type(), run.earlier.front()[k].bytes().size());
  }
}

void ShapeDoesNotShrink(const Inference& run) {
  for (size_t k = 0; !run.earlier.empty() && k < run.outputs.size(); ++k) {
    const TensorType& last = run.earlier.back()[k].type();
    if (last.element_count() > run.outputs[k].type().element_count()) {
      run.outputs[k] = FirstBytes(run.outputs[k], last, SIZE_MAX);
    }
  }
}

void BufferIsLostAfterAnEmptyStep(const Inference& run) {
  for (size_t k = 0; !run.earlier.empty() && k < run.outputs.size(); ++k) {
    if (run.earlier.back()[k].bytes().empty()) run.outputs[k] = Tensor(run.outputs[k].type());
  }
}

// The plan of a size that comes back still writes to the buffers that it had before.
void OldPlanKeepsOldResults(const Inference& run) {
  for (size_t k = 0; run.earlier.size() > 1 && k < run.outputs.size(); ++k) {
    const Tensor& old = run.earlier[run.earlier.size() - 2][k];
    if (old.type() == run.outputs[k].type() && run.earlier.back()[k].type() != old.type()) {
      run.outputs[k] = old;
    }
  }
}

void StateIsNotResetAfterWarmUp(const Inference& run) {
  if (run.has_state() && run.earlier.empty()) run.outputs = run.right.Run(run.inputs);
}

void StateAdvancesTwice(const Inference& run) {
  if (run.has_state()) run.right.Run(run.inputs);
}

ValueId Filled(NodeEdit& n, ValueId like, double value) {
  return n.builder.AddConstant(MakeTensor(n.TypeOf(like), std::vector{value}));
}

void OneTripTooMany(NodeEdit& n) {
  ValueId& limit = n.node.operands[n.node.operands.size() - 2];
  limit = n.builder.Add(Op::kAdd, {limit, Filled(n, limit, 1)});
}

void ConditionIsTrue(NodeEdit& n) { n.node.operands.back() = Filled(n, n.node.operands.back(), 1); }

// Where the data decide when a loop ends, some inputs are left out as undecided.
void BodyNeverStops(NodeEdit& n) {
  const Graph& body = n.node.attributes.GraphOf(Attr::kBody);
  GraphBuilder builder;
  std::vector<ValueId> inputs;
  for (ValueId id : body.inputs()) inputs.push_back(builder.AddInput(body.TypeOf(id)));
  std::vector<ValueId> outputs = builder.Inline(body, inputs);
  if (std::ranges::contains(body.nodes(), Op::kReduceMax, &Node::op)) {
    outputs.back() = builder.AddConstant(MakeTensor({DType::kBool}, std::vector{1.0}));
  }
  n.node.attributes.Set(Attr::kBody, AsRegion(std::move(builder).Build(outputs)));
}

void SwapsFirstTwoGates(NodeEdit& n) {
  std::vector<double> order = {1, 0, 2, 3};
  order.resize(n.TypeOf(n["recurrent"]).shape[1]);
  const ValueId list = n.builder.AddConstant(MakeTensor({DType::kI32, {std::ssize(order)}}, order));
  n["recurrent"] = n.builder.Add(Op::kGather, {n["recurrent"], list}, {{Attr::kAxis, 1}});
}

template <Attr kFlag, bool kValue>
void Assumes(NodeEdit& n) {
  n.node.attributes.Set(kFlag, kValue);
}

TargetEntry InEach(Op op, std::string name, void (*edit)(NodeEdit&)) {
  return {std::move(name), "The runtime with a fault in one operator", [op, edit] {
            Sabotage runtime;
            runtime.EditNodes({op}, edit);
            return runtime.Build();
          }};
}

}  // namespace

std::vector<TargetEntry> StepFaults() {
  using enum Op;
  return {WithSpoiledRuns("plan-cached-by-rank", PlanIsCachedByRank),
          WithSpoiledRuns("buffer-does-not-grow", BufferDoesNotGrow),
          WithSpoiledRuns("shape-does-not-shrink", ShapeDoesNotShrink),
          WithSpoiledRuns("buffer-lost-after-empty-step", BufferIsLostAfterAnEmptyStep),
          WithSpoiledRuns("old-plan-keeps-old-results", OldPlanKeepsOldResults),
          WithSpoiledRuns("state-not-reset-after-warm-up", StateIsNotResetAfterWarmUp),
          WithSpoiledRuns("state-advances-twice", StateAdvancesTwice),
          InEach(kLoop, "one-trip-too-many", OneTripTooMany),
          InEach(kLoop, "loop-ignores-first-condition", ConditionIsTrue),
          InEach(kLoop, "loop-ignores-a-test-of-its-data", BodyNeverStops),
          InEach(kIf, "if-always-takes-then", ConditionIsTrue),
          InEach(kScan, "scan-ignores-reverse", Assumes<Attr::kReverse, false>),
          InEach(kUnique, "unique-always-sorts", Assumes<Attr::kSorted, true>),
          InEach(kNonMaxSuppression, "boxes-are-never-centred", Assumes<Attr::kCentred, false>),
          InEach(kLstm, "lstm-swaps-gates", SwapsFirstTwoGates),
          InEach(kGru, "gru-swaps-gates", SwapsFirstTwoGates),
          InEach(kGru, "gru-always-resets-first", Assumes<Attr::kResetsAfter, false>),
          InEach(kRnn, "rnn-ignores-relu", Assumes<Attr::kRelu, false>)};
}

}  // namespace lockstep::planted
