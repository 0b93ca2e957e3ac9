#include "generators/graphs/partial_graph.h"

#include <array>
#include <utility>

#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/flatten.h"
#include "reference/evaluation/specialize.h"
#include "specs/ops/signature.h"

namespace lockstep {

PartialGraph::PartialGraph(EvaluatedCase start)
    : inputs_(std::move(start.test_case.inputs)),
      bounds_(std::move(start.bounds)),
      used_(bounds_.size(), true) {
  const Graph& given = start.test_case.graph;
  while (graph().values().size() < given.values().size()) {
    const Value& value = given.values()[graph().values().size()];
    if (value.producer) {
      const Node& node = given.nodes()[*value.producer];
      builder_.AddNode(node.op, node.operands, node.attributes);
    } else if (value.constant) {
      builder_.AddConstant(*value.constant);
    } else {
      builder_.AddInput(value.type);
    }
  }
  for (ValueId id : given.outputs()) used_[id] = false;
}

const TensorType& PartialGraph::TypeOf(const Operand& operand) const {
  const auto* leaf = std::get_if<Leaf>(&operand);
  return leaf ? leaf->tensor.type() : graph().TypeOf(std::get<ValueId>(operand));
}

std::optional<PartialGraph::Trial> PartialGraph::Try(Proposal proposal,
                                                     int64_t most_elements) const {
  Trial trial = {std::move(proposal)};
  auto& [op, operands, attributes, fit] = trial.proposal;
  if (fit) attributes.Set(Attr::kQuantization, Quantization{{1}, {0}});
  attributes = CompleteAttributes(op, std::move(attributes));
  std::vector<TensorType> types;
  types.reserve(operands.size());
  for (const Operand& operand : operands) types.push_back(TypeOf(operand));
  // Reserved, so that pointers to the leaves stay valid.
  trial.leaves.reserve(operands.size());
  std::vector<const Bounds*> bounds;
  for (const Operand& operand : operands) {
    const auto* leaf = std::get_if<Leaf>(&operand);
    bounds.push_back(leaf ? &trial.leaves.emplace_back(leaf->tensor)
                          : &bounds_[std::get<ValueId>(operand)]);
  }
  std::vector<TensorType> results;
  try {
    if (IsDynamic(op)) attributes = Settled(op, bounds, std::move(attributes));
    results = InferResults(op, types, attributes);
  } catch (const TooManyElements&) {
    return std::nullopt;
  } catch (const Undecided&) {
    return std::nullopt;
  }
  for (const TensorType& result : results) {
    if (result.element_count() > most_elements) return std::nullopt;
  }
  if (!IsDynamic(op) && !InDomain(op, bounds, attributes)) return std::nullopt;
  if (!fit) {
    trial.results = EvaluateOp(op, bounds, attributes);
    return trial;
  }

  const Bounds real = EvaluateBeforeQuantizing(op, bounds, attributes);
  attributes.Set(Attr::kQuantization, fit(real));
  const AttributeValue* ties = attributes.Find(Attr::kTies);
  trial.results = EvaluateOp(Op::kQuantize, std::array{&real},
                             {{Attr::kTo, results[0].dtype},
                              {Attr::kQuantization, attributes.ResultQuantization()},
                              {Attr::kTies, ties ? *ties : Ties::kUnspecified}});
  return trial;
}

Graph PartialGraph::Alone(const Proposal& proposal) const {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  for (const Operand& operand : proposal.operands) {
    const auto* leaf = std::get_if<Leaf>(&operand);
    std::optional<Tensor> constant;
    if (!leaf) constant = graph().values()[std::get<ValueId>(operand)].constant;
    if (leaf && leaf->constant) constant = leaf->tensor;
    operands.push_back(constant ? builder.AddConstant(*std::move(constant))
                                : builder.AddInput(TypeOf(operand)));
  }
  std::vector<ValueId> results = builder.AddNode(proposal.op, operands, proposal.attributes);
  return std::move(builder).Build(std::move(results));
}

const Node& PartialGraph::Add(Trial trial) {
  std::vector<ValueId> operands;
  for (Operand& operand : trial.proposal.operands) {
    auto* leaf = std::get_if<Leaf>(&operand);
    if (!leaf) {
      operands.push_back(std::get<ValueId>(operand));
    } else if (leaf->constant) {
      operands.push_back(builder_.AddConstant(std::move(leaf->tensor)));
    } else {
      operands.push_back(builder_.AddInput(leaf->tensor.type()));
      inputs_.push_back(std::move(leaf->tensor));
    }
  }
  builder_.AddNode(trial.proposal.op, operands, std::move(trial.proposal.attributes));
  for (Bounds& leaf : trial.leaves) bounds_.push_back(std::move(leaf));
  for (Bounds& result : trial.results) bounds_.push_back(std::move(result));
  used_.resize(bounds_.size());
  for (ValueId id : operands) used_[id] = true;
  return graph().nodes().back();
}

ValueId PartialGraph::AddLeaf(Leaf leaf) {
  bounds_.emplace_back(leaf.tensor);
  used_.push_back(false);
  if (leaf.constant) return builder_.AddConstant(std::move(leaf.tensor));
  return builder_.AddInput(inputs_.emplace_back(std::move(leaf.tensor)).type());
}

EvaluatedCase PartialGraph::Finish(std::vector<ValueId> outputs) && {
  return {{std::move(builder_).Build(std::move(outputs)), std::move(inputs_)}, std::move(bounds_)};
}

}  // namespace lockstep
