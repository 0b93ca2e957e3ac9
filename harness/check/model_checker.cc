#include "harness/check/model_checker.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "harness/check/model_findings.h"

namespace lockstep {
namespace {

constexpr std::chrono::seconds kTimePerProgressLine{10};

// A fault is mostly in every layer. One of each kind is examined, and no more kinds than this.
constexpr size_t kMostNewKinds = 4;
constexpr size_t kMostUnjudgedNamed = 64;
constexpr size_t kMostNodesAroundFault = 5;

size_t HashOf(const Tensor& tensor) {
  const std::span<const char> bytes = tensor.As<char>();
  return std::hash<std::string_view>()({bytes.data(), bytes.size()});
}

class ModelChecker {
 public:
  ModelChecker(CaseChecker& checker, const ModelUnderCheck& model, std::span<const RunPlan> plans,
               const ModelCheckHooks& hooks)
      : checker_(checker),
        runner_(checker.triage().target),
        model_(model),
        plans_(plans),
        hooks_(hooks),
        trusted_(std::from_range, model.opaque()) {}

  ModelResult Run() && {
    runner_.BeginCase(model_.user_model().get());
    production_ = JudgeProduction(runner_, model_, plans_);
    result_.checked.coverage = production_.coverage;
    if (production_.failure || (production_.fault && !production_.fault->value &&
                                production_.fault->kind != FindingKind::kValue)) {
      ExamineFailedRun();
    } else {
      if (production_.fault) TellFirstFailure(*production_.fault, {});
      Sweep("nodes", EveryResult(model_), Segments::kOfOneNode);
      // A target that runs one node at a time has no fusions.
      for (const auto cuts : {LayerInputs, BlockBoundaries}) {
        if (IsExplained() || runner_.info().eager) break;
        if (std::set<ValueId> chosen = cuts(model_); !chosen.empty()) {
          Sweep("segments", std::move(chosen), Segments::kShort);
        }
      }
      if (production_.fault && !IsExplained()) ExamineProduction();
      JudgeOutputs();
    }
    Finish();
    return std::move(result_);
  }

 private:
  std::vector<Finding>& findings() { return result_.checked.findings; }

  bool IsOutput(ValueId id) const { return std::ranges::contains(model_.graph().outputs(), id); }

  bool HasNewFinding() { return std::ranges::contains(findings(), false, &Finding::known); }

  // A slight fault does not explain a production run that is far off.
  bool IsExplained() {
    const bool is_gross =
        production_.suspect && production_.suspect->verdict.deviation.relative > 0.1;
    return std::ranges::any_of(findings(), [&](const Finding& finding) {
      return !finding.known && (!is_gross || finding.severity != Severity::kSlight);
    });
  }

  void Tell(const std::string& text) {
    hooks_.tell(StrFormat("{} on {}: {}", model_.path(), runner_.target(), text));
    last_told_ = std::chrono::steady_clock::now();
  }

  void TellFirstFailure(const Fault& fault, std::span<const NodeId> nodes) {
    if (std::exchange(has_told_failure_, true)) return;
    Tell(StrFormat("{}: {}", nodes.empty() ? "the production run" : NodeList(model_.NamesOf(nodes)),
                   Describe(fault, model_)));
  }

  void Add(ModelFinding found) {
    Finding& finding = found.finding;
    if (finding.symptoms.empty() && finding.entry.empty()) hooks_.mark(finding);
    for (ValueId id : found.wrong_results) {
      if (model_.CanExpose(id) || IsOutput(id)) trusted_.insert(id);
    }
    AddFinding(findings(), std::move(finding));
  }

