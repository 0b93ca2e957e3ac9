// What an entry stores beside its reproducer, so that a second fault cannot hide behind it.
#pragma once

#include <vector>

#include "harness/runner/runner.h"

namespace lockstep {

// A few small cases with the reproducer's operators and dtypes, which the target gets right.
std::vector<Case> FindNearMisses(Runner& runner, const Case& reproducer);

// What the reproducer gives, as .npy files hold it. Nothing if that is large, or not the same on
// every run.
std::vector<Tensor> SteadyOutputs(Runner& runner, const Case& reproducer);

// Allows for the last bits of a float, which may depend on the processor.
bool AreAlike(std::span<const Tensor> a, std::span<const Tensor> b);

}  // namespace lockstep
