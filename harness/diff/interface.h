// Which inputs and outputs of the two models belong together.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/pair.h"
#include "runtime_under_test/converters/common/model.h"

namespace lockstep::diff {

// Tells a reader of the converted model what its inputs are. The case must outlive it.
decltype(runtime::ReadOptions::ask) InputsLike(const Case& original);

// One for each input of the converted model. Throws if one has no counterpart.
std::vector<Pair> PairInputs(const Graph& original, const Graph& converted);
// A file may keep an input's scale apart from its integers, as ONNX does. Then it is that of the
// node which reads them, or else that of the other model's input.
struct RealInputTypes {
  RealInputTypes(const Graph& a, const Graph& b);

  std::vector<TensorType> original;
  std::vector<TensorType> converted;
};

// The same numbers, in the converted model's layouts and dtypes.
std::vector<Tensor> ConvertInputs(const Case& original, const Graph& converted);

// For each output of the original, the position of its counterpart and their layout, if it has one.
struct OutputMatch {
  size_t position;
  Layout layout;
};
std::vector<std::optional<OutputMatch>> MatchOutputs(const Network& original,
                                                     std::span<const Tensor> expected,
                                                     const Network& converted,
                                                     std::span<const Tensor> got);

}  // namespace lockstep::diff
