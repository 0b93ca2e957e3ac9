#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "generators/shrink/resized.h"
#include "generators/shrink/variants.h"
#include "specs/types/scalars.h"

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

// A resize keeps its scale, on which its ties depend.
std::generator<EditableCase> InLowestTerms(const EditableCase& whole, NodeId n) {
  const Node& node = whole.nodes[n];
  if (!node.attributes.Find(Attr::kCoordinates) || !whole.leaves[node.operands[0]]) co_return;
  EditableCase editable = whole;
  Tensor& x = editable.leaves[node.operands[0]]->tensor;
  Shape from = x.shape();
  Shape to = node.attributes.List(Attr::kShape);
  for (auto [before, after] : std::views::zip(from, to)) {
    // One element alone would hide which was picked.
    const int64_t common = std::gcd(before, after);
    if (common <= 2) continue;
    before = 2 * before / common;
    after = 2 * after / common;
  }
  std::vector<double> alternating(ElementCount(from));
  for (size_t i = 0; i < alternating.size(); ++i) alternating[i] = std::popcount(i) % 2;
  x = MakeTensor(x.type().WithShape(from), alternating);
  editable.nodes[n].attributes.Set(Attr::kShape, to);
  co_yield std::move(editable);
}

EditableCase WithLengthReplaced(EditableCase editable, int64_t length, int64_t other) {
  for (std::optional<Leaf>& leaf : editable.leaves) {
    if (!leaf) continue;
    Shape shape = leaf->tensor.shape();
    std::ranges::replace(shape, length, other);
    leaf->tensor = Resized(leaf->tensor, shape, false);
  }
  return editable;
}

// As many blocks as before, of which the last is still short if it was.
std::generator<EditableCase> SmallerBlocks(const EditableCase& whole, NodeId n) {
  const Attributes& attributes = whole.nodes[n].attributes;
  const std::optional<Leaf>& x = whole.leaves[whole.nodes[n].operands[0]];
  if (!attributes.Find(Attr::kBlockSize) || !x) co_return;
  const Shape& shape = x->tensor.shape();
  const int64_t length =
      attributes.Find(Attr::kAxis) ? shape[attributes.Int(Attr::kAxis)] : shape.back();
  const int64_t block = attributes.Int(Attr::kBlockSize);
  for (int64_t smaller : Shorter(block, 2)) {
    if (!std::has_single_bit(static_cast<uint64_t>(smaller))) continue;
    EditableCase editable = WithLengthReplaced(
        whole, length, length / block * smaller + std::min(length % block, smaller - 1));
    editable.nodes[n].attributes.Set(Attr::kBlockSize, smaller);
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
    for (int64_t shorter : Shorter(length, 1)) co_yield WithLengthReplaced(whole, length, shorter);
  }
}

std::generator<EditableCase> ShorterAnything(const EditableCase& whole) {
  for (ValueId id = 0; id < whole.leaves.size(); ++id) {
    if (whole.leaves[id]) co_yield std::ranges::elements_of(ShorterLeaves(whole, id));
  }
  for (NodeId n = 0; n < whole.nodes.size(); ++n) {
    co_yield std::ranges::elements_of(FewerGroups(whole, n));
    co_yield std::ranges::elements_of(InLowestTerms(whole, n));
    co_yield std::ranges::elements_of(SmallerBlocks(whole, n));
    for (Attr attr : kSizeLists) {
      if (!whole.nodes[n].attributes.Find(attr)) continue;
      co_yield std::ranges::elements_of(ShorterList(whole, n, attr));
    }
  }
  co_yield std::ranges::elements_of(ShorterEverywhere(whole));
}

// Attention over one key gives its value whatever the scores are, and so hides most faults.
TracedCase WithTwoKeys(const TracedCase& source) {
  EditableCase editable(source);
  const Node& node = editable.nodes.front();
  Tensor& keys = editable.leaves[node.operands[1]]->tensor;
  Shape shape = keys.shape();
  shape[2] = std::max<int64_t>(shape[2], 2);
  keys = Resized(keys, shape, false);
  return editable.Build().value_or(source);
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
  if (source.graph().nodes().front().op == Op::kAttention) return WithTwoKeys(source);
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
