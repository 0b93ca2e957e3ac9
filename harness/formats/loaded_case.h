// A user's model, with inputs to run it on and the outputs that those should give.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "harness/formats/given_inputs.h"
#include "harness/formats/model_file.h"

namespace lockstep {

struct LoadedCase {
  // The model, or the folder of its data.
  std::filesystem::path path;
  Case test_case;
  std::vector<StoredOutput> stored_outputs;
  std::vector<std::string> notes;
  // The model's own format, and its file and folder as ModelFile::Contents gives them.
  std::string format;
  Bytes file;
  std::filesystem::path folder;
  std::vector<runtime::FileNode> file_nodes;
  // Whether nobody gave the inputs.
  bool random_inputs = false;
  // The inputs of the samples before it, which one loaded model may run in turn.
  std::vector<std::vector<Tensor>> earlier_steps;
  // As in runtime::Model.
  bool keeps_state = false;
  std::vector<ValueId> earlier_inputs;
};

// As ReadOptions::run_file, for a case that has been read only for its inputs.
using FileRunner = std::function<std::optional<std::vector<Tensor>>(
    const LoadedCase& only_inputs, std::span<const runtime::AddedOutput> added)>;

// A case that is read when it is needed, since each holds the model's weights.
struct CaseSource {
  std::filesystem::path path;
  // In bytes.
  uint64_t model_size;
  std::function<LoadedCase(const FileRunner& run_file)> load;
  // Gives inputs of these names other arrays than its files have. Call it before any later source
  // of the same model is loaded.
  std::function<void(std::vector<StoredArray> arrays)> feed;
};

// Each takes a model file or a case folder. The inputs are the chosen files; with none, the
// folder's or the file's own; and else seeded random ones. There is a case for each
// test_data_set_N or other folder of inputs, and for each of the chosen samples.
std::vector<CaseSource> SourcesOf(const std::filesystem::path& path, const InputChoice& choice);
std::vector<LoadedCase> LoadCases(const std::filesystem::path& path, const InputChoice& choice);
// The first of those, for running it and no more. With `only_inputs`, no operator is read: the
// graph has only the inputs, and the case serves only a target that needs nothing but the file.
LoadedCase LoadCaseToRun(const std::filesystem::path& path, const ModelFile& file,
                         const InputChoice& choice, bool only_inputs);
// The model alone, as it is read for the first of those.
runtime::Model LoadModel(const std::filesystem::path& path, const InputChoice& choice);

// For a .lsir file: leaves only the case's own step, and the nodes that run in it.
void MakeStatic(LoadedCase& loaded);

// Adds what the format's own runtime makes of the original file, if Lockstep links that runtime.
void AddOutputsOfOriginal(LoadedCase& loaded);

}  // namespace lockstep
