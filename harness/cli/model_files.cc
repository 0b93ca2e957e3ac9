#include "harness/cli/model_files.h"

#include "generators/values.h"
#include "specs/case_folder.h"

namespace lockstep::cli {

namespace fs = std::filesystem;

namespace {

Case LoadUnchecked(const fs::path& path, std::span<const fs::path> inputs) {
  if (inputs.empty() && fs::is_directory(path)) return ReadCaseFolder(path);
  Case test_case = {LoadGraph(path)};
  const Graph& graph = test_case.graph;
  if (!inputs.empty() && inputs.size() != graph.inputs().size()) {
    Fail("{:?} takes {} inputs, but --input gave {}", path.native(), graph.inputs().size(),
         inputs.size());
  }
  for (size_t k = 0; k < graph.inputs().size(); ++k) {
    const TensorType& type = graph.TypeOf(graph.inputs()[k]);
    Random random(0, k);
    // Small integers are the likeliest to be valid as indices.
    const Mood mood = HasFloatScalars(type.dtype) ? Mood::kOrdinary : Mood::kExact;
    test_case.inputs.push_back(inputs.empty() ? RandomTensor(random, type, {.mood = mood})
                                              : ReadTensorFile(inputs[k], type));
  }
  return test_case;
}

}  // namespace

Graph LoadGraph(const fs::path& path) {
  return ReadGraphFile(fs::is_directory(path) ? path / kModelFileName : path);
}

Case LoadCase(const fs::path& path, std::span<const fs::path> inputs) {
  Case test_case = LoadUnchecked(path, inputs);
  test_case.graph.CheckInputs(test_case.inputs);
  return test_case;
}

std::vector<std::optional<Tensor>> LoadStoredOutputs(const fs::path& path, const Graph& graph) {
  std::vector<std::optional<Tensor>> stored(graph.outputs().size());
  if (!fs::is_directory(path)) return stored;
  for (size_t k = 0; k < stored.size(); ++k) {
    const fs::path file = path / OutputFileName(k);
    if (fs::exists(file)) stored[k] = ReadTensorFile(file, graph.TypeOf(graph.outputs()[k]));
  }
  if (const fs::path extra = path / OutputFileName(stored.size()); fs::exists(extra)) {
    Fail("{:?} has no output to match: the model has {}", extra.native(), stored.size());
  }
  return stored;
}

}  // namespace lockstep::cli
