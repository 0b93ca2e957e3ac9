#include "harness/targets/target_file.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <ranges>
#include <regex>
#include <utility>

#include "harness/targets/described_target.h"
#include "harness/targets/foreign_targets.h"
#include "harness/targets/installation.h"
#include "harness/targets/nnapi_target.h"
#include "harness/targets/python_environment.h"
#include "harness/targets/repro_files.h"
#include "reports/model/json.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

using Create = std::function<std::unique_ptr<Target>()>;

// What a target file is read against.
struct Surroundings {
  fs::path folder;
  FindTarget find;
  std::string release;
};

// "${NAME}" stands for an environment variable.
std::string Expanded(const JsonInput& input, const Surroundings& file) {
  static const std::regex kVariable(R"(\$\{(\w+)\})");
  std::string rest = input.Text();
  if (const auto path = PathInHostPython(rest, file.release)) return *path;
  std::string text;
  for (std::smatch match; std::regex_search(rest, match, kVariable); rest = match.suffix()) {
    const fs::path environments = EnvironmentsFolder(file.release);
    const char* value = match[1] == "LOCKSTEP_ENVIRONMENTS" ? environments.c_str()
                                                            : std::getenv(match.str(1).c_str());
    if (!value) input.Refuse(StrFormat("needs the variable {}, which is not set", match.str(1)));
    text += match.prefix().str() + value;
  }
  return text + rest;
}

Command CommandOf(const JsonInput& input, const Surroundings& file) {
  Command command = {.folder = file.folder};
  for (const JsonInput& word : input.Items()) command.words.push_back(Expanded(word, file));
  if (command.words.empty()) input.Refuse("is empty");
  return command;
}

const Format* WritableFormat(const JsonInput& input) {
  std::vector<std::string_view> names;
  for (const Format& format : Formats()) {
    if (format.write && format.dialect && !format.name.contains(':')) names.push_back(format.name);
  }
  return &FindFormat(names[input.Choice(names)]);
}

// A bare name is left for the system to find.
std::string LibraryOf(const JsonInput& input, const Surroundings& file) {
  const fs::path& folder = file.folder;
  const std::string name = Expanded(input, file);
  return name.contains('/') || fs::exists(folder / name) ? (folder / name).native() : name;
}

