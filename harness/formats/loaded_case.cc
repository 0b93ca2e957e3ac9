#include "harness/formats/loaded_case.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "harness/formats/random_inputs.h"
#include "harness/formats/samples.h"
#include "reference/evaluation/flatten.h"
#include "reference/evaluation/specialize.h"
#include "specs/io/case_folder.h"
#include "specs/io/lsir.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// The tensor files of one run.
struct DataSet {
  // Empty if the user chose them.
  fs::path folder;
  InputChoice inputs;
  // Whether the user chose several.
  bool is_sample = false;

  std::optional<fs::path> FileOf(std::string_view role, size_t k) const {
    return folder.empty() ? std::nullopt : FindTensorFile(folder, StrFormat("{}_{}", role, k));
  }
};

std::vector<DataSet> DataSetsOf(const fs::path& path, const InputChoice& choice) {
  std::vector<DataSet> sets;
  for (InputChoice& sample : SamplesOf(choice)) sets.push_back({{}, std::move(sample), true});
  if (!sets.empty()) return sets;
  if (!choice.files.empty() || !choice.shapes.empty() || !choice.signature.empty() ||
      !fs::is_directory(path)) {
    return {{.inputs = choice}};
  }
  std::vector<fs::path> folders;
  // Those of a .lsir file are its sequence.
  for (const fs::path& folder : fs::directory_iterator(path)) {
    if (!fs::is_directory(folder)) continue;
    const bool is_set =
        folder.filename().native().starts_with("test_data_set_") ||
        (ModelFileOf(path).filename() != kModelFileName && FindTensorFile(folder, "input_0"));
    if (is_set) folders.push_back(folder);
  }
  // So that step 10 follows step 9.
  std::ranges::sort(folders, {}, [](const fs::path& folder) {
    return std::pair(folder.native().size(), folder);
  });
  const auto own = std::ranges::stable_partition(folders, [](const fs::path& folder) {
    return folder.filename().native().starts_with("before_");
  });
  if (folders.empty() || FindTensorFile(path, "input_0")) folders.insert(own.begin(), path);
  for (const fs::path& folder : folders) sets.push_back({folder});
  for (DataSet& set : sets) {
    while (const auto file = set.FileOf("input", set.inputs.files.size())) {
      set.inputs.files.push_back(*file);
    }
  }
  return sets;
}

GivenInputs InputsOf(const DataSet& set, const ModelFile& model) {
  try {
    return GivenInputs(set.inputs);
  } catch (const Error&) {
    // An input may be of a kind that only an unsupported model takes, and then that is the cause.
    model.RefuseIfUnsupported();
    throw;
  }
}

Tensor ReadOutput(const fs::path& file, const TensorType& type) {
  StoredArray stored = ReadArrays(file).front();
  // Benchmark tools dump their outputs flat.
  if (auto* array = std::get_if<Tensor>(&stored.contents);
      array != nullptr && array->shape() == Shape{type.element_count()}) {
    *array = Tensor(array->type().WithShape(type.shape), array->bytes());
  }
  return stored.As(type);
}

// Some operators leave a choice, such as the order of an unsorted top_k. A stored output shows only
// one choice, so the others are allowed too.
void AllowOtherChoices(const Graph& graph, StoredOutput& stored) {
  std::optional<NodeId> producer = graph.values()[graph.outputs()[stored.index]].producer;
  for (; producer; producer = graph.values()[graph.nodes()[*producer].operands.front()].producer) {
    const Node& node = graph.nodes()[*producer];
    if (node.op == Op::kTopK && !node.attributes.Flag(Attr::kSorted)) {
      stored.unordered_axis = node.attributes.Int(Attr::kAxis);
    }
    if (node.op == Op::kRound && !node.attributes.Flag(Attr::kNearest) && stored.tolerance) {
      stored.tolerance->absolute = std::max(stored.tolerance->absolute, 1.0);
    }
    if (node.op != Op::kCast) break;
  }
}

