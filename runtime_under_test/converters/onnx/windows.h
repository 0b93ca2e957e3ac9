#pragma once

#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {

Shape SpatialPart(const Shape& shape);

// Where the node's attributes put windows of this size on x.
Window WindowOfNode(Call& call, const Shape& x, const Shape& kernel);

// The convolution that the node's attributes describe, of x, the weights and perhaps a bias.
ValueId Convolve(Call& call, Values operands);

}  // namespace lockstep::runtime::onnx_reader
