// The part of a writer that all formats share. A writer works in three stages:
//
//   1. Legalize (legalize.h) rewrites the graph until the format has a lowering for every node.
//   2. LowerGraph walks that graph, and the format's ModelBuilder adds operators for each node.
//   3. The format serialises what was built.
//
// A lowering is one way to write a node. Each format lists its lowerings in tables, which serve
// both to check a node in stage 1 and to write it in stage 2.
#pragma once

#include <array>
#include <expected>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/converters/common/formulas.h"
#include "reference/converters/common/fusion.h"
#include "reference/converters/common/legalize.h"
#include "reference/converters/common/node_view.h"

namespace lockstep {

// A tensor of the model that is being built. One value of the graph may need several.
using TensorIndex = int32_t;
using Tensors = std::vector<TensorIndex>;
// An optional operand that is left out.
inline constexpr TensorIndex kNoTensor = -1;

// A node that is being written. Each format derives its own emitter, which adds operators.
struct NodeEmitter : NodeView {
  // The tensors that hold the node's operands.
  Tensors operands;
  // By ValueId, the tensor of each value that has been written so far.
  std::span<const TensorIndex> tensors;
  // The activation after this node, if the spelling asks to fuse it.
  std::optional<FusedActivation> next_activation;
  bool* has_fused = nullptr;

  TensorIndex In(size_t k) const { return operands[k]; }
  // For an operator that can apply an activation. If this returns one, the lowering must write it,
  // and the activation's own node is skipped.
  std::optional<FusedActivation> FuseIf(bool can_fuse) const;
};

// One row of a format's table.
template <class Kernel, class Write>
struct Lowering {
  OpSet ops;
  // The format's own columns, such as its operator's code or the dtypes that the operator takes.
  Kernel kernel;
  Write* write;
  // Null if the row has no further conditions.
  UnsupportedReason (*check)(const NodeView& v) = nullptr;
  // If set, the row is used only under this respelling.
  std::optional<Respelling> respelling;
};

// The distinct reasons in one line. If there are none, it says that the operator is missing.
std::string JoinReasons(std::vector<std::string> reasons);

// The first row that can write the node, or why none can.
template <class Row, size_t kCount>
std::expected<const Row*, std::string> FindLowering(
    const std::array<std::span<const Row>, kCount>& tables, const NodeView& v,
    const auto& check_kernel) {
  std::vector<std::string> reasons;
  for (std::span<const Row> table : tables) {
    for (const Row& row : table) {
      if (!row.ops.contains(v.node.op) || (row.respelling && !v.Uses(*row.respelling))) continue;
      UnsupportedReason reason = check_kernel(row.kernel, v);
      if (!reason && row.check) reason = row.check(v);
      if (!reason) return &row;
      reasons.push_back(*std::move(reason));
    }
  }
  return std::unexpected(JoinReasons(std::move(reasons)));
}

// For a format with one row for each operator: the row of a node that has been legalised.
template <class Row, size_t kCount>
const Row& OnlyLowering(const std::array<std::span<const Row>, kCount>& tables, Op op) {
  for (std::span<const Row> table : tables) {
    for (const Row& row : table) {
      if (row.ops.contains(op)) return row;
    }
  }
  throw ExportError(JoinReasons({}));
}

// Legalisation checks a node before its neighbours are rewritten, so a check that looks at them may
// still fail when the node is written.
template <class T>
T ValueOrThrow(std::expected<T, std::string> found) {
  if (!found) throw ExportError(found.error());
  return *std::move(found);
}

// The error of FindLowering or the like, as Dialect::check_node returns it.
template <class T>
UnsupportedReason ReasonOf(const std::expected<T, std::string>& found) {
  return found ? std::nullopt : UnsupportedReason(found.error());
}

// What a format implements so that LowerGraph can write to it.
class ModelBuilder {
 public:
  virtual ~ModelBuilder() = default;

  // Adds an input or a constant of the graph.
  virtual TensorIndex AddLeaf(const Value& value) = 0;
  // Adds the operators for one node, and returns a tensor for each of its results.
  virtual Tensors AddNode(const NodeEmitter& node) = 0;
  // Whether the format has one operator for all these nodes, and else they are added one by one.
  virtual bool HasOperatorFor(const Graph& /*graph*/, const FormulaUse& /*use*/) const {
    return false;
  }
  // Adds that operator. The emitter has the formula's last node, and the formula's operands.
  virtual TensorIndex AddFormula(const NodeEmitter& /*last*/, const FormulaUse& /*use*/) {
    return kNoTensor;
  }
  // Records that the tensor holds this result of a node, so that it can take the result's name.
  virtual void NameResult(TensorIndex /*index*/, const Value& /*value*/) {}
  // Whether the tensor is stored in the file, as opposed to fed or computed.
  virtual bool IsConstant(TensorIndex index) const = 0;
  // Called for an output that is also an input, a constant or an earlier output. Returns a copy,
  // or the same tensor if the format allows that.
  virtual TensorIndex SeparateOutput(TensorIndex index) = 0;
};

struct ModelInterface {
  Tensors inputs;
  Tensors outputs;
};

// Writes a graph that has been legalised for the builder's format.
ModelInterface LowerGraph(const Graph& graph, const WriteOptions& options, ModelBuilder& builder);

}  // namespace lockstep
