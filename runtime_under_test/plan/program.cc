#include "runtime_under_test/plan/program.h"

#include <algorithm>

#include "specs/ops/operand_types.h"

namespace lockstep::runtime {
namespace {

Step LowerNode(const Graph& graph, const Node& node) {
  Step step = {
      {node.op, node.attributes, TypesOf(graph, node.operands), TypesOf(graph, node.results)},
      node.operands,
      node.results};
  if (kWeightedOps.contains(node.op) && node.operands.size() == 3)
    step.operation.epilogue = {{Op::kAdd, {}, {2}}};
  return step;
}

// A dynamic-range product need not round its data, so it runs in f32 on dequantised weights.
void DequantizeWeights(Step& product, Program& program) {
  TensorType& weights = product.operation.operands[1];
  const TensorType real = {DType::kF32, weights.shape};
  const SlotId slot = program.AddSlot(real);
  program.steps.push_back(
      {{Op::kDequantize, {}, {weights}, {real}}, {product.operands[1]}, {slot}});
  weights = real;
  product.operands[1] = slot;
}

}  // namespace

std::byte* Slot::OwnCopy() {
  if (!storage) {
    AlignedBytes copy = AllocateAligned(bytes);
    std::copy_n(constant, bytes, copy.get());
    Own(std::move(copy));
  }
  return storage.get();
}

SlotId Program::AddSlot(const TensorType& type) {
  slots.emplace_back(type.byte_size());
  return slots.size() - 1;
}

std::vector<int> Program::CountUses() const {
  std::vector<int> uses(slots.size());
  for (const Step& step : steps) {
    for (SlotId operand : step.operands) ++uses[operand];
  }
  for (const Output& output : outputs) ++uses[output.slot];
  return uses;
}

void Program::EraseStepsWithoutResults() {
  std::erase_if(steps, [](const Step& step) { return step.results.empty(); });
}

Program Lower(const Graph& graph) {
  Program program;
  program.slots.reserve(graph.values().size());
  for (const Value& value : graph.values()) {
    Slot& slot = program.slots.emplace_back(value.type.byte_size());
    if (!value.constant) continue;
    slot.constant = value.constant->bytes().data();
    if (slot.bytes == 0) slot.Own(AllocateAligned(0));
  }
  program.steps.reserve(graph.nodes().size());
  for (const Node& node : graph.nodes()) {
    Step step = LowerNode(graph, node);
    if (IsDynamicRange(node.attributes)) DequantizeWeights(step, program);
    program.steps.push_back(std::move(step));
  }
  program.inputs.assign_range(graph.inputs());
  for (ValueId id : graph.outputs()) program.outputs.push_back({id, graph.TypeOf(id)});
  return program;
}

}  // namespace lockstep::runtime
