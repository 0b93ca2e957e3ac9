// The part of a finding's folder that shows the fault without Lockstep.
#pragma once

#include <filesystem>
#include <string>

#include "harness/api/registry.h"
#include "reference/converters/common/write_options.h"
#include "reference/intervals/bounds.h"
#include "reports/model/finding.h"
#include "specs/ops/contract.h"

namespace lockstep {

// By output, the bounds that the whole-graph verdict holds it to.
std::vector<Bounds> AllowedOutputsOf(const Case& reproducer, const Contract& contract);

// Writes expected_K.npy, which is one right answer, and allowed_K.npy, which has the bounds.
void WriteExpectedOutputs(const std::filesystem::path& folder, std::span<const Bounds> allowed);

// Writes repro.py, and the files that it needs. `model` is the name of the model's file.
void WriteReproScript(const std::filesystem::path& folder, const Finding& finding,
                      const std::string& model, const WrittenModel& written, double timeout_seconds,
                      const ReproFiles& files);

}  // namespace lockstep
