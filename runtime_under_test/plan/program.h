// The runtime's own form of a graph, which the passes rewrite.
#pragma once

#include <optional>
#include <vector>

#include "runtime_under_test/kernels/aligned_bytes.h"
#include "runtime_under_test/kernels/kernel.h"
#include "specs/ir/graph.h"

namespace lockstep::runtime {

// A position in Program::slots.
using SlotId = size_t;

// The bytes of one value. They have no type: each step says how it reads them, so a view is free.
struct Slot {
  int64_t bytes = 0;
  // Null unless the value is known before the inputs are. It lies in the graph or in `storage`,
  // and at last in the executable.
  const std::byte* constant = nullptr;
  AlignedBytes storage;
  // Where a step's result lies in the arena. With none, it gets a place of its own.
  std::optional<int64_t> offset;

  void Own(AlignedBytes value) {
    storage = std::move(value);
    constant = storage.get();
  }
  // Moves a constant out of the graph, if it is still there.
  std::byte* OwnCopy();
};

struct Step {
  Operation operation;
  std::vector<SlotId> operands;
  std::vector<SlotId> results;
};

struct Output {
  SlotId slot;
  TensorType type;
};

// Steps run in order, and each slot is written by at most one.
struct Program {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<SlotId> inputs;
  std::vector<Output> outputs;

  bool IsConstant(SlotId id) const { return slots[id].constant != nullptr; }
  SlotId AddSlot(const TensorType& type);
  SlotId AddConstant(std::span<const std::byte> bytes);
  // Appends a step with one result, in a new slot.
  SlotId Append(Operation operation, std::vector<SlotId> operands);
  // For each slot, how many operands and outputs read it.
  std::vector<int> CountUses() const;
  // A pass removes steps by clearing their results, and then calling this.
  void EraseStepsWithoutResults();
};

// The program reads the graph's constants where they are. A composite becomes the steps of its
// decomposition, unless it has a kernel.
Program Lower(const Graph& graph);

// What a program is to run on.
struct Backend {
  const InstructionSet& isa;
  const KernelSelector& selector;
  int threads = 1;

  Kernel KernelFor(const Operation& operation) const;
};

}  // namespace lockstep::runtime
