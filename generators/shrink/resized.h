#pragma once

#include "specs/types/tensor.h"

namespace lockstep {

// The tensor cut down, or repeated, along each axis. The rank must stay the same.
Tensor Resized(const Tensor& tensor, const Shape& shape, bool keep_end);

// The scales and zero points that go with it.
Quantization ResizedQuantization(const Quantization& quantization, const Shape& shape,
                                 bool keep_end);

}  // namespace lockstep
