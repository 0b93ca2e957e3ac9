#include "generators/shrink/editable_case.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "generators/shrink/refit.h"
#include "generators/shrink/resized.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/specialize.h"
#include "specs/ops/composite.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Brings indices back into an axis that has become shorter.
Tensor WrappedIndices(const Tensor& indices, const IndexRange& range) {
  std::vector<Scalar> values = ReadScalars(indices);
  for (size_t i = 0; i < values.size(); ++i) {
    const Interval<Scalar> valid = range.At(i);
    if (valid.hi >= 0 && !valid.Contains(values[i])) values[i] = std::fmod(values[i], valid.hi + 1);
  }
  return MakeTensor(indices.type(), values);
}

class Rebuilder {
 public:
  explicit Rebuilder(const EditableCase& editable)
      : sketch_(editable), new_ids_(editable.leaves.size()) {}

  TracedCase Run() && {
    const std::vector<bool> live = LiveNodes();
    std::vector<NodeId> origins;
    for (size_t i = 0; i < sketch_.nodes.size(); ++i) {
      if (!live[i]) continue;
      AddNode(sketch_.nodes[i]);
      origins.push_back(sketch_.origins[i]);
    }
    std::vector<ValueId> outputs;
    for (ValueId id : sketch_.outputs) {
      if (!new_ids_[id]) AddLeaf(id, sketch_.leaves[id]->tensor);
      outputs.push_back(*new_ids_[id]);
    }
    Case built = {std::move(builder_).Build(std::move(outputs)), std::move(inputs_)};
    if (sketch_.other_steps) {
      built.sequence = sketch_.other_steps->For(built, old_inputs_, sketch_.outputs);
    }
    return {std::move(built), std::move(origins)};
  }

 private:
  std::vector<bool> LiveNodes() const {
    std::vector<bool> needed(sketch_.leaves.size());
    for (ValueId id : sketch_.outputs) needed[id] = true;
    std::vector<bool> live(sketch_.nodes.size());
    for (size_t i = live.size(); i-- > 0;) {
      const Node& node = sketch_.nodes[i];
      live[i] = std::ranges::any_of(node.results,
                                    [&](ValueId id) { return needed[id] && !sketch_.leaves[id]; });
      if (!live[i]) continue;
      for (ValueId id : node.operands) needed[id] = true;
    }
    return live;
  }

  void AddLeaf(ValueId id, Tensor tensor) {
    if (sketch_.leaves[id]->constant) {
      new_ids_[id] = builder_.AddConstant(std::move(tensor), sketch_.names[id]);
    } else {
      new_ids_[id] = builder_.AddInput(tensor.type(), sketch_.names[id]);
      inputs_.push_back(std::move(tensor));
      old_inputs_.push_back(id);
    }
  }

  Attributes SettledOn(std::span<const ValueId> operands, const Fitting& node) const {
    const std::vector<Bounds> bounds = EvaluateGraph(builder_.graph(), inputs_);
    const std::vector pointers(
        std::from_range, operands | std::views::transform([&](ValueId id) { return &bounds[id]; }));
    return Settled(node.op, pointers, node.attributes);
  }

  void AddNode(const Node& node) {
    Fitting fitting = {node.op, node.attributes};
    for (ValueId id : node.operands) {
      const bool placed = new_ids_[id].has_value();
      fitting.types.push_back(placed ? builder_.graph().TypeOf(*new_ids_[id])
                                     : sketch_.leaves[id]->tensor.type());
      fitting.free.push_back(!placed);
    }
    Refit(fitting);
    std::vector<TensorType> types = InferResults(node.op, fitting.types, fitting.attributes);
    types.append_range(fitting.types);
    for (const TensorType& type : types) {
      if (type.element_count() > sketch_.most_elements) Fail("{} is too large", type);
    }

    const std::vector<IndexRange> ranges =
        IndexRangesOf(node.op, fitting.types, fitting.attributes);
    std::vector<ValueId> operands;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const ValueId id = node.operands[i];
      if (!new_ids_[id]) {
        Tensor tensor =
            Resized(sketch_.leaves[id]->tensor, fitting.types[i].shape, sketch_.keep_end);
        for (const IndexRange& range : ranges) {
          if (range.operand == i) tensor = WrappedIndices(tensor, range);
        }
        AddLeaf(id, std::move(tensor));
      }
      operands.push_back(*new_ids_[id]);
    }
    if (IsDynamic(node.op)) fitting.attributes = SettledOn(operands, fitting);
    const std::vector<ValueId> results =
        builder_.AddNode(node.op, std::move(operands), std::move(fitting.attributes), node.name);
    for (const auto& [old_id, new_id] : std::views::zip(node.results, results)) {
      if (sketch_.leaves[old_id]) continue;
      new_ids_[old_id] = new_id;
      builder_.NameValue(new_id, sketch_.names[old_id]);
    }
  }

  const EditableCase& sketch_;
  std::vector<std::optional<ValueId>> new_ids_;
  GraphBuilder builder_;
  std::vector<Tensor> inputs_;
  std::vector<ValueId> old_inputs_;
};

}  // namespace

