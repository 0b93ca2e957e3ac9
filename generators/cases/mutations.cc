#include "generators/cases/mutations.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "generators/graphs/choices.h"
#include "generators/random/values.h"
#include "generators/shrink/editable_case.h"
#include "generators/shrink/resized.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// One operand of one node, drawn evenly. Each edit returns false if it does not apply there.
struct Site {
  Random& random;
  const Graph& graph;
  EditableCase& edited;
  NodeId position = random.Below(std::ssize(graph.nodes()));
  size_t k = random.Below(std::ssize(node().operands));
  ValueId id = node().operands[k];
  TensorType type = graph.TypeOf(id);

  Node& node() const { return edited.nodes[position]; }
  std::optional<Leaf>& leaf() const { return edited.leaves[id]; }
  bool is_float() const { return kFloats.contains(type.dtype); }
};

// Far enough that no optimiser may take it for the same number.
bool ChangeConstant(const Site& site) {
  if (!site.leaf() || !site.leaf()->constant || !site.is_float()) return false;
  std::vector<Scalar> values = ReadScalars(site.leaf()->tensor);
  const auto [factor, offset] = site.random.Pick<std::pair<double, double>>(
      {{1.03, 0}, {2, 0}, {0.5, 0}, {-1, 0}, {1, 1}, {1, -1}, {0, 0}, {0, 1}});
  const bool only_last = site.random.Chance(0.25);
  for (Scalar& value :
       values | std::views::reverse | std::views::take(only_last ? 1 : values.size()))
    value = value * factor + offset;
  site.leaf()->tensor = MakeTensor(site.type, values);
  return true;
}

bool ChangeAxis(const Site& site) {
  Attributes& attributes = site.node().attributes;
  const int64_t rank = site.graph.TypeOf(site.node().operands[0]).rank();
  if (rank < 2) return false;
  const int64_t axis = site.random.Below(rank);
  if (attributes.Find(Attr::kAxis)) {
    attributes.Set(Attr::kAxis, axis);
  } else if (attributes.Find(Attr::kAxes)) {
    const int64_t end = site.random.Chance(0.5) ? axis + 1 : rank;
    attributes.Set(Attr::kAxes, Ints(std::from_range, std::views::iota(axis, end)));
  } else if (attributes.Find(Attr::kPermutation)) {
    Ints order = attributes.List(Attr::kPermutation);
    std::swap(order[axis], order[site.random.Below(rank)]);
    if (site.random.Chance(0.25)) std::ranges::sort(order);
    attributes.Set(Attr::kPermutation, order);
  } else {
    return false;
  }
  return true;
}

// An optimiser may have no thought for an attribute that exporters leave at its default.
bool ChangeAttribute(const Site& site) {
  const Op op = site.node().op;
  const Attributes& attributes = site.node().attributes;
  std::vector<Attribute> choices;
  for (const auto& [ops, attr, values] : FreeAttributes()) {
    if (ops.contains(op)) choices.push_back({attr, site.random.Pick(values)});
  }
  if (attributes.Find(Attr::kKeepDims))
    choices.push_back({Attr::kKeepDims, !attributes.Flag(Attr::kKeepDims)});
  const int64_t spatial = site.graph.TypeOf(site.node().operands[0]).rank() - 2;
  for (Attr attr : {Attr::kStrides, Attr::kDilations}) {
    if (attributes.Find(attr) && !IsComposite(op)) choices.push_back({attr, Ints(spatial, 2)});
  }
  if (choices.empty()) return false;
  const auto [attr, value] = site.random.Pick(choices);
  return site.edited.SetAttribute(site.position, attr, value);
}

