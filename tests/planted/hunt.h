#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/triage/case_checker.h"

namespace lockstep::planted {

struct Catch {
  Finding finding;
  // What examining the case that first showed it took, reduction included.
  Seconds time;
};

struct HuntLimits {
  int64_t cases = 0;
  // Stop sooner, once this many cases have failed.
  int64_t failures = 0;
  OpSet ops = OpSet::All();
};

// Runs default cases on one target, and gives its distinct findings with their counts. Unlike a
// campaign, it asks the witness only for evidence.
std::vector<Catch> Hunt(const std::string& target, Runner& witness, uint64_t seed,
                        HuntLimits limits);

}  // namespace lockstep::planted
