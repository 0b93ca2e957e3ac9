// The graph of a .pt2 file, in JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <utility>

#include "specs/schemas/aten_trace.h"

namespace lockstep::pt2 {

using Json = nlohmann::json;

// An object with one key, which names the alternative.
inline Json Union(const std::string& tag, Json value) {
  return Json::object({{tag, std::move(value)}});
}

struct ExportedGraph {
  // Its inputs are the weights, and then the model's.
  Json graph;
  // By the name of each open size.
  Json range_constraints;
};

// Takes one trace for each occasion. A size of an input that differs between them becomes a symbol,
// and any other number that differs is computed from those. Throws ExportError if more differs.
ExportedGraph WriteGraph(std::span<const aten::Trace> traces);

}  // namespace lockstep::pt2
