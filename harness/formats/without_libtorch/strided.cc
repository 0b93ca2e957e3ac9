#include "harness/formats/without_libtorch/strided.h"

#include <algorithm>
#include <ranges>

#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

bool LiesWithin(int64_t stored, const aten::StridedLayout& layout) {
  if (layout.offset < 0 || layout.offset >= stored) return false;
  int64_t room = stored - 1 - layout.offset;
  for (const auto [size, stride] : std::views::zip(layout.shape, layout.strides)) {
    if (size == 1) continue;
    if (stride < 0 || stride > room / (size - 1)) return false;
    room -= stride * (size - 1);
  }
  return true;
}

}  // namespace

Ints RowMajorStrides(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = strides[axis] * std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Tensor Gathered(FileBytes storage, const aten::StridedLayout& layout) {
  const auto& [dtype, shape, strides, offset] = layout;
  const TensorType type = {dtype, shape};
  ValidateType(type);
  CheckByteCount(type.byte_size(), "a tensor");
  const int64_t width = BitsOf(dtype) / 8;
  if (strides.size() != shape.size() ||
      (type.byte_size() > 0 && !LiesWithin(std::ssize(storage) / width, layout))) {
    Fail("the file is truncated or corrupt: a tensor does not lie within its storage");
  }
  Tensor result(type);
  // The innermost axes that are stored in order are copied as one piece.
  size_t outer = shape.size();
  int64_t piece = 1;
  while (outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == piece)) {
    piece *= shape[--outer];
  }
  for (int64_t first = 0; first < type.element_count(); first += piece) {
    int64_t source = offset;
    int64_t rest = first / piece;
    for (size_t axis = outer; axis-- > 0; rest /= shape[axis]) {
      source += rest % shape[axis] * strides[axis];
    }
    std::ranges::copy(storage.subspan(source * width, piece * width),
                      result.bytes().begin() + first * width);
  }
  return result;
}

bool IsRowMajor(const aten::StridedLayout& layout) {
  if (ElementCount(layout.shape) == 0) return true;
  // At these ranks, PyTorch marks channels last by the strides of axes of size 1.
  const bool may_be_image = layout.shape.size() == 4 || layout.shape.size() == 5;
  const Ints row_major = RowMajorStrides(layout.shape);
  return std::ranges::all_of(std::views::zip(layout.shape, layout.strides, row_major),
                             [&](const auto& axis) {
                               const auto [size, stride, usual] = axis;
                               return stride == usual || (size == 1 && !may_be_image);
                             });
}

}  // namespace lockstep::runtime::pytorch
