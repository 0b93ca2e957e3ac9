#pragma once

#include "specs/types/tensor_type.h"

namespace lockstep::runtime {

// Whether it has 8 bits and one scale, which is far from overflow and underflow.
bool IsScaledByte(const TensorType& type);

}  // namespace lockstep::runtime