// Axes of 1 come or go, or the leaf grows beyond the other operands and stretches the result.
bool ChangeRank(const Site& site) {
  if (!site.leaf() || site.type.quantization || site.type.element_count() == 0) return false;
  const int64_t rank = site.graph.TypeOf(site.node().results[0]).rank();
  const int64_t wanted = std::min<int64_t>(site.random.Between(0, rank + 1), kMaxRank);
  Shape shape = site.type.shape;
  shape.insert(shape.begin(), std::max<int64_t>(wanted - std::ssize(shape), 0), 1);
  const Tensor padded(site.type.WithShape(shape), site.leaf()->tensor.bytes());
  const int64_t dropped = std::ssize(shape) - wanted;
  std::fill_n(shape.begin(), site.random.Chance(0.25) ? std::ssize(shape) : dropped, 1);
  if (dropped == 0 && wanted > 0 && site.random.Chance(0.4)) shape[0] = site.random.Between(2, 3);
  const Tensor resized = Resized(padded, shape, false);
  shape.erase(shape.begin(), shape.begin() + dropped);
  site.leaf()->tensor = Tensor(site.type.WithShape(shape), resized.bytes());
  return true;
}

// The values along an axis of a bias move to another axis, of the same length or of any.
bool MoveAxis(const Site& site) {
  if (!site.leaf() || site.type.quantization || site.type.rank() == 0) return false;
  Shape shape = site.type.shape;
  if (shape.size() < kMaxRank && site.random.Chance(0.5)) shape.push_back(1);
  site.random.Shuffle(shape);
  site.leaf()->tensor = Tensor(site.type.WithShape(shape), site.leaf()->tensor.bytes());
  return true;
}

bool ChangeSize(const Site& site) {
  if (!site.leaf() || site.type.rank() == 0 || site.type.element_count() == 0) return false;
  Shape shape = site.type.shape;
  int64_t& size = shape[site.random.Below(site.type.rank())];
  size = site.random.Pick<int64_t>({0, 1, 1, size + 1, site.random.Pick(site.type.shape)});
  site.leaf()->tensor = Resized(site.leaf()->tensor, shape, false);
  return true;
}

// Throughout the graph, since operands must agree.
bool ChangeDType(const Site& site) {
  if (!site.is_float()) return false;
  const DType to = site.random.Pick(
      {DType::kF32, DType::kF16, DType::kF16, DType::kBF16, DType::kF64, DType::kI32, DType::kI64});
  for (std::optional<Leaf>& leaf : site.edited.leaves) {
    if (!leaf || leaf->tensor.dtype() != site.type.dtype) continue;
    const TensorType type = {to, leaf->tensor.shape()};
    leaf->tensor = kFloats.contains(to) ? MakeTensor(type, ReadScalars(leaf->tensor))
                                        : RandomTensor(site.random, type, {InputMode::kExact});
  }
  for (Node& node : site.edited.nodes) {
    if (node.op == Op::kCast && node.attributes.Type(Attr::kTo) == site.type.dtype)
      node.attributes.Set(Attr::kTo, to);
  }
  return true;
}

bool SwapOperands(const Site& site) {
  if (site.k == 0) return false;
  std::swap(site.node().operands[site.k], site.node().operands[site.k - 1]);
  return true;
}

// An inner value becomes an output, directly or through another node.
bool AddUser(const Site& site) {
  if (site.leaf()) return false;
  EditableCase& edited = site.edited;
  edited.outputs.push_back(site.is_float() && site.random.Chance(0.5)
                               ? edited.InsertNode(edited.nodes.size(), Op::kNeg, {site.id}, {})
                               : site.id);
  return true;
}

bool SwapConstantAndInput(const Site& site) {
  if (site.leaf()) site.leaf()->constant = !site.leaf()->constant;
  return site.leaf().has_value();
}

bool ChangeOperator(const Site& site) {
  const OpSpec& own = SpecOf(site.node().op);
  std::vector<Op> alike;
  for (const OpSpec& spec : OpTable()) {
    if (spec.form == own.form && !IsComposite(spec.op) && spec.Admits(site.type))
      alike.push_back(spec.op);
  }
  if (alike.empty()) return false;
  site.node().op = site.random.Pick(alike);
  Attributes shared;
  for (const AttributeUse& use : SpecOf(site.node().op).attributes) {
    if (const AttributeValue* value = site.node().attributes.Find(use.attr))
      shared.Set(use.attr, *value);
  }
  site.node().attributes = CompleteAttributes(site.node().op, shared);
  return true;
}

