#pragma once

#include "harness/runner/worker.h"

namespace lockstep {

// The pairs among `wanted` on which the target has run a node, or has crashed in trying. Throws
// TargetUnavailable, with the target's own words, if there are none.
Support ProbeSupport(Worker& worker, const Support& wanted, Seconds limit);

}  // namespace lockstep
