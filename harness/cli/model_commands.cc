// The commands that judge nothing.
#include <algorithm>
#include <exception>
#include <ranges>
#include <set>

#include "generators/conformance/suite.h"
#include "harness/campaign/output_folder.h"
#include "harness/cli/console.h"
#include "harness/cli/flag_values.h"
#include "harness/cli/model_to_run.h"
#include "harness/cli/open_model.h"
#include "reference/converters/passes/passes.h"
#include "reports/model/text.h"
#include "runtime_under_test/converters/common/narrowing.h"
#include "specs/io/case_folder.h"
#include "specs/io/files.h"
#include "specs/io/npy.h"
#include "specs/ir/graph_text.h"

namespace lockstep::cli {
namespace {

// The notes are those on its first instance.
Bytes Converted(Model model, const Format& format, bool narrows, std::vector<std::string>& notes) {
  // The file must run on the format's own runtimes.
  const WriteOptions options = {{}, Workarounds::All()};
  std::vector<std::string> of_instance;
  for (Graph& graph : model.instances | std::views::reverse) {
    of_instance.clear();
    if (narrows) {
      runtime::Model narrow = runtime::Narrow(graph);
      graph = std::move(narrow.graph);
      of_instance = std::move(narrow.notes);
    }
    for (const auto pass : {WithoutErf, WithIntegerOperators}) {
      if (format.dialect && !format.is_own)
        graph = pass(graph, format.dialect(options), of_instance);
    }
  }
  notes.append_range(of_instance);
  return format.write(model, options).bytes;
}

}  // namespace

int Exec(const ExecFlags& flags, const TargetRegistry& registry) {
  ModelToRun model(flags.model, flags.inputs, ApplyTargetFlags(flags.targets, registry));
  const LoadedCase& loaded = model.loaded();
  const std::vector<Tensor>& inputs = loaded.test_case.inputs;
  const OutputFolder out(flags.out, LogSetAside);
  Runner& runner = model.runners().front();
  const RunResult run = model.RunOn(runner);
  if (!run) return ReportFailedRun(runner, run.error());
  const std::vector<Tensor>& outputs = run->first();

  // Inputs that are in no file of their own are written too, or the outputs would be of no use.
  const bool made_up = loaded.random_inputs ||
                       (flags.inputs.files.empty() && !std::filesystem::is_directory(flags.model));
  std::vector<std::string> names;
  std::vector<const Tensor*> tensors;
  for (size_t k = 0; made_up && k < inputs.size(); ++k) {
    names.push_back(InputFileName(k));
    tensors.push_back(&inputs[k]);
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    names.push_back(OutputFileName(k));
    tensors.push_back(&outputs[k]);
  }
  out.SetAside(names);
  for (size_t i = 0; i < names.size(); ++i) {
    WriteFile(out.path() / names[i], EncodeNpy(*tensors[i]));
    PrintLine("{}: {} = {}", OneLine((out.path() / names[i]).native()), tensors[i]->type(),
              ElementsToString(*tensors[i]));
  }
  return EXIT_SUCCESS;
}

int Convert(const ConvertFlags& flags) {
  const Format& format = FormatToWrite(flags.to);
  if (std::filesystem::exists(flags.to) && std::filesystem::exists(flags.from) &&
      std::filesystem::equivalent(ModelFileOf(flags.from), flags.to)) {
    Fail("{:?} would be written over itself", flags.to.native());
  }
  const InputChoice choice = ParseInputFlags(flags.inputs);
  std::optional<runtime::Model> usual;
  std::exception_ptr unread;
  try {
    usual = LoadModel(flags.from, choice);
    LogNotes(flags.from, usual->notes);
  } catch (const Error&) {
    // It may only lack the sizes of its inputs.
    if (!choice.files.empty() || !choice.shapes.empty()) throw;
    unread = std::current_exception();
  }
  std::vector<std::string> notes;
  std::optional<Bytes> file;
  try {
    const ModelFile source(ModelFileOf(flags.from), choice.signature);
    // --shape fixes the sizes.
    auto open = choice.shapes.empty() ? ReadAtSeveralSizes(source, usual ? &*usual : nullptr)
                                      : std::nullopt;
    if (open) file = Converted(*std::move(open), format, flags.narrow, notes);
  } catch (const Error& error) {
    notes = {StrFormat("Its open sizes cannot stay open: {}", std::string_view(error.what()))};
    if (unread && dynamic_cast<const ExportError*>(&error) != nullptr) LogNotes(flags.from, notes);
  }
  if (!file && unread) std::rethrow_exception(unread);
  WriteFile(flags.to, file ? *file : Converted(usual.value().graph, format, flags.narrow, notes));
  LogNotes(flags.from, notes);
  return EXIT_SUCCESS;
}

int Show(const std::filesystem::path& path, const InputFlags& inputs) {
  const runtime::Model model = LoadModel(path, ParseInputFlags(inputs));
  LogNotes(path, model.notes);
  Print(ToString(model.graph));
  return EXIT_SUCCESS;
}

int ListPairs() {
  std::set<std::pair<Op, DType>> pairs;
  const ConformanceSuite suite(Support::Of());
  for (const auto& subject : suite.subjects()) pairs.emplace(subject.op, subject.dtype);
  for (const auto& [op, dtype] : pairs) PrintLine("{}:{}", op, dtype);
  return EXIT_SUCCESS;
}

int ListTargets(const TargetRegistry& registry) {
  size_t width = 0;
  for (const TargetEntry& entry : registry.entries()) width = std::max(width, entry.name.size());
  for (const TargetEntry& entry : registry.entries()) {
    PrintLine("{:{}}  {}", entry.name, width, entry.summary);
  }
  return EXIT_SUCCESS;
}

}  // namespace lockstep::cli
