// A model as mobile formats store it: a list of tensors, and a list of operators that refer to them
// by index. Those formats keep channels last, so a writer transposes around each spatial operator.
// The builder applies such transposes to constants at once, and drops pairs that cancel.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/converters/common/lowering.h"

namespace lockstep {

struct FlatTensor {
  TensorType type;
  std::optional<Tensor> constant;
  // Unique within a finished model.
  std::string name;
  // By axis, whether its size may change. Empty if none may.
  std::vector<bool> open;
};

struct FlatOperator {
  // A position in the format's own list of operator codes and options. Nothing for a transpose.
  std::optional<size_t> detail;
  Tensors inputs;
  Tensors outputs;
  // Only for a transpose.
  Ints permutation;
};

struct FlatModel {
  std::vector<FlatTensor> tensors;
  std::vector<FlatOperator> operators;
  Tensors inputs;
  Tensors outputs;
};

class FlatModelBuilder : public ModelBuilder {
 public:
  // Lowers a legal graph. Operators and constants that no output needs are then removed, so the
  // tensors of the result have new indices. Call it only once.
  FlatModel Build(const Graph& graph, const WriteOptions& options);

  // The reference is valid until the next tensor is added.
  const FlatTensor& operator[](TensorIndex index) const { return model_.tensors[index]; }

  TensorIndex AddConstant(Tensor tensor);
  // An i32 constant, of rank 1 unless a shape is given.
  TensorIndex AddIntegers(const Ints& values, std::optional<Shape> shape = {});
  // Adds an operator, and a tensor for each of its results.
  Tensors AddOperator(size_t detail, Tensors inputs, std::span<const TensorType> results);
  // Adds no operator if the tensor is a constant, or if this undoes an earlier transpose.
  TensorIndex Transposed(TensorIndex index, const Ints& permutation);
  // Always adds an operator, since the graph's own transposes are there to be tested.
  TensorIndex AddTranspose(TensorIndex index, const Ints& permutation);

  TensorIndex AddLeaf(const Value& value) override;
  void NameResult(TensorIndex index, const Value& value) override;
  bool IsConstant(TensorIndex index) const override { return (*this)[index].constant.has_value(); }

 private:
  TensorIndex AddTensor(FlatTensor tensor, std::optional<size_t> producer);

  FlatModel model_;
  // By TensorIndex, the position of the operator that computes the tensor.
  std::vector<std::optional<size_t>> producers_;
};

// A node that is being written to a flat model.
struct FlatEmitter : NodeEmitter {
  FlatModelBuilder& model;

  // By value, since adding a tensor moves the types.
  TensorType TypeAt(TensorIndex index) const { return model[index].type; }
  TensorIndex Constant(Tensor tensor) const { return model.AddConstant(std::move(tensor)); }
  TensorIndex Integers(const Ints& values, std::optional<Shape> shape = {}) const {
    return model.AddIntegers(values, std::move(shape));
  }
};

}  // namespace lockstep
