// The targets "simd+FORMAT": Lockstep's runtime, behind a format's writer and reader.
#pragma once

#include <memory>

#include "harness/targets/file_target.h"

namespace lockstep {

// The runtime's contract, passes and support when it is reached through a format with a dialect.
TargetInfo DescribeThrough(const Format& format);

// For a format that has files.
std::unique_ptr<FileTarget> CreateRoundTripTarget(const Format& format);

// For a format of NarrowedFormat's. It narrows the inputs and widens the outputs.
std::unique_ptr<Target> CreateNarrowedTarget(const Format& format);

}  // namespace lockstep
