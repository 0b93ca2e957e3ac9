#include "runtime_under_test/plan/program.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/products/product.h"
#include "runtime_under_test/kernels/row_groups.h"
#include "specs/ir/decompose.h"
#include "specs/ops/operand_types.h"

namespace lockstep::runtime {
namespace {

class Lowering {
 public:
  explicit Lowering(const Graph& graph) : graph_(graph) {
    program_.slots.reserve(graph.values().size());
    program_.steps.reserve(graph.nodes().size());
    for (const Value& value : graph.values()) {
      slots_.push_back(program_.AddSlot(value.type));
      if (!value.constant) continue;
      Slot& slot = program_.slots.back();
      slot.constant = value.constant->bytes().data();
      if (slot.bytes == 0) slot.Own(AllocateAligned(0));
    }
  }

  Program Run() && {
    for (const Node& node : graph_.nodes()) {
      Step step = {
          {node.op, node.attributes, TypesOf(graph_, node.operands), TypesOf(graph_, node.results)},
          Picked(slots_, node.operands),
          node.results};
      if (node.op == Op::kBlockMatMul && HasBlockKernel(step.operation)) {
        AddBlockProduct(step);
      } else if (IsComposite(node.op)) {
        AddDecomposition(step);
      } else {
        Add(std::move(step));
      }
    }
    program_.inputs.assign_range(graph_.inputs());
    for (ValueId id : graph_.outputs()) program_.outputs.push_back({slots_[id], graph_.TypeOf(id)});
    return std::move(program_);
  }

 private:
  static std::vector<SlotId> Picked(std::span<const SlotId> slots, std::span<const size_t> ids) {
    return {std::from_range, ids | std::views::transform([&](size_t id) { return slots[id]; })};
  }

  void Add(Step step) {
    Operation& operation = step.operation;
    if (kWeightedOps.contains(operation.op) && step.operands.size() == 3)
      operation.epilogue = {{Op::kAdd, {}, {2}}};
    // A dynamic-range product need not round its data, so it runs in f32 on dequantised weights.
    if (IsDynamicRange(operation.attributes)) {
      const TensorType real = {DType::kF32, operation.operands[1].shape};
      step.operands[1] = program_.Append(
          {Op::kDequantize, {}, {std::exchange(operation.operands[1], real)}, {real}},
          {step.operands[1]});
    }
    program_.steps.push_back(std::move(step));
  }

  void AddBlockProduct(const Step& node) {
    const Attributes& attributes = node.operation.attributes;
    const TensorTypes& types = node.operation.operands;
    const int64_t biases = attributes.Flag(Attr::kBiased) ? 1 : 0;
    const TensorType packed = {DType::kU8, {PackedBlockBytes(node.operation)}};
    const SlotId weights = program_.Append(
        {Op::kBlockMatMul, attributes, {types.begin() + 1, types.end() - biases}, {packed}},
        {node.operands.begin() + 1, node.operands.end() - biases});
    Step product = {{.op = Op::kMatMul,
                     .operands = {types[0], packed},
                     .results = node.operation.results,
                     .packed_weights = types[1].WithShape({types[1].shape[1], types[1].shape[0]}),
                     .block_size = attributes.Int(Attr::kBlockSize)},
                    {node.operands[0], weights},
                    node.results};
    if (biases > 0) {
      product.operation.operands.push_back(types.back());
      product.operands.push_back(node.operands.back());
    }
    Add(std::move(product));
  }

  void AddDecomposition(const Step& node) {
    const Operation& composite = node.operation;
    const Decomposition decomposition(composite.op, composite.operands, composite.attributes);
    const std::span values = decomposition.values();
    std::vector<SlotId> slots = node.operands;
    for (const Decomposition::Value& value : values.subspan(slots.size())) {
      if (!value.op) {
        slots.push_back(program_.AddConstant(ConstantOf(value).bytes()));
      } else if (value.allowance) {
        slots.push_back(slots[value.operands.front()]);
      } else {
        Step step = {{*value.op, value.attributes, {}, {value.type}},
                     Picked(slots, value.operands),
                     {program_.AddSlot(value.type)}};
        for (size_t id : value.operands) step.operation.operands.push_back(values[id].type);
        slots.push_back(step.results[0]);
        Add(std::move(step));
      }
    }
    for (const auto& [id, result] : std::views::zip(node.results, decomposition.results()))
      slots_[id] = slots[result];
  }

  const Graph& graph_;
  Program program_;
  // By ValueId. Each value but a decomposition's result has the slot with its own id.
  std::vector<SlotId> slots_;
};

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

SlotId Program::AddConstant(std::span<const std::byte> bytes) {
  Slot& slot = slots.emplace_back(std::ssize(bytes));
  slot.constant = bytes.data();
  slot.OwnCopy();
  return slots.size() - 1;
}

SlotId Program::Append(Operation operation, std::vector<SlotId> operands) {
  const SlotId result = AddSlot(operation.results[0]);
  steps.push_back({std::move(operation), std::move(operands), {result}});
  return result;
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

Program Lower(const Graph& graph) { return Lowering(graph).Run(); }

Kernel Backend::KernelFor(const Operation& operation) const {
  return operation.members ? RowGroupKernel(operation, isa, selector) : selector(operation, isa);
}

}  // namespace lockstep::runtime
