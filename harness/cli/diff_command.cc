// `diff`: loads and runs the two models, and says what harness/diff makes of them.
#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/campaign/output_folder.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/diff/compare.h"
#include "harness/diff/interface.h"
#include "reports/model/text.h"
#include "specs/io/files.h"

namespace lockstep::cli {
namespace {

constexpr size_t kMostPrintedLines = 5;
constexpr size_t kMostPrintedOperators = 6;

// A user's model on the target that runs it.
class DiffSide {
 public:
  DiffSide(LoadedCase loaded, const std::string& target, const RunLimits& limits)
      : loaded_(std::move(loaded)),
        model_(loaded_.format, std::exchange(loaded_.file, {}), loaded_.test_case.graph,
               loaded_.folder),
        runner_(target, limits) {
    loaded_.test_case = {model_.graph(), std::move(loaded_.test_case.inputs)};
    LogNotes(loaded_.path, loaded_.notes);
    if (const auto note = ConversionNote(loaded_.format, runner_.info().format)) {
      Log(OneLine(StrFormat("{}: {}: {}", loaded_.path.native(), target, *note)));
    }
    runner_.BeginCase(&model_);
  }

  const LoadedCase& loaded() const { return loaded_; }

  // Throws TargetUnavailable if the target does not run the model.
  diff::ModelRun Run() {
    RunResult run = Checked(loaded_.test_case);
    if (!run) {
      Log(run.error().output);
      throw TargetUnavailable(StrFormat("{} does not run {:?}: {}", runner_.target(),
                                        loaded_.path.native(), run.error().message));
    }
    return {loaded_.test_case, std::move(run->steps.front()), runner_.info().contract,
            loaded_.format != "torchscript"};
  }

  std::optional<std::vector<Tensor>> Observe(const std::vector<ValueId>& ids,
                                             std::vector<std::string>& notes) {
    RunResult run = Checked({model_.graph().WithOutputs(ids), loaded_.test_case.inputs});
    if (run && !runner_.info().format.empty()) {
      notes.push_back(
          StrFormat("The layers come from {} running Lockstep's rewrite of the converted model.",
                    runner_.target()));
    }
    if (run) return std::move(run->steps.front());
    notes.push_back(StrFormat(
        "The layers are computed by simd, since {} does not run the model with them as outputs: {}",
        runner_.target(), run.error().message));
    return std::nullopt;
  }

 private:
  RunResult Checked(const Case& test_case) {
    RunResult run = runner_.Execute(test_case);
    const Graph& graph = test_case.graph;
    const auto fits = [&](const Tensor& tensor, ValueId id) {
      return tensor.dtype() == graph.TypeOf(id).dtype && tensor.shape() == graph.TypeOf(id).shape;
    };
    if (!run || std::ranges::equal(run->first(), graph.outputs(), fits)) return run;
    return std::unexpected(RunFailure{RunFailure::Kind::kWrongOutputCount,
                                      "its outputs have other types than the model declares"});
  }

