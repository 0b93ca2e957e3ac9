// `diff`: loads and runs the two models, and says what harness/diff makes of them.
#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "harness/campaign/output_folder.h"
#include "harness/check/model_under_check.h"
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
  DiffSide(LoadedCase loaded, Runner& runner)
      : names_every_tensor_(loaded.format != "torchscript"),
        model_(Logged(std::move(loaded), runner)),
        runner_(runner) {}

  const Case& test_case() const { return model_.test_case(); }

  // Throws TargetUnavailable if the target does not run the model.
  diff::ModelRun Run() const {
    RunResult run = RunWith({});
    if (!run) {
      throw TargetUnavailable(StrFormat("{} does not run {:?}: {}", runner_.target(), model_.path(),
                                        run.error().Reason()));
    }
    return {test_case(), std::move(run->steps.front()), runner_.info().contract,
            names_every_tensor_};
  }

  // The notes and this side must outlive it.
  diff::Observer Observer(std::vector<std::string>& notes) const {
    const auto run = [&](std::span<const ValueId> added) -> std::optional<std::vector<Tensor>> {
      RunResult result = RunWith(added);
      if (result) return std::move(result->steps.front());
      notes.push_back(
          StrFormat("The layers are computed by simd, since {} does not run the model with them as "
                    "outputs: {}",
                    runner_.target(), result.error().Reason()));
      return std::nullopt;
    };
    return {[this](ValueId id) { return model_.CanExpose(id); }, run};
  }

 private:
  static LoadedCase Logged(LoadedCase loaded, const Runner& runner) {
    LogNotes(loaded.path, loaded.notes);
    if (const auto note = ConversionNote(loaded.format, runner.info().format)) {
      Log(OneLine(StrFormat("{}: {}: {}", loaded.path.native(), runner.target(), *note)));
    }
    loaded.test_case.spelling = {};
    MakeStatic(loaded);
    return loaded;
  }

  RunResult RunWith(std::span<const ValueId> added) const {
    runner_.BeginCase(model_.user_model().get());
    RunResult run = model_.Run(runner_, added, {test_case().inputs}, {.guard_memory = false});
    runner_.BeginCase();
    const Graph& graph = model_.graph();
    std::vector ids(std::from_range, graph.outputs());
    ids.append_range(added);
    const auto fits = [&](const Tensor& tensor, ValueId id) {
      return tensor.dtype() == graph.TypeOf(id).dtype && tensor.shape() == graph.TypeOf(id).shape;
    };
    if (!run || std::ranges::equal(run->first(), ids, fits)) return run;
    return std::unexpected(RunFailure{RunFailure::Kind::kWrongOutputCount,
                                      "its outputs have other types than the model declares"});
  }

  bool names_every_tensor_;
  ModelUnderCheck model_;
  Runner& runner_;
};

// The converted model, read for the original's inputs.
LoadedCase LoadConverted(const std::filesystem::path& path, const Case& original,
                         const std::string& signature) {
  const Format* format = FormatOfName(ModelFileOf(path));
  const ModelFile file(ModelFileOf(path), format && format->with_signature ? signature : "");
  runtime::Model model = file.Read(diff::InputsLike(original));
  std::vector<Tensor> inputs = diff::ConvertInputs(original, model.graph);
  auto [contents, folder] = file.Contents();
  return {.path = path,
          .test_case = {std::move(model.graph), std::move(inputs)},
          .notes = std::move(model.notes),
          .format = file.format().name,
          .file = std::move(contents),
          .folder = std::move(folder),
          .file_nodes = std::move(model.file_nodes)};
}

DiffReport DiffOn(LoadedCase loaded, const DiffFlags& flags, std::deque<Runner>& runners) {
  diff::Settings settings = {flags.min_sqnr, loaded.random_inputs};
  const DiffSide original(std::move(loaded), runners.front());
  const DiffSide converted(
      LoadConverted(flags.converted, original.test_case(), flags.inputs.signature), runners.back());
  std::vector<std::string> notes;
  if (runners.back().target() != "simd") settings.observer = converted.Observer(notes);
  const diff::ModelRun before = original.Run();
  DiffReport report = diff::Compare(before, converted.Run(), settings);
  report.original.path = flags.original;
  report.original.target = runners.front().target();
  report.converted.path = flags.converted;
  report.converted.target = runners.back().target();
  report.notes.append_range(notes);
  return report;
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
  const std::vector<CaseSource> samples = SourcesOf(flags.original, ParseInputFlags(flags.inputs));
  std::deque<Runner> runners;
  for (const std::string& target : job.targets) runners.emplace_back(target, job.limits);

  // The report is of the first sample that fails, or else of the first that gets no verdict.
  DiffReport report;
  for (size_t k = 0; k < samples.size() && !report.failed; ++k) {
    DiffReport next = DiffOn(samples[k].load({}), flags, runners);
    if (samples.size() > 1) {
      next.notes.push_back(StrFormat("This is sample {} of {}, {:?}.", k + 1, samples.size(),
                                     samples[k].path.native()));
    }
    if (k == 0 || next.failed || next.ExitStatus() > report.ExitStatus()) report = std::move(next);
  }

  WriteFile(out.path() / "diff.html", DiffPageText(report));
  WriteFile(out.path() / "diff.json", DiffJsonText(report));
  PrintDiff(report);
  PrintLine("Report: {}", OneLine(std::filesystem::absolute(out.path() / "diff.html").native()));
  return report.ExitStatus();
}

}  // namespace lockstep::cli
