#include "harness/cli/checked_models.h"

#include <ranges>
#include <utility>

#include "harness/cli/console.h"
#include "harness/cli/feeds.h"

namespace lockstep::cli {
namespace {

constexpr uint64_t kMostBytesReadAhead = uint64_t{64} << 20;

// What a target is given for each whole 256 MiB of the model, beyond the usual limits.
constexpr int kStepBits = 28;
constexpr Seconds kTimePerStep{10};
constexpr int64_t kMibPerStep = 1536;

// Runs the steps in turn on the first target, whose own outputs each step is then judged from.
void Feed(std::span<const CaseSource> steps, std::span<const std::string> feeds,
          const JobSettings& job) {
  if (steps.size() < 2) Fail("--feed needs several samples, one for each step");
  Runner runner(job.targets.front(), job.limits);
  for (const auto& [step, next] : steps | std::views::pairwise) {
    const LoadedCase loaded = step.load({});
    const UserModel model(loaded.format, loaded.file, loaded.test_case.graph, loaded.folder);
    runner.BeginCase(&model);
    const Case own = {model.graph(), loaded.test_case.inputs};
    const RunResult run =
        WithOutputsCounted(runner.RunUserModel(own, {own.inputs}, {.guard_memory = false}),
                           own.graph.outputs().size());
    runner.BeginCase();
    if (!run) {
      Fail("{} gives {:?} no outputs to feed; check that step alone: {}", runner.target(),
           step.path.native(), run.error().Reason());
    }
    next.feed(FedArrays(feeds, loaded, run->first()));
  }
}

}  // namespace

CheckedModels::CheckedModels(std::span<const std::filesystem::path> paths,
                             const InputChoice& inputs, std::span<const std::string> feeds,
                             const TargetFlags& flags, JobSettings& job) {
  const RunLimits usual = job.limits;
  uint64_t largest = 0;
  for (const std::filesystem::path& path : paths) {
    const std::vector<CaseSource> sources = SourcesOf(path, inputs);
    largest = std::max(largest, sources.front().model_size);
    const auto steps = static_cast<int64_t>(largest >> kStepBits);
    if (!flags.timeout) job.limits.timeout = usual.timeout + steps * kTimePerStep;
    if (!flags.memory_mib) job.limits.memory_mib = usual.memory_mib + steps * kMibPerStep;
    job_ = job;

    if (!feeds.empty()) Feed(sources, feeds, job_);
    for (const auto& [k, source] : std::views::enumerate(sources)) {
      sources_.push_back(source);
      loaded_.emplace_back();
      if (k * source.model_size > kMostBytesReadAhead) continue;
      formats_.insert(loaded_.back().emplace(Load(sources_.size() - 1)).format);
      // Lets go of the file.
      sources_.back() = {source.path};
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
