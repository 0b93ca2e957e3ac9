// The keys under which the report's parts are saved.
#pragma once

#include "reports/model/json_codec.h"
#include "reports/model/report.h"

namespace lockstep {

template <>
struct Codec<FindingKind> : EnumCodec<FindingKind, kFindingKindNames> {};
template <>
struct Codec<Severity> : EnumCodec<Severity, kSeverityNames> {};
template <>
struct Codec<Change> : EnumCodec<Change, kChangeNames> {};
template <>
struct Codec<Condition> : EnumCodec<Condition, kConditionNames> {};
template <>
struct Codec<Relaxation::Kind> : EnumCodec<Relaxation::Kind, Relaxation::kKindNames> {};

template <>
struct Codec<Op> {
  static Json Encode(Op op) { return ToString(op); }
  static Op Decode(const JsonInput& input) { return ParseOp(input.Text()); }
};

template <>
struct Codec<DType> {
  static Json Encode(DType dtype) { return ToString(dtype); }
  static DType Decode(const JsonInput& input) { return ParseDType(input.Text()); }
};

template <class Enum, size_t kCount>
struct Codec<EnumSet<Enum, kCount>> {
  static Json Encode(const EnumSet<Enum, kCount>& set) { return lockstep::Encode(set.Members()); }
  static EnumSet<Enum, kCount> Decode(const JsonInput& input) {
    EnumSet<Enum, kCount> set;
    for (const JsonInput& item : input.Items()) set.Insert(Codec<Enum>::Decode(item));
    return set;
  }
};

template <>
struct Codec<Support> {
  static Json Encode(const Support& support) {
    Json json = Json::object();
    for (const OpSpec& spec : OpTable()) {
      if (!support[spec.op].empty()) json[spec.name] = lockstep::Encode(support[spec.op]);
    }
    return json;
  }
  static Support Decode(const JsonInput& input) {
    Support support;
    for (const std::string& op : input.Keys()) lockstep::Decode(input[op], support[ParseOp(op)]);
    return support;
  }
};

template <>
inline constexpr auto kFields<Environment> =
    std::tuple{Field{"lockstep_version", &Environment::lockstep_version},
               Field{"compiler", &Environment::compiler}, Field{"system", &Environment::system},
               Field{"cpu", &Environment::cpu}};

template <>
inline constexpr auto kFields<Relaxation> =
    std::tuple{Field{"kind", &Relaxation::kind}, Field{"ops", &Relaxation::ops},
               Field{"dtypes", &Relaxation::dtypes}, Field{"amount", &Relaxation::amount},
               Field{"reason", &Relaxation::reason}};

template <>
inline constexpr auto kFields<Contract> = std::tuple{Field{"relaxations", &Contract::relaxations}};

template <>
inline constexpr auto kFields<TargetRecord> =
    std::tuple{Field{"name", &TargetRecord::name},
               Field{"family", &TargetRecord::family},
               Field{"version", &TargetRecord::version},
               Field{"named", &TargetRecord::named},
               Field{"contract", &TargetRecord::contract},
               Field{"notes", &TargetRecord::notes},
               Field{"format", &TargetRecord::format, false},
               Field{"workarounds", &TargetRecord::workarounds, false},
               Field{"refused_spellings", &TargetRecord::refused_spellings, false},
               Field{"variant", &TargetRecord::variant, false}};

template <>
inline constexpr auto kFields<Shard> =
    std::tuple{Field{"index", &Shard::index}, Field{"count", &Shard::count}};

// The seed is not listed, since it is saved as text.
template <>
inline constexpr auto kFields<Config> =
    std::tuple{Field{"command", &Config::command},
               Field{"targets", &Config::targets},
               Field{"against", &Config::against, false},
               Field{"timeout_seconds", &Config::timeout_seconds},
               Field{"memory_mib", &Config::memory_mib},
               Field{"paths", &Config::paths},
               Field{"shapes", &Config::shapes, false},
               Field{"models_hash", &Config::models_hash, false},
               Field{"generator_version", &Config::generator_version},
               Field{"nodes", &Config::nodes},
               Field{"ops", &Config::ops},
               Field{"dtypes", &Config::dtypes},
               Field{"native_ops", &Config::native_ops, false},
               Field{"required_ops", &Config::required_ops, false},
               Field{"required_dtypes", &Config::required_dtypes, false},
               Field{"support", &Config::support},
               Field{"cases", &Config::cases},
               Field{"seconds", &Config::seconds},
               Field{"shard", &Config::shard}};

template <>
inline constexpr auto kFields<Outcomes> =
    std::tuple{Field{"compared", &Outcomes::compared}, Field{"unsupported", &Outcomes::unsupported},
               Field{"inconclusive", &Outcomes::inconclusive}};

template <>
inline constexpr auto kFields<MeanShare> =
    std::tuple{Field{"billionths", &MeanShare::billionths}, Field{"count", &MeanShare::count}};

template <>
inline constexpr auto kFields<Refusals> =
    std::tuple{Field{"nodes", &Refusals::nodes}, Field{"reason", &Refusals::reason}};

template <>
inline constexpr auto kFields<Sample> =
    std::tuple{Field{"position", &Sample::position}, Field{"allowed", &Sample::allowed},
               Field{"pytorch", &Sample::pytorch}, Field{"actual", &Sample::actual},
               Field{"wrong", &Sample::wrong}};

template <>
inline constexpr auto kFields<HeatMap> =
    std::tuple{Field{"rows", &HeatMap::rows}, Field{"columns", &HeatMap::columns},
               Field{"wrong_share", &HeatMap::wrong_share}};

template <>
inline constexpr auto kFields<Evidence> = std::tuple{
    Field{"guilty_nodes", &Evidence::guilty_nodes},   Field{"wrong_value", &Evidence::wrong_value},
    Field{"wrong_scalars", &Evidence::wrong_scalars}, Field{"samples", &Evidence::samples},
    Field{"heat_map", &Evidence::heat_map},           Field{"output", &Evidence::output},
    Field{"conditions", &Evidence::conditions, false}};

template <>
inline constexpr auto kFields<SharedFault> = std::tuple{
    Field{"conditions", &SharedFault::conditions}, Field{"dtypes", &SharedFault::dtypes}};

template <>
inline constexpr auto kFields<Symptom> =
    std::tuple{Field{"id", &Symptom::id}, Field{"title", &Symptom::title},
               Field{"conditions", &Symptom::conditions}};

template <>
inline constexpr auto kFields<NodeName> =
    std::tuple{Field{"name", &NodeName::name}, Field{"op", &NodeName::op}};

template <>
inline constexpr auto kFields<Place> = std::tuple{
    Field{"path", &Place::path}, Field{"nodes", &Place::nodes}, Field{"message", &Place::message}};

template <>
inline constexpr auto kFields<OutputRecord> = std::tuple{
    Field{"name", &OutputRecord::name}, Field{"judged", &OutputRecord::judged},
    Field{"error", &OutputRecord::error}, Field{"pytorch_error", &OutputRecord::pytorch_error}};

template <>
inline constexpr auto kFields<ModelRecord> =
    std::tuple{Field{"path", &ModelRecord::path},
               Field{"target", &ModelRecord::target},
               Field{"nodes", &ModelRecord::nodes},
               Field{"judged_nodes", &ModelRecord::judged_nodes},
               Field{"unjudged_nodes", &ModelRecord::unjudged_nodes},
               Field{"note", &ModelRecord::note},
               Field{"outputs", &ModelRecord::outputs}};

template <>
inline constexpr auto kFields<ModelRuns> = std::tuple{
    Field{"total", &ModelRuns::total}, Field{"on_known_faults", &ModelRuns::on_known_faults}};

// Not listed: `known`, which is saved as the status, and all from the reproducer on, which is in
// the finding's folder.
template <>
inline constexpr auto kFields<Finding> =
    std::tuple{Field{"id", &Finding::id},
               Field{"target", &Finding::target},
               Field{"kind", &Finding::kind},
               Field{"ops", &Finding::ops},
               Field{"count", &Finding::count},
               Field{"first_case", &Finding::first_case},
               Field{"family", &Finding::family},
               Field{"dtype_class", &Finding::dtype_class},
               Field{"attributes", &Finding::attributes},
               Field{"targets", &Finding::targets},
               Field{"message", &Finding::message},
               Field{"note", &Finding::note},
               Field{"flaky", &Finding::flaky},
               Field{"passes", &Finding::passes},
               Field{"target_path", &Finding::target_path, false},
               Field{"entry", &Finding::entry, false},
               Field{"avoided_by", &Finding::avoided_by, false},
               Field{"places", &Finding::places, false},
               Field{"severity", &Finding::severity, false},
               Field{"error", &Finding::error, false},
               Field{"symptoms", &Finding::symptoms, false},
               Field{"change", &Finding::change, false},
               Field{"accepted", &Finding::accepted, false},
               Field{"cause", &Finding::cause, false},
               Field{"written_as", &Finding::written_as, false},
               Field{"cleared_by", &Finding::cleared_by, false},
               Field{"shared", &Finding::shared, false}};

template <>
inline constexpr auto kFields<Replay> =
    std::tuple{Field{"id", &Replay::id},
               Field{"target", &Replay::target},
               Field{"title", &Replay::title},
               Field{"note", &Replay::note},
               Field{"fixed", &Replay::fixed},
               Field{"reproduced", &Replay::reproduced, false},
               Field{"shipped", &Replay::shipped, false},
               Field{"changed", &Replay::changed, false},
               Field{"near_miss_failed", &Replay::near_miss_failed, false},
               Field{"conditions", &Replay::conditions, false}};

template <>
inline constexpr auto kFields<ModelProblem> =
    std::tuple{Field{"path", &ModelProblem::path}, Field{"target", &ModelProblem::target},
               Field{"message", &ModelProblem::message}};

}  // namespace lockstep
