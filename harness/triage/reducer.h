// Makes a failing case simpler while it keeps failing in the same way. Its limits count runs and
// not seconds, so the result depends only on the case and on what the test answers.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/verdict/fault.h"

namespace lockstep {

// All that reduction asks of a target.
struct FailureTest {
  std::function<std::optional<Fault>(const Case&)> fault_in;
  // Returns nothing if the run fails.
  std::function<std::optional<std::vector<Tensor>>(const Case&)> outputs_of;
  // Whether the target loads files. Such a target mostly refuses a model while loading it, so other
  // input values would not change a refusal.
  bool takes_files = false;
};

// Removes the nodes that the fault does not need. This takes a few runs, and is done for every
// failing case.
FailingCase IsolateNodes(FailingCase failing, const FailureTest& test);

// Then removes all else that could change the finding's id: respellings, operands, attributes and
// odd dtypes. This takes a few dozen runs.
FailingCase IsolateAttributes(FailingCase failing, const FailureTest& test);

// Nothing if the fault needs all its respellings.
std::optional<FailingCase> WithFewerRespellings(FailingCase failing, const FailureTest& test);

// Removes only respellings and odd dtypes, which takes a few runs. Nothing if the fault needs all.
std::optional<FailingCase> InPlainerTerms(FailingCase failing, const FailureTest& test);

// Makes the shapes and values of an isolated case as small as it can. This takes hundreds of runs,
// and is done once for each finding. `keep_id` also checks that isolating the result gives the same
// id, which is too costly for faults that are flaky or end the process.
FailingCase Shrink(FailingCase isolated, const FailureTest& test, bool keep_id);

// Whether one of its nodes alone has a fault of the same kind.
bool FailsInOneNode(const FailingCase& failing, const FailureTest& test);

}  // namespace lockstep
