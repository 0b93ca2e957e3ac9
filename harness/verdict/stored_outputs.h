// Compares a target's outputs with another implementation's. See docs/formats.md#stored-outputs.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "reference/spread/perturbed_runs.h"
#include "specs/io/stored_output.h"

namespace lockstep {

// Nothing if the output is within the tolerance of the stored one.
std::optional<std::string> Mismatch(const StoredOutput& stored, const Tolerance& tolerance,
                                    const Tensor& output);

struct StoredVerdict {
  // If the output does not meet the stored one: how.
  std::optional<std::string> mismatch;
  // If they differ: whether the model is steady enough for that to have been a mismatch.
  bool could_fail = true;
};

// For one case. The implementation that stored the outputs is unknown, so it is allowed the usual
// shortcuts, as well as those of the target's contract.
class StoredOutputJudge {
 public:
  // The case must outlive this.
  StoredOutputJudge(const Case& test_case, Contract contract);
  StoredOutputJudge(const StoredOutputJudge&) = delete;
  StoredOutputJudge& operator=(const StoredOutputJudge&) = delete;

  StoredVerdict Judge(const StoredOutput& stored, const Tensor& output);

 private:
  Tolerance ToleranceOfUnordered(const StoredOutput& stored);

  const Case& case_;
  Contract contract_;
  PerturbedRuns runs_;
};

}  // namespace lockstep
