// The foreign formats: each one's reader, joined to its writer.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generators/random/random.h"
#include "reference/converters/common/legalize.h"
#include "runtime_under_test/converters/common/model.h"
#include "specs/io/file_splice.h"
#include "specs/io/stored_output.h"
#include "specs/ops/contract.h"

namespace lockstep {

using ByteView = std::span<const std::byte>;

// A function that a format has no use for is null.
struct Format {
  // As in the target "simd+onnx".
  std::string name;
  // In lower case, with the dot. The first is the one that findings use.
  std::vector<std::string> extensions;

  // These throw an Error that names the cause.
  std::function<runtime::Model(ByteView file, const runtime::ReadOptions& options)> read;
  std::function<WrittenModel(const Model& model, const WriteOptions& options)> write;
  // What the writer legalises a graph for. It is cheap, so a generator can ask it of every node.
  std::function<Dialect(const WriteOptions& options)> dialect;

  // Where the runtime, reached through this format, must be held to less than when it is not.
  std::vector<Relaxation> relaxations;
  // Loads the libraries that reading and writing need, which is too slow for a timed run.
  std::function<void()> load_libraries;
  // Whether loading a file runs some of it. A user's is then loaded in a fork, after the libraries.
  bool is_program = false;
  // Whether it is Lockstep's own, which holds every graph as it is.
  bool is_own = false;

  // The criterion of the format's own test data.
  Tolerance (*tolerance)(const Graph& graph, ValueId output) = nullptr;
  // For the tensor files of the format's own test cases.
  std::function<Tensor(ByteView file)> read_tensor;
  // Runs the file on the format's own runtime, without our reader.
  std::function<std::vector<Tensor>(ByteView file, std::span<const Tensor> inputs)> run_original;
  // For a format whose reader lists the file's nodes.
  std::function<std::vector<FileSplice>(ByteView file, std::span<const runtime::AddedOutput>)>
      add_outputs;
  // For a format that may keep its weights in other files: their size, and the file with them
  // inside it. That is empty if it would be too large.
  std::function<uint64_t(ByteView file)> size_of_external_data;
  std::function<Bytes(ByteView file, const std::filesystem::path& folder)> with_external_data;
  // For a format with random operators: the file with the results that they were read with in
  // their place. Nothing if it has none.
  std::function<std::optional<Bytes>(ByteView file, const Graph&,
                                     std::span<const runtime::FileNode>)>
      with_draws;
  // For a format with several entry points: the file with this one as its main graph.
  std::function<Bytes(ByteView file, const std::string& key)> with_signature;

  // For a format that has native nodes: their operators; a valid node of one of `ops`, or of any if
  // that is empty; and valid ones that have no tag which a given one lacks. A draw may find none.
  std::function<std::vector<std::string>()> native_ops;
  std::function<std::optional<Case>(std::span<const std::string> ops, Random& random)> draw_native;
  std::function<std::vector<Case>(const Case& native)> similar_native;
};

std::span<const Format> Formats();
// Throws an Error that lists the names.
const Format& FindFormat(std::string_view name);

// For ReadOptions::compute. What a reader builds into a graph must not come from the runtime that
// is then tested on it.
std::vector<Tensor> ComputeOnReference(const Case& node);

// Those that a format with a dialect can hold, quantised or not.
DTypeSet DTypesOf(const Format& format);

// Each is defined in the file of that name.
std::vector<Format> MindSporeFormats();
std::vector<Format> NnapiFormats();
std::vector<Format> OnnxFormats();
std::vector<Format> PyTorchFormats();
std::vector<Format> TfliteFormats();

// For a graph without inputs, which some formats cannot hold. It gets one f32 as its input, and
// returns that last.
Graph WithSpareInput(const Graph& graph);

}  // namespace lockstep
