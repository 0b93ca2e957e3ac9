#pragma once

#include <span>
#include <string_view>

#include "harness/target.h"
#include "reports/finding.h"

namespace lockstep {

// A finding with its id and the fields that the id is hashed from. `isolated` is the graph that
// Reducer::Isolate left, or null for a fault that could not be reproduced. Shapes, values, versions
// and the target's variant play no part.
Finding Identify(std::string_view target, FindingKind kind, const Graph* isolated,
                 std::span<const PassInfo> guilty_passes = {});

}  // namespace lockstep
