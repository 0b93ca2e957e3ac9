#include "harness/campaign/model_checks.h"

#include <cmath>

#include "harness/check/production.h"
#include "harness/verdict/stored_outputs.h"

namespace lockstep {

StoredOutputsResult CheckStoredOutputs(const ModelUnderCheck& model, const Contract& contract,
                                       std::span<const Tensor> outputs,
                                       std::span<const Tensor> other_outputs,
                                       bool pytorch_is_wrong) {
  StoredOutputsResult result;
  // The verdict has already counted a run that fails, as a finding or as unsupported.
  if (outputs.empty()) return result;
  StoredOutputJudge judge(model.test_case(), contract);
  for (const StoredOutput& stored : model.stored_outputs()) {
    if (pytorch_is_wrong && stored.from_pytorch) continue;
    const Tensor& output = outputs[stored.index];
    const StoredVerdict verdict = judge.Judge(stored, output);
    if (!verdict.could_fail) {
      result.unjudged.push_back(
          StrFormat("no difference from {} could have failed: correct results may differ by as "
                    "much as its values",
                    stored.source));
    }
    if (!verdict.mismatch) continue;
    // The spread leaves out the errors that pass through an opaque node.
    if (!model.opaque().empty() && !stored.tolerance) {
      result.unjudged.push_back("how far an unknown operator may move its outputs is not known: " +
                                *verdict.mismatch);
      continue;
    }
    if (!other_outputs.empty() && judge.Judge(stored, other_outputs[stored.index]).mismatch) {
      StoredOutput of_other = stored;
      of_other.tensor = other_outputs[stored.index];
      if (!judge.Judge(of_other, output).mismatch) continue;
    }
    result.unmet.push_back(*verdict.mismatch);
  }
  return result;
}

void AddWrongSelections(const ModelUnderCheck& model, StoredOutputsResult& result) {
  using enum runtime::FileNode::Selection;
  for (const runtime::FileNode& node : model.nodes()) {
    if (node.selection == kNotWrong) continue;
    (node.selection == kWrong ? result.unmet : result.unjudged)
        .push_back(StrFormat("{:?} ({}) does not select what its operands say{}", node.name,
                             node.op,
                             node.selection == kWrong ? "" : ", perhaps for a rounding error"));
  }
}

std::vector<std::optional<double>> ErrorsOfWitness(const ModelUnderCheck& model, Runner& witness) {
  const RunPlan plan;
  std::vector<std::optional<double>> errors;
  for (const SegmentVerdict& verdict : JudgeProduction(witness, model, {&plan, 1}).verdicts) {
    errors.push_back(ErrorOf(verdict));
  }
  errors.resize(model.graph().outputs().size());
  return errors;
}

}  // namespace lockstep
