// Keeps what probing a shipped runtime showed, for the next campaign on the same release.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/runner/runner.h"

namespace lockstep {

struct ProbeResult {
  Support support;
  Spelling refused_spellings;
};

// A cache that is absent, stale or unreadable is a miss, and one that cannot be written is left
// alone.
class ProbeCache {
 public:
  // `asked` are the pairs to probe.
  ProbeCache(const Runner& runner, const Support& asked);

  std::optional<ProbeResult> Read() const;
  void Write(const ProbeResult& result) const;

 private:
  // Empty if the user has no home.
  std::filesystem::path file_;
  // All that the result depends on.
  std::string key_;
};

}  // namespace lockstep
