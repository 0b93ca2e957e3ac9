// The values at which implementations tend to go wrong.
#pragma once

#include <array>

#include "specs/types/tensor.h"

namespace lockstep {

// Where integer types end, and where float types stop holding every integer.
inline constexpr auto kEdgeExponents =
    std::to_array({3, 4, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64});

// 2^exponent and its neighbours.
std::array<double, 6> FloatsAround(int exponent, DType dtype);

// Sizes: the limits, the neighbours of 1 and of a tie, and where exp overflows or underflows. The
// most useful are listed twice, to be drawn more often.
std::array<double, 24> SpecialFloats(DType dtype);

// A vector of this dtype and quantisation: every value if it has at most `most_bits`, and otherwise
// all of the above with both signs.
Tensor TellingValues(TensorType type, int most_bits);

}  // namespace lockstep
