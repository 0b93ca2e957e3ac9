#include "runtime_under_test/plan/executable.h"

#include <algorithm>
#include <utility>

namespace lockstep::runtime {
namespace {

// Puts each result that no pass has placed after all the others. Returns the size of the arena.
int64_t CompleteArena(Program& program) {
  int64_t end = 0;
  for (const Slot& slot : program.slots) {
    if (slot.offset) end = std::max(end, Aligned(*slot.offset + slot.bytes));
  }
  for (const Step& step : program.steps) {
    for (SlotId id : step.results) {
      Slot& slot = program.slots[id];
      if (!slot.offset) slot.offset = std::exchange(end, end + Aligned(slot.bytes));
    }
  }
  return end;
}

}  // namespace

Executable::Executable(Program program, const Backend& backend)
    : program_(std::move(program)), arena_bytes_(CompleteArena(program_)) {
  int64_t scratch_bytes = 0;
  kernels_.reserve(program_.steps.size());
  for (const Step& step : program_.steps) {
    kernels_.push_back(backend.KernelFor(step.operation));
    scratch_bytes = std::max(scratch_bytes, kernels_.back().scratch_bytes);
  }
  memory_ = AllocateAligned(arena_bytes_ + scratch_bytes);

  const std::vector<int> uses = program_.CountUses();
  addresses_.resize(program_.slots.size());
  for (SlotId id = 0; id < program_.slots.size(); ++id) {
    Slot& slot = program_.slots[id];
    // Folding and packing leave constants behind that nothing reads.
    if (uses[id] == 0) slot.constant.reset();
    addresses_[id] = slot.offset ? memory_.get() + *slot.offset : slot.constant.get();
  }
}

std::vector<Tensor> Executable::Run(std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An empty tensor may have no address, which even a copy of no bytes needs.
    const std::span<const std::byte> bytes = inputs[i].bytes();
    addresses_[program_.inputs[i]] = bytes.empty() ? memory_.get() : bytes.data();
  }
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const Step& step = program_.steps[i];
    operands_.clear();
    results_.clear();
    for (SlotId id : step.operands) operands_.push_back(addresses_[id]);
    for (SlotId id : step.results) results_.push_back(memory_.get() + *program_.slots[id].offset);
    kernels_[i].run({operands_, results_, memory_.get() + arena_bytes_});
  }
  std::vector<Tensor> outputs;
  outputs.reserve(program_.outputs.size());
  for (const auto& [slot, type] : program_.outputs) {
    outputs.emplace_back(type, std::span(addresses_[slot], type.byte_size()));
  }
  return outputs;
}

}  // namespace lockstep::runtime
