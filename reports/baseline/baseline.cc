#include "reports/baseline/baseline.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <system_error>

#include "reports/baseline/stored_case.h"
#include "reports/model/json.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

Json EncodePlatform(const Platform& platform) {
  return {{"variant", platform.variant}, {"version", platform.version}, {"cpu", platform.cpu}};
}

std::string TextOf(const JsonInput& input, std::string_view key) {
  return input.Find(key).transform(&JsonInput::Text).value_or("");
}

Platform DecodePlatform(const JsonInput& input) {
  input.AllowKeys({"variant", "version", "cpu"});
  return {TextOf(input, "variant"), TextOf(input, "version"), TextOf(input, "cpu")};
}

Json EncodeEntry(const BaselineEntry& entry) {
  Json json;
  json["id"] = entry.id;
  json["note"] = entry.note;
  if (!entry.title.empty()) json["title"] = entry.title;
  if (!entry.family.empty()) json["family"] = entry.family;
  if (entry.flaky) json["flaky"] = true;
  if (entry.conditions) json["conditions"] = EncodeConditions(*entry.conditions);
  for (const FindingPattern& pattern : entry.also) json["also"].push_back(EncodePattern(pattern));
  if (entry.platform) json["platform"] = EncodePlatform(*entry.platform);
  if (!entry.releases.empty()) json["releases"] = entry.releases;
  if (entry.reproducer) json["reproducer"] = EncodeStoredCase(*entry.reproducer);
  if (!entry.wrong_outputs.empty()) json["wrong_outputs_npy"] = EncodeArrays(entry.wrong_outputs);
  for (const Case& each : entry.near_misses) json["near_misses"].push_back(EncodeStoredCase(each));
  return json;
}

BaselineEntry DecodeEntry(const JsonInput& input) {
  input.AllowKeys({"id", "note", "title", "family", "flaky", "conditions", "also", "platform",
                   "reproducer", "wrong_outputs_npy", "near_misses", "releases"});
  if (input.Find("also") && TextOf(input, "family").empty()) {
    input["also"].Refuse("needs a family beside it");
  }
  const std::optional<Case> reproducer = input.Find("reproducer").transform(DecodeStoredCase);
  const bool is_native = reproducer && reproducer->graph.native_file();
  const auto decode_pattern =
      std::bind_back(DecodePattern, is_native ? reproducer->graph.native_file()->op : "");
  return {DecodeFindingId(input["id"]),
          TextOf(input, "family"),
          TextOf(input, "title"),
          TextOf(input, "note"),
          reproducer,
          {std::from_range, input.ItemsOf("also") | std::views::transform(decode_pattern)},
          input.Find("flaky").transform(&JsonInput::Flag).value_or(false),
          input.Find("conditions").transform(DecodeConditions),
          input.Find("wrong_outputs_npy").transform(DecodeArrays).value_or(std::vector<Tensor>()),
          {std::from_range, input.ItemsOf("near_misses") | std::views::transform(DecodeStoredCase)},
          input.Find("platform").transform(DecodePlatform),
          {std::from_range, input.ItemsOf("releases") | std::views::transform(&JsonInput::Text)}};
}

// Gives entries their earlier notes and patterns. Returns whether everything in the earlier text is
// then kept.
bool CarryOver(const std::string& earlier_text, Baseline& baseline) {
  Baseline earlier;
  try {
    earlier = ParseBaseline(earlier_text);
  } catch (const Error&) {
    return earlier_text.empty();
  }
  bool lossless = IsPlainJson(earlier_text);
  for (const BaselineEntry& old : earlier.entries) {
    if (old.note.empty() && old.also.empty()) continue;
    const auto entry = std::ranges::find(baseline.entries, old.id, &BaselineEntry::id);
    // A new fault may take the id of one that was fixed.
    const bool stays =
        entry != baseline.entries.end() && (!old.reproducer || old.reproducer == entry->reproducer);
    if (stays && entry->note.empty()) entry->note = old.note;
    if (stays && entry->also.empty()) entry->also = old.also;
    lossless = lossless && stays && entry->note == old.note && entry->also == old.also;
  }
  return lossless;
}

bool Exists(const fs::path& path) {
  std::error_code ignored;  // Writing there will name the cause.
  return fs::exists(path, ignored);
}

// Replacing a symbolic link would leave the file that it shares out of date.
fs::path FileBehind(const fs::path& path) {
  return fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
}

fs::path BackUp(const fs::path& path, const std::string& text) {
  fs::path backup = path.native() + ".bak";
  const auto older = [&](int number) { return StrFormat("{}.{}", backup.native(), number); };
  if (Exists(backup)) {
    int number = 1;
    while (Exists(older(number))) ++number;
    WriteFile(older(number), ReadFile(backup));
  }
  WriteFile(backup, text);
  return backup;
}

}  // namespace

Baseline ParseBaseline(std::string_view json) {
  const Json document = ParseJson(json);
  const JsonInput input(document);
  input.CheckVersion(kBaselineSchemaVersion);
  input.AllowKeys({"schema_version", "entries", "support"});
  Baseline baseline;
  if (const auto support = input.Find("support")) baseline.support = ParseSupportRecords(*support);
  std::map<std::string, size_t> positions;
  for (const JsonInput& item : input["entries"].Items()) {
    const std::string& id = baseline.entries.emplace_back(DecodeEntry(item)).id;
    if (const auto [first, fresh] = positions.emplace(id, positions.size()); !fresh) {
      item.Refuse(StrFormat("repeats the id {} of entries[{}]", id, first->second));
    }
  }
  return baseline;
}

Baseline ReadBaseline(const fs::path& path) {
  const std::string text = ReadTextFile(path);
  try {
    return ParseBaseline(text);
  } catch (const Error& error) {
    Fail("cannot load the baseline {:?}: {}", path.native(), error.what());
  }
}

void CheckBaselineWritable(const fs::path& path) {
  const fs::path folder = FileBehind(path).parent_path() / ".";
  if (access(folder.c_str(), W_OK) == 0) return;
  Fail("cannot write {:?}: {}", path.native(), std::generic_category().message(errno));
}

std::optional<fs::path> WriteBaseline(const fs::path& path, const Baseline& baseline) {
  Baseline updated = baseline;
  const std::string earlier_text = Exists(path) ? ReadTextFile(path) : "";
  std::optional<fs::path> backup;
  if (!CarryOver(earlier_text, updated)) backup = BackUp(path, earlier_text);

  Json json;
  json["schema_version"] = kBaselineSchemaVersion;
  Json& entries = json["entries"] = Json::array();
  for (const BaselineEntry& entry : updated.entries) entries.push_back(EncodeEntry(entry));
  if (!updated.support.empty()) json["support"] = ToJson(updated.support);
  WriteFile(FileBehind(path), FileText(json));
  return backup;
}

}  // namespace lockstep
