#pragma once

#include <atomic>
#include <cstddef>

namespace lockstep {

// Memory for a runtime's tensors that makes two faults show at once and on every run. A new block
// is filled with implausible numbers, which shows reads of unset memory. A margin after the block
// catches writes past its end.
class GuardedBlocks {
 public:
  // Aligned for any vector. It throws if there is no memory, for ONNX Runtime expects no null.
  static void* Allocate(size_t size);
  void Free(void* block);

  // Whether a block that was freed since the last call had been overrun.
  bool TakeOverrun() { return overrun_.exchange(false); }

 private:
  std::atomic<bool> overrun_ = false;
};

}  // namespace lockstep
