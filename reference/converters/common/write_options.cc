#include "reference/converters/common/write_options.h"

#include <algorithm>

#include "reference/converters/common/legalize.h"

namespace lockstep {

Workarounds ParseWorkarounds(std::span<const std::string> names) {
  Workarounds workarounds;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kWorkaroundNames, name);
    if (known == kWorkaroundNames.end()) {
      Fail("unknown workaround {:?}; the workarounds are {:n:s}", name, kWorkaroundNames);
    }
    workarounds.Insert(static_cast<Workaround>(known - kWorkaroundNames.begin()));
  }
  return workarounds;
}

// A lowering cannot tell whether its choice will reach the file: the operator may be pruned later,
// or a negative axis may encode as the default. So the files are compared.
WrittenModel WriteAndFindApplied(const WriteOptions& options,
                                 const std::function<WrittenModel(const WriteOptions&)>& write) {
  WrittenModel written = write(options);
  if (!options.exact_applied) return written;
  const auto gives_same_file = [&](Spelling spelling) {
    try {
      return write({spelling, options.workarounds}).bytes == written.bytes;
    } catch (const ExportError&) {
      return false;
    }
  };
  // Two respellings can undo each other, so removing one may make an earlier one needless.
  for (Spelling before; before != written.applied;) {
    before = written.applied;
    for (Respelling respelling : before.Members()) {
      const Spelling fewer = written.applied - Spelling{respelling};
      if (gives_same_file(fewer)) written.applied = fewer;
    }
  }
  return written;
}

}  // namespace lockstep
