#include "runtime_under_test/nnapi/reader/translate.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"
#include "runtime_under_test/nnapi/reader/validate.h"

namespace lockstep::runtime::nnapi {
namespace {

class Translator {
 public:
  Translator(const ModelSpec& model, const ReadOptions& options)
      : model_(model), to_(options), values_(model.operands.size()) {}

  void AddInput(uint32_t index) {
    values_[index] = to_.Input(Declared(model_.operands[index]), Label(index));
  }

  void AddOperation(size_t position) {
    const OperationSpec& operation = model_.operations[position];
    const std::string_view name = NameOf(operation.type);
    to_.Within(StrFormat("operation {} ({})", position, name), StrFormat("{}_{}", name, position),
               [&] { Read(operation); });
  }

  Translation Finish() && {
    std::vector<ValueId> outputs;
    for (uint32_t index : model_.outputs) outputs.push_back(*values_[index]);
    Ints limits;
    for (const auto& [indices, limit] : index_checks_) {
      outputs.push_back(indices);
      limits.push_back(limit);
    }
    return {std::move(to_).Finish(std::move(outputs)), std::move(limits)};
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

  void Read(const OperationSpec& operation) {
    const Operator& op = *FindOperator(operation.type);
    Call call = {
        to_,          model_, operation, {}, Declared(model_.operands[operation.outputs.front()]),
        index_checks_};
    const std::string roles = RolesOf(op, model_, operation);
    for (const auto& [k, index] : std::views::enumerate(operation.inputs)) {
      call.inputs.push_back(ValueOf(index));
      if (roles[k] == 'x') CheckRank(op, to_.RankOf(call[k]));
    }
    const std::vector<ValueId> results = op.read(call);
    for (const auto& [index, result] : std::views::zip(operation.outputs, results)) {
      const OperandSpec& operand = model_.operands[index];
      // No tensor has rank 0.
      const bool lifted = IsTensor(operand.type) && to_.RankOf(result) == 0;
      values_[index] = lifted ? Reshape(to_, result, {1}) : result;
      to_.Declare(*values_[index], Declared(operand), Label(index));
    }
  }

  const ModelSpec& model_;
  Importer to_;
  // By operand.
  std::vector<std::optional<ValueId>> values_;
  std::vector<IndexCheck> index_checks_;
};

}  // namespace

Translation Translate(const ModelSpec& model, std::span<const size_t> order,
                      std::span<const std::optional<GivenInput>> inputs) {
  RefuseUnsupported(UnsupportedOperations(model));
  ReadOptions options;
  for (const std::optional<GivenInput>& input : inputs) {
    if (input) options.inputs.push_back(*input);
  }
  Translator translator(model, options);
  for (const auto& [index, input] : std::views::zip(model.inputs, inputs)) {
    if (input) translator.AddInput(index);
  }
  for (size_t position : order) translator.AddOperation(position);
  return std::move(translator).Finish();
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
      if (computes_parameter || IsParameter(role)) shapes_graph[index] = true;
    }
  }
  return {std::from_range, model.inputs | std::views::transform(is_marked)};
}

}  // namespace lockstep::runtime::nnapi
