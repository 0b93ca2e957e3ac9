// A model that is a program may crash, hang or take all memory while it is only being loaded.
#pragma once

#include <cstdint>
#include <functional>

#include "specs/types/limits.h"
#include "specs/types/tensor.h"

namespace lockstep {

struct ProgramLimits {
  // On top of what this process holds.
  int64_t bytes = kMaxProgramBytes;
  // Of processor time.
  int seconds = kMaxProgramSeconds;
};

// What `work` returns in a fork of this process, which must not have started threads. Throws an
// Error with the message of any that `work` threw, or else one that says how the fork ended.
Bytes CallInFork(const ProgramLimits& limits, const std::function<Bytes()>& work);

}  // namespace lockstep
