#pragma once

#include "harness/verdict/fault.h"

namespace lockstep {

// Lays a fault out for the report, beside what the witness gives for the same case.
Evidence GatherEvidence(const FailingCase& failing, Runner& witness);

}  // namespace lockstep
