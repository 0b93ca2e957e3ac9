// What `check` asks of a user's model, beside the verdicts of harness/check.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/check/model_checker.h"

namespace lockstep {

struct StoredOutputsResult {
  // One message for each stored output that the target does not meet.
  std::vector<std::string> unmet;
  // One for each that it does not equal, where no difference could have failed.
  std::vector<std::string> unjudged;
};

// `outputs` are the target's. With --against, `other_outputs` are that target's, and an output that
// both get wrong in the same way is left out. Outputs that PyTorch computed are skipped if PyTorch
// is itself wrong on the model.
StoredOutputsResult CheckStoredOutputs(const ModelUnderCheck& model, const Contract& contract,
                                       std::span<const Tensor> outputs,
                                       std::span<const Tensor> other_outputs,
                                       bool pytorch_is_wrong);

// For the target that gave the results of the model's opaque nodes.
void AddWrongSelections(const ModelUnderCheck& model, StoredOutputsResult& result);

// By output: how far PyTorch is from the true values, as in OutputRecord.
std::vector<std::optional<double>> ErrorsOfWitness(const ModelUnderCheck& model, Runner& witness);

}  // namespace lockstep
