// report.json and finding.json; specs/schemas/report.schema.json has their layout.
#pragma once

#include <string>
#include <string_view>

#include "reports/model/json.h"
#include "reports/model/report.h"

namespace lockstep {

Json ToJson(const Config& config);
Json ToJson(const Report& report);
Json ToJson(const Evidence& evidence);

std::string ReportText(const Report& report);
// Its findings have neither reproducer nor evidence yet.
Report ParseReport(std::string_view text);

std::string EvidenceText(const Evidence& evidence);
// Throws if the evidence points outside the graph.
Evidence ParseEvidence(std::string_view text, const Graph& graph);

}  // namespace lockstep
