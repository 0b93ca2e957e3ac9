#include "runtime_under_test/converters/common/narrowing.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/movement.h"
#include "specs/ir/graph_text.h"
#include "specs/ops/contract.h"

namespace lockstep::runtime {
namespace {

std::string LabelOfValue(const Graph& graph, ValueId id) {
  const Value& value = graph.values()[id];
  const std::string name =
      value.name.empty() ? StrFormat("%{}", id) : StrFormat("{:?}", value.name);
  if (value.producer) return StrFormat("{} of {}", name, graph.nodes()[*value.producer].op);
  return StrFormat("{} {}", value.constant ? "constant" : "input", name);
}

void RefuseWideConstants(const Graph& graph) {
  std::vector<std::string> too_wide;
  for (const auto& [id, value] : std::views::enumerate(graph.values())) {
    const auto check = [&]<class Wide, class Narrow>(Wide, Narrow) {
      const std::span<const Wide> numbers = value.constant->As<Wide>();
      const auto wide = std::ranges::find_if_not(numbers, std::in_range<Narrow, Wide>);
      if (wide == numbers.end()) return;
      too_wide.push_back(StrFormat("{} holds {}", LabelOfValue(graph, id), *wide));
    };
    if (value.constant && value.type.dtype == DType::kI64) check(int64_t{}, int32_t{});
    if (value.constant && value.type.dtype == DType::kU64) check(uint64_t{}, uint32_t{});
  }
  if (!too_wide.empty()) Fail("cannot narrow to 32 bits: {:n:s}", too_wide);
}

}  // namespace

Tensor Converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  const ReadOptions none;
  Importer to(none);
  const ValueId stored = Reinterpret(to, to.Constant(tensor), std::nullopt);
  return {{dtype, tensor.shape(), tensor.type().quantization},
          to.Known(Cast(to, stored, dtype, Overflow::kWrap)).bytes()};
}

Model Narrow(const Graph& graph) {
  RefuseWideConstants(graph);
  const ReadOptions none;
  Importer to(none);
  std::vector<ValueId> ids;
  const auto mapped = [&](std::span<const ValueId> old) {
    return std::vector(std::from_range,
                       old | std::views::transform([&](ValueId id) { return ids[id]; }));
  };
  for (const auto& [id, value] : std::views::enumerate(graph.values())) {
    const auto& [dtype, shape, quantization] = value.type;
    if (Narrowed(dtype) != dtype) {
      to.Note(
          StrFormat("narrowed {} from {} to {}", LabelOfValue(graph, id), dtype, Narrowed(dtype)));
    }
    if (value.constant) {
      ids.push_back(to.Constant(Converted(*value.constant, Narrowed(dtype)), value.name));
    } else if (!value.producer) {
      ids.push_back(to.Input({Narrowed(dtype), shape, quantization}, value.name));
    } else if (const Node& node = graph.nodes()[*value.producer]; node.results.front() == id) {
      Attributes attributes = node.attributes;
      if (attributes.Find(Attr::kTo)) attributes.Set(Attr::kTo, Narrowed(dtype));
      to.Within(NodeLabel(node, *value.producer), node.name, [&] {
        // Indices come as i64 whatever the data is.
        for (ValueId result : to.AddNode(node.op, mapped(node.operands), attributes)) {
          ids.push_back(Cast(to, result, Narrowed(to.DTypeOf(result))));
          to.Declare(ids.back(), {}, graph.values()[ids.size() - 1].name);
        }
      });
    }
  }
  return std::move(to).Finish(mapped(graph.outputs()));
}

}  // namespace lockstep::runtime
