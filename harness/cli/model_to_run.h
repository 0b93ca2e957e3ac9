// What `exec` and `bench` share: a user's model, and targets that run it and are not judged.
#pragma once

#include <deque>
#include <filesystem>

#include "harness/campaign/job.h"
#include "harness/cli/commands.h"

namespace lockstep::cli {

class ModelToRun {
 public:
  // Starts the targets, and reads as much of the model as they need.
  ModelToRun(const std::filesystem::path& path, const InputFlags& inputs,
             const JobSettings& settings);

  const LoadedCase& loaded() const { return loaded_; }
  std::deque<Runner>& runners() { return runners_; }

  // A target that reads the model's format is given the user's own file.
  RunResult RunOn(Runner& runner, Stopwatch* stopwatch = nullptr) const;

 private:
  std::deque<Runner> runners_;
  LoadedCase loaded_;
  std::optional<UserModel> model_;
};

// Says why a model gave no outputs, and returns the exit status for that.
int ReportFailedRun(const Runner& runner, const RunFailure& failure);

}  // namespace lockstep::cli
