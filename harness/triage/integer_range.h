// Whether a case's integers stay within what any way of holding them gets right.
#pragma once

#include <optional>

#include "generators/shrink/editable_case.h"
#include "reports/model/condition.h"

namespace lockstep {

// Those of kConditionsOfIntegers that it meets, in an input, a constant or a node's result.
Conditions IntegerConditionsOf(const Case& test_case);

// The same graph on values that do not meet the condition, if some are found.
std::optional<TracedCase> WithinRange(Condition condition, const TracedCase& source);

}  // namespace lockstep
