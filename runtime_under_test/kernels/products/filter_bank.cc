#include "runtime_under_test/kernels/products/filter_bank.h"

#include <cstring>

#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {

FilterBank::FilterBank(const Operation& operation, const Geometry& geometry, const Method& method)
    : geometry_(geometry),
      method_(method),
      is_signed_(!kUnsigned.contains(operation.weights().dtype)) {
  const int64_t group_channels = geometry.channels / geometry.groups;
  const bool is_matmul = operation.op == Op::kMatMul;
  filter_stride_ = is_matmul ? 1 : group_channels * geometry.taps();
  channel_stride_ = is_matmul ? geometry.filters : geometry.taps();
  if (method.sums_integers) zero_points_ = ZeroPointsOf(operation).weights;

  const int64_t steps = geometry.runs() * CeilDiv(geometry.run_terms(), method.terms_per_step) +
                        (method.sums_integers ? 1 : 0);
  // Only a depthwise panel holds filters of several groups.
  const int64_t group_filters = geometry.filters / geometry.groups;
  const int64_t together = method.depthwise ? geometry.filters : group_filters;
  for (int64_t first = 0; first < geometry.filters; first = panels_.back().filters.end) {
    const int64_t count = std::min(method.panel_columns, together - first % together);
    panels_.push_back({{first, first + count}, first / group_filters * group_channels, bytes_});
    bytes_ += steps * method.StepBytes(count);
  }
}

void FilterBank::Pack(const std::byte* weights, std::byte* packed) const {
  if (method_.sums_integers) std::memset(packed, 0, bytes_);
  for (const auto& [filters, channel, offset] : panels_) {
    if (!method_.sums_integers) {
      PackPlain(weights, filters, packed + offset);
    } else if (method_.weights == DType::kI8) {
      PackCentred<int8_t>(weights, filters, packed + offset);
    } else {
      // A depthwise lane is a pair whose second is zero.
      PackCentred<int16_t>(weights, filters, packed + offset);
    }
  }
}

template <class Visit>
void FilterBank::ForEachTerm(Visit visit) const {
  const int64_t group_channels = geometry_.channels / geometry_.groups;
  int64_t step = 0;
  int64_t place = 0;
  for (int64_t tap = 0; tap < geometry_.taps(); ++tap) {
    for (int64_t channel = 0; channel < group_channels; ++channel) {
      visit(channel * channel_stride_ + tap, step, place);
      if (++place < method_.terms_per_step) continue;
      place = 0;
      ++step;
    }
    // Each run starts a step.
    if (place == 0 || (tap + 1) % geometry_.taps_per_run() != 0) continue;
    place = 0;
    ++step;
  }
}

void FilterBank::PackPlain(const std::byte* weights, Range filters, std::byte* panel) const {
  const int64_t size = method_.lane_bytes();
  const int64_t step_bytes = method_.StepBytes(filters.size());
  const int64_t used = filters.size() * size;
  ForEachTerm([&](int64_t term, int64_t step, int64_t /*place*/) {
    std::byte* to = panel + step * step_bytes;
    CopyRow(weights + (filters.begin * filter_stride_ + term) * size, filter_stride_, to, 1,
            filters.size(), size);
    if (used < step_bytes) std::memset(to + used, 0, step_bytes - used);
  });
}

// The sums wrap as the tile's do.
template <class T>
void FilterBank::PackCentred(const std::byte* weights, Range filters, std::byte* panel) const {
  const int64_t step_bytes = method_.StepBytes(filters.size());
  for (int64_t filter = filters.begin; filter < filters.end; ++filter) {
    const std::byte* from = weights + filter * filter_stride_;
    std::byte* lane = panel + (filter - filters.begin) * sizeof(uint32_t);
    const int64_t zero = zero_points_[zero_points_.size() == 1 ? 0 : filter];
    uint32_t start = 0;
    ForEachTerm([&](int64_t term, int64_t step, int64_t place) {
      const int64_t stored =
          is_signed_ ? std::to_integer<int8_t>(from[term]) : std::to_integer<int64_t>(from[term]);
      const auto weight = static_cast<T>(stored - zero);
      std::memcpy(lane + (step + 1) * step_bytes + place * sizeof(T), &weight, sizeof(T));
      start -= weight;
    });
    std::memcpy(lane, &start, sizeof(start));
  }
}

}  // namespace lockstep::runtime
