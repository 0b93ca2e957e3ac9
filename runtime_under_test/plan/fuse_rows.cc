// A step joins the group of the steps that read it, if they are all in one. So a group has one
// result, and can run where its last member stood.
#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/row_groups.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

struct Group {
  RowBlocks blocks;
  // From the last to the first.
  std::vector<Step*> steps;
};

struct Reader {
  const Step* step;
  size_t operand;
  // A position among the groups.
  size_t group;
};

// The group that the step may join. `readers` are those of its result that are in any group.
std::optional<size_t> GroupOfReaders(const Step& step, std::span<const Reader> readers, int uses) {
  const auto takes_rows = [&](const Reader& reader) {
    return reader.group == readers.front().group &&
           TakesRowsOf(reader.step->operation, reader.operand, step.operation.results[0]);
  };
  if (uses == 0 || std::ssize(readers) < uses || !std::ranges::all_of(readers, takes_rows))
    return std::nullopt;
  return readers.front().group;
}

std::vector<Group> FindGroups(Program& program) {
  const std::vector<int> uses = program.CountUses();
  std::map<SlotId, std::vector<Reader>> readers;
  std::vector<Group> groups;
  for (Step& step : std::views::reverse(program.steps)) {
    if (!WorksByRow(step.operation)) continue;
    const SlotId result = step.results[0];
    std::optional<size_t> group = GroupOfReaders(step, readers[result], uses[result]);
    const RowBlocks own(step.operation);
    if (group && groups[*group].blocks.With(step.operation).AreWorthwhile()) {
      groups[*group].blocks = groups[*group].blocks.With(step.operation);
    } else {
      group = groups.size();
      groups.push_back({own});
    }
    groups[*group].steps.push_back(&step);
    for (size_t k = 0; k < step.operands.size(); ++k)
      readers[step.operands[k]].push_back({&step, k, *group});
  }
  return groups;
}

// A step alone gains nothing but the threads, and a matmul has those already.
bool Gains(const Group& group, int threads) {
  const bool is_shared_out = threads > 1 && group.steps.front()->operation.op != Op::kMatMul;
  return group.blocks.height() < group.blocks.rows() && group.blocks.AreWorthwhile() &&
         (group.steps.size() > 1 || is_shared_out);
}

void Merge(const Group& group) {
  Step& last = *group.steps.front();
  Step merged = {{.op = last.operation.op, .results = last.operation.results}, {}, last.results};
  std::vector<SlotId> inner;
  for (const Step* step : std::views::reverse(group.steps)) {
    for (const auto& [id, type] : std::views::zip(step->operands, step->operation.operands)) {
      if (std::ranges::contains(inner, id) || std::ranges::contains(merged.operands, id)) continue;
      merged.operands.push_back(id);
      merged.operation.operands.push_back(type);
    }
    inner.push_back(step->results[0]);
  }
  std::vector<SlotId> slots = merged.operands;
  slots.append_range(inner);
  std::vector<Member> members;
  for (Step* step : std::views::reverse(group.steps)) {
    Member& member = members.emplace_back(std::move(step->operation));
    for (SlotId id : step->operands)
      member.operands.push_back(std::ranges::find(slots, id) - slots.begin());
    step->results.clear();
  }
  merged.operation.members = std::make_shared<const std::vector<Member>>(std::move(members));
  last = std::move(merged);
}

}  // namespace

void FuseRows(Program& program, const Backend& backend) {
  for (const Group& group : FindGroups(program)) {
    if (Gains(group, backend.threads)) Merge(group);
  }
  program.EraseStepsWithoutResults();
}

}  // namespace lockstep::runtime
