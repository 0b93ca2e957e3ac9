// Which findings are symptoms of one cause, and the entry that stands for that cause.
// See docs/findings.md#causes.
#pragma once

#include <span>

#include "reports/baseline/baseline.h"

namespace lockstep {

// Sets `cause` in each new finding that the entry for another would explain.
void GroupByCause(std::span<Finding> findings);

// For the finding, and for those among `all` whose cause it is.
BaselineEntry EntryFor(const Finding& finding, Platform platform,
                       std::span<const Finding> all = {});

}  // namespace lockstep