std::vector<StoredOutput> StoredOutputsOf(const DataSet& set, const runtime::Model& model,
                                          const Format& format) {
  const Graph& graph = model.graph;
  std::vector<StoredOutput> stored;
  for (size_t k = 0; k < graph.outputs().size(); ++k) {
    const ValueId id = graph.outputs()[k];
    std::optional<Tolerance> tolerance;
    if (format.tolerance != nullptr) tolerance = format.tolerance(graph, id);
    if (const std::optional<fs::path> file = set.FileOf("output", k)) {
      // A format's own criterion is for its tests of single operators, which come in its own files.
      if (LowerCaseExtension(*file) != ".pb") tolerance.reset();
      stored.push_back({file->filename(), k, ReadOutput(*file, graph.TypeOf(id)), tolerance});
    } else if (k < model.stored_outputs.size() && model.stored_outputs[k]) {
      stored.push_back({StrFormat("output {}", k), k, *model.stored_outputs[k], tolerance});
    }
  }
  if (const std::optional<fs::path> extra = set.FileOf("output", graph.outputs().size())) {
    Fail("{:?} has no output to match: the model has {}", extra->native(), graph.outputs().size());
  }
  for (StoredOutput& each : stored) AllowOtherChoices(graph, each);
  return stored;
}

fs::path PathOf(const fs::path& path, const DataSet& set) {
  if (set.is_sample) return StrFormat("{} with {}", path.native(), set.inputs.files[0].native());
  return set.folder.empty() ? path : set.folder;
}

// With other random numbers, a later run could give any values, and even other sizes.
void KeepDraws(LoadedCase& loaded, const Format& format) {
  if (!format.with_draws) return;
  std::optional<Bytes> file =
      format.with_draws(loaded.file, loaded.test_case.graph, loaded.file_nodes);
  if (!file) return;
  loaded.file = *std::move(file);
  // The draws have the sizes of this step.
  loaded.earlier_steps.clear();
  loaded.notes.emplace_back("Its random operators are held to what the target drew in one run.");
}

// NOLINTNEXTLINE(misc-no-recursion): it reads only the inputs the second time.
LoadedCase Load(const fs::path& path, const ModelFile& file, const DataSet& set,
                bool only_inputs = false, const FileRunner& run_file = {},
                std::vector<std::vector<Tensor>> earlier_steps = {}) {
  GivenInputs given = only_inputs ? GivenInputs(set.inputs) : InputsOf(set, file);
  // The results of opaque nodes belong to the inputs that they were run on.
  std::optional<std::vector<Tensor>> inputs_of_run;
  const auto run = [&](std::span<const runtime::AddedOutput> added) {
    if (!run_file) return std::optional<std::vector<Tensor>>();
    const LoadedCase unread = Load(path, file, set, /*only_inputs=*/true);
    inputs_of_run = unread.test_case.inputs;
    return run_file(unread, added);
  };
  runtime::Model model = file.Read(given, only_inputs, run, earlier_steps);
  const std::span<const ValueId> ids = model.graph.inputs();
  LoadedCase loaded = {.path = PathOf(path, set),
                       .format = file.format().name,
                       .file_nodes = std::move(model.file_nodes),
                       .earlier_steps = std::move(earlier_steps),
                       .keeps_state = model.keeps_state,
                       .earlier_inputs = model.earlier_inputs};
  std::tie(loaded.file, loaded.folder) = file.Contents();
  if (!only_inputs) loaded.stored_outputs = StoredOutputsOf(set, model, file.format());
  // Stored outputs would not belong to inputs that were made up.
  const size_t count = set.inputs.files.size();
  if (!set.folder.empty() && count < ids.size() && (count > 0 || !loaded.stored_outputs.empty())) {
    Fail("{:?} is missing", (set.folder / InputFileName(count)).native());
  }

  std::vector<Tensor> inputs =
      given.empty() ? std::move(model.example_inputs) : given.Settle(model);
  loaded.random_inputs = inputs.empty() && !given.has_arrays();
  if (inputs_of_run) inputs = *std::move(inputs_of_run);
  while (inputs.size() < ids.size()) inputs.push_back(RandomInput(model.graph, inputs.size()));
  model.graph.CheckInputs(inputs);
  if (HasDynamicNode(model.graph)) model.graph = Specialize(model.graph, inputs);
  loaded.notes = std::move(model.notes);
  loaded.test_case = {std::move(model.graph), std::move(inputs),
                      fs::is_directory(path) ? ReadSpelling(path) : Spelling()};
  KeepDraws(loaded, file.format());
  if (set.folder == path && ModelFileOf(path).filename() == kModelFileName &&
      !loaded.test_case.inputs.empty() && !loaded.random_inputs) {
    loaded.test_case.sequence = ReadSequence(path, loaded.test_case.inputs);
  }
  return loaded;
}