// Where a pattern needs the same value twice, it gets another of the same type.
bool ChangeOperand(const Site& site) {
  std::vector<ValueId> others;
  for (ValueId id = 0; id < site.node().results.front(); ++id) {
    if (id != site.id && site.graph.TypeOf(id) == site.type) others.push_back(id);
  }
  if (others.empty() && !site.is_float()) return false;
  site.node().operands[site.k] =
      others.empty() || (site.is_float() && site.random.Chance(0.5))
          ? site.edited.AddLeaf({RandomTensor(site.random, site.type), false})
          : site.random.Pick(others);
  return true;
}

// An optimiser removes most of these in the sweep in which it looks for the pattern.
bool InsertNode(const Site& site) {
  if (!site.is_float()) return false;
  Ints in_order(site.type.rank());
  std::ranges::iota(in_order, 0);
  const DType other = site.random.Pick({DType::kF16, DType::kF32, DType::kF64});
  using Chain = std::vector<std::pair<Op, Attributes>>;
  const auto chain = site.random.Pick<Chain>(
      {{{Op::kReshape, {{Attr::kShape, site.type.shape}}}},
       {{Op::kBroadcast, {{Attr::kShape, site.type.shape}}}},
       {{Op::kTranspose, {{Attr::kPermutation, in_order}}}},
       {{Op::kCast, {{Attr::kTo, other}}}, {Op::kCast, {{Attr::kTo, site.type.dtype}}}},
       {{Op::kRelu, {}}}});
  ValueId value = site.id;
  NodeId position = site.position;
  for (const auto& [op, attributes] : chain)
    value = site.edited.InsertNode(position++, op, {value}, attributes);
  site.edited.nodes[position].operands[site.k] = value;
  return true;
}

bool ChangeScale(const Site& site) {
  if (site.node().op != Op::kQuantize && !(site.leaf() && site.type.quantization)) return false;
  const bool of_leaf = site.type.quantization.has_value();
  Quantization changed =
      of_leaf ? *site.type.quantization : *site.node().attributes.ResultQuantization();
  if (changed.scales.empty()) return false;
  if (site.random.Chance(0.5)) {
    changed.scales.back() *= site.random.Pick({0.5F, 1.25F, 2.0F});
  } else {
    changed.zero_points.back() += changed.zero_points.back() > 0 ? -1 : 1;
  }
  if (of_leaf) {
    site.leaf()->tensor =
        Tensor({site.type.dtype, site.type.shape, changed}, site.leaf()->tensor.bytes());
  } else {
    site.node().attributes.Set(Attr::kQuantization, changed);
  }
  return true;
}

}  // namespace

std::optional<Case> Mutated(const Case& test_case, Random& random) try {
  static constexpr auto kEdits = std::to_array<Weighted<bool (*)(const Site&)>>({
      {ChangeConstant, 3},
      {ChangeAxis, 2},
      {ChangeAttribute, 2},
      {ChangeRank, 4},
      {MoveAxis, 1},
      {ChangeSize, 2},
      {ChangeDType, 0.5},
      {SwapOperands, 2},
      {AddUser, 2},
      {SwapConstantAndInput, 1},
      {ChangeOperator, 1},
      {ChangeOperand, 1.5},
      {InsertNode, 1.5},
      {ChangeScale, 1.5},
  });
  constexpr int kMostSites = 16;
  EditableCase edited(TracedCase::Original(test_case));
  const auto edit = random.PickWeighted(kEdits);
  for (int tries = 0; tries < kMostSites; ++tries) {
    if (!edit({random, test_case.graph, edited})) continue;
    std::optional<TracedCase> built = edited.Build();
    if (!built || built->graph().nodes().empty()) break;
    built->test_case.spelling = test_case.spelling;
    return std::move(built->test_case);
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace lockstep
