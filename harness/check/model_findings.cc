#include "harness/check/model_findings.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/triage/attribution.h"
#include "harness/triage/evidence.h"
#include "harness/triage/identity.h"
#include "harness/triage/severity.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr std::string_view kFurtherOutputs = "further outputs";

// In elements, over all the graphs that reducing one fault runs. It takes a few seconds.
constexpr int64_t kMostWork = 60'000'000;

// A segment of more nodes has not been located, and its operators say nothing of the fault.
constexpr size_t kMostNodesOfPlace = 12;
constexpr size_t kLongestOutput = 400;
// A graph's file holds 2 GiB, and the user has the weights already.
constexpr int64_t kLargestReproducer = int64_t{1} << 30;

std::vector<ValueId> ResultsOf(const ModelUnderCheck& model, std::span<const NodeId> nodes) {
  std::vector<ValueId> results;
  for (NodeId node : nodes) results.append_range(model.graph().nodes()[node].results);
  return results;
}

// Paths, names and numbers are left out.
std::set<std::string> WordsOf(std::string_view text) {
  std::set<std::string> words;
  for (const auto piece : std::views::split(text, ' ')) {
    std::string word(std::from_range, piece);
    if (word.find_first_of("/0123456789'\"") == std::string::npos) words.insert(std::move(word));
  }
  return words;
}

// The results that exposing does not break the fusion of: those that none of the nodes uses.
std::vector<ValueId> LastResultsOf(const ModelUnderCheck& model, std::span<const NodeId> nodes) {
  std::vector<ValueId> results = ResultsOf(model, nodes);
  for (NodeId node : nodes) {
    for (ValueId id : model.graph().nodes()[node].operands) std::erase(results, id);
  }
  return results;
}

Place PlaceOf(const ModelUnderCheck& model, std::span<const NodeId> nodes, const Fault& seen) {
  Place place = {model.path(), model.NamesOf(nodes), Describe(seen, model)};
  if (place.nodes.size() > kMostNodesOfPlace) place.nodes.clear();
  return place;
}

ModelFinding Unreduced(const Triage& triage, const FailingCase& part) {
  Finding finding = Identify(triage.target, part.fault.kind, SignatureOf(part.traced.test_case));
  ShowCase(part, finding);
  Rate(part.fault, finding);
  finding.evidence = GatherEvidence(part, triage.witness);
  if (const Counterpart& other = triage.counterpart; other.runner != nullptr) {
    finding.change = other.Lacks(part.fault, part.traced.test_case, part.plan) ? other.if_it_lacks
                                                                               : Change::kUnchanged;
  }
  return {std::move(finding)};
}

// The passes for which `is_cured` holds when that one alone is off. Most are ruled out in groups.
// NOLINTNEXTLINE(misc-no-recursion): the group halves.
void FindCuringPasses(std::span<const std::string> group,
                      const std::function<bool(std::span<const std::string>)>& is_cured,
                      std::vector<std::string>& found) {
  if (group.empty() || !is_cured(group)) return;
  if (group.size() == 1) {
    found.push_back(group.front());
    return;
  }
  FindCuringPasses(group.first(group.size() / 2), is_cured, found);
  FindCuringPasses(group.subspan(group.size() / 2), is_cured, found);
}

// How wrong the run is, as a share of the values' size. Nothing if it is right.
std::optional<double> ErrorOn(Runner& runner, const ModelUnderCheck& model, const Suspect* suspect,
                              const RunPlan& plan) {
  if (suspect == nullptr) {
    const Production production = JudgeProduction(runner, model, {&plan, 1});
    if (production.suspect) return production.suspect->verdict.deviation.relative;
    return production.fault || production.failure ? std::optional(HUGE_VAL) : std::nullopt;
  }
  const auto judge = RunExposing(runner, model, suspect->exposure, plan.options);
  if (!judge) return HUGE_VAL;
  const SegmentVerdict verdict = judge->Judge(suspect->exposure.judged, Segments::kLong).front();
  if (verdict.standing != SegmentVerdict::Standing::kFailed) return std::nullopt;
  return verdict.deviation.is_beyond ? verdict.deviation.relative : HUGE_VAL;
}

// The fault is the same on the other side of --against only if it is about as large there.
void SetChange(const Counterpart& other, const ModelUnderCheck& model, const Suspect* suspect,
               const RunPlan& plan, Finding& finding) {
  if (other.runner == nullptr) return;
  const std::optional<double> theirs = ErrorOn(*other.runner, model, suspect, other.Adapted(plan));
  const bool is_measured = suspect != nullptr && suspect->verdict.deviation.is_beyond;
  const double ours = is_measured ? suspect->verdict.deviation.relative : HUGE_VAL;
  finding.change = theirs && *theirs >= ours / 2 ? Change::kUnchanged : other.if_it_lacks;
}

}  // namespace

std::string Describe(const Fault& fault, const ModelUnderCheck& model) {
  if (!fault.value) {
    return fault.output.empty()
               ? fault.message
               : StrFormat("{} ({})", fault.message, Ends(OneLine(fault.output), kLongestOutput));
  }
  const std::string& name = model.graph().values()[*fault.value].name;
  return StrFormat("{}: {}",
                   name.empty() ? StrFormat("%{}", *fault.value) : StrFormat("{:?}", name),
                   fault.message);
}

bool SayTheSame(std::string_view a, std::string_view b) {
  const std::set<std::string> of_a = WordsOf(a);
  const std::set<std::string> of_b = WordsOf(b);
  const auto common =
      std::ranges::count_if(of_a, [&](const auto& word) { return of_b.contains(word); });
  return 3 * common >= 2 * std::min(std::ssize(of_a), std::ssize(of_b));
}

