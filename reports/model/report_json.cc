#include "reports/model/report_json.h"

#include <charconv>

#include "reports/model/report_fields.h"
#include "specs/types/number_format.h"

namespace lockstep {
namespace {

// By Finding::known.
constexpr auto kStatusNames = std::to_array<std::string_view>({"new", "known"});

template <class Integer>
Integer ParseDigits(const std::string& text, const JsonInput& place) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    place.Refuse(StrFormat("has {:?} where a whole number belongs", text));
  }
  return number;
}

// For keys that earlier releases did not write.
void DecodeIfPresent(const JsonInput& input, std::string_view key, auto& value) {
  if (const std::optional<JsonInput> found = input.Find(key)) Decode(*found, value);
}

Replay DecodeReplay(const JsonInput& input) {
  Replay replay = Codec<Replay>::Decode(input);
  if (!input.Find("reproduced")) replay.reproduced = !replay.fixed;
  return replay;
}

Config DecodeConfig(const JsonInput& input) {
  Config config = Codec<Config>::Decode(input);
  config.seed = ParseDigits<uint64_t>(input["seed"].Text(), input["seed"]);
  if (config.shard.index >= config.shard.count) {
    input["shard"].Refuse("has an index that is not below its count");
  }
  return config;
}

Json EncodeFinding(const Finding& finding) {
  Json json;
  json["id"] = finding.id;
  json["title"] = Title(finding);
  json["status"] = kStatusNames[finding.known ? 1 : 0];
  json["nodes"] = finding.reproducer.graph.nodes().size();
  json["directory"] = DirectoryOf(finding);
  json.update(Encode(finding));
  return json;
}

Finding DecodeFinding(const JsonInput& input) {
  Finding finding = Codec<Finding>::Decode(input);
  if (!IsFindingId(finding.id)) input["id"].Refuse("is not twelve hexadecimal digits");
  finding.known = input["status"].Choice(kStatusNames) == 1;
  if (!input.Find("severity")) finding.severity = SeverityOf(finding.kind);
  return finding;
}

Json EncodeSummary(const Report& report) {
  const Tally& tally = report.tally;
  Json json;
  json["cases"] = tally.outcomes.cases();
  json.update(Encode(tally.outcomes));
  json["cases_judged_per_node"] = tally.per_node_cases;
  json["quantized_cases"] = tally.quantized_cases;
  json["cases_at_several_sizes"] = tally.resized_cases;
  json["cases_with_control_flow_or_state"] = tally.stateful_cases;
  json["lost_connections"] = tally.lost_connections;
  json["cpu_seconds"] = report.cpu_seconds;
  json["wall_seconds"] = report.wall_seconds;
  json["model_runs"] = Encode(report.model_runs);
  json["median_elements"] = tally.MedianElements();
  json["vacuous_share"] = tally.vacuous_floats.Mean();
  json["vacuous_quantized_share"] = tally.vacuous_quantized.Mean();
  json["targets"] = Encode(tally.outcomes_by_target);
  return json;
}

template <class Cell>
Json EncodeMatrix(const std::map<std::pair<Op, DType>, Cell>& matrix) {
  Json json = Json::object();
  for (const auto& [pair, cell] : matrix) json[ToString(pair.first)][ToString(pair.second)] = cell;
  return json;
}

template <class Cell>
void DecodeMatrix(const JsonInput& input, std::map<std::pair<Op, DType>, Cell>& matrix) {
  for (const std::string& op : input.Keys()) {
    for (const std::string& dtype : input[op].Keys())
      Decode(input[op][dtype], matrix[{ParseOp(op), ParseDType(dtype)}]);
  }
}

Json EncodeCoverage(const Tally& tally) {
  Json json;
  json["ops"] = EncodeMatrix(tally.coverage);
  json["dtypes"] = Encode(tally.dtypes);
  json["foreign_ops"] = Encode(tally.foreign_ops);
  json["passes"] = Encode(tally.passes);
  json["refusals"] = Encode(tally.refusals);
  json["worst_ulps"] = EncodeMatrix(tally.worst_ulps);
  Json& sizes = json["tensor_sizes"] = Json::object();
  for (const auto& [elements, tensors] : tally.tensor_sizes) {
    sizes[std::to_string(elements)] = tensors;
  }
  json["vacuous_floats"] = Encode(tally.vacuous_floats);
  json["vacuous_quantized"] = Encode(tally.vacuous_quantized);
  return json;
}

