#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generators/shrink/editable_case.h"
#include "harness/verdict/run_plan.h"
#include "reference/intervals/bounds.h"
#include "reports/model/finding.h"

namespace lockstep {

// A tensor with values outside their bounds.
struct WrongValues {
  Bounds allowed;
  Tensor actual;
  std::vector<int64_t> positions;
};

enum class RunSymptom : uint8_t {
  // The first run of a loaded model fails, or gives a result that is not allowed.
  kFirstRun,
  // Only a later run does.
  kLaterRun,
  // Identical runs give results that are allowed, but differ.
  kVaries,
  kOverwritesInput,
  // It takes a sequence whose steps have different sizes, or one with state.
  kAtSeveralSizes,
  kWithState,
};

// One way in which one run went wrong.
struct Fault {
  FindingKind kind;
  std::string message;
  // What the target printed, if it gave no tensors.
  std::string output;
  // The wrong tensor, if it gave one.
  std::optional<ValueId> value;
  std::optional<WrongValues> wrong;
  RunSymptom symptom = RunSymptom::kFirstRun;

  bool IsLike(const Fault& other) const { return kind == other.kind && symptom == other.symptom; }
};

// A case that fails the whole-graph verdict, which is sound for every target. Each finding is one.
struct FailingCase {
  TracedCase traced;
  Fault fault;
  RunPlan plan;
};

// Whether each run that shows such a fault costs a new process.
inline bool CostsProcess(FindingKind kind) {
  return kind == FindingKind::kCrash || kind == FindingKind::kTimeout ||
         kind == FindingKind::kMemory;
}

// Whether some tensor would be outside them.
bool CouldFail(const Bounds& bounds);

// Whether at most half of them are vacuous.
bool IsSharp(const Bounds& bounds);

// Compares the dtype, then the shape, then the values.
std::optional<Fault> Compare(ValueId value, const Bounds& allowed, const Tensor& actual);

}  // namespace lockstep
