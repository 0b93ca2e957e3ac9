// Convolution and pools. PyTorch's own padding is used wherever it can express the node's.
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/avg_pool3d.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/max_pool3d.h>
#include <ATen/ops/ones_like.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/pytorch/operators.h"
#include "specs/window.h"

namespace lockstep::pytorch {
namespace {

bool IsEvenlyPadded(const WindowAxis& axis) {
  return axis.pad_start == axis.pad_end && axis.input > 0;
}

bool SuitsPool(const WindowAxis& axis) {
  return IsEvenlyPadded(axis) && axis.pad_start <= axis.kernel / 2 && axis.kernel <= axis.input;
}

// Pads the tensor itself, and takes the padding out of the window.
at::Tensor PadExplicitly(const at::Tensor& x, Window& window, const at::Scalar& fill) {
  Ints last_axis_first;
  for (WindowAxis& axis : window | std::views::reverse) {
    last_axis_first.push_back(std::exchange(axis.pad_start, 0));
    last_axis_first.push_back(std::exchange(axis.pad_end, 0));
  }
  return at::constant_pad_nd(x, last_axis_first, fill);
}

// Calls `pool` on a tensor with two or three spatial axes and with channels, as PyTorch needs.
at::Tensor Pooled(const at::Tensor& x, const Attributes& attributes, auto pool) {
  Window window = WindowOf(x.sizes().vec(), attributes.List(Attr::kKernel), attributes);
  const bool no_channels = x.size(1) == 0;
  at::Tensor input = no_channels ? x.flatten(0, 1).unsqueeze(1) : x;
  if (x.dim() == 3) {
    input = input.unsqueeze(-1);
    window.emplace_back();
  }
  at::Tensor pooled = pool(input, window);
  if (x.dim() == 3) pooled = pooled.squeeze(-1);
  return no_channels ? pooled.squeeze(1).unflatten(0, {x.size(0), 0}) : pooled;
}

at::Tensor Average(const at::Tensor& x, const Window& window, bool count_padding,
                   std::optional<int64_t> divisor = {}) {
  return (window.size() == 2 ? at::avg_pool2d : at::avg_pool3d)(
      x, Each(window, &WindowAxis::kernel), Each(window, &WindowAxis::stride),
      Each(window, &WindowAxis::pad_start), false, count_padding, divisor);
}

}  // namespace

at::Tensor Conv(const Tensors& operands, const Attributes& attributes) {
  at::Tensor x = operands[0];
  const at::Tensor& weights = operands[1];
  Window window = WindowOf(x.sizes().vec(), weights.sizes().slice(2), attributes);
  if (!std::ranges::all_of(window, IsEvenlyPadded)) x = PadExplicitly(x, window, 0);
  return at::convolution(x, weights, operands.size() == 3 ? operands[2] : at::Tensor(),
                         Each(window, &WindowAxis::stride), Each(window, &WindowAxis::pad_start),
                         Each(window, &WindowAxis::dilation), false, Ints(window.size(), 0),
                         attributes.Int(Attr::kGroups));
}

at::Tensor MaxPool(const at::Tensor& x, const Attributes& attributes) {
  return Pooled(x, attributes, [](at::Tensor input, Window window) {
    if (!std::ranges::all_of(window, SuitsPool)) {
      const double lowest_integer = input.is_signed() ? -128 : 0;
      input = PadExplicitly(input, window, input.is_floating_point() ? -HUGE_VAL : lowest_integer);
    }
    return (window.size() == 2 ? at::max_pool2d : at::max_pool3d)(
        input, Each(window, &WindowAxis::kernel), Each(window, &WindowAxis::stride),
        Each(window, &WindowAxis::pad_start), Each(window, &WindowAxis::dilation), false);
  });
}

at::Tensor AvgPool(const at::Tensor& x, const Attributes& attributes) {
  const bool count_padding = attributes.Flag(Attr::kCountPadding);
  return Pooled(x, attributes, [&](const at::Tensor& input, Window window) {
    const bool native_padding = std::ranges::all_of(window, SuitsPool);
    if (native_padding && window.size() == 2) return Average(input, window, count_padding);
    // avg_pool3d has no f16 or bf16, and a composed mean must round only once.
    const at::Tensor wide = input.element_size() == 2 ? input.to(at::kFloat) : input;
    if (native_padding) return Average(wide, window, count_padding).to(x.scalar_type());
    Window same = window;
    const at::Tensor counted = PadExplicitly(at::ones_like(wide), same, count_padding ? 1 : 0);
    const at::Tensor padded = PadExplicitly(wide, window, 0);
    return Average(padded, window, true, 1)
        .div(Average(counted, window, true, 1))
        .to(x.scalar_type());
  });
}

}  // namespace lockstep::pytorch