  void ExamineFailedRun() {
    CaseResult& checked = result_.checked;
    const std::optional<Fault>& fault = production_.fault;
    bool lacks_operator = !fault || (fault->kind == FindingKind::kRefused &&
                                     fault->symptom == RunSymptom::kFirstRun &&
                                     runner_.SendsUserFile(model_.graph()) &&
                                     LacksOperatorOfUserFile(runner_, model_.CaseFor(runner_)));
    if (!lacks_operator) TellFirstFailure(*fault, {});
    if (model_.is_small()) {
      // Each node is then asked about alone, and the rest of the model is judged without it.
      NodeMemo memo;
      checked = checker_.Check(model_.evaluated(), plans_, memo, PerNode::kAlways,
                               model_.user_model().get());
      // Reduction keeps only the kind of a failure, and may have ended at another refusal.
      const bool has_drifted = fault && fault->kind == FindingKind::kRefused &&
                               runner_.SendsUserFile(model_.graph()) &&
                               std::ranges::none_of(findings(), [&](const Finding& finding) {
                                 return SayTheSame(finding.message, fault->message);
                               });
      for (Finding& finding : findings()) {
        if (!fault || finding.kind != fault->kind) continue;
        finding.places = {{model_.path(), NamesOfReproducer(finding), Describe(*fault, model_)}};
      }
      if (lacks_operator || checked.outcome != Outcome::kCompared) return;
      if (!has_drifted && !findings().empty()) return;
      checked = {};
      lacks_operator = has_drifted && LacksANode();
    }
    if (lacks_operator) {
      checked.outcome = Outcome::kUnsupported;
      checked.reason = production_.failure.value().Reason();
    } else {
      checked.outcome = Outcome::kCompared;
      Add(FindingInModel(checker_.triage(), model_, *fault, nullptr, production_));
    }
  }

  // Whether the production run was refused for a node that the target also refuses alone.
  bool LacksANode() {
    if (!runner_.info().probed || !production_.failure) return false;
    RefusalMemo memo;
    RunFailure refusal = *production_.failure;
    ExplainRefusal(runner_, model_.CaseFor(runner_), memo, refusal);
    return !refusal.refused_nodes.empty();
  }

  // Reduction keeps the names of values.
  std::vector<NodeName> NamesOfReproducer(const Finding& finding) const {
    std::vector<NodeId> nodes;
    for (const Value& kept : finding.reproducer.graph.values()) {
      const auto same = std::ranges::find(model_.graph().values(), kept.name, &Value::name);
      if (!kept.producer || kept.name.empty() || same == model_.graph().values().end()) continue;
      if (same->producer) nodes.push_back(*same->producer);
    }
    return model_.NamesOf(nodes);
  }

  // What the runs of one sweep have shown so far.
  struct SweepState {
    Segments segments;
    // Whether all of them computed the same, and all of that was judged.
    bool is_one_run = true;
    std::map<ValueId, size_t> hashes;
  };

  // Judges the whole model, cut at these results.
  void Sweep(std::string_view what, std::set<ValueId> cuts, Segments segments) {
    const std::vector<Exposure> exposures = ExposuresFor(model_, std::move(cuts), trusted_);
    SweepState state = {segments};
    std::vector<Tensor> outputs;
    for (const auto& [done, exposure] : std::views::enumerate(exposures)) {
      if (std::chrono::steady_clock::now() - last_told_ > kTimePerProgressLine) {
        Tell(StrFormat("judging {}, run {} of {}", what, done + 1, exposures.size()));
      }
      const auto judge = RunExposing(runner_, model_, exposure, production_.plan.options);
      // The user never runs the model with further outputs, so this is no finding.
      if (!judge) {
        if (doubt_.empty())
          doubt_ = "it does not run with further outputs: " + judge.error().Reason();
        return;
      }
      if (!JudgeRunOfSweep(*judge, exposure, state)) return;
      outputs.assign_range(judge->outputs());
    }
    if (state.is_one_run && !outputs.empty()) judged_outputs_.push_back(std::move(outputs));
  }

  // Returns whether the sweep should go on.
  bool JudgeRunOfSweep(const SegmentJudge& judge, const Exposure& exposure, SweepState& state) {
    const bool of_nodes = state.segments == Segments::kOfOneNode;
    for (const auto& [id, hash] : state.hashes) {
      if (exposure.given.contains(id) || IsOutput(id))
        state.is_one_run &= hash == HashOf(judge.Reported(id));
    }
    for (const SegmentVerdict& verdict : judge.Judge(exposure.judged, state.segments)) {
      const bool is_wrong =
          verdict.standing != SegmentVerdict::Standing::kPassed && Examine(judge, verdict);
      if (is_wrong && !of_nodes && IsExplained()) return false;
      const bool is_judged = is_wrong || verdict.could_fail;
      // Any result is right for a node that may give anything, and later nodes are judged on it.
      state.is_one_run &= is_judged || (of_nodes && !IsOutput(verdict.value));
      state.hashes[verdict.value] = HashOf(judge.Reported(verdict.value));
      if (is_judged && of_nodes) judged_.insert_range(judge.SegmentOf(verdict.value));
    }
    return true;
  }

