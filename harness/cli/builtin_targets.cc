#include "harness/cli/builtin_targets.h"

#include <map>
#include <mutex>
#include <regex>
#include <utility>

#include "harness/runner/serve.h"
#include "harness/targets/installation.h"
#include "harness/targets/nnapi_target.h"
#include "harness/targets/python_environment.h"
#include "harness/targets/pytorch_module.h"
#include "harness/targets/round_trip_target.h"
#include "harness/targets/simd_target.h"
#include "harness/targets/target_file.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

TargetEntry FindBuiltin(std::string_view name) { return ResolveTarget(BuiltinTargets(), name); }

void AddSimdTargets(TargetRegistry& registry) {
  const std::vector<std::string> instruction_sets = runtime::InstructionSets();
  const auto add = [&](std::string name, std::string summary, const std::string& set,
                       int threads = 1) {
    registry.Add({std::move(name), std::move(summary), [=] {
                    return std::make_unique<SimdTarget>(set, runtime::StandardPipeline(), threads);
                  }});
  };
  add("simd", "Lockstep's runtime on the best instruction set", instruction_sets.front());
  for (const std::string& set : instruction_sets) {
    add("simd:" + set, "Lockstep's runtime on " + set, set);
  }
  add("simd:threads", "Lockstep's runtime on three threads", instruction_sets.front(), 3);
}

std::unique_ptr<Target> CreateSimdThrough(const Format& format) {
  if (format.name == "nnapi") {
    return CreateNnapiTarget(InstallPrefix() / "lib/libneuralnetworks.so", DescribeThrough(format));
  }
  if (format.name.ends_with(":narrow")) return CreateNarrowedTarget(format);
  return CreateRoundTripTarget(format);
}

std::unique_ptr<Target> CreateWitness() {
  return HostPython() != nullptr ? CreateHostPyTorchTarget(*HostPython()) : LoadPyTorchTarget();
}

// A file that cannot be read is an error only for those who ask for its target.
void AddShippedTargets(const fs::path& file, TargetRegistry& registry) {
  const std::string name = file.stem().stem();
  try {
    for (TargetEntry& entry : ReadTargetFile(file, name, FindBuiltin)) {
      entry.has_shipped_baseline = true;
      if (const PythonEnvironment* host = HostPython(); host && host->missing.contains(name)) {
        entry.create = [reason = host->missing.at(name)]() -> std::unique_ptr<Target> {
          Fail("{}", reason);
        };
      }
      registry.Add(std::move(entry));
    }
  } catch (const Error& error) {
    registry.Add({name, error.what(), [error]() -> std::unique_ptr<Target> { throw error; }});
  }
}

Baseline ReadShipped(const std::string& family, bool with_support) {
  const auto read = [&](std::string_view ending) {
    const fs::path file = ShippedFolder() / StrFormat("{}.{}.json", family, ending);
    return fs::exists(file) ? ReadBaseline(file) : Baseline();
  };
  return {read("baseline").entries, with_support ? read("support").support : SupportRecords()};
}

fs::path EnvironmentFile(const std::string& family) {
  return ShippedFolder() / (family + ".environment.yml");
}

// Whether it is NAME@RELEASE or NAME@RELEASE:VARIANT, for a shipped runtime.
bool NamesRelease(std::string_view name) {
  const std::string family = FamilyOf(name);
  return name.starts_with(family + '@') && !family.contains('/') &&
         fs::exists(EnvironmentFile(family)) && !fs::is_regular_file(name);
}

// It is the first that its environment has from PyPI.
std::string PinnedRelease(const std::string& family) {
  const std::string environment = ReadTextFile(EnvironmentFile(family));
  const size_t start = environment.find("==") + 2;
  return environment.substr(start, environment.find('\n', start) - start);
}

// The one that NAME alone means.
std::string DefaultRelease(const std::string& family) {
  const PythonEnvironment* host = HostPython();
  return host && host->runtimes.contains(family) ? host->runtimes.at(family).release
                                                 : PinnedRelease(family);
}

// Empty for the default release.
std::string OtherReleaseIn(std::string_view name) {
  if (!NamesRelease(name)) return "";
  const std::string family = FamilyOf(name);
  const std::string release(name.substr(0, name.find(':')).substr(family.size() + 1));
  if (release.empty() || release.find_first_not_of("0123456789.abcdeoprstv") != std::string::npos) {
    Fail("{:?} should name a release, as {}@1.2.3 does", name, family);
  }
  const bool is_missing = HostPython() != nullptr && HostPython()->missing.contains(family);
  return release == DefaultRelease(family) && !is_missing ? "" : release;
}

