#include "reports/model/support_record.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "reports/model/text.h"

namespace lockstep {
namespace {

// A list for each pair would make the file ten times as many lines.
constexpr std::string_view kFeatureSeparator = ", ";

Features ParseFeatures(std::string_view text) {
  Features features;
  while (!text.empty()) {
    const size_t end = std::min(text.find(kFeatureSeparator), text.size());
    features.emplace(text.substr(0, end));
    text.remove_prefix(std::min(end + kFeatureSeparator.size(), text.size()));
  }
  return features;
}

}  // namespace

Json ToJson(const SupportRecords& records) {
  Json json = Json::object();
  for (const auto& [target, record] : records) {
    Json& ops = json[target] = Json::object();
    for (const auto& [pair, features] : record) {
      ops[ToString(pair.first)][ToString(pair.second)] =
          Join(std::vector(features.begin(), features.end()), kFeatureSeparator);
    }
  }
  return json;
}

SupportRecords ParseSupportRecords(const JsonInput& input) {
  SupportRecords records;
  for (const std::string& target : input.Keys()) {
    SupportRecord& record = records[target];
    for (const std::string& op : input[target].Keys()) {
      const JsonInput dtypes = input[target][op];
      for (const std::string& dtype : dtypes.Keys()) {
        record[{ParseOp(op), ParseDType(dtype)}] = ParseFeatures(dtypes[dtype].Text());
      }
    }
  }
  return records;
}

}  // namespace lockstep
