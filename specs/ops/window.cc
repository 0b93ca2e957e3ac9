#include "specs/ops/window.h"

#include "specs/ops/rules.h"

namespace lockstep {
namespace {

Ints ListOr(const Attributes& attributes, Attr attr, size_t length, int64_t neutral) {
  if (!attributes.Find(attr) || attributes.List(attr).empty()) return Ints(length, neutral);
  const Ints& list = attributes.List(attr);
  Require(list.size() == length, rule::kPerAxis, "{} {} should have {} entries", SpecOf(attr).name,
          list, length);
  return list;
}

int64_t CeilModeOverhang(const WindowAxis& axis) {
  const int64_t next_start = axis.output() * axis.stride;
  const int64_t overhang = next_start + axis.extent() - axis.padded();
  return overhang < axis.stride && next_start < axis.pad_start + axis.input ? overhang : 0;
}

}  // namespace

Ints Each(const Window& window, int64_t WindowAxis::* field) {
  Ints values;
  for (const WindowAxis& axis : window) values.push_back(axis.*field);
  return values;
}

Window WindowOf(const Shape& input, std::span<const int64_t> kernel, const Attributes& attributes) {
  Require(input.size() >= 3 && input.size() <= 5, rule::kRank,
          "input {} is not [N, C] and 1 to 3 spatial axes", input);
  const size_t axes = input.size() - 2;
  Require(kernel.size() == axes, rule::kPerAxis, "kernel {} for input {}", kernel, input);
  const Ints strides = ListOr(attributes, Attr::kStrides, axes, 1);
  const Ints dilations = ListOr(attributes, Attr::kDilations, axes, 1);
  const Ints pads = ListOr(attributes, Attr::kPads, 2 * axes, 0);

  const Ints output_padding = ListOr(attributes, Attr::kOutputPadding, axes, 0);
  const bool transposed = attributes.Find(Attr::kOutputPadding) != nullptr;
  const bool ceil_mode =
      attributes.Find(Attr::kCeilMode) != nullptr && attributes.Flag(Attr::kCeilMode);

  Window window;
  for (size_t i = 0; i < axes; ++i) {
    WindowAxis axis = {input[i + 2], kernel[i],      strides[i],       dilations[i],
                       pads[i],      pads[axes + i], output_padding[i]};
    Require(axis.kernel > 0 && axis.stride > 0 && axis.dilation > 0 && axis.pad_start >= 0 &&
                axis.pad_end >= 0 && axis.overhang >= 0,
            rule::kWindow, "kernel {}, strides {}, dilations {}, pads {}", kernel, strides,
            dilations, pads);
    if (transposed) {
      Require(axis.input > 0 && axis.transposed_output() > 0, rule::kOutputSize,
              "axis {} goes from {} to {}", i + 2, axis.input, axis.transposed_output());
    } else {
      Require(axis.extent() <= axis.padded(), rule::kWindowFits,
              "on axis {} the kernel spans {} and the padded input {}", i + 2, axis.extent(),
              axis.padded());
    }
    if (ceil_mode) axis.overhang = CeilModeOverhang(axis);
    window.push_back(axis);
  }
  return window;
}

}  // namespace lockstep
