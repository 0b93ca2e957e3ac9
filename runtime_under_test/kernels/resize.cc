// Resampling is separable, so it is done along one axis after another.
#include <algorithm>
#include <ranges>

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

struct Fraction {
  int64_t numerator;
  int64_t denominator;
};

// Where index i lies in the input. No product overflows, since each term is below 2^31.
Fraction SourceCoordinate(const Operation& operation, size_t axis, int64_t i) {
  const int64_t n = operation.operands[0].shape[axis];
  const int64_t m = operation.results[0].shape[axis];
  const Ints& scales = operation.attributes.List(Attr::kScales);
  const auto [p, q] =
      scales.empty() ? Fraction{m, n} : Fraction{scales[axis], scales[scales.size() / 2 + axis]};
  const auto coordinates = operation.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  switch (coordinates) {
    case Coordinates::kAsymmetric:
      return {i * q, p};
    case Coordinates::kAlignCorners:
      return {i * (n - 1), std::max<int64_t>(m - 1, 1)};
    case Coordinates::kHalfPixelSymmetric:
      return {(2 * i + 1 - m) * q + (n - 1) * p, 2 * p};
    default:
      if (coordinates == Coordinates::kPyTorchHalfPixel && m == 1) return {0, 1};
      return {(2 * i + 1) * q - p, 2 * p};
  }
}

bool RoundsUp(Fraction part, Rounding rounding) {
  if (rounding == Rounding::kHalfUp) return 2 * part.numerator >= part.denominator;
  if (rounding == Rounding::kHalfDown) return 2 * part.numerator > part.denominator;
  return rounding == Rounding::kCeil && part.numerator > 0;
}

// Each index of one axis of the result lies a part of the way from one of the input to another.
struct Samples {
  Ints lower;
  Ints upper;
  std::vector<double> parts;
};

Samples SamplesOf(const Operation& operation, size_t axis) {
  const int64_t last = operation.operands[0].shape[axis] - 1;
  Samples samples;
  for (int64_t i = 0; i < operation.results[0].shape[axis]; ++i) {
    const auto [numerator, denominator] = SourceCoordinate(operation, axis, i);
    const int64_t clamped = std::clamp<int64_t>(numerator, 0, last * denominator);
    int64_t lower = clamped / denominator;
    int64_t rest = clamped % denominator;
    if (operation.op == Op::kResizeNearest) {
      const auto rounding = operation.attributes.Chosen<Rounding>(Attr::kRounding);
      if (RoundsUp({rest, denominator}, rounding)) ++lower;
      rest = 0;
    }
    samples.lower.push_back(lower);
    samples.upper.push_back(rest == 0 ? lower : lower + 1);
    samples.parts.push_back(static_cast<double>(rest) / static_cast<double>(denominator));
  }
  return samples;
}

// Resamples [outer, length, inner] to [outer, samples, inner].
class AxisResize {
 public:
  AxisResize(const AroundAxis& x, Samples samples, DType dtype, const InstructionSet& isa)
      : x_(x), samples_(std::move(samples)), size_(BytesOf(dtype)) {
    if (samples_.lower == samples_.upper) return;
    interpolate_ = isa.maps.Find("interpolate", dtype);
    parts_ = Numbers(samples_.parts, dtype, isa);
  }

  // `line` has room for one element for each sample.
  void operator()(const std::byte* from, std::byte* to, std::byte* line) const {
    const auto& [lower, upper, parts] = samples_;
    const int64_t count = std::ssize(lower);
    const int64_t slab = x_.inner * size_;
    for (int64_t o = 0; o < x_.outer; ++o, from += x_.length * slab, to += count * slab) {
      if (!interpolate_) {
        PickSlabs(from, lower, slab, to);
      } else if (x_.inner == 1) {
        PickSlabs(from, lower, slab, to);
        PickSlabs(from, upper, slab, line);
        interpolate_({{{to}, {line}, {parts_.data()}}}, to, count);
      } else {
        for (int64_t i = 0; i < count; ++i) {
          interpolate_({{{from + lower[i] * slab}, {from + upper[i] * slab}, parts_.Repeated(i)}},
                       to + i * slab, x_.inner);
        }
      }
    }
  }

 private:
  AroundAxis x_;
  Samples samples_;
  int64_t size_;
  simd::MapRoutine* interpolate_ = nullptr;
  Numbers parts_;
};

// The axes that shrink come first, so that nothing in between is larger than both ends. Among the
// rest the last comes first, since it is the slowest and the tensor is then at its smallest.
std::vector<size_t> ResizeOrder(const Shape& from, const Shape& to) {
  std::vector<size_t> axes;
  for (size_t axis = from.size(); axis-- > 0;) {
    axes.insert(to[axis] < from[axis] ? axes.begin() : axes.end(), axis);
  }
  return axes;
}

}  // namespace

Kernel ResizeKernel(const Operation& operation, const InstructionSet& isa) {
  TensorType x = operation.operands[0];
  const Shape& target = operation.results[0].shape;
  std::vector<AxisResize> passes;
  int64_t half = 0;
  for (size_t axis : ResizeOrder(x.shape, target)) {
    Samples samples = SamplesOf(operation, axis);
    const bool keeps =
        samples.lower == samples.upper &&
        std::ranges::equal(samples.lower, std::views::iota(int64_t{0}, x.shape[axis]));
    if (keeps) continue;
    if (!passes.empty()) half = std::max(half, Aligned(x.byte_size()));
    passes.emplace_back(AroundAxis(x.shape, axis), std::move(samples), x.dtype, isa);
    x.shape[axis] = target[axis];
  }
  if (passes.empty()) return CopyKernel(operation, isa);
  // What lies between the passes alternates between two halves of the scratch memory.
  return {[half, passes = std::move(passes)](const Buffers& buffers) {
            const std::byte* from = buffers.operands[0];
            for (size_t i = 0; i < passes.size(); ++i) {
              std::byte* to =
                  i + 1 == passes.size() ? buffers.results[0] : buffers.scratch + i % 2 * half;
              passes[i](from, to, buffers.scratch + 2 * half);
              from = to;
            }
          },
          2 * half + std::ranges::max(target) * BytesOf(x.dtype)};
}

}  // namespace lockstep::runtime
