#pragma once

#include <string>

#include "harness/runner/worker.h"
#include "reports/model/finding.h"
#include "specs/graph.h"

namespace lockstep {

// A finding with its id and the fields that the id is hashed from. `isolated` is the graph that
// Reducer::Isolate left. Shapes, values, versions and the target's variant play no part.
Finding Identify(const Worker& target, FindingKind kind, const Graph& isolated,
                 Spelling spelling = {});

// The same for a cause that lies in no one graph.
Finding Identify(const Worker& target, FindingKind kind, std::string cause);

// The same for runs that ask the same of a target. It is not for storing.
uint64_t Fingerprint(const Case& test_case, Spelling spelling);

}  // namespace lockstep
