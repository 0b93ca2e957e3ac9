#include "harness/formats/narrowed_format.h"

#include <utility>

#include "runtime_under_test/converters/common/narrowing.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

Graph NarrowedOrRefused(const Graph& graph) {
  if (HasDynamicNode(graph)) throw ExportError("dynamic operators are not narrowed");
  try {
    return runtime::Narrow(graph).graph;
  } catch (const Error& error) {
    throw ExportError(error.what());
  }
}

Dialect NarrowedDialect(const Dialect& wide) {
  const auto check_type = [wide](TensorType type) {
    type.dtype = Narrowed(type.dtype);
    return wide.check_type(type);
  };
  const auto check_node = [wide](const Graph& graph, const Node& node) -> UnsupportedReason {
    Rewriter alone(graph, node);
    std::vector<ValueId> results = alone.Again(alone.node.operands);
    try {
      const Graph narrow = NarrowedOrRefused(std::move(alone).Finish(std::move(results)));
      for (const Node& each : narrow.nodes()) {
        if (UnsupportedReason reason = wide.check_node(narrow, each)) return reason;
      }
      return std::nullopt;
    } catch (const ExportError& error) {
      return error.what();
    }
  };
  return {.name = wide.name + ", narrowed to 32 bits",
          .check_type = check_type,
          .check_node = check_node,
          .rewrites = wide.rewrites,
          .fixed_point = wide.fixed_point};
}

}  // namespace

Format NarrowedFormat(const Format& wide) {
  Format format = wide;
  format.name += ":narrow";
  format.write = [write = wide.write](Model model, const WriteOptions& options) {
    for (Graph& instance : model.instances) instance = NarrowedOrRefused(instance);
    return write(model, options);
  };
  format.dialect = [dialect = wide.dialect](const WriteOptions& options) {
    return NarrowedDialect(dialect(options));
  };
  format.relaxations.push_back(
      {Relaxation::Kind::kNarrowed, OpSet::All(), kAllDTypes, 0,
       "i64, u64, f64 and c128 are narrowed to 32 bits, as mobile converters do."});
  return format;
}

}  // namespace lockstep
