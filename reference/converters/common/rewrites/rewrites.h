// The common rewrites, by subject. Private to this folder.
#pragma once

#include <span>

#include "reference/converters/common/rewriter.h"

namespace lockstep::rewrites {

// The bounds allow an f16 or bf16 operator only one rounding, so it may not be decomposed.
inline bool MayRoundBetween(const Rewriter& r) { return (kFloats - kHalves).contains(r.x.dtype); }

std::span<const Rewrite> OfDTypes();
std::span<const Rewrite> OfElementwise();
std::span<const Rewrite> OfMovement();
std::span<const Rewrite> OfNorms();
std::span<const Rewrite> OfProducts();
std::span<const Rewrite> OfReductions();

}  // namespace lockstep::rewrites
