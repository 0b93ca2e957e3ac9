// An ONNX graph, before it is encoded.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "reference/converters/common/lowering.h"

namespace lockstep::onnx_writer {

// Names must be literals. A dtype is written as ONNX's code for it.
using OnnxAttribute = std::variant<int64_t, float, std::string, Ints, std::vector<float>, DType,
                                   std::vector<std::string>>;
using OnnxAttributes = std::vector<std::pair<std::string_view, OnnxAttribute>>;

struct TensorInfo {
  DType dtype;
  // Known only for a tensor that holds one of the graph's values.
  std::optional<Shape> shape;
  std::optional<Tensor> constant;
  std::string name;
  // By axis, or empty. A size that is open has a name, which may be "".
  std::vector<std::optional<std::string>> open;
  // For what a loop of no trips stacks, whose declared sizes are all that a runtime can go by.
  bool stays_closed = false;
  // Whether an operator that reads it is invalid unless its sizes are stated.
  bool needs_sizes = false;
};

struct Model;

struct Subgraph {
  std::string_view attribute;
  std::shared_ptr<Model> model;
};

struct Operator {
  // One that ONNX does not define has its domain and a dot before it, even if that domain is "".
  std::string_view op_type;
  Tensors inputs;
  Tensors outputs;
  OnnxAttributes attrs;
  std::string name;
  // If set, the operator is wrapped in an If on this bool, whose value at run time is `expected`.
  // The branch that is not taken returns the first input.
  TensorIndex guard = kNoTensor;
  bool expected = true;
  std::vector<Subgraph> subgraphs;
  // The tensors that the subgraphs read by name, which are their last inputs.
  Tensors captured;
};

struct Model {
  int64_t opset;
  std::vector<TensorInfo> tensors;
  std::vector<Operator> operators;
  Tensors inputs;
  Tensors outputs;

  TensorIndex Add(TensorInfo tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<TensorIndex>(tensors.size() - 1);
  }
};

// Throws ExportError.
Model Lower(const Graph& graph, int64_t opset, const WriteOptions& options);

// Makes the models of several occasions alike. See open_sizes.h.
void LeaveSizesOpen(std::span<Model* const> models, const DimensionNames& names);

// Respellings choose opset 18, 13 or 11 instead.
inline constexpr int64_t kDefaultOpset = 23;
int64_t OpsetFor(Spelling spelling);
// The least opset from kDefaultOpset on that has the dtype, or the node's own operator.
int64_t OpsetNeeded(DType dtype);
int64_t OpsetNeeded(const Graph& graph, const Node& node);

// The position of an operator's data among its inputs.
inline size_t DataInput(std::string_view op_type) { return op_type == "Where" ? 1 : 0; }

// Whether the opset defines the operator for data of this dtype. For QuantizeLinear and If, the
// dtype is that of the result.
bool OpsetHas(int64_t opset, std::string_view op_type, DType dtype);

// The value of TensorProto.DataType.
int32_t CodeOf(DType dtype);
// For a type in a schema, such as "tensor(float16)". None if graphs lack it.
DTypeSet DTypesNamed(std::string_view schema_type);

// The version of the file format that came with the opset.
int64_t IrVersionOf(int64_t opset);

WrittenModel Encode(const Model& model, Spelling spelling);

}  // namespace lockstep::onnx_writer
