#include <limits>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "runtime_under_test/kernels/row_groups.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

// A part of the arena. These sort by size.
struct Extent {
  int64_t bytes;
  int64_t offset;

  auto operator<=>(const Extent&) const = default;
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

bool WorksInPlace(const Operation& operation, size_t operand) {
  return (operation.members ? GroupMayOverwrite : MayOverwrite)(operation, operand);
}

// No method iterates over the live slots, since a network with long skip connections has thousands.
class Arena {
 public:
  explicit Arena(size_t slots) : leases_(slots) {
    AddGap({.bytes = std::numeric_limits<int64_t>::max(), .offset = 0});
  }

  // Takes the smallest gap that is large enough.
  int64_t Allocate(SlotId holder, int64_t bytes) {
    const Extent gap = *gaps_.lower_bound({.bytes = Aligned(bytes), .offset = 0});
    RemoveGap(gap);
    AddGap({.bytes = gap.bytes - Aligned(bytes), .offset = gap.offset + Aligned(bytes)});
    leases_[holder] = {.bytes = Aligned(bytes), .offset = gap.offset};
    return gap.offset;
  }

  // None if `from` holds no part of the arena, as inputs and constants do not.
  std::optional<int64_t> HandOver(SlotId from, SlotId to) {
    leases_[to] = std::exchange(leases_[from], std::nullopt);
    return leases_[to].transform([](Extent lease) { return lease.offset; });
  }

  void Release(SlotId holder) {
    const std::optional<Extent> lease = std::exchange(leases_[holder], std::nullopt);
    if (!lease || lease->bytes == 0) return;
    int64_t begin = lease->offset;
    int64_t end = begin + lease->bytes;
    // The last gap never ends, so there is always one after a lease.
    const auto after = gaps_by_offset_.lower_bound(end);
    if (after != gaps_by_offset_.begin()) {
      const Extent before = std::prev(after)->second;
      if (before.offset + before.bytes == begin) begin -= RemoveGap(before);
    }
    if (after->first == end) end += RemoveGap(after->second);
    AddGap({.bytes = end - begin, .offset = begin});
  }

 private:
  void AddGap(Extent gap) {
    if (gap.bytes == 0) return;
    gaps_.insert(gap);
    gaps_by_offset_.emplace(gap.offset, gap);
  }

  // Gives its size.
  int64_t RemoveGap(Extent gap) {
    gaps_.erase(gap);
    gaps_by_offset_.erase(gap.offset);
    return gap.bytes;
  }

  // By slot.
  std::vector<std::optional<Extent>> leases_;
  std::set<Extent> gaps_;
  std::map<int64_t, Extent> gaps_by_offset_;
};

}  // namespace

void ReuseBuffers(Program& program, const Backend& /*backend*/) {
  const std::vector<size_t> last_use = LastUses(program);
  Arena arena(program.slots.size());
  for (size_t now = 0; now < program.steps.size(); ++now) {
    const Step& step = program.steps[now];
    const auto dies = [&](SlotId id) { return last_use[id] == now; };
    for (SlotId id : step.results) {
      Slot& result = program.slots[id];
      for (size_t i = 0; i < step.operands.size() && !result.offset; ++i) {
        if (dies(step.operands[i]) && WorksInPlace(step.operation, i)) {
          result.offset = arena.HandOver(step.operands[i], id);
        }
      }
      if (!result.offset) result.offset = arena.Allocate(id, result.bytes);
    }
    for (SlotId id : step.operands | std::views::filter(dies)) arena.Release(id);
    for (SlotId id : step.results | std::views::filter(dies)) arena.Release(id);
  }
}

}  // namespace lockstep::runtime
