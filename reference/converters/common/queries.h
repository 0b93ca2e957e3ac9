// Questions about a node that the lowerings of several formats ask.
#pragma once

#include <optional>

#include "reference/converters/common/legalize.h"
#include "reference/converters/common/node_view.h"

namespace lockstep {

inline bool IsPerAxis(const TensorType& type) {
  return type.quantization && type.quantization->axis;
}

// 0, 1, ..., rank - 1.
Ints AllAxes(int64_t rank);
// The axes of size 1 that `longer` has and `shorter` lacks. Empty if they differ in any other way.
Ints ExtraUnitAxes(const Shape& longer, const Shape& shorter);
// The same, if there is exactly one such axis.
std::optional<int64_t> ExtraUnitAxis(const Shape& longer, const Shape& shorter);

// Of a slice: one step for each axis.
Ints StepsOf(const NodeView& v);
bool HasUnitSteps(const NodeView& v);
// The axis that a slice reverses, if it does nothing else.
std::optional<int64_t> OnlyReversedAxis(const NodeView& v);
// The sizes of a slice. Under Respelling::kImpliedSizes, one that reaches the axis's end is -1.
Ints SliceSizes(const NodeView& v, const Ints& starts);

// From the attribute `pads` to an i32 tensor of shape [rank, 2].
Tensor PadPairsTensor(const Ints& pads);

// Whether a nearest resize of one axis picks the same elements with f32 coordinates, as mobile
// kernels compute them, as with exact ones.
bool NearestIsExactInF32(int64_t from, int64_t to, Coordinates coordinates);

// Whether the result's scale of a quantised add or sub is no larger than the unit in which
// fixed-point kernels add. Rounding an operand to that unit can then move the result by many steps.
bool SumIsTooFine(const NodeView& v);

// Conditions for the column Lowering::check.
UnsupportedReason CheckHasAxes(const NodeView& v);
UnsupportedReason CheckDropsAxis(const NodeView& v);
UnsupportedReason CheckLastAxis(const NodeView& v);
UnsupportedReason CheckRankFour(const NodeView& v);
UnsupportedReason CheckNoBroadcast(const NodeView& v);
UnsupportedReason CheckTiesAway(const NodeView& v);
UnsupportedReason CheckNoSaturation(const NodeView& v);
// For a hard_sigmoid that is fixed at x / 6 + 0.5.
UnsupportedReason CheckUsualHardSigmoid(const NodeView& v);

}  // namespace lockstep
