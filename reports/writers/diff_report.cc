#include "reports/writers/diff_report.h"

#include <algorithm>
#include <array>

#include "reports/model/report.h"
#include "reports/writers/page_parts.h"

namespace lockstep {

inline constexpr auto kPairedByNames =
    std::to_array<std::string_view>({"name", "values", "effect", "position"});
inline constexpr auto kLossNames =
    std::to_array<std::string_view>({"rounding", "quantization", "clipping", "fault"});

template <>
struct Codec<PairedBy> : EnumCodec<PairedBy, kPairedByNames> {};
template <>
struct Codec<Loss> : EnumCodec<Loss, kLossNames> {};

// clang-format off
template <>
inline constexpr auto kFields<DiffWeight> = std::tuple{
    Field{"original", &DiffWeight::original},
    Field{"converted", &DiffWeight::converted},
    Field{"type", &DiffWeight::type},
    Field{"sqnr_db", &DiffWeight::sqnr_db}};
template <>
inline constexpr auto kFields<DiffLayer> = std::tuple{
    Field{"original", &DiffLayer::original},
    Field{"converted", &DiffLayer::converted},
    Field{"sqnr_db", &DiffLayer::sqnr_db},
    Field{"local_sqnr_db", &DiffLayer::local_sqnr_db},
    Field{"allowed_sqnr_db", &DiffLayer::allowed_sqnr_db},
    Field{"local_steps", &DiffLayer::local_steps},
    Field{"clipped_share", &DiffLayer::clipped_share},
    Field{"cause", &DiffLayer::cause},
    Field{"paired_by", &DiffLayer::paired_by},
    Field{"original_type", &DiffLayer::original_type},
    Field{"converted_type", &DiffLayer::converted_type},
    Field{"original_operators", &DiffLayer::original_operators},
    Field{"converted_operators", &DiffLayer::converted_operators},
    Field{"observations", &DiffLayer::observations},
    Field{"weights", &DiffLayer::weights}};
template <>
inline constexpr auto kFields<DiffOutput> = std::tuple{
    Field{"original", &DiffOutput::original},
    Field{"converted", &DiffOutput::converted},
    Field{"sqnr_db", &DiffOutput::sqnr_db},
    Field{"budget_db", &DiffOutput::budget_db},
    Field{"passed", &DiffOutput::passed}};
template <>
inline constexpr auto kFields<UnpairedTensor> = std::tuple{
    Field{"model", &UnpairedTensor::model},
    Field{"name", &UnpairedTensor::name},
    Field{"operator", &UnpairedTensor::op},
    Field{"type", &UnpairedTensor::type}};
template <>
inline constexpr auto kFields<DiffModel> = std::tuple{
    Field{"path", &DiffModel::path},
    Field{"target", &DiffModel::target}};
// clang-format on

namespace {

constexpr int kDiffSchemaVersion = 1;

// clang-format off
constexpr std::string_view kDiffSkeleton =
#include "diff.html.inc"
;
constexpr std::string_view kDiffStyle =
#include "diff.css.inc"
;
constexpr std::string_view kDiffScript =
#include "diff_chart.js.inc"
#include "diff.js.inc"
;
// clang-format on

Json DiffJson(const DiffReport& report) {
  Json json = Json::object();
  json["schema_version"] = kDiffSchemaVersion;
  json["passed"] = report.ExitStatus() == EXIT_SUCCESS;
  json["original"] = Encode(report.original);
  json["converted"] = Encode(report.converted);
  json["min_sqnr_db"] = Encode(report.min_sqnr_db);
  json["no_verdict"] = Encode(report.no_verdict);
  json["notes"] = Encode(report.notes);
  json["outputs"] = Encode(report.outputs);
  json["suspects"] = Json::array();
  for (size_t k : report.suspects) json["suspects"].push_back(Encode(report.layers[k]));
  json["layers"] = Encode(report.layers);
  json["unpaired"] = Encode(report.unpaired);
  return json;
}

// The layer's nodes, with about as many of their neighbours.
Json BoxesAround(const Graph& graph, std::span<const NodeId> nodes) {
  constexpr size_t kMostLayerBoxes = 24;
  if (nodes.empty()) return Json::array();
  return Encode(GraphExcerpt(graph, nodes, std::min(2 * nodes.size() + 3, kMostLayerBoxes)));
}

}  // namespace

std::string_view ToString(Loss loss) { return kLossNames[static_cast<size_t>(loss)]; }

int DiffReport::ExitStatus() const {
  if (failed) return kExitFailed;
  return no_verdict.empty() ? EXIT_SUCCESS : kExitNoVerdict;
}

std::string DiffJsonText(const DiffReport& report) { return FileText(DiffJson(report)); }

std::string DiffPageText(const DiffReport& report) {
  Json data = DiffJson(report);
  data["failed"] = report.failed;
  data["suspects"] = Encode(report.suspects);
  for (size_t k = 0; k < report.layers.size(); ++k) {
    const DiffLayer& layer = report.layers[k];
    Json& json = data["layers"][k];
    json["original_boxes"] = BoxesAround(report.original.graph, layer.original_nodes);
    json["converted_boxes"] = BoxesAround(report.converted.graph, layer.converted_nodes);
    Json& samples = json["samples"] = Json::array();
    for (const auto& [index, original, local, converted] : layer.samples) {
      samples.push_back(Encode(std::vector{index, original, local, converted}));
    }
  }
  return PageFrom(kDiffSkeleton, kDiffStyle, data, kDiffScript);
}

}  // namespace lockstep
