#pragma once

#include "harness/runner/support_probe.h"

namespace lockstep {

// The target's format, with the workarounds that its files are written with.
ProbedFormat ProbedFormatOf(const TargetInfo& info);

}  // namespace lockstep
