#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/verdict/prober.h"

namespace lockstep {

// One message for each stored output that the target does not meet. A stored output is some other
// implementation's result, so floats need only come within 1e-4 of its largest finite magnitude, or
// within four roundings of that for f16 and bf16. Everything else must be equal.
std::vector<std::string> CheckStoredOutputs(const Prober& prober, const Case& test_case,
                                            std::span<const std::optional<Tensor>> stored);

}  // namespace lockstep