  // Returns whether the result is wrong.
  bool Examine(const SegmentJudge& judge, const SegmentVerdict& verdict) {
    const bool has_failed = verdict.standing == SegmentVerdict::Standing::kFailed;
    const std::vector<NodeName> names = model_.NamesOf(judge.SegmentOf(verdict.value));
    const std::vector kind(std::from_range, names | std::views::transform(&NodeName::op));
    if (new_kinds_.contains(kind) || new_kinds_.size() == kMostNewKinds) {
      if (has_failed) trusted_.insert(verdict.value);
      return has_failed;
    }
    Suspect suspect = Suspect::Of(judge, verdict, model_);
    if (has_failed) TellFirstFailure(suspect.fault, suspect.alone.origins);
    suspect = Locate(runner_, model_, std::move(suspect), production_.plan.options);
    std::optional<ModelFinding> found = FindingFor(suspect);
    if (!found) return false;
    operands_of_faults_.insert_range(suspect.exposure.given);
    const std::string id = found->finding.id;
    found->wrong_results.push_back(verdict.value);
    Add(*std::move(found));
    if (!std::ranges::find(findings(), id, &Finding::id)->known) new_kinds_.insert(kind);
    return true;
  }

  // The smallest case that shows the fault: its segment, the model on Lockstep's terms, or else
  // only the user's file.
  std::optional<ModelFinding> FindingFor(const Suspect& suspect) {
    Triage& triage = checker_.triage();
    if (auto found = DiagnoseAlone(triage, model_, suspect, production_.plan)) return found;
    if (suspect.verdict.standing != SegmentVerdict::Standing::kFailed) return std::nullopt;
    if (FailsWholeGraphVerdict() && !std::exchange(has_diagnosed_whole_, true) &&
        FaultOfRewrite(runner_, model_, model_.CaseFor(runner_), production_.plan)) {
      ModelFinding found = DiagnoseWhole();
      // Reduction may have ended at another fault.
      if (!HasNoReproducer(found.finding) && IsOfSuspect(found, suspect)) return found;
    }
    return FindingInModel(triage, model_, suspect.fault, &suspect, production_);
  }

  // A fusion may need a few nodes around those whose result is wrong. A model that needs all its
  // nodes, as a finding's reproducer does, has no other fault to end at.
  bool IsOfSuspect(const ModelFinding& found, const Suspect& suspect) const {
    if (found.finding.reproducer.graph.nodes().size() == model_.graph().nodes().size()) return true;
    const std::vector<NodeName>& needed = found.finding.places[0].nodes;
    const std::vector<NodeName> wrong = model_.NamesOf(suspect.alone.origins);
    if (needed.size() <= wrong.size())
      return std::ranges::contains(found.wrong_results, suspect.verdict.value);
    const auto is_needed = [&](const NodeName& node) {
      return std::ranges::contains(needed, node);
    };
    return needed.size() <= kMostNodesAroundFault && std::ranges::all_of(wrong, is_needed);
  }

  bool FailsWholeGraphVerdict() const {
    return model_.is_small() && production_.fault && !production_.suspect;
  }

  ModelFinding DiagnoseWhole() {
    const Fault& fault = production_.fault.value();
    return DiagnosePart(checker_.triage(), model_,
                        {TracedCase::Original(model_.CaseFor(runner_)), fault, production_.plan},
                        fault);
  }

  bool WasJudgedInSweep(size_t k, const Tensor& output) const {
    return std::ranges::any_of(judged_outputs_,
                               [&](const auto& outputs) { return outputs[k] == output; });
  }

