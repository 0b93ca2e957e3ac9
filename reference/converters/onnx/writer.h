// Writes a graph as an ONNX model. See docs/formats/onnx.md.
#pragma once

#include "reference/converters/common/legalize.h"

namespace lockstep {

Dialect OnnxDialect(const WriteOptions& options = {});

// Throws ExportError. An older opset is written only if it can hold the graph.
WrittenModel WriteOnnx(const Model& model, const WriteOptions& options = {});

}  // namespace lockstep
