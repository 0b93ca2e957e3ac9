#include "harness/cli/checked_models.h"

#include <utility>

#include "harness/cli/console.h"

namespace lockstep::cli {
namespace {

constexpr uint64_t kMostBytesReadAhead = uint64_t{64} << 20;

// What a target is given for each whole 256 MiB of the model, beyond the usual limits.
constexpr int kStepBits = 28;
constexpr Seconds kTimePerStep{10};
constexpr int64_t kMibPerStep = 1536;

}  // namespace

CheckedModels::CheckedModels(std::span<const std::filesystem::path> paths,
                             const InputChoice& inputs, const TargetFlags& flags,
                             JobSettings& job) {
  const RunLimits usual = job.limits;
  uint64_t largest = 0;
  for (const std::filesystem::path& path : paths) {
    const std::vector<CaseSource> sources = SourcesOf(path, inputs);
    largest = std::max(largest, sources.front().model_size);
    const auto steps = static_cast<int64_t>(largest >> kStepBits);
    if (!flags.timeout) job.limits.timeout = usual.timeout + steps * kTimePerStep;
    if (!flags.memory_mib) job.limits.memory_mib = usual.memory_mib + steps * kMibPerStep;
    job_ = job;

    for (const auto& [k, source] : std::views::enumerate(sources)) {
      sources_.push_back(source);
      loaded_.emplace_back();
      if (k * source.model_size > kMostBytesReadAhead) continue;
      formats_.insert(loaded_.back().emplace(Load(sources_.size() - 1)).format);
      // Lets go of the file.
      sources_.back().load = nullptr;
    }
  }
}

std::vector<std::string> CheckedModels::paths() const {
  return {std::from_range, sources_ | std::views::transform(&CaseSource::path)};
}

LoadedCase CheckedModels::Take(size_t index) {
  std::optional<LoadedCase> loaded = std::exchange(loaded_[index], std::nullopt);
  return loaded ? *std::move(loaded) : Load(index);
}

LoadedCase CheckedModels::Load(size_t index) const {
  // The first target that reads the file gives the results of operators that Lockstep does not
  // know.
  const auto run_file =
      [&](const LoadedCase& unread,
          std::span<const runtime::AddedOutput> added) -> std::optional<std::vector<Tensor>> {
    for (const std::string& target : job_.targets) {
      Runner runner(target, job_.limits);
      if (runner.info().needs_only_file && runner.info().format == unread.format) {
        return RunWithAddedOutputs(runner, unread, added);
      }
    }
    return std::nullopt;
  };
  LoadedCase loaded = sources_[index].load(run_file);
  LogNotes(loaded.path, loaded.notes);
  AddOutputsOfOriginal(loaded);
  return loaded;
}

}  // namespace lockstep::cli
