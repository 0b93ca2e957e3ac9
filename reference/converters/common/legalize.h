// What a foreign format can hold, and how a graph is brought within that. A writer legalises its
// graph first, and then has only nodes to write that its format has an operator for.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/converters/common/rewriter.h"

namespace lockstep {

// Why a format cannot hold something, such as "it has no dilated pooling". Nothing if it can.
using UnsupportedReason = std::optional<std::string>;

inline UnsupportedReason Unless(bool holds, std::string_view reason) {
  return holds ? std::nullopt : UnsupportedReason(reason);
}

struct Dialect {
  // For example "ONNX".
  std::string name;
  // Asked of every value.
  std::function<UnsupportedReason(const TensorType&)> check_type;
  // Asked of a node whose operands and results have met no objection.
  std::function<UnsupportedReason(const Graph&, const Node&)> check_node;
  // Tried before the common ones.
  std::vector<Rewrite> rewrites;
  // Whether its quantised arithmetic is TFLite's, bit for bit. If not, a quantised operator that it
  // lacks may always be spelled as dequantize, the operator and quantize.
  bool fixed_point = false;
  // Whether it has products of float data and quantised weights. If not, they are spelled as
  // dequantize and the float operator. If so, they never are.
  bool dynamic_range = false;
};

// The message lists each node or dtype that the format cannot hold.
class ExportError : public Error {
 public:
  using Error::Error;
};

// A graph with the same inputs and outputs, to which the dialect has no objection. With
// Respelling::kDecomposed, composite operators are taken apart even where it has them.
Graph Legalize(const Graph& graph, const Dialect& dialect, Spelling spelling);

// Whether Legalize would succeed.
bool CanLegalize(const Graph& graph, const Dialect& dialect);

// Whether a step of a quantised sum or difference is no larger than the unit in which fixed-point
// kernels add. Rounding an operand to that unit may then move the result by many steps.
bool SumIsTooFine(const Graph& graph, const Node& node);

// What a writer gives.
struct WrittenModel {
  Bytes bytes;
  // The format's own name for each operator in it.
  std::vector<std::string> operators;
};

}  // namespace lockstep
