#include "generators/shrink/resized.h"

#include <algorithm>
#include <ranges>

#include "reference/intervals/offsets.h"

namespace lockstep {
namespace {

// For each index of the new axis, one of the old.
Ints KeptIndices(int64_t from, int64_t to, bool keep_end) {
  Ints indices = reference::Steps(keep_end ? std::max<int64_t>(from - to, 0) : 0, to, 1);
  for (int64_t& index : indices) index %= from;
  return indices;
}

}  // namespace

Tensor Resized(const Tensor& tensor, const Shape& shape, bool keep_end) {
  if (shape == tensor.shape()) return tensor;
  TensorType type = tensor.type().WithShape(shape);
  if (type.quantization)
    type.quantization = ResizedQuantization(*type.quantization, shape, keep_end);
  if (tensor.bytes().empty()) return Tensor(type);
  ValidateType(type);
  const Ints strides = reference::StridesOf(tensor.shape());
  std::vector<Ints> parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    parts.push_back(KeptIndices(tensor.shape()[axis], shape[axis], keep_end));
    for (int64_t& at : parts.back()) at *= strides[axis];
  }
  // It reads only what it keeps, since the tensor may be a whole model's table of embeddings.
  const int64_t bits = TensorType{type.dtype, {8}}.byte_size();
  Bytes bytes(type.byte_size());
  for (const auto [i, offset] : std::views::enumerate(reference::SumsOverAxes(parts))) {
    if (bits < 8) {
      const std::byte code = tensor.bytes()[offset * bits / 8] >> (offset * bits % 8);
      bytes[i * bits / 8] |= (code & static_cast<std::byte>((1 << bits) - 1)) << (i * bits % 8);
    } else {
      std::ranges::copy(tensor.bytes().subspan(offset * bits / 8, bits / 8), &bytes[i * bits / 8]);
    }
  }
  return {type, bytes};
}

Quantization ResizedQuantization(const Quantization& quantization, const Shape& shape,
                                 bool keep_end) {
  const auto& [scales, zero_points, axis] = quantization;
  if (!axis || *axis >= std::ssize(shape) || scales.empty()) return quantization;
  Quantization resized = {.axis = axis};
  for (int64_t index : KeptIndices(std::ssize(scales), shape[*axis], keep_end)) {
    resized.scales.push_back(scales[index]);
    resized.zero_points.push_back(zero_points[index]);
  }
  return resized;
}

}  // namespace lockstep
