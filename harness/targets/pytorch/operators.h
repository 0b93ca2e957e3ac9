#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/ops/composite.h"

namespace lockstep::pytorch {

using Tensors = std::vector<at::Tensor>;

// The type that holds this dtype. Packed dtypes are held unpacked, in eight bits.
at::ScalarType ScalarTypeOf(DType dtype);

struct Call {
  Op op;
  Tensors in;
  const Attributes& attributes;
  DType dtype;

  const at::Tensor& x() const { return in[0]; }
  int64_t axis() const { return attributes.Int(Attr::kAxis); }
  bool keep_dims() const { return attributes.Flag(Attr::kKeepDims); }
  double epsilon() const { return attributes.Real(Attr::kEpsilon); }
  std::optional<at::Tensor> Optional(size_t i) const {
    return i < in.size() ? std::optional(in[i]) : std::nullopt;
  }
  // A composite's operand, by its name in the row.
  std::optional<at::Tensor> Find(std::string_view name) const {
    return FindOperand(op, attributes, name).transform([&](size_t i) { return in[i]; });
  }
  at::Tensor operator[](std::string_view name) const { return Find(name).value(); }
};

// Runs one node with ATen's operators.
Tensors RunNode(const Graph& graph, const Node& node, Tensors operands);

// The same, for dtypes that PyTorch has, and with no quantisation.
Tensors RunPlain(const Call& call);

// The parts of RunPlain that take more than a row of its table.
using Composed = at::Tensor(const Call& call);
Composed Cast, Conv, ConvTranspose, MaxPool, AvgPool, ResizeNearest, ResizeLinear;
Composed LayerNorm, GroupNorm, BatchNorm, RmsNorm, L2Norm, LocalResponseNorm;
Composed Slice, Pad, FromSpace, ToSpace, Gather, GatherElements, GatherNd, ScatterElements,
    ScatterNd;

// Not from the decompositions, so that it checks those.
Tensors RunComposite(const Call& call);
Tensors Attention(const Call& call);
Tensors LinearAttention(const Call& call);
Tensors Recurrent(const Call& call);

// For an operator that selects by value.
Tensors RunSelection(const Call& call);

// From any float, with the attributes of a cast.
at::Tensor ToMinifloat(const at::Tensor& x, DType to, bool saturate, Rounding rounding);

// For u64 tensors that are held as the bits of i64 ones.
Tensors RunOnUInt64Bits(Call call);

// For a node that converts or rescales quantised tensors.
at::Tensor RunQuantized(const Graph& graph, const Node& node, const Tensors& operands);
// Each row on the nearest of the 8-bit steps that span it.
at::Tensor RoundedRows(const at::Tensor& rows, bool asymmetric);
// For a product of float data and quantised weights.
at::Tensor RunDynamicRange(const Graph& graph, const Node& node, Tensors operands);

// Where an operator is composed of several, f16 and bf16 are computed in f32 and rounded once.
inline at::Tensor Widened(const at::Tensor& x) {
  return x.element_size() == 2 ? x.to(at::kFloat) : x;
}

// PyTorch has little arithmetic for u16, u32 and u64. These move them to i64, u64 by its bits, and
// back modulo their size.
at::Tensor ToInt64(const at::Tensor& x);
at::Tensor FromInt64(const at::Tensor& x, at::ScalarType type);

}  // namespace lockstep::pytorch
