// Reads ONNX models and tensors. See docs/formats/onnx.md.
#pragma once

#include <cstddef>
#include <span>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// Each throws an Error that names the cause.
Model ReadOnnx(std::span<const std::byte> file, const ReadOptions& options);
// A `.pb` file of ONNX's test data.
Tensor ReadOnnxTensor(std::span<const std::byte> file);

}  // namespace lockstep::runtime
