// Shape inference for each Form. Operand counts and dtypes have been checked before these run.
#pragma once

#include <span>
#include <vector>

#include "specs/ops/attributes.h"
#include "specs/ops/rules.h"

namespace lockstep::shape_rules {

using Operands = std::span<const TensorType>;
using Results = std::vector<TensorType>;
using ShapeRule = Results(Operands operands, const Attributes& attributes);

ShapeRule Elementwise, Predicate, Where, Cast, Reinterpret, Quantize, Dequantize;
ShapeRule ComplexPart, Complex, Accumulation, Extremum, ArgExtremum, TopK;
ShapeRule AlongAxis, LayerNorm, GroupNorm, BatchNorm, LocalResponseNorm;
ShapeRule MatMul, Conv, Pool, Resize;
ShapeRule Reshape, Transpose, Broadcast, Slice, Concat, Split, Pad;
ShapeRule SpaceToDepth, DepthToSpace, SpaceToBatch, BatchToSpace;
ShapeRule Gather, GatherElements, GatherNd, ScatterElements, ScatterNd;
ShapeRule Selection, ControlFlow;

inline int64_t CheckedAxis(int64_t axis, const TensorType& type) {
  Require(axis >= 0 && axis < type.rank(), rule::kAxis, "axis {} of {}", axis, type);
  return axis;
}

}  // namespace lockstep::shape_rules
