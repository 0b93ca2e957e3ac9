#include "harness/api/registry.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/targets/nnapi_target.h"
#include "harness/targets/installation.h"
#include "harness/targets/file_target.h"
#include "harness/targets/pytorch_module.h"
#include "harness/targets/simd_target.h"
#include "harness/targets/target_file.h"
#include "runtime_under_test/runtime.h"

namespace lockstep {

void TargetRegistry::Add(TargetEntry entry) {
  if (std::ranges::contains(entries_, entry.name, &TargetEntry::name)) {
    Fail("there is already a target named {:?}", entry.name);
  }
  entries_.push_back(std::move(entry));
}

TargetEntry TargetRegistry::Find(std::string_view name) const {
  const auto among = [&](std::span<const TargetEntry> entries, std::string_view place) {
    const auto entry = std::ranges::find(entries, name, &TargetEntry::name);
    if (entry != entries.end()) return *entry;
    Fail("unknown target {:?}; the targets {} are {:n:s}", name, place,
         entries | std::views::transform(&TargetEntry::name));
  };
  if (!std::ranges::contains(entries_, name, &TargetEntry::name)) {
    if (name.ends_with(".so") || name.contains(".so.")) {
      if (!std::filesystem::exists(name)) Fail("there is no library {:?}", name);
      return {std::string(name), "An NNAPI library",
              std::bind_front(CreateForeignNnapiTarget, std::filesystem::absolute(name))};
    }
    for (const std::string& path :
         {std::string(name), std::string(name.substr(0, name.rfind(':')))}) {
      if (std::filesystem::is_regular_file(path))
        return among(ReadTargetFile(path, path), "in that file");
    }
    if (name.contains('/') || name.ends_with(".json")) Fail("there is no target file {:?}", name);
  }
  return among(entries_, "on this machine");
}

TargetRegistry BuiltinTargets() {
  TargetRegistry registry;
  const std::vector<std::string> instruction_sets = runtime::InstructionSets();
  const auto add_simd = [&](std::string name, std::string summary, const std::string& set,
                            int threads = 1) {
    registry.Add({std::move(name), std::move(summary), [=] {
                    return std::make_unique<SimdTarget>(set, runtime::StandardPipeline(), threads);
                  }});
  };
  add_simd("simd", "Lockstep's runtime on the best instruction set", instruction_sets.front());
  for (const std::string& set : instruction_sets) {
    add_simd("simd:" + set, "Lockstep's runtime on " + set, set);
  }
  add_simd("simd:threads", "Lockstep's runtime on three threads", instruction_sets.front(), 3);
  for (const Format& format : Formats()) {
    if (!format.dialect) continue;
    registry.Add({"simd+" + format.name,
                  std::format("Lockstep's runtime through {}", format.dialect({}).name),
                  format.create_target ? format.create_target
                                       : [&format] { return CreateRoundTripTarget(format); }});
  }
  registry.Add({.name = std::string(kWitnessName),
                .summary = "PyTorch's eager CPU operators; the witness on every case",
                .create = LoadPyTorchTarget,
                .forkable = true});
  for (const std::filesystem::path& file : ShippedFiles(".target.json")) {
    for (TargetEntry& entry : ReadTargetFile(file, file.stem().stem()))
      registry.Add(std::move(entry));
  }
  return registry;
}

}  // namespace lockstep
