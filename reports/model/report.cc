#include "reports/model/report.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "reports/model/proposals.h"

namespace lockstep {
namespace {

// Adds a reason for each operator or dtype of a flag that never ran. One that appears in a
// finding's reproducer has run, even if it always crashed and so was never compared.
void AddRequirementsThatNeverRan(const Report& report, std::vector<std::string>& reasons) {
  OpSet ops = report.config.required_ops;
  DTypeSet dtypes = report.config.required_dtypes - report.tally.dtypes;
  for (const auto& [pair, nodes] : report.tally.coverage) {
    ops = ops - OpSet{pair.first};
    dtypes = dtypes - DTypeSet{pair.second};
  }
  for (const Finding& finding : report.findings) {
    if (finding.kind == FindingKind::kRefused || !IsOfNamedTarget(report.config, finding)) continue;
    const Graph& graph = finding.reproducer.graph;
    for (const Node& node : graph.nodes()) ops = ops - OpSet{node.op};
    for (const Value& value : graph.values()) dtypes = dtypes - DTypeSet{value.type.dtype};
  }
  if (!ops.empty())
    reasons.push_back(StrFormat("--ops names {:n:s}, which never ran", ops.Members()));
  if (!dtypes.empty()) {
    reasons.push_back(StrFormat("--dtypes names {:n:s}, which never ran", dtypes.Members()));
  }
}

// Those that include no other, in an order that does not depend on the order given.
std::vector<Conditions> LeastSets(std::vector<Conditions> sets) {
  std::ranges::sort(sets, {}, &Conditions::Members);
  std::vector<Conditions> least;
  for (Conditions set : sets) {
    const auto is_less = [&](Conditions other) { return other != set && (other - set).empty(); };
    if (std::ranges::none_of(sets, is_less) && !std::ranges::contains(least, set))
      least.push_back(set);
  }
  return least;
}

void AddSymptom(const Symptom& symptom, std::vector<Symptom>& symptoms) {
  const auto place = std::ranges::lower_bound(symptoms, symptom.id, {}, &Symptom::id);
  if (place == symptoms.end() || place->id != symptom.id) {
    symptoms.insert(place, symptom);
  } else {
    place->conditions.append_range(symptom.conditions);
    place->conditions = LeastSets(place->conditions);
    // An id ignores the order of the operators, and a title does not.
    place->title = std::min(place->title, symptom.title);
  }
}

void Absorb(const Finding& other, Finding& finding) {
  finding.count += other.count;
  finding.targets.append_range(other.targets);
  std::ranges::sort(finding.targets);
  finding.targets.erase(std::ranges::unique(finding.targets).begin(), finding.targets.end());
  finding.severity = std::min(finding.severity, other.severity);
  finding.error = std::max(finding.error, other.error);
  if (PrecedenceOf(other) == PrecedenceOf(finding)) {
    finding.cleared_by = ClearingBoth(finding.cleared_by, other.cleared_by);
  }
  constexpr size_t kMostPlaces = 8;
  for (const Place& place : other.places) {
    if (finding.places.size() < kMostPlaces && !std::ranges::contains(finding.places, place))
      finding.places.push_back(place);
  }
  for (const Symptom& symptom : other.symptoms) AddSymptom(symptom, finding.symptoms);
}

}  // namespace

void AddFinding(std::vector<Finding>& findings, Finding finding) {
  if (const auto same = std::ranges::find(findings, finding.id, &Finding::id);
      same != findings.end()) {
    Finding other = std::move(*same);
    findings.erase(same);
    const auto order = [](const Finding& f) { return std::pair(PrecedenceOf(f), f.first_case); };
    if (order(other) <= order(finding)) std::swap(finding, other);
    Absorb(other, finding);
  }
  const auto rank = [](const Finding& f) { return std::tie(f.first_case, f.id); };
  const auto place = std::ranges::upper_bound(findings, rank(finding), {}, rank);
  findings.insert(place, std::move(finding));
}

std::vector<std::string> LinesOf(const ModelRecord& model) {
  // An allowed error is worth a line if it is this large, and this many times PyTorch's.
  constexpr double kNotableError = 1e-4;
  constexpr double kNotableRatio = 100;
  std::vector lines = {StrFormat("{} on {}: judged {} of {} nodes and {} of {} outputs", model.path,
                                 model.target, model.judged_nodes, model.nodes,
                                 std::ranges::count(model.outputs, true, &OutputRecord::judged),
                                 model.outputs.size())};
  if (!model.note.empty()) {
    lines.push_back("Not all nodes were judged: " + model.note);
  } else if (model.judged_nodes > 0 && !model.unjudged_nodes.empty()) {
    lines.push_back("Not judged: " + NodeList(model.unjudged_nodes));
  }
  for (const auto& [name, judged, error, pytorch_error] : model.outputs) {
    if (!error || !pytorch_error ||
        *error < std::max(kNotableError, kNotableRatio * *pytorch_error))
      continue;
    lines.push_back(StrFormat("{:?} is {:.3g}% from the true values, and PyTorch's {:.2g}%", name,
                              100 * *error, 100 * *pytorch_error));
  }
  return lines;
}

const TargetRecord& RecordOf(const Config& config, const std::string& target) {
  const auto record = std::ranges::find(config.targets, target, &TargetRecord::name);
  if (record == config.targets.end()) Fail("the report lacks the target {:?} of a finding", target);
  return *record;
}

bool IsOfNamedTarget(const Config& config, const Finding& finding) {
  return std::ranges::any_of(config.targets, [&](const TargetRecord& target) {
    return target.named &&
           (target.name == finding.target || std::ranges::contains(finding.targets, target.name));
  });
}

bool Decides(const Config& config, const Finding& finding) {
  return !finding.known && IsOfNamedTarget(config, finding);
}

std::vector<std::string> ReasonsForNoVerdict(const Report& report) {
  std::vector<std::string> reasons;
  reasons.reserve(report.stop_reasons.size());
  for (const std::string& reason : report.stop_reasons) {
    reasons.push_back("The run did not finish: " + reason);
  }
  if (!report.complete && reasons.empty()) reasons.emplace_back("The run did not finish");
  for (const auto& [path, target, message] : report.unjudged) {
    reasons.push_back(StrFormat("{} was not judged on {}: {}", path, target, message));
  }
  if (!report.complete) return reasons;

  const Outcomes& outcomes = report.tally.outcomes;
  if (outcomes.compared == 0) {
    reasons.push_back(StrFormat("Nothing could be compared: {} unsupported, {} inconclusive",
                                outcomes.unsupported, outcomes.inconclusive));
  } else if (const auto other = report.tally.outcomes_by_target.find(report.config.against);
             other != report.tally.outcomes_by_target.end() && other->second.compared == 0) {
    reasons.push_back(
        StrFormat("--against names {}, on which nothing could be compared", other->first));
  } else if (report.config.shard.count == 1) {
    // What one shard has not drawn, another may have.
    AddRequirementsThatNeverRan(report, reasons);
  }
  return reasons;
}

int ExitStatus(const Report& report) {
  const auto decides = [&](const Finding& finding) { return Decides(report.config, finding); };
  if (std::ranges::any_of(report.findings, decides) || !report.unmet_outputs.empty()) {
    return kExitFailed;
  }
  return ReasonsForNoVerdict(report).empty() ? 0 : kExitNoVerdict;
}

}  // namespace lockstep