// The data sets of one model, in order.
class StepsOfModel {
 public:
  StepsOfModel(fs::path path, const InputChoice& choice)
      : sets(DataSetsOf(path, choice)),
        file(ModelFileOf(path), choice.signature),
        path_(std::move(path)) {}

  LoadedCase Load(size_t n, const FileRunner& run_file) {
    LoadedCase loaded = lockstep::Load(path_, file, sets[n], false, run_file, InputsBefore(n));
    // Without state, a few show as much as all.
    const auto spare = std::ssize(loaded.earlier_steps) - kEarlierSteps;
    if (!loaded.keeps_state && spare > 0) {
      loaded.earlier_steps.erase(loaded.earlier_steps.begin(),
                                 loaded.earlier_steps.begin() + spare);
    }
    const std::scoped_lock lock(mutex_);
    if (inputs_.size() == n && n + 1 < sets.size()) inputs_.push_back(loaded.test_case.inputs);
    return loaded;
  }

  std::vector<DataSet> sets;
  const ModelFile file;

 private:
  static constexpr std::ptrdiff_t kEarlierSteps = 3;

  std::vector<std::vector<Tensor>> InputsBefore(size_t n) {
    const std::scoped_lock lock(mutex_);
    while (inputs_.size() < n) {
      inputs_.push_back(
          lockstep::Load(path_, file, sets[inputs_.size()], /*only_inputs=*/true).test_case.inputs);
    }
    return {inputs_.begin(), inputs_.begin() + static_cast<std::ptrdiff_t>(n)};
  }

  fs::path path_;
  std::mutex mutex_;
  std::vector<std::vector<Tensor>> inputs_;
};

}  // namespace

std::vector<CaseSource> SourcesOf(const fs::path& path, const InputChoice& choice) {
  const auto steps = std::make_shared<StepsOfModel>(path, choice);
  std::vector<CaseSource> sources;
  sources.reserve(steps->sets.size());
  for (size_t n = 0; n < steps->sets.size(); ++n) {
    sources.push_back({PathOf(path, steps->sets[n]), steps->file.size(),
                       std::bind_front(&StepsOfModel::Load, steps, n),
                       [steps, n](std::vector<StoredArray> arrays) {
                         steps->sets[n].inputs.fed = std::move(arrays);
                       }});
  }
  return sources;
}

std::vector<LoadedCase> LoadCases(const fs::path& path, const InputChoice& choice) {
  std::vector<LoadedCase> cases;
  for (const CaseSource& source : SourcesOf(path, choice)) cases.push_back(source.load({}));
  return cases;
}

LoadedCase LoadCaseToRun(const fs::path& path, const ModelFile& file, const InputChoice& choice,
                         bool only_inputs) {
  if (SamplesOf(choice).size() > 1)
    Fail("--input gives several samples, and only check takes those");
  return Load(path, file, DataSetsOf(path, choice).front(), only_inputs);
}

runtime::Model LoadModel(const fs::path& path, const InputChoice& choice) {
  const ModelFile file(ModelFileOf(path), choice.signature);
  const DataSet set = DataSetsOf(path, choice).front();
  GivenInputs given = InputsOf(set, file);
  runtime::Model model = file.Read(given);
  if (set.folder.empty()) given.Settle(model);
  return model;
}

void MakeStatic(LoadedCase& loaded) {
  Case& test_case = loaded.test_case;
  test_case.sequence = {};
  if (HasDynamicNode(test_case.graph))
    test_case.graph = Flatten(test_case.graph, test_case.inputs).graph;
}

void AddOutputsOfOriginal(LoadedCase& loaded) {
  const Format& format = FindFormat(loaded.format);
  if (!format.run_original) return;
  const Graph& graph = loaded.test_case.graph;
  std::vector<Tensor> outputs;
  try {
    outputs = DecodeTensors(WithProgramLimits(format, loaded.file, [&] {
      return EncodeTensors(format.run_original(loaded.file, loaded.test_case.inputs));
    }));
  } catch (const Error& error) {
    Fail("cannot load {:?}: {}", loaded.path.native(), std::string_view(error.what()));
  }
  if (outputs.size() != graph.outputs().size()) {
    Fail("{:?} was read with {} outputs, but gives {} on its own runtime", loaded.path.native(),
         graph.outputs().size(), outputs.size());
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    loaded.stored_outputs.push_back({StrFormat("output {} of the original file", k), k,
                                     std::move(outputs[k]), std::nullopt, /*from_pytorch=*/true});
  }
}

}  // namespace lockstep
