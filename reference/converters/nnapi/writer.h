// From a graph to an NNAPI model that passes Android's validation.
#pragma once

#include <variant>
#include <vector>

#include "reference/converters/common/legalize.h"
#include "reference/converters/nnapi/session.h"

namespace lockstep::nnapi::client {

Dialect NnapiDialect();

struct WrittenGraph {
  // It has an output for each of the graph's.
  ModelSpec model;
  // For each of its inputs: the position of the graph's input, or a value of the writer's own.
  std::vector<std::variant<size_t, Buffer>> feeds;
};

// Throws ExportError.
WrittenGraph WriteGraph(const Graph& graph, Spelling spelling);

// For IF or WHILE to refer to. It has all the graph's inputs, in order, and no others.
ModelSpec WriteRegion(const Graph& graph, Spelling spelling);

// Equal, but for where the models lie that they refer to.
bool AreAlike(ModelSpec a, const ModelSpec& b);

// A tensor as NNAPI takes it. Throws ExportError for an i64 element that needs more than 32 bits.
Buffer BufferOf(const Tensor& tensor);

}  // namespace lockstep::nnapi::client
