// What an entry stores beside its reproducer, so that a second fault cannot hide behind it.
#pragma once

#include <optional>
#include <vector>

#include "harness/runner/runner.h"
#include "reports/model/finding.h"

namespace lockstep {

// A few small cases with the reproducer's operators and dtypes, which the target gets right.
std::vector<Case> FindNearMisses(Runner& runner, const Case& reproducer);

// For a finding that needs a pass and several operators: a small block of those, which the same
// passes change and the target gets right. The target must report which passes change a model.
std::optional<Case> FindFusedNearMiss(Runner& runner, const Finding& finding);

// What the reproducer gives, as .npy files hold it. Nothing if that is large, or not the same on
// every run.
std::vector<Tensor> SteadyOutputs(Runner& runner, const Case& reproducer);

// Allows for the last bits of a float, which may depend on the processor.
bool AreAlike(std::span<const Tensor> a, std::span<const Tensor> b);

}  // namespace lockstep
