#include <algorithm>

#include "specs/ops/shape_rules.h"
#include "specs/ops/window.h"

namespace lockstep::shape_rules {
namespace {

bool EveryWindowHoldsAnElement(const WindowAxis& axis) {
  const int64_t last_start = (axis.output() - 1) * axis.stride - axis.pad_start;
  if (axis.input == 0 || axis.pad_start >= axis.extent() || last_start >= axis.input) return false;
  if (axis.dilation <= axis.input) return true;
  // The taps are so far apart that a window which starts in the padding can straddle the input.
  for (int64_t start = -axis.pad_start; start < 0 && start <= last_start; start += axis.stride) {
    if ((start % axis.dilation + axis.dilation) % axis.dilation >= axis.input) return false;
  }
  return true;
}

// No tensor stands behind a pool's window, so with enough padding a small file could ask for any
// amount of work.
void CheckSizeOfPool(const Window& window) {
  constexpr double kAlwaysAllowed = 1 << 20;
  double taps = 1;
  double channel = 1;
  for (const WindowAxis& axis : window) {
    taps *= static_cast<double>(axis.kernel);
    channel *= static_cast<double>(axis.input);
  }
  if (taps > std::max(kAlwaysAllowed, 8 * channel)) {
    Fail("the window {} is past the limit of 2^20 elements, or 8 times those of a channel",
         Each(window, &WindowAxis::kernel));
  }
}

}  // namespace

Results Conv(Operands operands, const Attributes& attributes) {
  const Shape& x = operands[0].shape;
  const Shape& weights = operands[1].shape;
  Require(x.size() >= 3 && weights.size() == x.size(), rule::kRank, "input {} and weights {}", x,
          weights);
  const Window window = WindowOf(x, std::span(weights).subspan(2), attributes);
  const int64_t groups = attributes.Int(Attr::kGroups);
  const int64_t filters = weights[0];
  Require(groups > 0 && filters % groups == 0 && x[1] == weights[1] * groups, rule::kGroups,
          "{} groups, input {}, weights {}", groups, x, weights);
  if (operands.size() == 3) {
    Require(operands[2].shape == Shape{filters}, rule::kBias, "bias {} for {} filters",
            operands[2].shape, filters);
  }
  const bool transposed = attributes.Find(Attr::kOutputPadding) != nullptr;
  Shape shape = {x[0], filters};
  for (const WindowAxis& axis : window) {
    shape.push_back(transposed ? axis.transposed_output() : axis.output());
  }
  return {{operands[0].dtype, shape}};
}

Results Pool(Operands operands, const Attributes& attributes) {
  const Shape& x = operands[0].shape;
  const Window window = WindowOf(x, attributes.List(Attr::kKernel), attributes);
  CheckSizeOfPool(window);
  Shape shape = {x[0], x[1]};
  for (const WindowAxis& axis : window) {
    Require(EveryWindowHoldsAnElement(axis), rule::kWindowCovers,
            "length {}, kernel {}, dilation {}, pads {} and {}", axis.input, axis.kernel,
            axis.dilation, axis.pad_start, axis.pad_end);
    shape.push_back(axis.output());
  }
  return {operands[0].WithShape(shape)};
}

Results Resize(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const Shape& shape = attributes.List(Attr::kShape);
  const Ints& scales = attributes.List(Attr::kScales);
  Require(shape.size() == x.rank() && (scales.empty() || scales.size() == 2 * x.rank()),
          rule::kPerAxis, "shape {} and scales {} for {}", shape, scales, x);
  Require(std::ranges::all_of(scales, [](int64_t term) { return term > 0; }), rule::kResize,
          "scales {}", scales);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Require(x.shape[axis] > 0 || shape[axis] == 0, rule::kResize, "{} to {}", x.shape, shape);
  }
  return {x.WithShape(shape)};
}

}  // namespace lockstep::shape_rules
