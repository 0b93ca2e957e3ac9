// argmax, argmin and top_k.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

// An element's place in an order. Sorting these keeps equal elements in the order of their indices.
struct Ranked {
  uint64_t key;
  int64_t index;

  auto operator<=>(const Ranked&) const = default;
};

struct Order {
  bool descending;
  bool nan_first;
};

// Unsigned integers that compare as the numbers do.
template <class T>
uint64_t AscendingKey(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto size = std::bit_cast<uint64_t>(std::abs(static_cast<double>(x)));
    return x < 0 ? kSign - size : kSign + size;
  } else {
    return static_cast<uint64_t>(+x) + (std::is_signed_v<T> ? kSign : 0);
  }
}

template <class T>
void Rank(const std::byte* line, int64_t step, Order order, std::span<Ranked> ranks) {
  for (int64_t i = 0; i < std::ssize(ranks); ++i) {
    const T x = reinterpret_cast<const T*>(line)[i * step];
    ranks[i] = {order.descending ? ~AscendingKey(x) : AscendingKey(x), i};
    if (std::isnan(x)) ranks[i].key = order.nan_first ? 0 : std::numeric_limits<uint64_t>::max();
  }
}

auto RankerFor(DType dtype) {
  // In the order of simd::Lane.
  static constexpr std::array<decltype(&Rank<float>), simd::kLaneCount> kByLane = {
      Rank<uint8_t>, Rank<int8_t>,   Rank<int16_t>,  Rank<int32_t>,  Rank<int64_t>,
      Rank<uint8_t>, Rank<uint16_t>, Rank<uint32_t>, Rank<uint64_t>, nullptr,
      nullptr,       Rank<float>,    Rank<double>};
  return kByLane[static_cast<size_t>(LaneOf(dtype).value())];
}

// Finds the first k elements of each line along the axis. Their indices are the last result, and
// their values the result before it, if there is one.
Kernel FirstInOrder(const Operation& operation, int64_t k, Order order) {
  const AroundAxis x(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis));
  const int64_t size = BytesOf(operation.dtype());
  return {
      [=, rank = RankerFor(operation.dtype())](const Buffers& buffers) {
        const std::span ranks(reinterpret_cast<Ranked*>(buffers.scratch), x.length);
        auto* indices = reinterpret_cast<int64_t*>(buffers.results.back());
        for (int64_t line = 0; line < x.outer * x.inner; ++line) {
          const int64_t outer = line / x.inner;
          const int64_t inner = line % x.inner;
          const std::byte* from = buffers.operands[0] + (outer * x.length * x.inner + inner) * size;
          rank(from, x.inner, order, ranks);
          std::ranges::partial_sort(ranks, ranks.begin() + k);
          for (int64_t i = 0; i < k; ++i) {
            const int64_t to = (outer * k + i) * x.inner + inner;
            indices[to] = ranks[i].index;
            if (buffers.results.size() == 1) continue;
            std::memcpy(buffers.results[0] + to * size, from + indices[to] * x.inner * size, size);
          }
        }
      },
      x.length * int64_t{sizeof(Ranked)}};
}

}  // namespace

Kernel ArgExtremumKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  return FirstInOrder(operation, 1, {.descending = operation.op == Op::kArgMax, .nan_first = true});
}

Kernel TopKKernel(const Operation& operation, const InstructionSet& /*isa*/) {
  const bool greatest = !operation.attributes.Flag(Attr::kSmallest);
  return FirstInOrder(operation, operation.attributes.Int(Attr::kK),
                      {.descending = greatest, .nan_first = greatest});
}

}  // namespace lockstep::runtime
