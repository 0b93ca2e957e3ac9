#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "specs/types/error.h"

namespace lockstep {

using Ints = std::vector<int64_t>;
using Shape = Ints;

inline constexpr int64_t kMaxRank = 8;
// Also bounds the product of the dimensions that are not 0, so that no stride can overflow.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;

inline int64_t ElementCount(std::span<const int64_t> dims) {
  return std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
}

class TooManyElements : public Error {
 public:
  using Error::Error;
};

// Throws unless the shape is within the limits above.
void ValidateShape(const Shape& shape);

// Aligns the shapes at their last axes; a dimension of 1 stretches to match the other.
std::optional<Shape> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b);

}  // namespace lockstep