Create Adapter(const JsonInput& keys, const Surroundings& file) {
  const JsonInput input = keys["adapter"];
  input.AllowKeys({"command", "format"});
  return [command = CommandOf(input["command"], file), format = WritableFormat(input["format"])] {
    // So that an adapter on this machine finds lockstep_adapter.py.
    const char* path = std::getenv("PYTHONPATH");
    setenv("PYTHONPATH", (ShippedFolder().native() + (path ? StrFormat(":{}", path) : "")).c_str(),
           1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    return CreateAdapterTarget(command, *format);
  };
}

Create Converter(const JsonInput& keys, const Surroundings& file) {
  const JsonInput input = keys["converter"];
  input.AllowKeys({"command", "reads", "writes", "runtime"});
  const Format* to = WritableFormat(input["writes"]);
  std::string runtime = input.Find("runtime").transform(&JsonInput::Text).value_or("simd");
  if (runtime == "simd") runtime += "+" + to->name;
  if (runtime.contains(".json")) runtime = file.folder / runtime;
  return [command = CommandOf(input["command"], file), from = WritableFormat(input["reads"]), to,
          runtime, find = file.find] {
    std::unique_ptr<Target> target = find(runtime).create();
    const auto* loads_files = dynamic_cast<FileTarget*>(target.get());
    if (!loads_files || &loads_files->format() != to) {
      Fail("the converter's runtime {:?} does not load {} files", runtime, to->name);
    }
    return CreateConverterTarget(
        command, *from, std::unique_ptr<FileTarget>(static_cast<FileTarget*>(target.release())));
  };
}

Create OnnxRuntime(const JsonInput& keys, const Surroundings& file) {
  const JsonInput input = keys["onnxruntime"];
  input.AllowKeys({"library", "optimization"});
  const bool is_bundled = file.release == kBundledOnnxRuntime && HostPython() == nullptr;
  return [library = is_bundled ? "libonnxruntime.so.1" : LibraryOf(input["library"], file),
          level = input["optimization"].Choice(kOnnxRuntimeLevels)] {
    return CreateOnnxRuntimeTarget(library, level);
  };
}

Create NnapiLibrary(const JsonInput& keys, const Surroundings& file) {
  return [library = LibraryOf(keys["nnapi_library"], file),
          device = keys.Find("nnapi_device").transform(std::bind_back(Expanded, file))] {
    return CreateForeignNnapiTarget(library, device);
  };
}

struct WayIn {
  std::string_view key;
  Create (*read)(const JsonInput& keys, const Surroundings& file);
};

constexpr auto kWaysIn = std::to_array<WayIn>({{"adapter", Adapter},
                                               {"converter", Converter},
                                               {"nnapi_library", NnapiLibrary},
                                               {"onnxruntime", OnnxRuntime}});

template <class Set>
std::optional<Set> SetOf(const std::optional<JsonInput>& input, auto parse) {
  if (!input) return std::nullopt;
  Set set;
  for (const JsonInput& item : input->Items()) set.Insert(parse(item.Text()));
  return set;
}

Relaxation RelaxationOf(const JsonInput& input) {
  using enum Relaxation::Kind;
  input.AllowKeys({"kind", "ops", "dtypes", "amount", "reason"});
  const auto kind = static_cast<Relaxation::Kind>(input["kind"].Choice(Relaxation::kKindNames));
  const bool has_amount = kind == kUlps || kind == kAbsolute || kind == kSteps ||
                          kind == kWinograd || kind == kLargeWinograd || kind == kEarlyOverflow ||
                          kind == kShortReduction;
  const double amount = has_amount ? input["amount"].Real() : 0;
  if (amount < 0) input["amount"].Refuse("is negative");
  return {kind, SetOf<OpSet>(input.Find("ops"), ParseOp).value_or(OpSet::All()),
          SetOf<DTypeSet>(input.Find("dtypes"), ParseDType).value_or(kAllDTypes), amount,
          input["reason"].Text()};
}

// What all variants of that runtime are allowed.
std::vector<Relaxation> ShippedContract(const JsonInput& name) {
  const fs::path file = ShippedFolder() / (name.Text() + ".target.json");
  if (!std::ranges::contains(ShippedFiles(".target.json"), file))
    name.Refuse("names no shipped runtime");
  const Json json = ParseJson(ReadTextFile(file));
  return {std::from_range,
          JsonInput(json).ItemsOf("contract") | std::views::transform(RelaxationOf)};
}

Description DescriptionOf(const JsonInput& input, std::string variant) {
  Description description = {
      .family = input["name"].Text(),
      .variant = std::move(variant),
      .ops = SetOf<OpSet>(input.Find("ops"), ParseOp),
      .dtypes = SetOf<DTypeSet>(input.Find("dtypes"), ParseDType),
      .deterministic = input.Find("deterministic").transform(&JsonInput::Flag).value_or(true),
      .probed = input.Find("probe").transform(&JsonInput::Flag).value_or(true)};
  if (description.family.empty()) input["name"].Refuse("is empty");
  if (const std::optional<JsonInput> name = input.Find("contract_of")) {
    description.relaxations = ShippedContract(*name);
  }
  for (std::string_view key : {"contract", "further_contract"}) {
    for (const JsonInput& item : input.ItemsOf(key)) {
      description.relaxations.push_back(RelaxationOf(item));
    }
  }
  description.unknown_spellings =
      SetOf<Spelling>(input.Find("without_spellings"), [](const std::string& name) {
        return ParseSpelling({&name, 1}).Members().front();
      }).value_or(Spelling());
  for (const JsonInput& item : input.ItemsOf("workarounds")) {
    description.workarounds.emplace_back(kWorkaroundNames[item.Choice(kWorkaroundNames)]);
  }
  return description;
}

std::function<std::optional<ReproFiles>()> ReproFilesOf(const JsonInput& input,
                                                        const Surroundings& file,
                                                        const std::string& variant) {
  if (const std::optional<JsonInput> settings = input.Find("onnxruntime")) {
    return std::bind_front(ReproThroughPackage, "onnxruntime", (*settings)["optimization"].Text());
  }
  if (!input.Find("adapter")) return nullptr;
  return [command = CommandOf(input["adapter"]["command"], file), name = input["name"].Text(),
          variant] {
    const bool is_shipped = command.folder == ShippedFolder();
    return (is_shipped ? ReproThroughPackage(name, variant) : std::nullopt).or_else([&] {
      return ReproThroughAdapter(command);
    });
  };
}

double TimeoutOf(const JsonInput& input) {
  constexpr double kLongest = 86'400;
  const std::optional<JsonInput> seconds = input.Find("timeout_seconds");
  if (!seconds) return 0;
  if (seconds->Real() <= 0 || seconds->Real() > kLongest)
    seconds->Refuse("is not between 0 and a day");
  return seconds->Real();
}

TargetEntry EntryOf(const Json& json, const Surroundings& file, const std::string& name,
                    const std::string& variant = "") {
  const JsonInput input(json);
  input.AllowKeys({"schema_version", "name", "summary", "adapter", "converter", "onnxruntime",
                   "nnapi_library", "nnapi_device", "ops", "dtypes", "contract", "further_contract",
                   "contract_of", "probe", "timeout_seconds", "without_spellings", "workarounds",
                   "deterministic", "variants"});
  const auto is_taken = [&](const WayIn& way) { return input.Find(way.key).has_value(); };
  if (std::ranges::count_if(kWaysIn, is_taken) != 1) {
    Fail("it needs exactly one of the keys {:n:s}", kWaysIn | std::views::transform(&WayIn::key));
  }
  const WayIn& way = *std::ranges::find_if(kWaysIn, is_taken);
  if (input.Find("nnapi_device") && way.key != "nnapi_library") {
    input["nnapi_device"].Refuse("needs the key nnapi_library");
  }
  return {variant.empty() ? name : name + ":" + variant,
          input.Find("summary").transform(&JsonInput::Text).value_or(""),
          [create = way.read(input, file), description = DescriptionOf(input, variant)] {
            return Described(create(), description);
          },
          way.key == "onnxruntime",
          false,
          ReproFilesOf(input, file, variant),
          TimeoutOf(input)};
}

}  // namespace

std::vector<TargetEntry> ReadTargetFile(const fs::path& path, const std::string& name,
                                        const FindTarget& find, const std::string& release) {
  const std::string text = ReadTextFile(path);
  try {
    const Json json = ParseJson(text);
    const JsonInput input(json);
    input.CheckVersion(kTargetFileVersion);
    const Surroundings file = {fs::absolute(path).parent_path(), find, release};
    std::vector<TargetEntry> entries = {EntryOf(json, file, name)};
    const std::optional<JsonInput> variants = input.Find("variants");
    for (const std::string& variant : variants ? variants->Keys() : std::vector<std::string>()) {
      Json patched = json;
      patched.merge_patch(json["variants"][variant]);
      entries.push_back(EntryOf(patched, file, name, variant));
    }
    return entries;
  } catch (const Error& error) {
    Fail("cannot load the target file {:?}: {}", path.native(), std::string_view(error.what()));
  }
}

}  // namespace lockstep
