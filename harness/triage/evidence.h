#pragma once

#include "harness/verdict/fault.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {

// Lays a fault out for the report, beside what the witness gives for the same case.
Evidence GatherEvidence(const FailingCase& failing, const Prober& witness);

}  // namespace lockstep
