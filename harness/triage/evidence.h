#pragma once

#include "harness/verdict/fault.h"

namespace lockstep {

// Gives the finding this case as its reproducer, with the fault's message.
void ShowCase(const FailingCase& failing, Finding& finding);

// Lays a fault out for the report, beside what the witness gives for the same case.
Evidence GatherEvidence(const FailingCase& failing, Runner& witness);
// The same without the witness, for a case that is too large to run again.
Evidence GatherEvidence(const FailingCase& failing);

}  // namespace lockstep
