// What the operators that select by value pick, from operands that are certain. Each gives nothing
// where its definition leaves the choice open.
#pragma once

#include <optional>
#include <vector>

#include "reference/intervals/bounds.h"
#include "specs/ops/attributes.h"

namespace lockstep::reference {

// In row-major order.
Ints PlacesOfTrue(const Bounds& flags);

// For each distinct value, its places in rising order.
std::optional<std::vector<Ints>> GroupsOfEqual(const Bounds& x, bool sorted);

// Rows of batch, class and box, one after another.
std::optional<Ints> KeptBoxes(const Bounds& scores, const Bounds& boxes,
                              const Attributes& attributes);

}  // namespace lockstep::reference