bool IsPinnedRelease(const std::string& name) {
  const std::string family = FamilyOf(name);
  if (!fs::exists(EnvironmentFile(family))) return true;
  const std::string other = OtherReleaseIn(name);
  return (other.empty() ? DefaultRelease(family) : other) == PinnedRelease(family);
}

void RequireRelease(const std::string& family, const std::string& release) {
  const std::string name = family + "@" + release;
  const fs::path folder = EnvironmentsFolder(release) / family;
  const PythonEnvironment* host = HostPython();
  if (fs::exists(folder) ||
      (host == nullptr && name == StrFormat("onnxruntime@{}", kBundledOnnxRuntime))) {
    return;
  }
  Fail("{} is not installed in {:?}; `{}` installs it", name, folder.native(),
       host != nullptr
           ? std::regex_replace(host->other_release.at(family), std::regex("<release>"), release)
           : "./run install " + name);
}

TargetEntry ResolveRelease(std::string_view name) {
  const std::string family = FamilyOf(name);
  const std::string release = OtherReleaseIn(name);
  const std::string stem(name.substr(0, name.find(':')));
  if (!release.empty()) RequireRelease(family, release);
  TargetRegistry variants;
  for (TargetEntry& entry :
       ReadTargetFile(ShippedFolder() / (family + ".target.json"), stem, FindBuiltin, release)) {
    entry.has_shipped_baseline = true;
    variants.Add(std::move(entry));
  }
  return variants.Find(name);
}

}  // namespace

TargetRegistry BuiltinTargets() {
  TargetRegistry registry;
  AddSimdTargets(registry);
  for (const Format& format : Formats()) {
    // The wheel has no LibTorch, and so cannot read back the PyTorch files that are written.
    if (!format.dialect || format.is_own || (format.load_libraries && HostPython() != nullptr))
      continue;
    registry.Add({"simd+" + format.name, "Lockstep's runtime through " + format.dialect({}).name,
                  [&format] { return CreateSimdThrough(format); }});
  }
  registry.Add({.name = std::string(kWitnessName),
                .summary = "PyTorch's eager CPU operators; the witness",
                .create = CreateWitness,
                .forkable = HostPython() == nullptr,
                .has_shipped_baseline = true});
  for (const fs::path& file : ShippedFiles(".target.json")) AddShippedTargets(file, registry);
  return registry;
}

TargetEntry ResolveTarget(const TargetRegistry& registry, std::string_view name) {
  if (registry.Contains(name)) return registry.Find(name);
  if (NamesRelease(name)) return ResolveRelease(name);
  if (name.ends_with(".so") || name.contains(".so.")) {
    if (!fs::exists(name)) Fail("there is no library {:?}", name);
    return {std::string(name), "An NNAPI library", [library = fs::absolute(name)] {
              return CreateForeignNnapiTarget(library, std::nullopt);
            }};
  }
  for (const std::string& path :
       {std::string(name), std::string(name.substr(0, name.rfind(':')))}) {
    if (!fs::is_regular_file(path)) continue;
    TargetRegistry in_file;
    for (TargetEntry& entry : ReadTargetFile(path, path, FindBuiltin))
      in_file.Add(std::move(entry));
    return in_file.Find(name);
  }
  if (name.contains('/') || name.ends_with(".json")) Fail("there is no target file {:?}", name);
  if (!fs::is_directory(ShippedFolder())) {
    Fail("unknown target {:?}; the folder {:?}, which holds the shipped targets, is missing", name,
         ShippedFolder().native());
  }
  return registry.Find(name);
}

void ServeIfWorker(int argc, char** argv, const TargetRegistry& registry) {
  ServeIfWorker(argc, argv, [&](std::string_view name) { return ResolveTarget(registry, name); });
}

const Baseline* ShippedBaselineOf(const TargetRegistry& registry, const std::string& name) {
  const std::string family = FamilyOf(name);
  if (!(registry.Contains(name) || NamesRelease(name)) || !registry.Contains(family) ||
      !registry.Find(family).has_shipped_baseline) {
    return nullptr;
  }
  // What the pinned release supports, an older one need not.
  const std::pair key = {family, IsPinnedRelease(name)};
  static std::mutex mutex;
  static std::map<std::pair<std::string, bool>, Baseline> loaded;
  const std::scoped_lock lock(mutex);
  if (!loaded.contains(key)) loaded[key] = ReadShipped(key.first, key.second);
  return &loaded[key];
}

}  // namespace lockstep
