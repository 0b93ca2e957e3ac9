#pragma once

#include <memory>
#include <optional>

#include "harness/api/target.h"

namespace lockstep {

// What a target file says of a target, whichever way that is reached.
struct Description {
  std::string family;
  std::string variant;
  // Those that it names; nothing if it leaves them to the probe.
  std::optional<OpSet> ops;
  std::optional<DTypeSet> dtypes;
  std::vector<Relaxation> relaxations;
  // Those that it is never given.
  Spelling unknown_spellings;
  bool deterministic = true;
  bool probed = true;
  std::vector<std::string> workarounds;
};

// The target under that description. One that loads files still does.
std::unique_ptr<Target> Described(std::unique_ptr<Target> target, Description description);

}  // namespace lockstep
