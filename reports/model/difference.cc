// Configs are compared as they are saved, so that a new setting cannot be forgotten here.
#include <nlohmann/json.hpp>

#include "reports/model/report.h"
#include "reports/model/report_json.h"

namespace lockstep {
namespace {

struct Setting {
  std::string name;
  std::string value;
};

// Each list comes before the settings that it governs, so two results agree in their names up to
// their first difference.
std::vector<Setting> SettingsOf(const Config& config) {
  std::vector<Setting> settings;
  const auto add = [&](std::string name, const Json& value) {
    settings.push_back({std::move(name), CompactText(value)});
  };
  const Json saved = ToJson(config);
  for (const auto& [key, value] : saved.items()) {
    if (key == "cases" || key == "seconds" || key == "targets" || key == "support" ||
        key.starts_with("required_"))
      continue;
    if (key == "shard") {
      add("the number of shards", value["count"]);
    } else {
      add(key, value);
    }
  }

  Json names = Json::array();
  for (const TargetRecord& target : config.targets) names.push_back(target.name);
  add("the list of targets", names);
  for (const Json& target : saved["targets"]) {
    const std::string of_target = " of target " + CompactText(target["name"]);
    for (const auto& [key, value] : target.items()) {
      if (key != "contract") add(key + of_target, value);
    }
    const Json& relaxations = target["contract"]["relaxations"];
    add("the number of relaxations in the contract" + of_target, relaxations.size());
    for (const Json& relaxation : relaxations) {
      for (const auto& [key, value] : relaxation.items()) {
        add(StrFormat("{} of a relaxation in the contract{}", key, of_target), value);
      }
    }
  }
  for (const OpSpec& spec : OpTable()) {
    add(StrFormat("support for {}", spec.name), saved["support"].value(spec.name, Json::array()));
  }
  return settings;
}

}  // namespace

std::optional<std::string> Difference(const Config& a, const Config& b) {
  const std::vector<Setting> first = SettingsOf(a);
  const std::vector<Setting> second = SettingsOf(b);
  const auto [x, y] = std::ranges::mismatch(first, second, {}, &Setting::value, &Setting::value);
  if (x == first.end()) return std::nullopt;
  return StrFormat("{} differs: {} versus {}", x->name, x->value, y->value);
}

}  // namespace lockstep
