#pragma once

#include "reports/report.h"

namespace lockstep {

Environment DescribeEnvironment();

// Of this process, and of its children that have ended.
double CpuSeconds();

}  // namespace lockstep
