#pragma once

#include <vector>

#include "harness/verdict/fault.h"

namespace lockstep {

// The bounded relaxations, each with its least amount, of which any one would allow these wrong
// values if it were added to the contract. It runs nothing.
std::vector<Relaxation> RelaxationsThatClear(const FailingCase& failing, const Contract& contract);

}  // namespace lockstep
