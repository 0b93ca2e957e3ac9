// ONNX demands that a node come after those whose results it reads. Some converters do not see to
// that, and runtimes load their files all the same.
#pragma once

#include <vector>

#include "runtime_under_test/converters/onnx/tensors.h"

namespace lockstep::runtime::onnx_reader {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// The nodes' positions in an order in which they can run: their own, if that is one. Throws an
// Error if they form a cycle.
std::vector<int> RunningOrder(const Nodes& nodes);

}  // namespace lockstep::runtime::onnx_reader
