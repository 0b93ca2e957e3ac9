#include "specs/types/shape.h"

#include <algorithm>
#include <utility>

namespace lockstep {

void ValidateShape(const Shape& shape) {
  if (shape.size() > kMaxRank) Fail("rank {} is above the limit of {}", shape.size(), kMaxRank);
  int64_t elements = 1;
  for (int64_t dim : shape) {
    if (dim < 0) Fail("shape {} has a negative dimension", shape);
    if (dim > kMaxElements / elements) {
      throw TooManyElements(
          StrFormat("shape {} is above the limit of {} elements", shape, kMaxElements));
    }
    elements *= std::max<int64_t>(dim, 1);
  }
}

std::optional<Shape> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result(a.begin(), a.end());
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& dim = result[a.size() - b.size() + i];
    if (dim == 1) dim = b[i];
    if (b[i] != 1 && b[i] != dim) return std::nullopt;
  }
  return result;
}

}  // namespace lockstep
