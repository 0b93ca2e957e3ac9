#include "runtime_under_test/nnapi/reader/translate.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"
#include "runtime_under_test/nnapi/reader/validate.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::nnapi {
namespace {

// What a model shares with those that it refers to.
struct Translating {
  Importer to;
  std::vector<IndexCheck> index_checks;
  std::map<const ModelSpec*, std::vector<size_t>> orders;
};

// NOLINTBEGIN(misc-no-recursion): CheckNesting bounds it.
class Translator {
 public:
  Translator(const ModelSpec& model, Translating& shared, int depth)
      : model_(model),
        shared_(shared),
        to_(shared.to),
        depth_(depth),
        values_(model.operands.size()) {
    CheckNesting(depth);
  }

  void AddInput(uint32_t index) {
    values_[index] = to_.Input(Declared(model_.operands[index]), Label(index));
  }

  // Gives the model's outputs.
  std::vector<ValueId> AddOperations(std::span<const size_t> order) {
    for (size_t position : order) {
      const OperationSpec& operation = model_.operations[position];
      const std::string_view name = NameOf(operation.type);
      to_.Within(StrFormat("operation {} ({})", position, name), StrFormat("{}_{}", name, position),
                 [&] { Read(operation); });
    }
    return {std::from_range, model_.outputs | std::views::transform(
                                                  [&](uint32_t index) { return *values_[index]; })};
  }

 private:
  std::string Label(uint32_t index) const {
    const std::string& name = model_.operands[index].name;
    return name.empty() ? StrFormat("operand_{}", index) : name;
  }

  std::optional<ValueId> ValueOf(uint32_t index) {
    const OperandSpec& operand = model_.operands[index];
    if (!values_[index] && operand.value && !operand.value->empty()) {
      values_[index] = to_.Constant(TensorOf(operand, *operand.value), Label(index));
    }
    return values_[index];
  }

  void Define(uint32_t index, ValueId value) {
    const OperandSpec& operand = model_.operands[index];
    // No tensor has rank 0.
    const bool lifted = IsTensor(operand.type) && to_.RankOf(value) == 0;
    values_[index] = lifted ? Reshape(to_, value, {1}) : value;
    to_.Declare(*values_[index], Declared(operand), Label(index));
  }

  std::vector<ValueId> Inline(const ModelSpec& model, std::span<const ValueId> inputs) {
    const auto [order, is_new] = shared_.orders.try_emplace(&model);
    if (is_new) order->second = ValidateModel(model);
    Translator inner(model, shared_, depth_ + 1);
    for (const auto& [index, input] : std::views::zip(model.inputs, inputs))
      inner.Define(index, input);
    return inner.AddOperations(order->second);
  }

  void Read(const OperationSpec& operation) {
    const Operator& op = *FindOperator(operation.type);
    Call call = {to_,
                 model_,
                 operation,
                 {},
                 Declared(model_.operands[operation.outputs.front()]),
                 shared_.index_checks,
                 std::bind_front(&Translator::Inline, this)};
    const std::string roles = RolesOf(op, model_, operation);
    for (const auto& [k, index] : std::views::enumerate(operation.inputs)) {
      call.inputs.push_back(ValueOf(index));
      if (roles[k] == 'x') CheckRank(op, to_.RankOf(call[k]));
    }
    const std::vector<ValueId> results = op.read(call);
    for (const auto& [index, result] : std::views::zip(operation.outputs, results))
      Define(index, result);
  }

  const ModelSpec& model_;
  Translating& shared_;
  Importer& to_;
  int depth_;
  // By operand.
  std::vector<std::optional<ValueId>> values_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Translation Translate(const ModelSpec& model, std::span<const size_t> order,
                      std::span<const std::optional<GivenInput>> inputs) {
  RefuseUnsupported(UnsupportedOperations(model));
  ReadOptions options;
  for (const std::optional<GivenInput>& input : inputs) {
    if (input) options.inputs.push_back(*input);
  }
  Translating shared = {Importer(options)};
  Translator translator(model, shared, 0);
  for (const auto& [index, input] : std::views::zip(model.inputs, inputs)) {
    if (input) translator.AddInput(index);
  }
  std::vector<ValueId> outputs = translator.AddOperations(order);
  Ints limits;
  for (const auto& [indices, limit] : shared.index_checks) {
    outputs.push_back(indices);
    limits.push_back(limit);
  }
  return {std::move(shared.to).Finish(std::move(outputs)), std::move(limits)};
}

std::vector<bool> ParameterInputs(const ModelSpec& model, std::span<const size_t> order) {
  RefuseUnsupported(UnsupportedOperations(model));
  std::vector<bool> shapes_graph(model.operands.size());
  const auto is_marked = [&](uint32_t index) -> bool { return shapes_graph[index]; };
  for (size_t position : order | std::views::reverse) {
    const OperationSpec& operation = model.operations[position];
    const std::string roles = RolesOf(*FindOperator(operation.type), model, operation);
    // RANK looks at no value.
    const bool computes_parameter =
        operation.type != OperationCode::kRank && std::ranges::any_of(operation.outputs, is_marked);
    for (const auto& [role, index] : std::views::zip(roles, operation.inputs)) {
      if (computes_parameter || IsParameter(role) || roles.contains('M'))
        shapes_graph[index] = true;
    }
  }
  return {std::from_range, model.inputs | std::views::transform(is_marked)};
}

}  // namespace lockstep::runtime::nnapi
