// What the lowerings to MindSpore Lite work with.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reference/converters/common/constants.h"
#include "reference/converters/common/queries.h"
#include "reference/converters/mslite/container.h"

namespace lockstep::mslite {

// Under these, a kernel may have to be prepared before the shapes of its inputs are known.
inline constexpr Spelling kDeferredShapes = {Respelling::kOpenShapes, Respelling::kComputedShapes};

// The i8 constant that operand k is dequantised from. Null if there is none.
const Tensor* DequantizedConstantOf(const NodeView& v, size_t k);

struct Emitter : FlatEmitter {
  flatbuffers::FlatBufferBuilder& file;
  std::vector<Primitive>& primitives;

  // Release 2.0 cannot prepare ScaleFusion before its shapes are known.
  bool AvoidsScaleFusion() const;
  // Whether the file names a release older than this one.
  bool IsForBefore(int major, int minor) const;
  // The value for an operator's activation field.
  msl::ActivationType FuseActivation() const;
  float Real(Attr attr) const { return static_cast<float>(attributes.Real(attr)); }

  TensorIndex Floats(const std::vector<double>& values, Shape shape) const;
  // Operand k with its axes permuted. A dequantised constant stays quantised if it has one scale,
  // or scales along `channel_axis` of the result, which is where the runtime looks for them.
  TensorIndex Weights(size_t k, const Ints& permutation, int64_t channel_axis) const;
  // The data, the weights, and the node's bias if it has one.
  Tensors WithBias(TensorIndex data, TensorIndex weights) const;

  // The result has the type of the node's first result, unless one is given.
  TensorIndex Add(const Primitive& primitive, Tensors inputs,
                  std::optional<TensorType> type = {}) const;
  Tensors AddSeveral(const Primitive& primitive, Tensors inputs,
                     std::span<const TensorType> types) const;
  // For a kernel that keeps channels last: the first input and the result are transposed.
  TensorIndex AddChannelsLast(const Primitive& primitive, Tensors inputs) const;
  TensorIndex Cast(TensorIndex index, DType dtype) const;
};

}  // namespace lockstep::mslite
