#pragma once

#include <string>

#include "reports/model/report.h"

namespace lockstep {

// The text of report.html: the files in page/, and the report as JSON for their scripts to draw.
// What it holds of a finding is bounded, however large the reproducer.
std::string PageText(const Report& report);

}  // namespace lockstep
