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
    operands_.reserve(step.operands.size());
    results_.reserve(step.results.size());
    if (step.operation.threads > 1 && !pool_) pool_ = std::make_unique<ThreadPool>(backend.threads);
  }
  memory_ = AllocateAligned(arena_bytes_ + scratch_bytes);

  const std::vector<int> uses = program_.CountUses();
  addresses_.resize(program_.slots.size());
  for (SlotId id = 0; id < program_.slots.size(); ++id) {
    Slot& slot = program_.slots[id];
    if (uses[id] == 0) {
      slot.Own(nullptr);
    } else if (slot.constant) {
      slot.OwnCopy();
    }
    addresses_[id] = slot.offset ? memory_.get() + *slot.offset : slot.constant;
  }
}

void Executable::Run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                     std::span<std::chrono::duration<double>> times) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An empty tensor may have no address, which even a copy of no bytes needs.
    const std::span<const std::byte> bytes = inputs[i].bytes();
    addresses_[program_.inputs[i]] = bytes.empty() ? memory_.get() : bytes.data();
  }
  for (size_t i = 0; i < kernels_.size(); ++i) {
    if (times.empty()) {
      RunStep(i);
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    RunStep(i);
    times[i] += std::chrono::steady_clock::now() - start;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::span<std::byte> bytes = outputs[i].bytes();
    std::copy_n(addresses_[program_.outputs[i].slot], bytes.size(), bytes.begin());
    outputs[i].ClearUnusedBits();
  }
}

void Executable::RunStep(size_t index) {
  const Step& step = program_.steps[index];
  operands_.clear();
  results_.clear();
  for (SlotId id : step.operands) operands_.push_back(addresses_[id]);
  for (SlotId id : step.results) results_.push_back(memory_.get() + *program_.slots[id].offset);
  kernels_[index].run({operands_, results_, memory_.get() + arena_bytes_, pool_.get()});
}

}  // namespace lockstep::runtime
