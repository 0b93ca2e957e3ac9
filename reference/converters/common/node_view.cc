#include "reference/converters/common/node_view.h"

#include "specs/types/scalars.h"

namespace lockstep {

NodeView::NodeView(const Graph& whole, const Node& one, const WriteOptions& given)
    : graph(whole),
      node(one),
      attributes(one.attributes),
      x(whole.TypeOf(one.operands[DataOperand(one.op)])),
      y(whole.TypeOf(one.results.front())),
      options(given) {}

std::vector<TensorType> NodeView::ResultTypes() const {
  std::vector<TensorType> types;
  types.reserve(node.results.size());
  for (ValueId id : node.results) types.push_back(graph.TypeOf(id));
  return types;
}

const Tensor* NodeView::ConstantOf(size_t k) const {
  const std::optional<Tensor>& constant = graph.values()[node.operands[k]].constant;
  return constant ? &*constant : nullptr;
}

std::optional<double> NodeView::ScalarOf(size_t k) const {
  if (!ConstantOf(k) || TypeOf(k).scalar_count() != 1) return std::nullopt;
  return ReadScalars<double>(*ConstantOf(k)).front();
}

const Node* NodeView::ProducerOf(size_t k, Op op) const {
  const std::optional<NodeId> producer = graph.values()[node.operands[k]].producer;
  return producer && graph.nodes()[*producer].op == op ? &graph.nodes()[*producer] : nullptr;
}

size_t NodeView::synonym() const {
  return (Uses(Respelling::kSynonyms) ? 1 : 0) + (Uses(Respelling::kRareSynonyms) ? 2 : 0);
}

int64_t NodeView::Axis(int64_t index, int64_t rank) const {
  return Uses(Respelling::kNegativeAxes) ? index - rank : index;
}

Ints NodeView::Axes(Ints axes) const {
  for (int64_t& index : axes) index = Axis(index);
  return axes;
}

}  // namespace lockstep
