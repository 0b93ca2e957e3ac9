// Limits on this process and those that it starts. None is ever raised.
#pragma once

#include <cstdint>

namespace lockstep {

void ForbidCoreFiles();
void LimitProcessorTime(int seconds);

// Of writable memory. A build with a sanitizer has no limit, since those map terabytes.
void LimitMemory(int64_t bytes);
// How much of that is in use.
int64_t MemoryInUse();

}  // namespace lockstep
