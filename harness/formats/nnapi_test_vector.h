// Android's conformance vectors, as JSON. See docs/formats/nnapi.md.
#pragma once

#include <optional>
#include <vector>

#include "harness/formats/format.h"
#include "specs/schemas/nnapi_model.h"

namespace lockstep::nnapi {

struct TestVector {
  ModelSpec model;
  // None for an input that is left out, and for an output that may hold anything.
  std::vector<std::optional<Tensor>> inputs;
  std::vector<std::optional<Tensor>> outputs;
};

// Throws an Error that names the cause. The model is valid, and has no unsupported operation.
TestVector ParseTestVector(ByteView file);

runtime::Model ReadTestVector(ByteView file, const runtime::ReadOptions& options);

// The default of Android's conformance tests.
Tolerance ConformanceTolerance(const Graph& graph, ValueId output);

}  // namespace lockstep::nnapi
