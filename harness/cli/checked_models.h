#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "harness/campaign/job.h"
#include "harness/cli/commands.h"

namespace lockstep::cli {

// The cases that `check` was given: one for each model and sample.
class CheckedModels {
 public:
  // Reads every model. Raises the job's limits to suit the largest, unless the flags set them.
  CheckedModels(std::span<const std::filesystem::path> paths, const InputChoice& inputs,
                std::span<const std::string> feeds, const TargetFlags& flags, JobSettings& job);

  std::vector<std::string> paths() const;
  const std::set<std::string>& formats() const { return formats_; }

  // Once for each index, on any thread.
  LoadedCase Take(size_t index);

 private:
  LoadedCase Load(size_t index) const;

  JobSettings job_;
  std::vector<CaseSource> sources_;
  // By index. Further samples of a large model are read when their turn comes.
  std::vector<std::optional<LoadedCase>> loaded_;
  std::set<std::string> formats_;
};

}  // namespace lockstep::cli
