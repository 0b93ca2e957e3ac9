#pragma once

#include <string>

#include "reports/model/report.h"

namespace lockstep {

// The text of junit.xml. It has a failure or an error exactly when the exit status is not 0.
std::string JUnitText(const Report& report);

}  // namespace lockstep
