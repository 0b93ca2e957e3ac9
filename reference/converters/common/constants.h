// Helpers that convert constants, types and windows to the layout of a foreign format.
#pragma once

#include <optional>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/ops/window.h"

namespace lockstep {

// The axis of a per-axis quantisation is permuted too.
TensorType Transposed(const TensorType& type, const Ints& permutation);
Tensor Transposed(const Tensor& tensor, const Ints& permutation);

// The permutation that takes one axis out and puts it back at `place`.
Ints MovingAxis(int64_t rank, int64_t from, int64_t place);
inline Ints ToChannelsLast(int64_t rank) { return MovingAxis(rank, 1, rank - 1); }
inline Ints ToChannelsFirst(int64_t rank) { return MovingAxis(rank, rank - 1, 1); }

// Of rank 1, unless a shape is given. The values must fit the dtype.
Tensor IntegerTensor(const Ints& values, DType dtype, std::optional<Shape> shape = {});

// The numbers that a tensor's scalars stand for: for a quantised one, scale * (q - zero point).
std::vector<double> RealsOf(const Tensor& tensor);
// The nearest that the type holds. Integers saturate, and their ties go to even.
Tensor TensorOfReals(const TensorType& type, std::vector<double> reals);

// The window of a convolution or a pool.
Window WindowOf(const Graph& graph, const Node& node);
// Whether VALID, or SAME, would place the same windows. Not for a transposed convolution.
bool HasValidPadding(const Window& window);
bool HasSamePadding(const Window& window);

}  // namespace lockstep