Tally DecodeTally(const JsonInput& summary, const JsonInput& coverage) {
  Tally tally;
  Decode(summary, tally.outcomes);
  Decode(summary["targets"], tally.outcomes_by_target);
  Decode(summary["quantized_cases"], tally.quantized_cases);
  // Before there was a sample, every case that was compared had its nodes judged.
  tally.per_node_cases = tally.outcomes.compared;
  DecodeIfPresent(summary, "cases_judged_per_node", tally.per_node_cases);
  DecodeIfPresent(summary, "cases_at_several_sizes", tally.resized_cases);
  DecodeIfPresent(summary, "cases_with_control_flow_or_state", tally.stateful_cases);
  DecodeIfPresent(summary, "lost_connections", tally.lost_connections);
  DecodeMatrix(coverage["ops"], tally.coverage);
  DecodeIfPresent(coverage, "dtypes", tally.dtypes);
  DecodeIfPresent(coverage, "foreign_ops", tally.foreign_ops);
  DecodeIfPresent(coverage, "passes", tally.passes);
  DecodeIfPresent(coverage, "refusals", tally.refusals);
  DecodeMatrix(coverage["worst_ulps"], tally.worst_ulps);
  const JsonInput sizes = coverage["tensor_sizes"];
  for (const std::string& elements : sizes.Keys()) {
    tally.tensor_sizes[ParseDigits<int64_t>(elements, sizes)] = sizes[elements].Count();
  }
  Decode(coverage["vacuous_floats"], tally.vacuous_floats);
  Decode(coverage["vacuous_quantized"], tally.vacuous_quantized);
  return tally;
}

}  // namespace

Json ToJson(const Config& config) {
  Json json;
  json["command"] = config.command;
  // As a number, JavaScript and many JSON tools would round it to 53 bits.
  json["seed"] = std::to_string(config.seed);
  json.update(Encode(config));
  return json;
}

Json ToJson(const Report& report) {
  Json json;
  json["schema_version"] = kReportSchemaVersion;
  json["complete"] = report.complete;
  json["exit_status"] = ExitStatus(report);
  json["no_verdict"] = ReasonsForNoVerdict(report);
  json["stop_reasons"] = report.stop_reasons;
  json["summary"] = EncodeSummary(report);
  Json& findings = json["findings"] = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(EncodeFinding(finding));
  json["unmet_outputs"] = Encode(report.unmet_outputs);
  json["unjudged"] = Encode(report.unjudged);
  json["models"] = Encode(report.models);
  json["had_baseline"] = report.had_baseline;
  json["replays"] = Encode(report.replays);
  json["environment"] = Encode(report.environment);
  json["config"] = ToJson(report.config);
  json["coverage"] = EncodeCoverage(report.tally);
  json["support"] = ToJson(report.support);
  return json;
}

Json ToJson(const Evidence& evidence) { return Encode(evidence); }

std::string ReportText(const Report& report) { return FileText(ToJson(report)); }

Report ParseReport(std::string_view text) {
  const Json json = ParseJson(text);
  const JsonInput input(json);
  input.CheckVersion(kReportSchemaVersion);
  Report report;
  Decode(input["environment"], report.environment);
  report.config = DecodeConfig(input["config"]);
  report.complete = input["complete"].Flag();
  report.tally = DecodeTally(input["summary"], input["coverage"]);
  report.cpu_seconds = input["summary"]["cpu_seconds"].Real();
  report.wall_seconds = input["summary"]["wall_seconds"].Real();
  DecodeIfPresent(input["summary"], "model_runs", report.model_runs);
  for (const JsonInput& item : input["findings"].Items()) {
    report.findings.push_back(DecodeFinding(item));
  }
  for (const JsonInput& item : input["replays"].Items())
    report.replays.push_back(DecodeReplay(item));
  Decode(input["unmet_outputs"], report.unmet_outputs);
  DecodeIfPresent(input, "had_baseline", report.had_baseline);
  DecodeIfPresent(input, "unjudged", report.unjudged);
  DecodeIfPresent(input, "models", report.models);
  DecodeIfPresent(input, "stop_reasons", report.stop_reasons);
  if (const auto support = input.Find("support")) report.support = ParseSupportRecords(*support);
  return report;
}

std::string EvidenceText(const Evidence& evidence) { return FileText(ToJson(evidence)); }

Evidence ParseEvidence(std::string_view text, const Graph& graph) {
  const Json json = ParseJson(text);
  Evidence evidence = Codec<Evidence>::Decode(JsonInput(json));
  for (NodeId id : evidence.guilty_nodes) {
    if (id >= graph.nodes().size()) Fail("it blames node {}, which the model lacks", id);
  }
  if (evidence.wrong_value >= graph.values().size()) {
    Fail("it blames %{}, which the model lacks", *evidence.wrong_value);
  }
  const auto& [rows, columns, cells] = evidence.heat_map;
  if (Int128{rows} * columns != std::ssize(cells)) {
    Fail("its heat map of {} by {} has {} cells", rows, columns, cells.size());
  }
  return evidence;
}

}  // namespace lockstep