  // For a production run that is wrong, and that no new finding explains.
  void ExamineProduction() {
    Triage& triage = checker_.triage();
    const Fault& fault = production_.fault.value();
    const auto add_in_model = [&] {
      Add(FindingInModel(triage, model_, fault, nullptr, production_));
    };
    if (fault.symptom != RunSymptom::kFirstRun) {
      FailsWholeGraphVerdict() ? Add(DiagnoseWhole()) : add_in_model();
      return;
    }
    // If a run that was judged piece by piece gave the same bits, nothing else is wrong with them.
    const std::vector<Tensor>& outputs = production_.last_outputs;
    const auto was_judged = [&](size_t k) { return WasJudgedInSweep(k, outputs[k]); };
    const bool is_repeated =
        std::ranges::all_of(std::views::iota(size_t{0}, outputs.size()), was_judged);
    if (is_repeated && (production_.suspect || !findings().empty())) return;
    if (!findings().empty() && IsAsWithTrustedResults(outputs)) return;

    if (FailsWholeGraphVerdict()) {
      ModelFinding found = DiagnoseWhole();
      // The sweeps have found that fault, and it does not account for the outputs.
      if (std::ranges::contains(findings(), found.finding.id, &Finding::id)) {
        add_in_model();
        return;
      }
      Add(std::move(found));
      excused_.insert(fault.value.value());
    } else if (findings().empty() && production_.suspect) {
      Add(FindingFor(Locate(runner_, model_, *production_.suspect, production_.plan.options))
              .value());
    } else {
      add_in_model();
    }
  }

  // Whether the outputs are those of a run that is right, given the target's own results for the
  // nodes that are opaque or known to be wrong.
  bool IsAsWithTrustedResults(std::span<const Tensor> outputs) {
    const Graph& graph = model_.graph();
    std::set<ValueId> rest(std::from_range, graph.outputs());
    rest.insert_range(operands_of_faults_);
    for (ValueId id : trusted_) rest.erase(id);
    const Exposure exposure = {{std::from_range, rest}, trusted_};
    const auto judge = RunExposing(runner_, model_, exposure, production_.plan.options);
    if (!judge) return false;
    const auto is_right = [](const SegmentVerdict& verdict) {
      return verdict.could_fail && verdict.standing == SegmentVerdict::Standing::kPassed;
    };
    if (!std::ranges::all_of(judge->Judge(exposure.judged, Segments::kLong), is_right))
      return false;
    PerturbedRuns runs(graph, runner_.info().contract, InputsByValue(model_.test_case()));
    return std::ranges::all_of(
        std::views::zip(graph.outputs(), outputs, judge->outputs()), [&](const auto& each) {
          const auto& [id, ours, theirs] = each;
          if (ours == theirs) return true;
          if (ours.type() != theirs.type() || ours.type() != graph.TypeOf(id)) return false;
          const Deviation deviation = runs.CompareTwo(id, ours, theirs);
          return deviation.could_fail && !deviation.is_beyond;
        });
  }

  void JudgeOutputs() {
    const Graph& graph = model_.graph();
    std::optional<bool> is_as_with_trusted;
    for (const auto& [k, verdict] : std::views::enumerate(production_.verdicts)) {
      const bool has_passed = verdict.standing == SegmentVerdict::Standing::kPassed;
      bool is_judged =
          excused_.contains(verdict.value) ||
          (verdict.could_fail && (has_passed || (model_.opaque().empty() && excused_.empty()))) ||
          WasJudgedInSweep(k, production_.outputs[k]);
      if (!is_judged && !trusted_.empty() && !HasNewFinding()) {
        if (!is_as_with_trusted) is_as_with_trusted = IsAsWithTrustedResults(production_.outputs);
        is_judged = *is_as_with_trusted;
      }
      is_judged &= !std::ranges::contains(model_.opaque(), verdict.value);
      const std::string& name = graph.values()[verdict.value].name;
      OutputRecord record = {name.empty() ? StrFormat("output {}", k) : name, is_judged,
                             ErrorOf(verdict)};
      result_.record.outputs.push_back(record);
      if (is_judged || HasNewFinding() || result_.checked.outcome != Outcome::kCompared) continue;
      result_.checked.outcome = Outcome::kInconclusive;
      result_.checked.reason =
          StrFormat("no check could have failed on {:?}: {}", record.name, WhyUnjudged(verdict));
    }
  }

