// The part of a finding's folder that shows the fault without Lockstep.
#pragma once

#include <filesystem>
#include <string>

#include "harness/api/registry.h"
#include "reference/intervals/bounds.h"
#include "reports/model/finding.h"
#include "specs/ops/contract.h"

namespace lockstep {

// By output, the bounds that the whole-graph verdict holds it to.
std::vector<Bounds> AllowedOutputsOf(const Case& reproducer, const Contract& contract);

// Writes expected_K.npy, which is one right answer, and allowed_K.npy, which has the bounds.
void WriteExpectedOutputs(const std::filesystem::path& folder, std::span<const Bounds> allowed);

// The model's file in the folder.
struct ReproModel {
  std::string name;
  // As in WrittenModel.
  bool keeps_state;
  bool needs_reloading;
  // See WithSpareInput.
  bool has_spare_input;
};

// Writes repro.py, and the files that it needs.
void WriteReproScript(const std::filesystem::path& folder, const Finding& finding,
                      const ReproModel& model, double timeout_seconds, const ReproFiles& files);

}  // namespace lockstep
