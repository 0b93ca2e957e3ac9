// Looks for a form of a failure on which a counterfactual shows it to be known. See
// docs/baselines.md#when-a-failure-is-known.
#pragma once

#include <optional>

#include "harness/triage/counterfactual.h"
#include "harness/triage/triage.h"

namespace lockstep {

std::optional<Explanation> IfKnown(Explanation explained);

// The failure under the plain run plan or else with only its threads, if one run shows it there. It
// is then on a part that meets a trigger, if one fails.
FailingCase UnderPlainerPlan(Triage& triage, FailingCase failing);

// Making sure that a fault needs its plan takes dozens of runs, so this comes before that. Nothing
// unless it is known, or if the plan is the plain one.
std::optional<Explanation> ExplainUnderItsPlan(Triage& triage, const FailingCase& failing);

// On the fewest nodes that show it, with its loops and composites taken apart.
Explanation ExplainOnFewestPrimitives(Triage& triage, const FailingCase& failing);

// For each of the target's own operators that is at fault: the first that is not known, if there is
// one. Nothing if the failure needs all the operators that it is written in.
std::optional<Explanation> ExplainAsWritten(Triage& triage, const FailingCase& failing);

// In the forms that the full test would come to. Nothing unless it is known.
std::optional<Explanation> ExplainInPlainerForm(Triage& triage, const FailingCase& failing);

}  // namespace lockstep
