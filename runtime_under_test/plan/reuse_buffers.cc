#include <algorithm>
#include <limits>

#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

// A part of the arena, and the slot that is in it.
struct Lease {
  int64_t offset;
  int64_t bytes;
  SlotId holder;
};

// For each slot, the last step that touches it. Outputs outlive every step.
std::vector<size_t> LastUses(const Program& program) {
  std::vector<size_t> last(program.slots.size());
  for (size_t i = 0; i < program.steps.size(); ++i) {
    for (SlotId id : program.steps[i].operands) last[id] = i;
    for (SlotId id : program.steps[i].results) last[id] = i;
  }
  for (const Output& output : program.outputs)
    last[output.slot] = std::numeric_limits<size_t>::max();
  return last;
}

class Arena {
 public:
  // Takes the lowest gap that is large enough.
  int64_t Allocate(SlotId holder, int64_t bytes) {
    int64_t offset = 0;
    auto next = leases_.begin();
    for (; next != leases_.end() && next->offset - offset < bytes; ++next) {
      offset = next->offset + next->bytes;
    }
    leases_.insert(next, {offset, Aligned(bytes), holder});
    return offset;
  }

  // None if `from` holds no part of the arena, as inputs and constants do not.
  std::optional<int64_t> HandOver(SlotId from, SlotId to) {
    const auto lease = std::ranges::find(leases_, from, &Lease::holder);
    if (lease == leases_.end()) return std::nullopt;
    lease->holder = to;
    return lease->offset;
  }

  template <class IsDead>
  void Release(IsDead is_dead) {
    std::erase_if(leases_, [&](const Lease& lease) { return is_dead(lease.holder); });
  }

 private:
  // In order of offset.
  std::vector<Lease> leases_;
};

}  // namespace

void ReuseBuffers(Program& program, const Backend& /*backend*/) {
  const std::vector<size_t> last_use = LastUses(program);
  Arena arena;
  for (size_t now = 0; now < program.steps.size(); ++now) {
    const Step& step = program.steps[now];
    const auto dies = [&](SlotId id) { return last_use[id] == now; };
    for (SlotId id : step.results) {
      Slot& result = program.slots[id];
      for (size_t i = 0; i < step.operands.size() && !result.offset; ++i) {
        if (dies(step.operands[i]) && MayOverwrite(step.operation, i)) {
          result.offset = arena.HandOver(step.operands[i], id);
        }
      }
      if (!result.offset) result.offset = arena.Allocate(id, result.bytes);
    }
    arena.Release(dies);
  }
}

}  // namespace lockstep::runtime
