#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "specs/ops/attributes.h"

namespace lockstep {

// One spatial axis of a convolution or a pool.
struct WindowAxis {
  int64_t input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_start = 0;
  int64_t pad_end = 0;
  // How far past the padding a pool in ceil mode reaches, or a transposed convolution's result.
  int64_t overhang = 0;

  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  int64_t padded() const { return pad_start + input + pad_end; }
  int64_t output() const { return (padded() + overhang - extent()) / stride + 1; }
  int64_t transposed_output() const {
    return (input - 1) * stride + extent() + overhang - pad_start - pad_end;
  }
};

using Window = std::vector<WindowAxis>;

// One field of each axis.
Ints Each(const Window& window, int64_t WindowAxis::* field);

// Reads a node's window attributes for an input [N, C, spatial...]. Throws if they break a rule.
Window WindowOf(const Shape& input, std::span<const int64_t> kernel, const Attributes& attributes);

}  // namespace lockstep
