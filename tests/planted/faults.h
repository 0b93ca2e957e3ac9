#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "harness/api/registry.h"
#include "reports/model/finding.h"
#include "tests/planted/sabotage.h"

namespace lockstep::planted {

struct PlantedFault {
  // Also the name of a target that has just this fault.
  std::string name;
  // What the finding should say. One that is grouped by its pass, or is in a constant, names no
  // operators.
  FindingKind kind;
  std::vector<std::string> ops;
  void (*plant)(Sabotage& runtime);
  // The pass that it should blame, if any.
  std::string pass;
  // Whether it cannot show in tensors of 64 elements.
  bool needs_large_tensors = false;

  friend void PrintTo(const PlantedFault& fault, std::ostream* out) { *out << fault.name; }
};

using FaultTable = std::vector<PlantedFault>();
FaultTable ElementwiseFaults, StructuredFaults, ProductFaults, QuantizedFaults, ProcessFaults;
FaultTable CompositeFaults, ConstantFaults, PassFaults;
FaultTable AllFaults;

// The faults of the target "ten-faults".
std::vector<PlantedFault> TenFaults();

// One target for each fault that shows only in a later run, on threads or in an arena.
void AddLoadedModelFaults(TargetRegistry& registry);

// One target for each fault of changing sizes, state, control flow or a recurrent layer.
std::vector<TargetEntry> StepFaults();

// The built-in targets, one for each fault, and these:
//   ten-faults       ten faults at once
//   two-faults-in-add
//   forkable-segfaults
//   keeps-precision  correct, but computes f16 and bf16 graphs wholly in f32
//   integers-only    correct, but supports no floats
//   cannot-start
//   crashes-once     dies on the hundredth run of each worker, whatever it is running
TargetRegistry PlantedTargets();

}  // namespace lockstep::planted
