#include "reports/baseline/baseline.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <system_error>

#include "reports/model/json.h"
#include "reports/model/text.h"
#include "specs/io/files.h"
#include "specs/io/lsir.h"
#include "specs/io/npy.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

std::string ToHex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (std::byte byte : bytes) {
    hex += kDigits[std::to_integer<size_t>(byte) / 16];
    hex += kDigits[std::to_integer<size_t>(byte) % 16];
  }
  return hex;
}

auto DecodeHex(const JsonInput& input, auto decode) {
  const std::string hex = input.Text();
  if (hex.size() % 2 != 0) input.Refuse("is damaged: it has an odd number of digits");
  Bytes bytes;
  for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
      input.Refuse("is damaged: it should be all hexadecimal digits");
    }
    bytes.push_back(std::byte{byte});
  }
  try {
    return decode(bytes);
  } catch (const Error& error) {
    input.Refuse(StrFormat("cannot be loaded: {}", error.what()));
  }
}

Json EncodeReproducer(const Case& reproducer) {
  Json json;
  json["graph"] = Lines(ToString(reproducer.graph));
  json["inputs"] = InputLines(reproducer);
  json["model_lsir"] = ToHex(EncodeGraph(reproducer.graph));
  Json& arrays = json["inputs_npy"] = Json::array();
  for (const Tensor& input : reproducer.inputs) arrays.push_back(ToHex(EncodeNpy(input)));
  if (!reproducer.spelling.empty()) json["spelling"] = NamesOf(reproducer.spelling);
  return json;
}

Case DecodeReproducer(const JsonInput& input) {
  input.AllowKeys({"graph", "inputs", "model_lsir", "inputs_npy", "spelling"});
  Case reproducer = {
      DecodeHex(input["model_lsir"], [](const Bytes& bytes) { return DecodeGraph(bytes); })};
  const std::span<const ValueId> ids = reproducer.graph.inputs();
  const std::vector<JsonInput> arrays = input["inputs_npy"].Items();
  if (arrays.size() != ids.size()) {
    input["inputs_npy"].Refuse(
        StrFormat("has {} arrays, but the model takes {}", arrays.size(), ids.size()));
  }
  for (size_t k = 0; k < ids.size(); ++k) {
    reproducer.inputs.push_back(DecodeHex(arrays[k], [&](const Bytes& bytes) {
      return DecodeNpy(bytes, reproducer.graph.TypeOf(ids[k]));
    }));
  }
  if (const std::optional<JsonInput> spelling = input.Find("spelling")) {
    for (const JsonInput& name : spelling->Items()) {
      reproducer.spelling.Insert(static_cast<Respelling>(name.Choice(kRespellingNames)));
    }
  }
  return reproducer;
}

Json EncodeEntry(const BaselineEntry& entry) {
  Json json;
  json["id"] = entry.id;
  json["note"] = entry.note;
  if (!entry.title.empty()) json["title"] = entry.title;
  if (!entry.family.empty()) json["family"] = entry.family;
  if (entry.flaky) json["flaky"] = true;
  for (const FindingPattern& pattern : entry.also) json["also"].push_back(EncodePattern(pattern));
  if (entry.reproducer) json["reproducer"] = EncodeReproducer(*entry.reproducer);
  return json;
}

BaselineEntry DecodeEntry(const JsonInput& input) {
  input.AllowKeys({"id", "note", "title", "family", "flaky", "also", "reproducer"});
  const auto text = [&](std::string_view key) {
    return input.Find(key).transform(&JsonInput::Text).value_or("");
  };
  std::string id = input["id"].Text();
  for (char& c : id) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (!IsFindingId(id)) {
    input["id"].Refuse(StrFormat("should be twelve hexadecimal digits, but is {:?}", text("id")));
  }
  if (input.Find("also") && text("family").empty())
    input["also"].Refuse("needs a family beside it");
  return {id,
          text("family"),
          text("title"),
          text("note"),
          input.Find("reproducer").transform(DecodeReproducer),
          {std::from_range, input.ItemsOf("also") | std::views::transform(DecodePattern)},
          input.Find("flaky").transform(&JsonInput::Flag).value_or(false)};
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

bool BaselineEntry::Covers(const Finding& finding) const {
  const auto matches = [&](const FindingPattern& pattern) { return Matches(pattern, finding); };
  // All unattributed findings of a kind share one id. An entry matches it only if it has no
  // reproducer, which means that a user wrote it by hand to hide them all.
  const bool has_its_id = id == finding.id && !(reproducer && IsUnattributed(finding));
  return has_its_id || (family == finding.family && std::ranges::any_of(also, matches));
}

BaselineEntry EntryFor(const Finding& finding) {
  return {finding.id, finding.family, Title(finding), finding.note, finding.reproducer,
          {},         finding.flaky};
}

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
