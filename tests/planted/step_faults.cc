// Faults that need changing sizes, state, control flow or a recurrent layer.
#include <algorithm>

#include "harness/targets/simd_target.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

using Outputs = std::vector<Tensor>;

struct StepRun {
  Executable& right;
  std::span<const Tensor> inputs;
  // The right outputs of the earlier steps.
  std::span<const Outputs> earlier;
  bool has_state;
};
// Is given the step's right outputs.
using SpoilStep = void (*)(const StepRun& step, Outputs& outputs);

class SpoiledSteps : public Executable {
 public:
  SpoiledSteps(std::unique_ptr<Executable> right, bool has_state, SpoilStep spoil)
      : right_(std::move(right)), has_state_(has_state), spoil_(spoil) {}

  Outputs Run(std::span<const Tensor> inputs) override {
    const Outputs right = right_->Run(inputs);
    Outputs outputs = right;
    spoil_({*right_, inputs, earlier_, has_state_}, outputs);
    earlier_.push_back(right);
    return outputs;
  }

 private:
  std::unique_ptr<Executable> right_;
  bool has_state_;
  SpoilStep spoil_;
  std::vector<Outputs> earlier_;
};

class TargetWithSpoiledSteps : public SimdTarget {
 public:
  explicit TargetWithSpoiledSteps(SpoilStep spoil)
      : SimdTarget(runtime::InstructionSets().front()), spoil_(spoil) {}

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<SpoiledSteps>(SimdTarget::Prepare(graph, options),
                                          options.model && !options.model->state.empty(), spoil_);
  }

 private:
  SpoilStep spoil_;
};

// As many of its first bytes as fit in `count`, and then zeros.
Tensor FirstBytes(const Tensor& from, const TensorType& type, size_t count) {
  Tensor to(type);
  count = std::min({count, from.bytes().size(), std::as_const(to).bytes().size()});
  std::copy_n(from.bytes().begin(), count, to.bytes().begin());
  return to;
}

void PlanIsCachedByRank(const StepRun& step, Outputs& outputs) {
  if (step.earlier.empty()) return;
  for (size_t k = 0; k < outputs.size(); ++k) {
    outputs[k] = FirstBytes(outputs[k], step.earlier.front()[k].type(), SIZE_MAX);
  }
}

void BufferDoesNotGrow(const StepRun& step, Outputs& outputs) {
  if (step.earlier.empty()) return;
  for (size_t k = 0; k < outputs.size(); ++k) {
    outputs[k] = FirstBytes(outputs[k], outputs[k].type(), step.earlier.front()[k].bytes().size());
  }
}

void ShapeDoesNotShrink(const StepRun& step, Outputs& outputs) {
  for (size_t k = 0; !step.earlier.empty() && k < outputs.size(); ++k) {
    const TensorType& last = step.earlier.back()[k].type();
    if (last.element_count() > outputs[k].type().element_count()) {
      outputs[k] = FirstBytes(outputs[k], last, SIZE_MAX);
    }
  }
}

void BufferIsLostAfterAnEmptyStep(const StepRun& step, Outputs& outputs) {
  for (size_t k = 0; !step.earlier.empty() && k < outputs.size(); ++k) {
    if (step.earlier.back()[k].bytes().empty()) outputs[k] = Tensor(outputs[k].type());
  }
}

// The plan of a size that comes back still writes to the buffers that it had before.
void OldPlanKeepsOldResults(const StepRun& step, Outputs& outputs) {
  for (size_t k = 0; step.earlier.size() > 1 && k < outputs.size(); ++k) {
    const Tensor& old = step.earlier[step.earlier.size() - 2][k];
    if (old.type() == outputs[k].type() && step.earlier.back()[k].type() != old.type()) {
      outputs[k] = old;
    }
  }
}

void StateIsNotResetAfterWarmUp(const StepRun& step, Outputs& outputs) {
  if (step.has_state && step.earlier.empty()) outputs = step.right.Run(step.inputs);
}

void StateAdvancesTwice(const StepRun& step, Outputs& /*outputs*/) {
  if (step.has_state) step.right.Run(step.inputs);
}

ValueId Filled(NodeEdit& n, ValueId like, double value) {
  return n.builder.AddConstant(MakeTensor(n.TypeOf(like), std::vector{value}));
}

void OneTripTooMany(NodeEdit& n) {
  ValueId& limit = n.node.operands[n.node.operands.size() - 2];
  limit = n.builder.Add(Op::kAdd, {limit, Filled(n, limit, 1)});
}

void ConditionIsTrue(NodeEdit& n) { n.node.operands.back() = Filled(n, n.node.operands.back(), 1); }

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

TargetEntry InSteps(std::string name, SpoilStep spoil) {
  return {std::move(name), "The runtime with a fault between steps",
          [spoil] { return std::make_unique<TargetWithSpoiledSteps>(spoil); }};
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
  return {InSteps("plan-cached-by-rank", PlanIsCachedByRank),
          InSteps("buffer-does-not-grow", BufferDoesNotGrow),
          InSteps("shape-does-not-shrink", ShapeDoesNotShrink),
          InSteps("buffer-lost-after-empty-step", BufferIsLostAfterAnEmptyStep),
          InSteps("old-plan-keeps-old-results", OldPlanKeepsOldResults),
          InSteps("state-not-reset-after-warm-up", StateIsNotResetAfterWarmUp),
          InSteps("state-advances-twice", StateAdvancesTwice),
          InEach(kLoop, "one-trip-too-many", OneTripTooMany),
          InEach(kLoop, "loop-ignores-first-condition", ConditionIsTrue),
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