std::optional<Fault> FaultOfRewrite(Runner& runner, const ModelUnderCheck& model, const Case& part,
                                    const RunPlan& plan) {
  runner.BeginCase();
  std::optional<Fault> fault = FindFault(runner, part, plan);
  runner.BeginCase(model.user_model().get());
  return fault;
}

ModelFinding DiagnosePart(Triage& triage, const ModelUnderCheck& model, const FailingCase& part,
                          const Fault& seen) {
  std::optional<Diagnosis> diagnosis;
  triage.target.LimitWork(kMostWork);
  try {
    // The runner has raised its time limit if there is no diagnosis.
    while (!diagnosis) diagnosis = Diagnose(triage, part);
  } catch (const WorkLimitReached&) {
    diagnosis.reset();
  }
  triage.target.BeginCase(model.user_model().get());
  ModelFinding found =
      diagnosis ? ModelFinding{std::move(diagnosis->finding)} : Unreduced(triage, part);
  const std::vector<NodeId>& nodes = diagnosis ? diagnosis->failing_nodes : part.traced.origins;
  found.finding.places = {PlaceOf(model, nodes, seen)};
  found.wrong_results = LastResultsOf(model, nodes);
  return found;
}

std::optional<ModelFinding> DiagnoseAlone(Triage& triage, const ModelUnderCheck& model,
                                          const Suspect& suspect, const RunPlan& plan) {
  TracedCase alone = suspect.alone;
  alone.test_case.spelling = model.CaseFor(triage.target).spelling;
  if (!CanAffordBounds(alone.graph())) return std::nullopt;
  const RunPlan once = {plan.options};
  std::optional<Fault> fault = FaultOfRewrite(triage.target, model, alone.test_case, once);
  // The segment reaches a target that reads files as Lockstep's writer spells it, so any other
  // fault may be of a node that the user's file lacks.
  if (!fault || fault->kind != suspect.fault.kind) return std::nullopt;
  ModelFinding found =
      DiagnosePart(triage, model, {std::move(alone), *std::move(fault), once}, suspect.fault);
  if (found.finding.places[0].nodes.empty()) {
    found.finding.places = {PlaceOf(model, suspect.alone.origins, suspect.fault)};
  }
  found.wrong_results = {suspect.verdict.value};
  return found;
}

ModelFinding FindingInModel(Triage& triage, const ModelUnderCheck& model, const Fault& fault,
                            const Suspect* suspect, const Production& production) {
  const RunPlan& plan = production.plan;
  Runner& target = triage.target;
  const Graph& graph = model.graph();
  const std::vector<NodeId> nodes =
      suspect != nullptr ? suspect->alone.origins : std::vector<NodeId>();
  const Place place = PlaceOf(model, nodes, fault);
  const FailingCase whole = {TracedCase::Original(model.CaseFor(target)), fault, plan};

  Signature signature = {.attributes = {std::string(kOnlyInModel)}};
  for (const NodeName& node : place.nodes) {
    if (!std::ranges::contains(signature.ops, node.op)) signature.ops.push_back(node.op);
  }
  if (!production.fault) signature.attributes.emplace_back(kFurtherOutputs);
  if (fault.value) signature.dtype_class = ClassOf(graph.TypeOf(*fault.value).dtype);
  signature.attributes.append_range(
      RunAttributes({{}, fault, {{.threads = plan.options.threads}}}));
  Finding finding = Identify(target, fault.kind, std::move(signature));
  finding.message = place.message;
  finding.places = {place};
  Rate(fault, finding);
  if (std::ssize(model.user_model()->memory().view) <= kLargestReproducer) {
    finding.reproducer = whole.traced.test_case;
    finding.evidence =
        model.is_small() ? GatherEvidence(whole, triage.witness) : GatherEvidence(whole);
    finding.evidence.guilty_nodes = place.nodes.empty() ? std::vector<NodeId>() : nodes;
  } else {
    GraphBuilder builder;
    const ValueId nothing = builder.AddConstant(Tensor({DType::kBool}));
    finding.reproducer = {std::move(builder).Build({nothing})};
    finding.evidence.output = fault.output;
  }

  const std::vector passes(std::from_range,
                           target.info().passes | std::views::transform(&PassInfo::name));
  const auto is_cured = [&](std::span<const std::string> disabled) {
    RunPlan without = plan;
    without.options.disabled_passes.assign_range(disabled);
    return !ErrorOn(target, model, suspect, without);
  };
  FindCuringPasses(passes, is_cured, finding.passes);
  SetChange(triage.counterpart, model, suspect, plan, finding);
  return {std::move(finding), fault.value ? std::vector{*fault.value} : std::vector<ValueId>()};
}

std::vector<std::string> PassesThatAvoid(Runner& runner, const ModelUnderCheck& model,
                                         std::span<const std::string> passes,
                                         std::span<const RunPlan> plans) {
  std::vector<std::string> avoiding;
  for (const std::string& pass : passes) {
    std::vector without(std::from_range, plans);
    for (RunPlan& plan : without) plan.options.disabled_passes = {pass};
    const Production production = JudgeProduction(runner, model, without);
    if (!production.fault && !production.failure) avoiding.push_back(pass);
  }
  return avoiding;
}

std::vector<Bounds> AllowedInReproducer(const ModelUnderCheck& model, const Finding& finding,
                                        const Contract& contract, std::span<const Bounds> known) {
  if (finding.reproducer.graph != model.graph() ||
      std::ranges::contains(finding.attributes, kFurtherOutputs))
    return {};
  if (!known.empty()) return {std::from_range, known};
  return PerturbedRuns(model.graph(), contract, InputsByValue(model.test_case()))
      .RangesOf(model.graph().outputs());
}

}  // namespace lockstep
