// Convolution and pools. PyTorch's own padding is used wherever it can express the node's.
#include <ATen/Functions.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/targets/pytorch/operators.h"
#include "specs/ops/window.h"
#include "specs/types/number_format.h"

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

// The same for what a pool in ceil mode reaches past its padding.
at::Tensor PadOverhang(const at::Tensor& x, Window window, const at::Scalar& fill) {
  for (WindowAxis& axis : window) {
    axis.pad_start = 0;
    axis.pad_end = axis.overhang;
  }
  return PadExplicitly(x, window, fill);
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

at::Tensor Average(const at::Tensor& x, const Window& window, bool ceil_mode, bool count_padding,
                   std::optional<int64_t> divisor = {}) {
  return (window.size() == 2 ? at::avg_pool2d : at::avg_pool3d)(
      x, Each(window, &WindowAxis::kernel), Each(window, &WindowAxis::stride),
      Each(window, &WindowAxis::pad_start), ceil_mode, count_padding, divisor);
}

// PyTorch refuses an operand with no channels. Zeros add as little to the sums.
at::Tensor WithChannels(const at::Tensor& x, int64_t count) {
  Shape shape = x.sizes().vec();
  return std::exchange(shape[1], count) == 0 ? x.new_zeros(shape) : x;
}

}  // namespace

at::Tensor Conv(const Call& call) {
  // Not every kernel has i32.
  const auto operand = [&](size_t i) {
    if (i >= call.in.size()) return at::Tensor();
    return call.dtype == DType::kI32 ? call.in[i].to(at::kLong) : call.in[i];
  };
  at::Tensor x = operand(0);
  Window window = WindowOf(x.sizes().vec(), call.in[1].sizes().slice(2), call.attributes);
  if (!std::ranges::all_of(window, IsEvenlyPadded)) x = PadExplicitly(x, window, 0);
  return at::convolution(x, operand(1), operand(2), Each(window, &WindowAxis::stride),
                         Each(window, &WindowAxis::pad_start), Each(window, &WindowAxis::dilation),
                         false, Ints(window.size(), 0), call.attributes.Int(Attr::kGroups))
      .to(call.x().scalar_type());
}

at::Tensor ConvTranspose(const Call& call) {
  const int64_t groups = call.attributes.Int(Attr::kGroups);
  const at::Tensor data = WithChannels(call.x(), groups);
  const at::Tensor filters = WithChannels(call.in[1], 1);
  const at::Tensor weights =
      filters.unflatten(0, {groups, filters.size(0) / groups}).transpose(1, 2).flatten(0, 1);
  const Window window = WindowOf(call.x().sizes().vec(), weights.sizes().slice(2), call.attributes);
  const auto convolve = [&](const at::Tensor& x, const Ints& pads, const Ints& output_padding) {
    return at::convolution(x, weights, call.Optional(2), Each(window, &WindowAxis::stride), pads,
                           Each(window, &WindowAxis::dilation), true, output_padding, groups);
  };
  if (std::ranges::all_of(window, [](const WindowAxis& axis) {
        return IsEvenlyPadded(axis) && axis.overhang < axis.stride;
      })) {
    return convolve(data, Each(window, &WindowAxis::pad_start),
                    Each(window, &WindowAxis::overhang));
  }
  // Zeros after the input make the result long enough to be cut to size.
  Window longer = window;
  for (WindowAxis& axis : longer) axis.overhang = (axis.overhang + axis.stride - 1) / axis.stride;
  const Ints none(window.size(), 0);
  at::Tensor y = convolve(PadOverhang(data, longer, 0), none, none);
  for (int64_t i = 0; i < std::ssize(window); ++i)
    y = y.narrow(i + 2, window[i].pad_start, window[i].transposed_output());
  return y;
}

at::Tensor MaxPool(const Call& call) {
  return Pooled(call.x(), call.attributes, [&](at::Tensor input, Window window) {
    const bool native_padding = std::ranges::all_of(window, SuitsPool);
    if (!native_padding) {
      const at::Scalar lowest =
          input.is_floating_point() ? at::Scalar(-HUGE_VAL) : at::Scalar(LowestInteger(call.dtype));
      input = PadOverhang(PadExplicitly(input, window, lowest), window, lowest);
    }
    return (window.size() == 2 ? at::max_pool2d : at::max_pool3d)(
        input, Each(window, &WindowAxis::kernel), Each(window, &WindowAxis::stride),
        Each(window, &WindowAxis::pad_start), Each(window, &WindowAxis::dilation),
        native_padding && call.attributes.Flag(Attr::kCeilMode));
  });
}

at::Tensor AvgPool(const Call& call) {
  const bool ceil_mode = call.attributes.Flag(Attr::kCeilMode);
  const bool count_padding = call.attributes.Flag(Attr::kCountPadding);
  return Pooled(call.x(), call.attributes, [&](const at::Tensor& input, const Window& window) {
    if (std::ranges::all_of(window, SuitsPool)) {
      // avg_pool3d has no f16 or bf16.
      return Average(window.size() == 2 ? input : Widened(input), window, ceil_mode, count_padding)
          .to(input.scalar_type());
    }
    const auto sums = [&](const at::Tensor& x, int fill) {
      Window bare = window;
      const at::Tensor padded = PadOverhang(PadExplicitly(x, bare, fill), window, 0);
      return Average(padded, bare, false, true, 1);
    };
    const at::Tensor wide = Widened(input);
    return sums(wide, 0)
        .div(sums(at::ones_like(wide), count_padding ? 1 : 0))
        .to(input.scalar_type());
  });
}

}  // namespace lockstep::pytorch
