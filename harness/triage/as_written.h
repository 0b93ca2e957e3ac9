// A node may take several of a format's operators to write. This finds which of those is at fault.
#pragma once

#include <functional>

#include "harness/runner/support_probe.h"
#include "harness/triage/reducer.h"

namespace lockstep {

// Returns the fewest nodes of a failing case that still fail.
using PartFinder = std::function<FailingCase(FailingCase failing)>;

// Reads the case's file back, and cuts out what `find_part` finds until the rest passes. Returns
// whether there was such a part, and each had fewer operators than the whole.
bool SplitAsWritten(const FailingCase& failing, const ProbedFormat& format, const FailureTest& test,
                    const PartFinder& find_part);

// The case with its composites decomposed, if the target runs it so anyway and it still fails.
std::optional<FailingCase> AsPrimitives(const FailingCase& failing, Runner& target,
                                        const ProbedFormat& format, const FailureTest& test);

// The same for control flow: the nodes that run, if they fail in the same way.
std::optional<FailingCase> WithoutControlFlow(const FailingCase& failing, Runner& target,
                                              const ProbedFormat& format, const FailureTest& test);

// One of the few forms that many graphs with one fault share, if it fails there in the same way: a
// quantised node that is written as the same operators, or a graph that stops with a plainer
// reader.
std::optional<FailingCase> InSharedForm(const FailingCase& failing, const ProbedFormat& format,
                                        const FailureTest& test);

// For results that only vary between runs: one of the nodes, on values that make a later run wrong.
std::optional<FailingCase> AsWrongLaterRun(const FailingCase& failing, const FailureTest& test);

// The case without the steps that only its other nodes needed, if there are any.
std::optional<FailingCase> WithFewerSteps(const FailingCase& failing, Runner& target,
                                          const ProbedFormat& format, const FailureTest& test);

}  // namespace lockstep
