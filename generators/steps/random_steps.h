// Further steps for a generated case: other sizes, state, or other values.
#pragma once

#include <cstdint>
#include <span>

#include "generators/random/random.h"
#include "reference/converters/common/legalize.h"

namespace lockstep {

// Each returns whether the graph allows it, and else leaves the case as it was. A constant whose
// size must change becomes an input, if the formats hold that. The values keep their ids and their
// bounds.

// Small, large, small again, and at times empty.
bool AddSeveralSizes(Case& test_case, Random& random, std::span<const Dialect> dialects = {});
// An output feeds an input of the next step.
bool AddState(Case& test_case, Random& random, std::span<const Dialect> dialects = {});

// One of those, or none. It depends on nothing but the arguments.
void AddRandomSteps(Case& test_case, uint64_t seed, int64_t index,
                    std::span<const Dialect> dialects);

}  // namespace lockstep
