#include "runtime_under_test/converters/tflite/sparsity.h"

#include <algorithm>
#include <ranges>

namespace lockstep::runtime::tflite {
namespace {

void Expect(bool holds, std::string_view fault) {
  if (!holds) Fail("the file is corrupt: a sparse tensor has {}", fault);
}

Ints ListIn(wire::IndexList tag, const void* table) {
  Expect(table != nullptr, "a compressed level with no list");
  const auto numbers = [](const auto* list) {
    return Ints(std::from_range, NumbersIn(list->values()));
  };
  if (tag == wire::IndexList::Int32List) return numbers(static_cast<const wire::Int32List*>(table));
  if (tag == wire::IndexList::Uint16List)
    return numbers(static_cast<const wire::Uint16List*>(table));
  Expect(tag == wire::IndexList::Uint8List, "a list of an unknown type");
  return numbers(static_cast<const wire::Uint8List*>(table));
}

struct LevelAxis {
  int64_t size;
  // In the dense tensor.
  int64_t stride;
};

// The tensor's own axes, counted in blocks, and then those within a block.
std::vector<LevelAxis> AxesOf(const Shape& shape, const wire::Sparsity& sparsity,
                              const Ints& order) {
  std::vector<LevelAxis> axes;
  axes.reserve(order.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    axes.emplace_back(shape[i], ElementCount(std::span(shape).subspan(i + 1)));
  }
  for (int64_t axis : IntsIn(sparsity.block_map())) {
    const int64_t level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    const int64_t block = EntryOf(sparsity.levels(), level, "sparse level").dense_size();
    Expect(axis >= 0 && axis < std::ssize(shape) && block > 0 && axes[axis].size % block == 0,
           "blocks that do not divide it");
    axes.push_back({block, axes[axis].stride});
    axes[axis] = {axes[axis].size / block, axes[axis].stride * block};
  }
  Expect(std::ranges::is_permutation(order, std::views::iota(int64_t{0}, std::ssize(axes))),
         "no level for some axis");
  return axes;
}

// The offsets in the dense tensor that a level lists, below each of those before it.
Ints OffsetsBelow(const Ints& parents, const wire::SparseLevel& level, LevelAxis axis) {
  Ints offsets;
  if (!level.is_compressed()) {
    Expect(level.dense_size() == axis.size, "a dense level of another size");
    for (int64_t parent : parents) {
      for (int64_t i = 0; i < axis.size; ++i) offsets.push_back(parent + i * axis.stride);
    }
    return offsets;
  }
  const Ints segments = ListIn(level.segments_type(), level.segments());
  const Ints indices = ListIn(level.indices_type(), level.indices());
  Expect(segments.size() == parents.size() + 1 && std::ranges::is_sorted(segments) &&
             segments.front() == 0 && segments.back() <= std::ssize(indices),
         "segments that do not fit its indices");
  for (const auto [p, parent] : std::views::enumerate(parents)) {
    Expect(segments[p + 1] - segments[p] <= axis.size, "more indices than an axis has");
    for (int64_t i = segments[p]; i < segments[p + 1]; ++i) {
      Expect(indices[i] >= 0 && indices[i] < axis.size, "an index outside it");
      offsets.push_back(parent + indices[i] * axis.stride);
    }
  }
  return offsets;
}

}  // namespace

Tensor Densified(const TensorType& type, const wire::Sparsity& sparsity,
                 std::span<const std::byte> stored) {
  if (kPacked.contains(type.dtype)) Fail("sparse tensors of {} are unsupported", type.dtype);
  const Ints order = IntsIn(sparsity.traversal_order());
  Expect(std::ssize(order) <= 2 * kMaxRank &&
             flatbuffers::VectorLength(sparsity.block_map()) <= order.size(),
         "too many levels");
  const std::vector<LevelAxis> axes = AxesOf(type.shape, sparsity, order);
  Tensor dense(type);
  if (type.element_count() == 0) return dense;
  Ints offsets = {0};
  for (const auto [level, axis] : std::views::enumerate(order)) {
    offsets = OffsetsBelow(offsets, EntryOf(sparsity.levels(), level, "sparse level"), axes[axis]);
  }
  const size_t width = BitsOf(type.dtype) / 8;
  Expect(stored.size() >= offsets.size() * width, "too few values");
  const std::span<std::byte> bytes = dense.bytes();
  for (const auto [i, offset] : std::views::enumerate(offsets)) {
    std::ranges::copy(stored.subspan(i * width, width), &bytes[offset * width]);
  }
  return dense;
}

}  // namespace lockstep::runtime::tflite
