#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "generators/shrink/resized.h"
#include "generators/shrink/variants.h"

namespace lockstep {
namespace {

// The attributes that say how large something is.
constexpr std::array kSizeLists = {Attr::kKernel, Attr::kPads, Attr::kShape, Attr::kSizes};

// The measure of size that SmallerShapes reduces.
int64_t Bulk(const Graph& graph) {
  int64_t bulk = 0;
  for (const Value& value : graph.values()) {
    int64_t elements = 1;
    for (int64_t dim : value.type.shape) elements *= std::max<int64_t>(dim, 1);
    bulk += elements + value.type.rank();
  }
  for (const Node& node : graph.nodes()) {
    if (node.attributes.Find(Attr::kKernel))
      bulk += ElementCount(node.attributes.List(Attr::kKernel));
  }
  return bulk;
}

// Lengths below `length` to try, shortest first.
std::set<int64_t> Shorter(int64_t length, int64_t least) {
  std::set<int64_t> lengths = {least, 2, length / 4, length / 2, length * 3 / 4, length - 1};
  std::erase_if(lengths, [&](int64_t other) { return other < least || other >= length; });
  return lengths;
}

std::generator<EditableCase> ShorterLeaves(const EditableCase& whole, ValueId id) {
  const Tensor& tensor = whole.leaves[id]->tensor;
  const bool per_axis = tensor.type().quantization && tensor.type().quantization->axis;
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    for (int64_t length : Shorter(tensor.shape()[axis], 1)) {
      for (bool keep_end : {false, true}) {
        EditableCase editable = whole;
        Shape shape = tensor.shape();
        shape[axis] = length;
        editable.keep_end = keep_end;
        editable.leaves[id]->tensor = Resized(tensor, shape, keep_end);
        co_yield std::move(editable);
      }
    }
    if (tensor.shape()[axis] != 1 || per_axis) continue;
    EditableCase editable = whole;
    Shape shape = tensor.shape();
    shape.erase(shape.begin() + axis);
    editable.leaves[id]->tensor = Tensor(tensor.type().WithShape(shape), tensor.bytes());
    co_yield std::move(editable);
  }
}

std::generator<EditableCase> ShorterList(const EditableCase& whole, NodeId n, Attr attr) {
  const Ints& list = whole.nodes[n].attributes.List(attr);
  for (size_t i = 0; i < list.size(); ++i) {
    for (int64_t length : Shorter(list[i], attr == Attr::kPads ? 0 : 1)) {
      EditableCase editable = whole;
      Ints shorter = list;
      shorter[i] = length;
      editable.nodes[n].attributes.Set(attr, shorter);
      co_yield std::move(editable);
    }
  }
}

// Each group keeps its channels. Cutting those alone would mostly leave one group.
std::generator<EditableCase> FewerGroups(const EditableCase& whole, NodeId n) {
  const ValueId x = whole.nodes[n].operands[0];
  if (!whole.leaves[x] || !whole.nodes[n].attributes.Find(Attr::kGroups)) co_return;
  const int64_t groups = whole.nodes[n].attributes.Int(Attr::kGroups);
  for (int64_t fewer : Shorter(groups, 2)) {
    EditableCase editable = whole;
    editable.KeepGroups(n, fewer);
    co_yield std::move(editable);
  }
}

// For faults that need two dimensions to stay equal, which no rule of the operator ties together.
std::generator<EditableCase> ShorterEverywhere(const EditableCase& whole) {
  std::set<int64_t, std::greater<>> lengths;
  for (const std::optional<Leaf>& leaf : whole.leaves) {
    if (leaf) lengths.insert_range(leaf->tensor.shape());
  }
  for (int64_t length : lengths) {
    for (int64_t shorter : Shorter(length, 1)) {
      EditableCase editable = whole;
      for (std::optional<Leaf>& leaf : editable.leaves) {
        if (!leaf) continue;
        Shape shape = leaf->tensor.shape();
        std::ranges::replace(shape, length, shorter);
        leaf->tensor = Resized(leaf->tensor, shape, false);
      }
      co_yield std::move(editable);
    }
  }
}

std::generator<EditableCase> ShorterAnything(const EditableCase& whole) {
  for (ValueId id = 0; id < whole.leaves.size(); ++id) {
    if (whole.leaves[id]) co_yield std::ranges::elements_of(ShorterLeaves(whole, id));
  }
  for (NodeId n = 0; n < whole.nodes.size(); ++n) {
    co_yield std::ranges::elements_of(FewerGroups(whole, n));
    for (Attr attr : kSizeLists) {
      if (!whole.nodes[n].attributes.Find(attr)) continue;
      co_yield std::ranges::elements_of(ShorterList(whole, n, attr));
    }
  }
  co_yield std::ranges::elements_of(ShorterEverywhere(whole));
}

}  // namespace

Variants SmallerShapes(const TracedCase& source) {
  const EditableCase whole(source);
  const int64_t bulk = Bulk(source.graph());
  for (const EditableCase& editable : ShorterAnything(whole)) {
    std::optional<TracedCase> variant = editable.Build();
    if (variant && Bulk(variant->graph()) >= bulk) variant.reset();
    co_yield std::move(variant);
  }
}

TracedCase WithLongerRows(const TracedCase& source) {
  constexpr int64_t kLongRow = 12;
  if (source.graph().nodes().empty()) return source;
  EditableCase editable(source);
  Tensor& first = editable.leaves[editable.nodes.front().operands.front()]->tensor;
  Shape shape = first.shape();
  if (shape.empty() || shape.back() == 0 || shape.back() >= kLongRow) return source;
  shape.back() = kLongRow;
  first = Resized(first, shape, false);
  return editable.Build().value_or(source);
}

std::optional<TracedCase> WithoutEmptyAxes(const TracedCase& source) {
  EditableCase editable(source);
  bool any = false;
  for (std::optional<Leaf>& leaf : editable.leaves) {
    if (!leaf || leaf->tensor.type().element_count() > 0) continue;
    Shape shape = leaf->tensor.shape();
    std::ranges::replace(shape, 0, 1);
    TensorType type = leaf->tensor.type().WithShape(shape);
    // An empty axis has no scale to repeat.
    if (type.quantization && type.quantization->scales.empty()) return std::nullopt;
    leaf->tensor = Tensor(std::move(type));
    any = true;
  }
  return any ? editable.Build() : std::nullopt;
}

}  // namespace lockstep
