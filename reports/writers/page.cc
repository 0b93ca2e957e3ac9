#include "reports/writers/page.h"

#include <algorithm>
#include <cmath>

#include "reports/model/proposals.h"
#include "reports/model/report_json.h"
#include "reports/model/text.h"
#include "reports/writers/finding_text.h"
#include "reports/writers/page_parts.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

// clang-format off
constexpr std::string_view kSkeleton =
#include "page.html.inc"
;
constexpr std::string_view kScript =
#include "summary.js.inc"
#include "finding.js.inc"
#include "finding_list.js.inc"
#include "coverage.js.inc"
#include "timeline.js.inc"
#include "targets.js.inc"
#include "main.js.inc"
;
// clang-format on

constexpr size_t kMostBoxes = 24;
constexpr size_t kMostInputs = 16;
constexpr size_t kMostElements = 24;
constexpr size_t kMostSamples = 32;

// The first inputs, drawn or not, and then the constants that are drawn.
Json SourcesOf(const Case& reproducer, std::span<const Box> boxes) {
  const Graph& graph = reproducer.graph;
  Json rows = Json::array();
  const auto add = [&](const std::string& label, ValueId id, const Tensor& tensor) {
    rows.push_back(
        Encode(std::vector{label, ValueLabel(graph, id), ElementsToString(tensor, kMostElements)}));
  };
  for (size_t k = 0; k < std::min(reproducer.inputs.size(), kMostInputs); ++k) {
    add(StrFormat("input {}", k), graph.inputs()[k], reproducer.inputs[k]);
  }
  for (const Box& box : boxes) {
    if (const auto& constant = graph.values()[box.value].constant)
      add(box.label, box.value, *constant);
  }
  return rows;
}

Json EvidenceOf(const Finding& finding) {
  Evidence evidence = finding.evidence;
  evidence.output = OutputExcerpt(evidence);
  evidence.samples.resize(std::min(evidence.samples.size(), kMostSamples));
  // Up, so that one wrong scalar among thousands still shows.
  for (double& share : evidence.heat_map.wrong_share) share = std::ceil(share * 100) / 100;
  return ToJson(evidence);
}

// What report.json does not say of a finding.
void AddDetails(const Config& config, const Finding& finding, Json& json) {
  const Graph& graph = finding.reproducer.graph;
  json["place_lines"] = Json::array();
  for (const Place& place : finding.places) json["place_lines"].push_back(ToString(place));
  json["decides"] = Decides(config, finding);
  if (!finding.cleared_by.empty()) json["rule"] = RuleText(finding.cleared_by.front());
  json["target_option"] = TargetOption(finding);
  const std::vector<Box> boxes = GraphExcerpt(graph, finding.evidence.guilty_nodes, kMostBoxes);
  json["boxes"] = Encode(boxes);
  json["inputs"] = graph.inputs().size();
  json["sources"] = SourcesOf(finding.reproducer, boxes);
  json["listing"] = GraphListing(graph);
  json["evidence"] = EvidenceOf(finding);
  if (const std::optional<ValueId> id = finding.evidence.wrong_value) {
    json["wrong_tensor"] = ValueLabel(graph, *id);
    json["scalars"] = graph.TypeOf(*id).scalar_count();
  }
  Json& cells = json["cells"] = Json::array();
  for (NodeId id : finding.evidence.guilty_nodes) {
    const Node& node = graph.nodes()[id];
    const Json cell = StrFormat("{}/{}", node.op, graph.DTypeOf(node));
    if (!std::ranges::contains(cells, cell)) cells.push_back(cell);
  }
}

Json DataOf(const Report& report) {
  Json data = ToJson(report);
  for (size_t i = 0; i < report.findings.size(); ++i) {
    AddDetails(report.config, report.findings[i], data["findings"][i]);
  }
  data["model_lines"] = Json::array();
  for (const ModelRecord& model : report.models)
    data["model_lines"].push_back(Join(LinesOf(model), ". "));
  for (DType dtype : kAllDTypes.Members()) data["dtypes"].push_back(ToString(dtype));
  for (const OpSpec& spec : OpTable()) {
    Json& admitted = data["admitted"][spec.name];
    for (DType dtype : spec.AnyDTypes().Members()) admitted.push_back(ToString(dtype));
  }
  return data;
}

}  // namespace

std::string PageText(const Report& report) {
  return PageFrom(kSkeleton, "", DataOf(report), kScript);
}

}  // namespace lockstep
