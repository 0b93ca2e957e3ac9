#pragma once

#include "runtime_under_test/converters/tflite/file.h"

namespace lockstep::runtime::tflite {

// A sparse constant with its zeros filled in. Throws unless `stored` has every value that the
// levels list, and these lie within the type.
Tensor Densified(const TensorType& type, const wire::Sparsity& sparsity,
                 std::span<const std::byte> stored);

}  // namespace lockstep::runtime::tflite
