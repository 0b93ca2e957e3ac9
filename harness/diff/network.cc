#include "harness/diff/network.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/plan/runtime.h"

namespace lockstep::diff {

bool ChangesRepresentation(const Graph& graph, const Node& node) {
  if (node.op == Op::kCast) {
    return kFloats.contains(graph.DTypeOf(node)) &&
           kFloats.contains(graph.TypeOf(node.results.front()).dtype);
  }
  return OpSet{Op::kQuantize, Op::kDequantize, Op::kRequantize, Op::kReinterpret}.contains(node.op);
}

bool IsView(const Graph& graph, const Node& node) {
  return node.op == Op::kReshape || node.op == Op::kTranspose || ChangesRepresentation(graph, node);
}

Network::Network(Graph graph, std::span<const TensorType> input_types, bool names_every_tensor)
    : graph_(std::move(graph)), users_(size()) {
  for (ValueId id = 0; id < size(); ++id) {
    const Value& value = graph_.values()[id];
    const Node* node = ProducerOf(id);
    fixed_.push_back(
        node ? std::ranges::all_of(node->operands, [&](ValueId x) { return IsFixed(x); })
             : value.constant.has_value());
    sources_.push_back(node && IsView(graph_, *node) ? sources_[node->operands.front()] : id);
    real_types_.push_back(value.type);
    if (const auto input = std::ranges::find(graph_.inputs(), id); input != graph_.inputs().end()) {
      real_types_[id] = input_types[input - graph_.inputs().begin()];
    }
    if (!node) continue;
    has_names_ |= names_every_tensor && !value.name.empty();
    const TensorType& x = real_types_[node->operands[DataOperand(node->op)]];
    const bool keeps_steps =
        node->op == Op::kReinterpret || SpecOf(node->op).quantized == Quantized::kCarried;
    if (keeps_steps && !value.type.quantization && x.quantization && !x.quantization->axis &&
        x.dtype == value.type.dtype) {
      real_types_[id].quantization = x.quantization;
    }
    if (id != node->results.front()) continue;
    for (ValueId operand : node->operands) users_[operand].push_back(*value.producer);
  }
}

const Node* Network::ProducerOf(ValueId id) const {
  const std::optional<NodeId> producer = graph_.values()[id].producer;
  return producer ? &graph_.nodes()[*producer] : nullptr;
}

// NOLINTNEXTLINE(misc-no-recursion): with an alteration, an evaluation does not come back here.
const Tensor& Network::FixedValue(ValueId id) const {
  if (const std::optional<Tensor>& constant = graph_.values()[id].constant) return *constant;
  if (!fixed_values_.contains(id)) {
    const auto known = [&](ValueId x) {
      return fixed_values_.contains(x) ? std::optional(fixed_values_.at(x)) : std::nullopt;
    };
    fixed_values_.emplace(id, Evaluation(*this, known, [](ValueId, Tensor&) {})[id]);
  }
  return fixed_values_.at(id);
}

bool Network::EndsLayer(ValueId id) const {
  if (IsFixed(id) || graph_.TypeOf(id).element_count() == 0) return false;
  const auto passes_on = IsInFile(id) ? ChangesRepresentation : IsView;
  return std::ranges::contains(graph_.outputs(), id) ||
         !std::ranges::all_of(users_[id],
                              [&](NodeId user) { return passes_on(graph_, graph_.nodes()[user]); });
}

bool Network::HoldsReals(ValueId id) const {
  return HasFloatScalars(RealType(id).dtype) || RealType(id).quantization.has_value();
}

const TensorType* Network::QuantizedType(ValueId id) const {
  while (!RealType(id).quantization && id != SourceOf(id)) id = ProducerOf(id)->operands.front();
  return RealType(id).quantization ? &RealType(id) : nullptr;
}

Tensor Network::AsReal(ValueId id, const Tensor& tensor) const {
  return tensor.type() == RealType(id) ? tensor : Tensor(RealType(id), tensor.bytes());
}

Tensor Network::AsStored(ValueId id, const Tensor& tensor) const {
  return tensor.type() == graph_.TypeOf(id) ? tensor : Tensor(graph_.TypeOf(id), tensor.bytes());
}

// The nodes that a reader makes of one operator have its name. Where two operators' transposes
// cancel, the tensor between them is left with only that name, which in TFLite is its own.
bool Network::IsInFile(ValueId id) const {
  if (!has_names_ || ProducerOf(id) == nullptr || !graph_.values()[id].name.empty()) return true;
  return std::ranges::any_of(
      users_[id], [&](NodeId user) { return graph_.nodes()[user].name != ProducerOf(id)->name; });
}

std::string Network::NameOf(ValueId id) const {
  ValueId at = id;
  while (graph_.values()[at].name.empty() && ProducerOf(at) != nullptr) {
    if (IsFixed(id)) {
      at = ProducerOf(at)->operands.front();
    } else if (!IsInFile(at) && !users_[at].empty()) {
      at = graph_.nodes()[users_[at].front()].results.front();
    } else {
      break;
    }
  }
  if (const std::string& name = graph_.values()[at].name; !name.empty()) return name;
  const Node* node = ProducerOf(at);
  return node && !node->name.empty() ? node->name : StrFormat("%{}", id);
}

Evaluation::Evaluation(const Network& network, Given given, Alteration alter)
    : network_(network), given_(std::move(given)), alter_(std::move(alter)) {}

// NOLINTBEGIN(misc-no-recursion): see FixedValue.
const Tensor& Evaluation::operator[](ValueId id) {
  for (std::vector pending = {id}; !pending.empty();) {
    const ValueId next = pending.back();
    if (Fetch(next)) {
      pending.pop_back();
      continue;
    }
    const Node& node = *network_.ProducerOf(next);
    for (ValueId operand : node.operands) {
      if (!Fetch(operand)) pending.push_back(operand);
    }
    if (pending.back() == next) Compute(node);
  }
  return values_.at(id);
}

bool Evaluation::Fetch(ValueId id) {
  if (values_.contains(id)) return true;
  std::optional<Tensor> tensor = given_ ? given_(id) : std::nullopt;
  if (!tensor && network_.IsFixed(id) && !(alter_ && network_.ProducerOf(id))) {
    tensor = network_.FixedValue(id);
    if (alter_) alter_(id, *tensor);
  }
  if (tensor) Set(id, *std::move(tensor));
  return values_.contains(id);
}
// NOLINTEND(misc-no-recursion)

void Evaluation::Compute(const Node& node) {
  GraphBuilder alone;
  std::vector<ValueId> operands;
  std::vector<Tensor> inputs;
  for (ValueId id : node.operands) {
    inputs.push_back(values_.at(id));
    operands.push_back(alone.AddInput(inputs.back().type()));
  }
  std::vector<ValueId> outputs = alone.AddNode(node.op, std::move(operands), node.attributes);
  std::vector<Tensor> results =
      runtime::Plan(std::move(alone).Build(std::move(outputs))).Run(inputs);
  nodes_.push_back(*network_.graph().values()[node.results.front()].producer);
  for (size_t k = 0; k < results.size(); ++k) {
    const ValueId id = node.results[k];
    // Another result of the same node may be given.
    if (results.size() > 1 && (values_.contains(id) || (given_ && given_(id)))) continue;
    if (alter_) alter_(id, results[k]);
    Set(id, std::move(results[k]));
  }
}

std::optional<Tensor> Evaluation::Find(ValueId id) const {
  const auto found = values_.find(id);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void Evaluation::Release(NodeId id) {
  for (ValueId operand : network_.graph().nodes()[id].operands) {
    if (network_.UsersOf(operand).back() == id &&
        !std::ranges::contains(network_.graph().outputs(), operand)) {
      values_.erase(operand);
    }
  }
}

}  // namespace lockstep::diff