  std::string WhyUnjudged(const SegmentVerdict& verdict) const {
    if (std::ranges::contains(model_.opaque(), verdict.value)) {
      return "Lockstep does not know the operator " + model_.NodeOf(verdict.value)->op;
    }
    if (verdict.standing != SegmentVerdict::Standing::kPassed) {
      return "it differs from what the model gives when the results of its unknown or faulty nodes "
             "are outputs";
    }
    return "on these inputs, correct results may differ by as much as its values" +
           (doubt_.empty() ? "" : ", and " + doubt_);
  }

  void Finish() {
    ModelRecord& record = result_.record;
    record.path = model_.path();
    record.target = runner_.target();
    judged_.insert_range(result_.checked.compared_nodes);
    result_.checked.compared_nodes.assign_range(judged_);
    for (const runtime::FileNode& node : model_.nodes()) {
      bool computes = false;
      bool is_judged = false;
      for (const auto& [key, id] : node.results) {
        if (!id || !model_.CanExpose(*id) || model_.NodeOf(*id) != &node) continue;
        const std::optional<NodeId> producer = model_.graph().values()[*id].producer;
        computes = true;
        is_judged |= producer && judged_.contains(*producer);
      }
      record.nodes += computes ? 1 : 0;
      record.judged_nodes += is_judged ? 1 : 0;
      if (computes && !is_judged && record.unjudged_nodes.size() < kMostUnjudgedNamed) {
        record.unjudged_nodes.push_back({node.name, node.op});
      }
    }
    record.note = doubt_;
    while (record.outputs.size() < model_.graph().outputs().size()) {
      record.outputs.push_back({StrFormat("output {}", record.outputs.size())});
    }
    result_.outputs = production_.outputs;
    result_.allowed = std::move(production_.allowed);
    if (production_.fault) result_.failed_plan = production_.plan;
    // On a large model, a run that passes anyway says nothing of the passes.
    for (Finding& finding : findings()) {
      if (!model_.is_small() && !production_.fault) break;
      finding.avoided_by =
          PassesThatAvoid(runner_, model_, finding.passes,
                          model_.is_small() ? plans_ : std::span(&production_.plan, 1));
    }
  }

  CaseChecker& checker_;
  Runner& runner_;
  const ModelUnderCheck& model_;
  std::span<const RunPlan> plans_;
  const ModelCheckHooks& hooks_;
  Production production_;
  ModelResult result_;

  // The results that are taken as the target gives them: those of opaque nodes, and wrong ones.
  std::set<ValueId> trusted_;
  std::set<ValueId> operands_of_faults_;
  // The nodes that were judged alone, by a check that could have failed.
  std::set<NodeId> judged_;
  // The outputs of each sweep that judged all of one run.
  std::vector<std::vector<Tensor>> judged_outputs_;
  // The operators of each segment that has given a new finding.
  std::set<std::vector<std::string>> new_kinds_;
  // The outputs whose fault has been reduced from the whole model.
  std::set<ValueId> excused_;
  std::string doubt_;
  bool has_diagnosed_whole_ = false;
  bool has_told_failure_ = false;
  std::chrono::steady_clock::time_point last_told_ = std::chrono::steady_clock::now();
};

}  // namespace

ModelResult CheckModel(CaseChecker& checker, const ModelUnderCheck& model,
                       std::span<const RunPlan> plans, const ModelCheckHooks& hooks) {
  ModelResult result = ModelChecker(checker, model, plans, hooks).Run();
  const ModelCheckHooks quiet = {[](const std::string& /*line*/) {}, hooks.mark};
  // A known fault under one plan must not hide a new one under the next.
  for (std::optional<RunPlan> failed = result.failed_plan; failed;) {
    plans = plans.subspan(std::ranges::find(plans, *failed) - plans.begin() + 1);
    if (plans.empty() || std::ranges::contains(result.checked.findings, false, &Finding::known))
      break;
    ModelResult more = ModelChecker(checker, model, plans, quiet).Run();
    for (Finding& finding : more.checked.findings)
      AddFinding(result.checked.findings, std::move(finding));
    failed = more.failed_plan;
  }
  return result;
}

}  // namespace lockstep
