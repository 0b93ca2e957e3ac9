// Lowerings know only static shapes. So a model with open sizes is lowered at each of its sizes,
// and the results are compared. A size that differs is left open, and a constant that differs is
// computed from the shapes of earlier tensors.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "reference/converters/common/lowering.h"

namespace lockstep {

struct TensorAxis {
  TensorIndex tensor;
  int64_t axis;
};

// offset + factor * x / divisor, where x is the product or the sum of some sizes.
struct SizeFormula {
  // None for a number that does not change.
  std::vector<TensorAxis> sizes;
  bool is_sum = false;
  int64_t factor = 1;
  int64_t divisor = 1;
  int64_t offset = 0;
};

// By what they are on each occasion.
using KnownSizes = std::map<Ints, TensorAxis>;

// The simplest that gives these values, one on each occasion.
std::optional<SizeFormula> FitFormula(const Ints& values, const KnownSizes& known);

// One graph of a file, as it was lowered on one occasion.
struct Listing {
  struct Entry {
    // Not all formats know it of every tensor.
    std::optional<Shape> shape;
    // Null unless it is a constant.
    const Tensor* constant;
  };
  struct Operation {
    Tensors inputs;
    Tensors outputs;

    bool operator==(const Operation&) const = default;
  };

  std::vector<Entry> tensors;
  std::vector<Operation> operations;
  Tensors inputs;
  Tensors outputs;
};

struct ComputedConstant {
  enum class Kind : uint8_t {
    // The formulas give its elements.
    kElements,
    // They give its shape, and it holds one value, or counts up by 1 from its first.
    kFill,
    kCount,
  };

  TensorIndex tensor;
  // The position of the first operation that reads it.
  size_t first_use;
  Kind kind;
  std::vector<SizeFormula> formulas;
  // As on the first occasion.
  TensorType type;
  // For a fill or a count, of rank 0.
  std::optional<Tensor> first;
};

struct OpenSizes {
  // By TensorIndex and axis: its size on each occasion, or nothing if that does not change.
  std::vector<std::vector<Ints>> sizes;
  // In order of their first uses.
  std::vector<ComputedConstant> constants;
};

// Throws ExportError if the listings differ in more than that.
OpenSizes FindOpenSizes(std::span<const Listing> listings);

// What a computation takes of a format. Their operands are those of ONNX's operators.
enum class SizeOp : uint8_t {
  kShape,
  kGather,
  kAdd,
  kMul,
  kDiv,
  kConcat,
  kReshape,
  kCast,
  kExpand,
  kRange,
};

struct SizeWriter {
  DType dtype;
  std::function<int64_t(TensorIndex)> rank_of;
  std::function<TensorIndex(Tensor)> constant;
  std::function<TensorIndex(SizeOp, Tensors, TensorType result)> emit;
};

// The last operator that it emits gives the constant's value.
void WriteComputation(const ComputedConstant& computed, const SizeWriter& writer);

}  // namespace lockstep
