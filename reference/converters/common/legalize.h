// Legalisation rewrites a graph until a format has an operator for each of its nodes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/converters/common/rewriter.h"
#include "reference/converters/common/write_options.h"

namespace lockstep {

// Why a format cannot hold something, such as "it has no dilated pooling". Nothing if it can.
using UnsupportedReason = std::optional<std::string>;

// The reason, unless the condition holds.
inline UnsupportedReason Unless(bool holds, std::string_view reason) {
  return holds ? std::nullopt : UnsupportedReason(reason);
}

// What a format can express.
struct Dialect {
  // For example "ONNX".
  std::string name;
  // Called for every operand and result.
  std::function<UnsupportedReason(const TensorType&)> check_type;
  // Called for a node whose types have passed check_type.
  std::function<UnsupportedReason(const Graph&, const Node&)> check_node;
  // Tried before CommonRewrites().
  std::vector<Rewrite> rewrites;
  // Whether its quantised arithmetic is TFLite's, bit for bit. If not, a quantised operator that it
  // lacks may always be written as dequantize, the operator and quantize.
  bool fixed_point = false;
  // Whether it has products of float data and quantised weights. Only a format without them gets
  // dequantize and the float operator in their place.
  bool dynamic_range = false;
};

// The message lists each node or dtype that the format cannot hold.
class ExportError : public Error {
 public:
  using Error::Error;
};

// Returns a graph with the same inputs and outputs that passes all the dialect's checks. Under
// Respelling::kDecomposed, composite operators are decomposed even if the format has them.
Graph Legalize(const Graph& graph, const Dialect& dialect, Spelling spelling);

// Whether Legalize would succeed.
bool CanLegalize(const Graph& graph, const Dialect& dialect);

}  // namespace lockstep
