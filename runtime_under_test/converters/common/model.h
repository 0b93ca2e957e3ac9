// What every reader of a foreign format takes and gives.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep::runtime {

inline constexpr int64_t kOpenSize = -1;

// What a file says of a tensor.
struct DeclaredType {
  std::optional<DType> dtype;
  // None if even the rank is open.
  std::optional<Shape> shape;
  std::optional<Quantization> quantization;
  // By axis, if the format names open sizes.
  std::vector<std::string> dimensions;
};

// What the caller knows of an input. A graph has static shapes, so a model is specialised to this.
struct GivenInput {
  Shape shape;
  // For a format that declares none.
  std::optional<DType> dtype;
  // As a .npy file holds it. Read only if shapes, axes or scales depend on it.
  std::optional<Tensor> array;

  static GivenInput Of(const Tensor& array) { return {array.shape(), array.dtype(), array}; }
};

// A tensor that is to become a further output of a file.
struct AddedOutput {
  // As in FileNode::Result.
  std::string key;
  std::optional<TensorType> type;
};

// A node of a file's main graph.
struct FileNode {
  struct Result {
    // What the format knows the tensor by.
    std::string key;
    // None if the graph has no use for it, as for a shape that the reader has built in.
    std::optional<ValueId> value;
  };

  std::string name;
  std::string op;
  std::vector<Result> results;
  // Whether the reader does not know its operator. Its results are then constants of the graph,
  // which hold what a runtime gave for them.
  bool opaque = false;
  // For an opaque node that only selects, as NonZero does: whether its results are not those of the
  // operands that the runtime gave in the same run.
  enum class Selection : uint8_t { kNotWrong, kWrong, kWrongOrRounded };
  Selection selection = Selection::kNotWrong;
};

struct ReadOptions {
  // None, or one for each input in order.
  std::vector<GivenInput> inputs;
  // Where the files are that the model refers to.
  std::filesystem::path folder;
  // In place of `inputs`, for a caller who must first learn an input's name and type.
  std::function<std::optional<GivenInput>(size_t k, const std::string& name, const DeclaredType&)>
      ask;
  // Reads no operator, for a caller who hands the file to another runtime. The graph then has the
  // model's inputs, and an output that means nothing.
  bool only_inputs = false;

  // Runs the file on some runtime, with these further outputs, and gives all its outputs. With
  // this, a reader may take nodes that it does not know as opaque. Nothing if no runtime can.
  std::function<std::optional<std::vector<Tensor>>(std::span<const AddedOutput>)> run_file;
  // Computes a node whose results the reader needs, such as a shape. Without this, Lockstep's
  // runtime does.
  std::function<std::vector<Tensor>(const Case& node)> compute;

  // For a file that keeps state: the inputs of each run since it was loaded, as .npy files hold
  // them. The graph then has those runs too.
  std::span<const std::vector<Tensor>> earlier_steps;

  bool GivesInputs() const { return ask || !inputs.empty(); }
  std::optional<GivenInput> Given(size_t k, const std::string& name,
                                  const DeclaredType& declared) const {
    if (ask) return ask(k, name, declared);
    return k < inputs.size() ? std::optional(inputs[k]) : std::nullopt;
  }
};

struct Model {
  Graph graph;
  // What a user should know of how it was read.
  std::vector<std::string> notes;
  // For a file that holds them: one for each input, and by output what those should give.
  std::vector<Tensor> example_inputs;
  std::vector<std::optional<Tensor>> stored_outputs;
  // Whether the graph holds only for the values of the inputs that were given.
  bool depends_on_values = false;
  // In running order. Empty for a format whose files cannot be given further outputs.
  std::vector<FileNode> file_nodes;
  // Whether a branch or a loop has been settled, perhaps by the inputs' sizes.
  bool has_branches = false;
  // Whether one run leaves something behind for the next.
  bool keeps_state = false;
  // The constants that hold the inputs of ReadOptions::earlier_steps.
  std::vector<ValueId> earlier_inputs;
  // By input: what the file declares.
  std::vector<DeclaredType> declared_inputs;
};

}  // namespace lockstep::runtime
