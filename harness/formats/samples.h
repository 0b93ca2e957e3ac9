#pragma once

#include <vector>

#include "harness/formats/given_inputs.h"

namespace lockstep {

// The choice as one for each sample, if its files hold several: a folder of them, or .npz files
// that have the same names in them. Otherwise empty.
std::vector<InputChoice> SamplesOf(const InputChoice& choice);

}  // namespace lockstep
