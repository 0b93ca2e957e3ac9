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

// Puts the constants into one block, in the order in which they are read. A product that fetches
// past its last weights then fetches the next one's. Large ones that the program owns stay, lest
// they be held twice.
AlignedBytes GatherConstants(Program& program) {
  constexpr int64_t kLargeConstant = 8 << 20;
  std::vector<SlotId> read;
  for (const Step& step : program.steps) read.append_range(step.operands);
  for (const Output& output : program.outputs) read.push_back(output.slot);
  std::vector<bool> is_read(program.slots.size());
  std::vector<std::pair<Slot*, int64_t>> places;
  int64_t end = 0;
  for (SlotId id : read) {
    Slot& slot = program.slots[id];
    if (is_read[id]) continue;
    is_read[id] = true;
    if (slot.constant == nullptr || (slot.storage && slot.bytes >= kLargeConstant)) continue;
    places.emplace_back(&slot, std::exchange(end, end + Aligned(slot.bytes)));
  }
  for (SlotId id = 0; id < is_read.size(); ++id) {
    if (!is_read[id]) program.slots[id].Own(nullptr);
  }
  AlignedBytes block = AllocateAligned(end);
  for (const auto& [slot, offset] : places) {
    std::copy_n(slot->constant, slot->bytes, block.get() + offset);
    slot->storage.reset();
    slot->constant = block.get() + offset;
  }
  return block;
}

}  // namespace

Executable::Executable(Program program, const Backend& backend)
    : program_(std::move(program)),
      constants_(GatherConstants(program_)),
      arena_bytes_(CompleteArena(program_)) {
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

  addresses_.reserve(program_.slots.size());
  for (const Slot& slot : program_.slots)
    addresses_.push_back(slot.offset ? memory_.get() + *slot.offset : slot.constant);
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
