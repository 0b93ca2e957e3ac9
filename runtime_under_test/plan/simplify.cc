// The passes that remove steps which need not run.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

bool IsView(const Operation& operation) {
  const TensorType& x = operation.operands[0];
  const TensorType& y = operation.results[0];
  if (operation.results.size() != 1 || x.dtype != y.dtype ||
      x.element_count() != y.element_count()) {
    return false;
  }
  if (operation.op == Op::kTranspose)
    return KeepsOrder(x.shape, operation.attributes.List(Attr::kPermutation));
  if (operation.op == Op::kSlice) {
    return std::ranges::all_of(operation.attributes.List(Attr::kSteps),
                               [](int64_t step) { return step > 0; });
  }
  // A saturating cast takes away its infinities.
  if (operation.op == Op::kCast && x.dtype == DType::kF8E5M2) return false;
  // These change the dtype or the number of elements whenever they change anything.
  constexpr OpSet kOtherwiseViews = {Op::kReshape, Op::kReinterpret, Op::kCast, Op::kBroadcast,
                                     Op::kConcat,  Op::kSplit,       Op::kPad};
  return kOtherwiseViews.contains(operation.op);
}

void Evaluate(const Step& step, Program& program, const Backend& backend) {
  std::vector<const std::byte*> operands;
  std::vector<std::byte*> results;
  operands.reserve(step.operands.size());
  for (SlotId id : step.operands) operands.push_back(program.slots[id].constant);
  for (SlotId id : step.results) {
    Slot& slot = program.slots[id];
    slot.Own(AllocateAligned(slot.bytes));
    results.push_back(slot.storage.get());
  }
  const Kernel kernel = backend.KernelFor(step.operation);
  kernel.run({operands, results, AllocateAligned(kernel.scratch_bytes).get()});
}

}  // namespace

bool KeepsOrder(const Shape& shape, const Ints& permutation) {
  return std::ranges::is_sorted(permutation |
                                std::views::filter([&](int64_t axis) { return shape[axis] != 1; }));
}

void RemoveDeadSteps(Program& program, const Backend& /*backend*/) {
  std::vector<int> uses = program.CountUses();
  for (Step& step : std::views::reverse(program.steps)) {
    if (std::ranges::any_of(step.results, [&](SlotId id) { return uses[id] > 0; })) continue;
    for (SlotId id : step.operands) --uses[id];
    step.results.clear();
  }
  program.EraseStepsWithoutResults();
}

void RemoveViews(Program& program, const Backend& /*backend*/) {
  std::vector<SlotId> source(program.slots.size());
  std::ranges::iota(source, SlotId{0});
  for (Step& step : program.steps) {
    for (SlotId& id : step.operands) id = source[id];
    if (!IsView(step.operation)) continue;
    source[step.results[0]] = step.operands[0];
    step.results.clear();
  }
  for (Output& output : program.outputs) output.slot = source[output.slot];
  program.EraseStepsWithoutResults();
}

void FoldConstants(Program& program, const Backend& backend) {
  std::vector<int> uses = program.CountUses();
  for (Step& step : program.steps) {
    if (!std::ranges::all_of(step.operands, [&](SlotId id) { return program.IsConstant(id); }))
      continue;
    Evaluate(step, program, backend);
    for (SlotId id : step.operands) {
      if (--uses[id] == 0) program.slots[id].Own(nullptr);
    }
    step.results.clear();
  }
  program.EraseStepsWithoutResults();
}

}  // namespace lockstep::runtime