TracedCase TracedCase::Original(Case test_case) {
  std::vector<NodeId> origins(test_case.graph.nodes().size());
  std::ranges::iota(origins, 0);
  return {std::move(test_case), std::move(origins)};
}

EditableCase::EditableCase(const TracedCase& source)
    : nodes(std::from_range, source.graph().nodes()),
      origins(source.origins),
      outputs(std::from_range, source.graph().outputs()),
      most_elements(std::max<int64_t>(4 * LargestTensor(source.graph()), 1 << 16)) {
  if (!source.test_case.sequence.empty())
    other_steps = std::make_shared<OtherSteps>(source.test_case);
  auto next_input = source.test_case.inputs.begin();
  for (const Value& value : source.graph().values()) {
    names.push_back(value.name);
    leaves.emplace_back();
    if (value.producer) continue;
    leaves.back() = {value.constant ? *value.constant : *next_input++, value.constant.has_value()};
  }
}

std::optional<TracedCase> EditableCase::Build() const {
  try {
    return Rebuilder(*this).Run();
  } catch (const Error&) {
    return std::nullopt;
  }
}

ValueId EditableCase::AddLeaf(Leaf leaf) {
  leaves.emplace_back(std::move(leaf));
  names.emplace_back();
  return leaves.size() - 1;
}

ValueId EditableCase::InsertNode(NodeId position, Op op, std::vector<ValueId> operands,
                                 Attributes attributes) {
  const ValueId result = leaves.size();
  leaves.emplace_back();
  names.emplace_back();
  const auto offset = static_cast<std::ptrdiff_t>(position);
  origins.insert(origins.begin() + offset, NodeId{origins.back()});
  nodes.insert(
      nodes.begin() + offset,
      {op, std::move(operands), CompleteAttributes(op, std::move(attributes)), "", {result}});
  return result;
}

bool EditableCase::SetAttribute(NodeId n, Attr attr, const AttributeValue& value) {
  Node& node = nodes[n];
  const Node before = node;
  node.attributes.Set(attr, value);
  if (attr == Attr::kCounts && !node.attributes.Flag(attr))
    return DropResult(n, node.results.size() - 1);
  if (!IsComposite(node.op)) return true;
  const auto those_left = [&](const std::vector<ValueId>& ids, auto specs_of) {
    const auto kept = specs_of(node.op, node.attributes);
    std::vector<ValueId> left;
    for (const auto& [id, spec] : std::views::zip(ids, specs_of(node.op, before.attributes))) {
      if (std::ranges::contains(kept, spec.name, [](const auto& each) { return each.name; }))
        left.push_back(id);
    }
    return left;
  };
  node.operands = those_left(before.operands, OperandsOf);
  const std::vector<ValueId> results = those_left(before.results, ResultsOf);
  return std::ranges::all_of(
      std::views::iota(size_t{0}, before.results.size()) | std::views::reverse, [&](size_t k) {
        return std::ranges::contains(results, before.results[k]) || DropResult(n, k);
      });
}

bool EditableCase::DropResult(NodeId n, size_t k) {
  std::vector<ValueId>& results = nodes[n].results;
  const ValueId lost = results[k];
  results.erase(results.begin() + static_cast<std::ptrdiff_t>(k));
  if (std::erase(outputs, lost) > 0 && outputs.empty()) outputs = {results.front()};
  return std::ranges::none_of(
      nodes, [&](const Node& user) { return std::ranges::contains(user.operands, lost); });
}

void EditableCase::KeepGroups(NodeId n, int64_t kept) {
  Tensor& x = leaves[nodes[n].operands[0]]->tensor;
  Shape shape = x.shape();
  shape[1] = shape[1] / nodes[n].attributes.Int(Attr::kGroups) * kept;
  x = Resized(x, shape, false);
  nodes[n].attributes.Set(Attr::kGroups, kept);
}

}  // namespace lockstep
