// Limits on this process and those that it starts. None is ever raised.
#pragma once

#include <cstdint>
#include <string_view>

namespace lockstep {

void ForbidCoreFiles();
void LimitProcessorTime(int seconds);

// Of writable memory. A build with a sanitizer has no limit, since those map terabytes.
void LimitMemory(int64_t bytes);
// How much of that is in use.
int64_t MemoryInUse();

// Throws an Error if the machine has less memory than the work needs. Otherwise the kernel would
// end this process, or another, with no message.
void RequireMemory(uint64_t bytes, std::string_view work);

}  // namespace lockstep
