#include "reports/baseline/pattern.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <ranges>

namespace lockstep {

Json EncodeConditions(Conditions conditions) {
  Json json = Json::array();
  for (Condition condition : conditions.Members()) json.push_back(ToString(condition));
  return json;
}

Conditions DecodeConditions(const JsonInput& input) {
  Conditions conditions;
  for (const JsonInput& name : input.Items()) {
    conditions.Insert(static_cast<Condition>(name.Choice(kConditionNames)));
  }
  return conditions;
}

std::string DecodeFindingId(const JsonInput& input) {
  std::string id = input.Text();
  for (char& c : id) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (!IsFindingId(id)) {
    input.Refuse(StrFormat("should be twelve hexadecimal digits, but is {:?}", input.Text()));
  }
  return id;
}

Json EncodePattern(const FindingPattern& pattern) {
  Json json;
  if (!pattern.id.empty()) json["id"] = pattern.id;
  if (pattern.kind) json["kind"] = ToString(*pattern.kind);
  if (!pattern.ops.empty()) json["ops"] = pattern.ops;
  if (!pattern.dtype_classes.empty()) json["dtype_classes"] = pattern.dtype_classes;
  if (!pattern.with_ops.empty()) json["with_ops"] = pattern.with_ops;
  if (!pattern.attributes.empty()) json["attributes"] = pattern.attributes;
  if (!pattern.passes.empty()) json["passes"] = pattern.passes;
  if (pattern.texts.size() == 1) json["text"] = pattern.texts.front();
  if (pattern.texts.size() > 1) json["text"] = pattern.texts;
  if (pattern.least_rank > 0) json["least_rank"] = pattern.least_rank;
  if (pattern.least_nodes > 0) json["least_nodes"] = pattern.least_nodes;
  if (pattern.empty_tensor) json["empty_tensor"] = true;
  for (DType dtype : pattern.tensor_dtypes.Members()) {
    json["tensor_dtypes"].push_back(ToString(dtype));
  }
  if (!pattern.conditions.empty()) json["conditions"] = EncodeConditions(pattern.conditions);
  return json;
}

FindingPattern DecodePattern(const JsonInput& input, std::string_view native_op) {
  input.AllowKeys({"kind", "ops", "dtype_classes", "with_ops", "attributes", "passes", "text",
                   "least_rank", "empty_tensor", "tensor_dtypes", "id", "conditions",
                   "least_nodes"});
  const auto texts = [&](std::string_view key) -> std::vector<std::string> {
    return {std::from_range, input.ItemsOf(key) | std::views::transform(&JsonInput::Text)};
  };
  const auto kind_of = [](const JsonInput& name) {
    return static_cast<FindingKind>(name.Choice(kFindingKindNames));
  };
  FindingPattern pattern = {input.Find("kind").transform(kind_of),
                            texts("ops"),
                            texts("dtype_classes"),
                            texts("with_ops"),
                            texts("attributes"),
                            texts("passes")};
  if (const std::optional<JsonInput> text = input.Find("text")) {
    pattern.texts = text->IsText() ? std::vector{text->Text()} : texts("text");
    std::erase(pattern.texts, "");
  }
  if (const std::optional<JsonInput> rank = input.Find("least_rank")) {
    pattern.least_rank = rank->Count();
    if (pattern.least_rank < 1 || pattern.least_rank > kMaxRank) {
      rank->Refuse(StrFormat("should be from 1 to {}", kMaxRank));
    }
  }
  pattern.least_nodes = input.Find("least_nodes").transform(&JsonInput::Count).value_or(0);
  pattern.empty_tensor = input.Find("empty_tensor").transform(&JsonInput::Flag).value_or(false);
  for (const std::string& name : texts("tensor_dtypes")) {
    pattern.tensor_dtypes.Insert(ParseDType(name));
  }
  pattern.id = input.Find("id").transform(DecodeFindingId).value_or("");
  pattern.conditions = input.Find("conditions").transform(DecodeConditions).value_or(Conditions());
  for (const std::string& op : std::array{pattern.ops, pattern.with_ops} | std::views::join) {
    if (op != native_op) ParseOp(op);
  }
  if (pattern == FindingPattern{.kind = pattern.kind,
                                .dtype_classes = pattern.dtype_classes,
                                .least_nodes = pattern.least_nodes}) {
    input.Refuse("would hide nearly every finding: it needs more than a kind and dtypes");
  }
  return pattern;
}

bool IsAboutSteps(const FindingPattern& pattern) {
  constexpr std::array kOfSteps = {kLaterRunAttribute, kSeveralSizesAttribute, kStateAttribute};
  return !pattern.id.empty() || !pattern.texts.empty() ||
         std::ranges::find_first_of(pattern.attributes, kOfSteps) != pattern.attributes.end();
}

bool MatchesButForPasses(const FindingPattern& pattern, const Finding& finding,
                         Conditions conditions) {
  const auto are_among = [](const auto& some, const auto& all) {
    return std::ranges::all_of(some, [&](const auto& x) { return std::ranges::contains(all, x); });
  };
  const auto has_tensor = [&](auto accepts) {
    return std::ranges::any_of(finding.reproducer.graph.values(), accepts, &Value::type);
  };
  const auto is_deep = [&](const TensorType& type) { return type.rank() >= pattern.least_rank; };
  const auto is_listed = [&](const TensorType& type) {
    return pattern.tensor_dtypes.contains(type.dtype);
  };
  const auto is_said = [&](const std::string& text) {
    return finding.message.contains(text) || finding.evidence.output.contains(text);
  };
  // Such a finding's graph is a whole random case, so only its id or its text can tell it from
  // other faults.
  if (HasNoReproducer(finding) && pattern.texts.empty() && pattern.id.empty()) return false;
  return (pattern.id.empty() || pattern.id == finding.id) &&
         (pattern.conditions - conditions).empty() &&
         pattern.kind.value_or(finding.kind) == finding.kind &&
         std::ssize(finding.reproducer.graph.nodes()) >= pattern.least_nodes &&
         (pattern.least_rank == 0 || has_tensor(is_deep)) &&
         (!pattern.empty_tensor || HasEmptyTensor(finding.reproducer.graph)) &&
         (pattern.tensor_dtypes.empty() || has_tensor(is_listed)) &&
         (pattern.ops.empty() || (!finding.ops.empty() && are_among(finding.ops, pattern.ops))) &&
         (pattern.dtype_classes.empty() ||
          std::ranges::contains(pattern.dtype_classes, finding.dtype_class)) &&
         are_among(pattern.with_ops, finding.ops) &&
         are_among(pattern.attributes, finding.attributes) &&
         std::ranges::all_of(pattern.texts, is_said);
}

}  // namespace lockstep