  LoadedCase loaded_;
  UserModel model_;
  Runner runner_;
};

// The converted model, read for the original's inputs.
LoadedCase LoadConverted(const std::filesystem::path& path, const Case& original) {
  const ModelFile file(ModelFileOf(path));
  runtime::Model model = file.Read(diff::InputsLike(original));
  std::vector<Tensor> inputs = diff::ConvertInputs(original, model.graph);
  auto [contents, folder] = file.Contents();
  return {.path = path,
          .test_case = {std::move(model.graph), std::move(inputs)},
          .notes = std::move(model.notes),
          .format = file.format().name,
          .file = std::move(contents),
          .folder = std::move(folder)};
}

std::string Decibels(double db) {
  if (std::abs(db) == diff::Distance::kMostDb) return db > 0 ? "exact" : "no match";
  return StrFormat("{:.1f} dB", db);
}

void PrintLayer(std::string_view label, const DiffLayer& layer) {
  const std::string other =
      layer.converted == layer.original ? "" : StrFormat(" -> {:?}", layer.converted);
  PrintLine("{} {:?}{} ({})", label, layer.original, other,
            layer.original_operators.empty()
                ? "a change of layout or dtype"
                : Join(layer.original_operators, ", ", kMostPrintedOperators));
  std::string line = "its own error: " + Decibels(layer.local_sqnr_db);
  if (layer.local_steps) line += StrFormat(", or {:.2f} steps RMS", *layer.local_steps);
  if (layer.allowed_sqnr_db)
    line += "; roundings explain down to " + Decibels(*layer.allowed_sqnr_db);
  PrintLine("    {}", line);
  for (const std::string& text : layer.observations | std::views::take(kMostPrintedLines)) {
    PrintLine("    {}", OneLine(text));
  }
}

void PrintDiff(const DiffReport& report) {
  const auto unpaired = std::ranges::count(report.unpaired, "original", &UnpairedTensor::model);
  PrintLine("Layers paired: {}. Tensors unpaired: {} of the original, {} of the converted model.",
            report.layers.size(), unpaired, std::ssize(report.unpaired) - unpaired);
  for (const DiffOutput& output : report.outputs) {
    PrintLine("{} output {:?}: {}", output.passed ? "ok  " : "FAIL", output.original,
              output.converted ? StrFormat("{}, budget {}", Decibels(*output.sqnr_db),
                                           Decibels(*output.budget_db))
                               : "the converted model has no output of its size");
  }
  constexpr std::array kLabels = {"LOSS", "LOSS", "CLIPS", "FAULT"};
  for (size_t k : report.suspects | std::views::take(kMostPrintedLines)) {
    PrintLayer(kLabels[std::to_underlying(report.layers[k].cause)], report.layers[k]);
  }
  if (report.suspects.size() > kMostPrintedLines) {
    PrintLine("The report has {} more.", report.suspects.size() - kMostPrintedLines);
  }
  if (report.suspects.empty()) {
    const auto worst = std::ranges::min_element(report.layers, {}, &DiffLayer::local_sqnr_db);
    PrintLine("No layer is at fault.");
    if (worst != report.layers.end() && worst->cause != Loss::kRounding)
      PrintLayer("The one that loses most is", *worst);
  }
  for (const std::string& note : report.notes) PrintLine("{}", OneLine(note));
  for (const std::string& reason : report.no_verdict) PrintLine("No verdict: {}", OneLine(reason));
}

}  // namespace

int Diff(const DiffFlags& flags, const TargetRegistry& registry) {
  const OutputFolder out(flags.out, LogSetAside);
  // First, so that a refused command leaves no earlier result in its place.
  out.SetAside(std::array<std::string, 2>{"diff.json", "diff.html"});
  if (flags.targets.targets.size() > 2) {
    Fail("diff takes one --target for both models, or one for each");
  }
  if (flags.min_sqnr && !std::isless(std::abs(*flags.min_sqnr), diff::Distance::kMostDb)) {
    Fail("--min-sqnr takes decibels, such as 30, not {}", *flags.min_sqnr);
  }
  const JobSettings job = ApplyTargetFlags(flags.targets, registry);
  std::vector<LoadedCase> cases = LoadCases(flags.original, ParseInputFlags(flags.inputs));
  std::vector<std::string> notes;
  if (cases.size() > 1)
    notes.push_back(StrFormat("Only the first of {} sets of inputs was used.", cases.size()));
  DiffSide original(std::move(cases.front()), job.targets.front(), job.limits);
  DiffSide converted(LoadConverted(flags.converted, original.loaded().test_case),
                     job.targets.back(), job.limits);

  diff::Settings settings = {flags.min_sqnr, original.loaded().random_inputs};
  if (job.targets.back() != "simd") {
    settings.observe = [&](const std::vector<ValueId>& ids) {
      return converted.Observe(ids, notes);
    };
  }
  const diff::ModelRun before = original.Run();
  DiffReport report = diff::Compare(before, converted.Run(), settings);
  report.original.path = flags.original;
  report.original.target = job.targets.front();
  report.converted.path = flags.converted;
  report.converted.target = job.targets.back();
  report.notes.append_range(notes);

  WriteFile(out.path() / "diff.html", DiffPageText(report));
  WriteFile(out.path() / "diff.json", DiffJsonText(report));
  PrintDiff(report);
  PrintLine("Report: {}", OneLine(std::filesystem::absolute(out.path() / "diff.html").native()));
  return report.ExitStatus();
}

}  // namespace lockstep::cli
