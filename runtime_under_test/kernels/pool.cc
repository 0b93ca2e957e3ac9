// A window's maximum or sum is separable, so each plane is pooled along one axis after another.
#include "runtime_under_test/kernels/pool.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/elementwise.h"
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
    taps_.reserve(axis.output());
    for (int64_t output = 0; output < axis.output(); ++output)
      taps_.push_back(TapsInside(axis, output));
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

  // Vectors run along the later axes.
  void PoolOne(int64_t output, const std::byte* from, std::byte* to) const {
    const Range taps = taps_[output];
    fold_(from + PositionOf(axis_, output, taps.begin) * x_.inner * size_, to, taps.size(),
          axis_.dilation * x_.inner, x_.inner);
  }

 private:
  void PoolEach(Range outputs, const std::byte* from, std::byte* to) const {
    for (int64_t output = outputs.begin; output < outputs.end; ++output)
      PoolOne(output, from, to + output * x_.inner * size_);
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
  std::vector<Range> taps_;
  Range whole_windows_ = {0, 0};
};

Window PoolWindow(const Operation& operation) {
  return WindowOf(operation.PlanarShape(), operation.attributes.List(Attr::kKernel),
                  operation.attributes);
}

// With channels first, a piece of the work is one channel of an image. With channels last it is one
// line of the result, whose first axis is pooled for that line alone, so that it stays in the
// cache.
class Pool {
 public:
  Pool(const Operation& operation, const InstructionSet& isa)
      : size_(BytesOf(operation.dtype())), parts_(operation.threads) {
    const Shape& x = operation.operands[0].shape;
    const Window window = PoolWindow(operation);
    simd::FoldRoutine* fold =
        isa.folds.Find(operation.op == Op::kAvgPool ? "add" : "maximum", operation.dtype());
    const auto first_axis = x.begin() + (operation.channels_last ? 1 : 2);
    Shape plane(first_axis, x.end());
    planes_ = ElementCount({x.begin(), first_axis});
    inputs_ = ElementCount(plane);
    for (size_t i = 0; i < window.size(); ++i) {
      axes_.emplace_back(window[i], AroundAxis(plane, i), fold, size_);
      if (i == 0 && operation.channels_last) {
        lines_ = window[0].output();
        plane[0] = 1;
        continue;
      }
      largest_piece_ = std::max(largest_piece_, Aligned(ElementCount(plane) * size_));
      plane[i] = window[i].output();
    }
    outputs_ = ElementCount(plane);
  }

  int64_t scratch_bytes() const { return parts_ * part_bytes(); }

  void operator()(const Buffers& buffers) const {
    ThreadPool::ForEachPart(buffers.pool, parts_, [&](int part) {
      const Range pieces = PartOf(planes_ * lines_.value_or(1), part, parts_);
      for (int64_t piece = pieces.begin; piece < pieces.end; ++piece)
        PoolPiece(piece, buffers, buffers.scratch + part * part_bytes());
    });
  }

 private:
  // One line, and a piece for each axis but the last.
  int64_t part_bytes() const { return std::ssize(axes_) * largest_piece_; }

  void PoolPiece(int64_t piece, const Buffers& buffers, std::byte* scratch) const {
    const std::byte* from = buffers.operands[0] + piece / lines_.value_or(1) * inputs_ * size_;
    std::byte* result = buffers.results[0] + piece * outputs_ * size_;
    for (size_t i = 1; i <= axes_.size(); ++i) {
      std::byte* to = i == axes_.size() ? result : scratch + i * largest_piece_;
      if (i == 1 && lines_) {
        axes_[0].PoolOne(piece % *lines_, from, to);
      } else {
        axes_[i - 1](from, to, scratch);
      }
      from = to;
    }
  }

  int64_t size_;
  int parts_;
  int64_t planes_;
  // With channels last: the pieces of each plane.
  std::optional<int64_t> lines_;
  // The elements of a plane of the data, and of a piece of the result.
  int64_t inputs_;
  int64_t outputs_;
  int64_t largest_piece_ = 0;
  std::vector<AxisPool> axes_;
};

}  // namespace

std::vector<double> WindowSizes(const Operation& operation) {
  const bool count_padding = operation.attributes.Flag(Attr::kCountPadding);
  std::vector<double> sizes = {1};
  for (const WindowAxis& axis : PoolWindow(operation)) {
    for (double size : std::exchange(sizes, {})) {
      for (int64_t output = 0; output < axis.output(); ++output) {
        const Range taps = count_padding
                               ? Inside(output * axis.stride, 1, axis.kernel, axis.padded())
                               : TapsInside(axis, output);
        sizes.push_back(size * static_cast<double>(taps.size()));
      }
    }
  }
  return sizes;
}

Shape WindowsShape(const Operation& operation) {
  Shape shape = operation.results[0].shape;
  shape[0] = 1;
  (operation.channels_last ? shape.back() : shape[1]) = 1;
  return shape;
}

Kernel WindowFoldKernel(const Operation& operation, const InstructionSet& isa) {
  return KernelOf(Pool(operation, isa));
}

Kernel AvgPoolKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& y = operation.results[0];
  const TensorType plane = {y.dtype, WindowsShape(operation)};
  Kernel sum = WindowFoldKernel(operation, isa);
  return {
      [add_up = std::move(sum.run), sizes = Numbers(WindowSizes(operation), y.dtype, isa),
       divide = TensorMap(isa.maps.Find("div", y.dtype), {y, plane}, y)](const Buffers& buffers) {
        add_up(buffers);
        divide({buffers.results[0], sizes.data()}, buffers.results[0]);
      },
      sum.scratch_bytes};
}

}  // namespace lockstep::runtime
