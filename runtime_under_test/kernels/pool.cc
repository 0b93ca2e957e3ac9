// A window's maximum or sum is separable, so each plane is pooled along one axis after another.
#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"
#include "runtime_under_test/kernels/taps.h"

namespace lockstep::runtime {
namespace {

// Pools [outer, axis.input, inner] to [outer, axis.output(), inner].
class AxisPool {
 public:
  AxisPool(const WindowAxis& axis, const AroundAxis& x, simd::FoldRoutine* fold, int64_t size)
      : axis_(axis), x_(x), fold_(fold), size_(size) {
    if (x.inner > 1) return;
    const int64_t begin = OutputsInside(axis, 0).begin;
    whole_windows_ = {begin, std::max(begin, OutputsInside(axis, axis.kernel - 1).end)};
  }

  // `line` has room for one line of the input.
  void operator()(const std::byte* from, std::byte* to, std::byte* line) const {
    const int64_t slab = x_.inner * size_;
    const int64_t outputs = axis_.output();
    for (int64_t o = 0; o < x_.outer; ++o, from += x_.length * slab, to += outputs * slab) {
      PoolEach({0, whole_windows_.begin}, from, to);
      PoolWholeWindows(from, to, line);
      PoolEach({whole_windows_.end, outputs}, from, to);
    }
  }

 private:
  // Vectors run along the later axes.
  void PoolEach(Range outputs, const std::byte* from, std::byte* to) const {
    const int64_t slab = x_.inner * size_;
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      const Range taps = TapsInside(axis_, output);
      fold_(from + PositionOf(axis_, output, taps.begin) * slab, to + output * slab, taps.size(),
            axis_.dilation * x_.inner, x_.inner);
    }
  }

  // With no later axes, vectors run along this one: every position is pooled, and some are kept.
  void PoolWholeWindows(const std::byte* from, std::byte* to, std::byte* line) const {
    const int64_t count = whole_windows_.size();
    if (count == 0) return;
    fold_(from + PositionOf(axis_, whole_windows_.begin, 0) * size_, line, axis_.kernel,
          axis_.dilation, (count - 1) * axis_.stride + 1);
    CopyRow(line, axis_.stride, to + whole_windows_.begin * size_, 1, count, size_);
  }

  WindowAxis axis_;
  AroundAxis x_;
  simd::FoldRoutine* fold_;
  int64_t size_;
  Range whole_windows_ = {0, 0};
};

// How many elements each window of a plane averages, in the operation's dtype.
std::vector<std::byte> Divisors(const Operation& operation, const Window& window,
                                const InstructionSet& isa) {
  const bool count_padding = operation.attributes.Flag(Attr::kCountPadding);
  std::vector<double> counts = {1};
  for (const WindowAxis& axis : window) {
    for (double count : std::exchange(counts, {})) {
      for (int64_t output = 0; output < axis.output(); ++output) {
        const int64_t taps = count_padding ? axis.kernel : TapsInside(axis, output).size();
        counts.push_back(count * static_cast<double>(taps));
      }
    }
  }
  std::vector<std::byte> divisors(counts.size() * BytesOf(operation.dtype()));
  Conversion(DType::kF64, operation.dtype(), isa)(std::as_bytes(std::span(counts)).data(),
                                                  divisors.data(), std::ssize(counts));
  return divisors;
}

class Pool {
 public:
  Pool(const Operation& operation, const InstructionSet& isa) : size_(BytesOf(operation.dtype())) {
    const Shape& x = operation.operands[0].shape;
    const Window window =
        WindowOf(x, operation.attributes.List(Attr::kKernel), operation.attributes);
    const bool averages = operation.op == Op::kAvgPool;
    simd::FoldRoutine* fold = isa.folds.Find(averages ? "add" : "maximum", operation.dtype());
    Shape plane(x.begin() + 2, x.end());
    planes_ = x[0] * x[1];
    inputs_ = ElementCount(plane);
    for (size_t i = 0; i < window.size(); ++i) {
      largest_plane_ = std::max(largest_plane_, Aligned(ElementCount(plane) * size_));
      axes_.emplace_back(window[i], AroundAxis(plane, i), fold, size_);
      plane[i] = window[i].output();
    }
    outputs_ = ElementCount(plane);
    if (!averages) return;
    divide_ = isa.maps.Find("div", operation.dtype());
    divisors_ = Divisors(operation, window, isa);
  }

  // One line, and a plane for each axis but the last.
  int64_t scratch_bytes() const { return std::ssize(axes_) * largest_plane_; }

  void operator()(const Buffers& buffers) const {
    for (int64_t plane = 0; plane < planes_; ++plane) {
      const std::byte* from = buffers.operands[0] + plane * inputs_ * size_;
      std::byte* result = buffers.results[0] + plane * outputs_ * size_;
      for (size_t i = 1; i <= axes_.size(); ++i) {
        std::byte* to = i == axes_.size() ? result : buffers.scratch + i * largest_plane_;
        axes_[i - 1](from, to, buffers.scratch);
        from = to;
      }
      if (divide_) divide_({{{result}, {divisors_.data()}}}, result, outputs_);
    }
  }

 private:
  int64_t size_;
  int64_t planes_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t largest_plane_ = 0;
  std::vector<AxisPool> axes_;
  simd::MapRoutine* divide_ = nullptr;
  std::vector<std::byte> divisors_;
};

}  // namespace

Kernel PoolKernel(const Operation& operation, const InstructionSet& isa) {
  return KernelOf(Pool(operation, isa));
}

}  // namespace lockstep::runtime
