// Turns what went wrong in a user's model into findings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/check/production.h"
#include "harness/triage/diagnosis.h"

namespace lockstep {

struct ModelFinding {
  Finding finding;
  // The results of the nodes that the fault needs. Later nodes are judged on what the target gives
  // for them.
  std::vector<ValueId> wrong_results;
};

// What is wrong with which tensor, or why the run failed, in the target's own words.
std::string Describe(const Fault& fault, const ModelUnderCheck& model);

// Whether two of a runtime's errors have mostly the same words. Names and sizes in them may differ.
bool SayTheSame(std::string_view a, std::string_view b);

// The whole-graph verdict on a part of the model, or all of it, but never on the user's file. If
// only that file fails, there is nothing to reduce.
std::optional<Fault> FaultOfRewrite(Runner& runner, const ModelUnderCheck& model, const Case& part,
                                    const RunPlan& plan);

// Reduces a part of the model, or all of a small one, that fails the whole-graph verdict. `seen` is
// what went wrong in the model. If that takes too much work, the finding has the part as it is.
ModelFinding DiagnosePart(Triage& triage, const ModelUnderCheck& model, const FailingCase& part,
                          const Fault& seen);

// Nothing unless the suspect's segment also fails alone.
std::optional<ModelFinding> DiagnoseAlone(Triage& triage, const ModelUnderCheck& model,
                                          const Suspect& suspect, const RunPlan& plan);

// For a fault that shows in no smaller case. Without a suspect it is the production run's.
ModelFinding FindingInModel(Triage& triage, const ModelUnderCheck& model, const Fault& fault,
                            const Suspect* suspect, const Production& production);

// Those of the passes for which switching off that one alone makes the production run pass.
std::vector<std::string> PassesThatAvoid(Runner& runner, const ModelUnderCheck& model,
                                         std::span<const std::string> passes,
                                         std::span<const RunPlan> plans);

// For the repro.py of a finding that is only in the model: what each output may be. Empty if the
// outputs would not show the fault. `known` is Production::allowed.
std::vector<Bounds> AllowedInReproducer(const ModelUnderCheck& model, const Finding& finding,
                                        const Contract& contract, std::span<const Bounds> known);

}  // namespace lockstep
