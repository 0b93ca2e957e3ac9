// What the names that --target takes stand for. BuiltinTargets is defined here too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/api/registry.h"
#include "reports/baseline/baseline.h"

namespace lockstep {

// A registered target, or else the path of a target file or of an NNAPI library. Throws an Error
// that lists the names.
TargetEntry ResolveTarget(const TargetRegistry& registry, std::string_view name);

// Calls the ServeIfWorker of runner/serve.h, which then finds its target with ResolveTarget.
void ServeIfWorker(int argc, char** argv, const TargetRegistry& registry);

// The faults and the support of a target that Lockstep ships. Null for any other, whatever its
// target file calls it.
const Baseline* ShippedBaselineOf(const TargetRegistry& registry, const std::string& name);

}  // namespace lockstep
