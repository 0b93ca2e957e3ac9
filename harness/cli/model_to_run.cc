#include "harness/cli/model_to_run.h"

#include <algorithm>

#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "reports/model/text.h"

namespace lockstep::cli {

ModelToRun::ModelToRun(const std::filesystem::path& path, const InputFlags& inputs,
                       const JobSettings& settings) {
  const InputChoice choice = ParseInputFlags(inputs);
  const ModelFile file(ModelFileOf(path), choice.signature);
  for (const std::string& target : settings.targets) runners_.emplace_back(target, settings.limits);
  const bool only_inputs = std::ranges::all_of(runners_, [&](const Runner& runner) {
    return runner.info().needs_only_file && runner.info().format == file.format().name;
  });
  loaded_ = LoadCaseToRun(path, file, choice, only_inputs);
  model_.emplace(loaded_.format, std::exchange(loaded_.file, {}), loaded_.test_case.graph,
                 loaded_.folder);
  loaded_.test_case.graph = model_->graph();
  LogNotes(loaded_.path, loaded_.notes);
  for (const Runner& runner : runners_) {
    if (const auto note = ConversionNote(loaded_.format, runner.info().format)) {
      Log(OneLine(runner.target() + ": " + *note));
    }
  }
}

RunResult ModelToRun::RunOn(Runner& runner, Stopwatch* stopwatch) const {
  Case test_case = loaded_.test_case;
  test_case.spelling = test_case.spelling & runner.UsedSpellings();
  test_case.sequence = {};
  runner.BeginCase(&*model_);
  RunResult run = runner.Execute(test_case, stopwatch);
  runner.BeginCase();
  return run;
}

int ReportFailedRun(const Runner& runner, const RunFailure& failure) {
  Log(StrFormat("{}lockstep: {}: {}", failure.output, runner.target(), OneLine(failure.message)));
  return failure.kind == RunFailure::Kind::kUnsupported ? kExitNoVerdict : kExitFailed;
}

}  // namespace lockstep::cli
