#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/api/target.h"

namespace lockstep {

// The name of the target that runs beside the others on every case.
inline constexpr std::string_view kWitnessName = "pytorch";

// What a finding's repro.py needs in order to reach the target without Lockstep.
struct ReproFiles {
  // A Python module that defines load(path, threads, argument), and that argument as Python.
  std::string loader;
  std::string argument;
  // By name: the files that go beside repro.py.
  std::map<std::string, std::string> modules;
};

struct TargetEntry {
  // A family, and after a colon any variant: "simd:avx2". Variants share their findings' ids.
  std::string name;
  std::string summary;
  // Called only in a worker.
  std::function<std::unique_ptr<Target>()> create;
  // Whether a target that has been created but not yet used still works after a fork(): it has no
  // threads, and no connection to a device. After a crash it is then forked, and need not be
  // created again.
  bool forkable = false;
  // Whether Lockstep ships a baseline for it.
  bool has_shipped_baseline = false;
  // Without it, findings have no repro.py.
  std::function<std::optional<ReproFiles>()> repro_files;
  // For a target that compiles slowly: the least that --timeout defaults to.
  double timeout_seconds = 0;
};

// "litert" for "litert:builtin" and for "litert@2.3.0".
inline std::string FamilyOf(std::string_view target_name) {
  return std::string(target_name.substr(0, target_name.find_first_of(":@")));
}

// A worker is the same program started again, so it finds a target by name in the registry that its
// own main() builds. Nothing else has to cross the process boundary.
class TargetRegistry {
 public:
  // Throws if the name is taken.
  void Add(TargetEntry entry);
  // Throws an Error that lists the names.
  TargetEntry Find(std::string_view name) const;
  bool Contains(std::string_view name) const;
  std::span<const TargetEntry> entries() const { return entries_; }

 private:
  std::vector<TargetEntry> entries_;
};

// The runtime on each instruction set that this CPU has and through each format; PyTorch; and the
// shipped runtimes.
TargetRegistry BuiltinTargets();

}  // namespace lockstep
