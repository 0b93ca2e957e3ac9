#include "harness/api/registry.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lockstep {

void TargetRegistry::Add(TargetEntry entry) {
  if (Contains(entry.name)) Fail("there is already a target named {:?}", entry.name);
  entries_.push_back(std::move(entry));
}

TargetEntry TargetRegistry::Find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &TargetEntry::name);
  if (entry != entries_.end()) return *entry;
  Fail("unknown target {:?}; the targets are {:n:s}", name,
       entries_ | std::views::transform(&TargetEntry::name));
}

bool TargetRegistry::Contains(std::string_view name) const {
  return std::ranges::contains(entries_, name, &TargetEntry::name);
}

}  // namespace lockstep
