#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "generators/resized.h"
#include "generators/variants.h"

namespace lockstep {
namespace {

// The attributes that say how large something is.
constexpr std::array kSizeLists = {Attr::kKernel, Attr::kPads, Attr::kShape, Attr::kSizes};

// What SmallerShapes lowers.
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

// Lengths below `length` to try, boldest first.
std::set<int64_t> Shorter(int64_t length, int64_t least) {
  std::set<int64_t> lengths = {least, 2, length / 4, length / 2, length * 3 / 4, length - 1};
  std::erase_if(lengths, [&](int64_t other) { return other < least || other >= length; });
  return lengths;
}

std::generator<Sketch> ShorterLeaves(const Sketch& whole, ValueId id) {
  const Tensor& tensor = whole.leaves[id]->tensor;
  const bool per_axis = tensor.type().quantization && tensor.type().quantization->axis;
  for (size_t axis = 0; axis < tensor.shape().size(); ++axis) {
    for (int64_t length : Shorter(tensor.shape()[axis], 1)) {
      for (bool keep_end : {false, true}) {
        Sketch sketch = whole;
        Shape shape = tensor.shape();
        shape[axis] = length;
        sketch.keep_end = keep_end;
        sketch.leaves[id]->tensor = Resized(tensor, shape, keep_end);
        co_yield std::move(sketch);
      }
    }
    if (tensor.shape()[axis] != 1 || per_axis) continue;
    Sketch sketch = whole;
    Shape shape = tensor.shape();
    shape.erase(shape.begin() + axis);
    sketch.leaves[id]->tensor = Tensor(tensor.type().WithShape(shape), tensor.bytes());
    co_yield std::move(sketch);
  }
}

std::generator<Sketch> ShorterList(const Sketch& whole, NodeId n, Attr attr) {
  const Ints& list = whole.nodes[n].attributes.List(attr);
  for (size_t i = 0; i < list.size(); ++i) {
    for (int64_t length : Shorter(list[i], attr == Attr::kPads ? 0 : 1)) {
      Sketch sketch = whole;
      Ints shorter = list;
      shorter[i] = length;
      sketch.nodes[n].attributes.Set(attr, shorter);
      co_yield std::move(sketch);
    }
  }
}

// Each group keeps its channels. Cutting those alone would mostly leave one group.
std::generator<Sketch> FewerGroups(const Sketch& whole, NodeId n) {
  const ValueId x = whole.nodes[n].operands[0];
  if (!whole.leaves[x] || !whole.nodes[n].attributes.Find(Attr::kGroups)) co_return;
  const int64_t groups = whole.nodes[n].attributes.Int(Attr::kGroups);
  for (int64_t fewer : Shorter(groups, 2)) {
    Sketch sketch = whole;
    sketch.KeepGroups(n, fewer);
    co_yield std::move(sketch);
  }
}

// For faults that need two dimensions to stay equal, which no rule of the operator ties together.
std::generator<Sketch> ShorterEverywhere(const Sketch& whole) {
  std::set<int64_t, std::greater<>> lengths;
  for (const std::optional<Leaf>& leaf : whole.leaves) {
    if (leaf) lengths.insert_range(leaf->tensor.shape());
  }
  for (int64_t length : lengths) {
    for (int64_t shorter : Shorter(length, 1)) {
      Sketch sketch = whole;
      for (std::optional<Leaf>& leaf : sketch.leaves) {
        if (!leaf) continue;
        Shape shape = leaf->tensor.shape();
        std::ranges::replace(shape, length, shorter);
        leaf->tensor = Resized(leaf->tensor, shape, false);
      }
      co_yield std::move(sketch);
    }
  }
}

std::generator<Sketch> ShorterAnything(const Sketch& whole) {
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
  const Sketch whole(source);
  const int64_t bulk = Bulk(source.graph());
  for (const Sketch& sketch : ShorterAnything(whole)) {
    std::optional<TracedCase> variant = sketch.Build();
    if (variant && Bulk(variant->graph()) >= bulk) variant.reset();
    co_yield std::move(variant);
  }
}

TracedCase WithLongerRows(const TracedCase& source) {
  constexpr int64_t kLongRow = 12;
  if (source.graph().nodes().empty()) return source;
  Sketch sketch(source);
  Tensor& first = sketch.leaves[sketch.nodes.front().operands.front()]->tensor;
  Shape shape = first.shape();
  if (shape.empty() || shape.back() == 0 || shape.back() >= kLongRow) return source;
  shape.back() = kLongRow;
  first = Resized(first, shape, false);
  return sketch.Build().value_or(source);
}

std::optional<TracedCase> WithoutEmptyAxes(const TracedCase& source) {
  Sketch sketch(source);
  bool any = false;
  for (std::optional<Leaf>& leaf : sketch.leaves) {
    if (!leaf || leaf->tensor.type().element_count() > 0) continue;
    Shape shape = leaf->tensor.shape();
    std::ranges::replace(shape, 0, 1);
    TensorType type = leaf->tensor.type().WithShape(shape);
    // An empty axis has no scale to repeat.
    if (type.quantization && type.quantization->scales.empty()) return std::nullopt;
    leaf->tensor = Tensor(std::move(type));
    any = true;
  }
  return any ? sketch.Build() : std::nullopt;
}

}  // namespace lockstep
