// Rewrites that suit any format, but are not tried unless its dialect lists them. Each returns no
// values if it does not apply.
#pragma once

#include "reference/converters/common/rewriter.h"

namespace lockstep::rewrites {

// The operators that only move, choose or compare elements, and so keep their quantisation.
OpSet QuantizationPreservingOps();

// Empty results become constants.
Values EmptyResultsAsConstants(Rewriter& r);
// A quantisation-preserving operator works on the stored integers, as they are or widened to i32.
Values OnStoredIntegers(Rewriter& r);
Values OnWiderStoredIntegers(Rewriter& r);
// An operator on bools or narrow integers works in i32, or in i64 for u32.
Values ThroughWiderIntegers(Rewriter& r);
// `not` of integers becomes `xor` with all ones.
Values NotAsXor(Rewriter& r);
// A saturating cast of integers becomes a clamp in the operand's dtype and a plain cast.
Values SaturateByClamping(Rewriter& r);
// `dequantize` becomes a subtraction and a multiplication in f32.
Values DequantizeInFloats(Rewriter& r);
// `quantize` with ties to even gets a `round` before it, for a format that rounds ties away.
Values RoundBeforeQuantizing(Rewriter& r);
// `gather_elements` works along the last axis, on data that is cut to the indices' other sizes.
Values GatherFromRows(Rewriter& r);

}  // namespace lockstep::rewrites
