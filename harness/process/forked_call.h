// A model that is a program may crash, hang or take all memory while it is only being loaded.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/formats/format.h"
#include "harness/process/channel.h"
#include "specs/limits.h"

namespace lockstep {

struct ProgramLimits {
  // On top of what this process holds.
  int64_t bytes = kMaxProgramBytes;
  // Of processor time.
  int seconds = kMaxProgramSeconds;
};

// Lets `work` complete a message in a fork of this process, which must not have started threads.
// Throws an Error with the words of the one that `work` threw, or else with how the fork ended.
Message InProgramWorker(const ProgramLimits& limits, const std::function<void(Message&)>& work);
// Within the limits for this file.
Message InProgramWorker(const Format& format, ByteView file,
                        const std::function<void(Message&)>& work);

}  // namespace lockstep
