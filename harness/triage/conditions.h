#pragma once

#include <optional>

#include "harness/verdict/fault.h"
#include "reports/model/condition.h"

namespace lockstep {

// A shrunk case has these only if its fault needs them. It may have the others by chance.
inline constexpr Conditions kConditionsThatShrinkingRemoves = {
    Condition::kNaN,           Condition::kInfinity,    Condition::kEmptyTensor,
    Condition::kExtremeValues, Condition::kOtherValues, Condition::kSizeAbove256,
    Condition::kSizeAbove4096};

// These hold of every wrong element, so each says what relaxation would clear the failure.
inline constexpr Conditions kConditionsOfResults = {
    Condition::kSlightError, Condition::kSaturatedResult, Condition::kNonFiniteResult};

// Those that its shapes and values meet.
Conditions ConditionsOf(const Case& test_case);
// The same, and those that its wrong result meets.
Conditions ConditionsOf(const FailingCase& failing);

// The same graph without what meets the condition. Nothing if there is no such edit.
std::optional<TracedCase> Without(Condition condition, const TracedCase& source);

}  // namespace lockstep
