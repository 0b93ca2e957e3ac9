// ONNX defines some operators as functions of others. libonnx has their bodies.
#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <span>

#include "specs/types/tensor_type.h"

namespace lockstep::runtime::onnx_reader {

// For a node whose attributes refer to none of a caller's, on inputs of these types. The function
// has the operator's default attributes. Nothing if ONNX has no body for it. Throws an Error if the
// node has an attribute that the operator lacks.
std::optional<onnx::FunctionProto> FunctionBodyOf(const onnx::NodeProto& node, int64_t opset,
                                                  std::span<const TensorType> inputs);

}  // namespace lockstep::runtime::onnx_reader
