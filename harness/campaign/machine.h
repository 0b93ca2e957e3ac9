#pragma once

#include "reports/model/report.h"

namespace lockstep {

Environment DescribeEnvironment();

// Of this process, and of its children that have ended.
double CpuSeconds();

}  // namespace lockstep
