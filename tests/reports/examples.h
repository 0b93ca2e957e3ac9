// Reports to write and read in tests. Their results are made up; only their form is real.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reports/model/report.h"

namespace lockstep {

inline constexpr std::string_view kHostileName = "</script><b>";
inline constexpr std::string_view kHostileTarget = R"(my "targets"/it's $(echo no) `a`&<i>.json)";
std::string BinaryOutput();

// Twelve digits that look like a hash of the number.
std::string IdOf(uint64_t number);

// A wrong value from a fused conv and relu, with samples, a heat map and a guilty pass.
Finding FusionFinding();
// A flaky crash.
Finding CrashFinding();
// A known fault of the witness.
Finding KnownFinding();
// Hundreds of nodes and a tensor of millions of elements.
Finding UnreducedFinding();
// Markup, shell syntax and raw bytes wherever a user's text can go.
Finding HostileFinding();

// A finished campaign with no findings.
Report CleanReport();
// The first three findings above, and a fixed one.
Report SmallReport();
// An interrupted campaign with 500 findings, the unreduced one among them.
Report LargeReport();
// A check with the hostile finding and an unmet output.
Report HostileReport();
// Every case was unsupported.
Report VoidReport();

}  // namespace lockstep
