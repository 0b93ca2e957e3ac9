#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "specs/graph.h"

namespace lockstep::pytorch {

using Tensors = std::vector<at::Tensor>;

// The type that holds this dtype. Four-bit integers are held unpacked, in eight bits.
at::ScalarType ScalarTypeOf(DType dtype);

// Runs one node with ATen's operators.
Tensors RunNode(const Graph& graph, const Node& node, Tensors operands);

// The parts of RunNode that take more than a row of its table.
at::Tensor Cast(const at::Tensor& x, DType from, const Attributes& attributes);
at::Tensor Conv(const Tensors& operands, const Attributes& attributes);
at::Tensor MaxPool(const at::Tensor& x, const Attributes& attributes);
at::Tensor AvgPool(const at::Tensor& x, const Attributes& attributes);

// PyTorch has little arithmetic for u16, u32 and u64. These move them to i64, u64 by its bits, and
// back modulo their size.
at::Tensor ToInt64(const at::Tensor& x);
at::Tensor FromInt64(const at::Tensor& x, at::ScalarType type);

}  // namespace lockstep::pytorch
