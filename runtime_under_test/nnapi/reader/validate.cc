#include "runtime_under_test/nnapi/reader/validate.h"

#include <ranges>
#include <utility>

#include "runtime_under_test/nnapi/reader/operators.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::nnapi {
namespace {

void CheckIndices(const ModelSpec& model, const OperandIndices& indices) {
  for (uint32_t index : indices) {
    if (index >= model.operands.size()) Fail("there is no operand {}", index);
  }
}

void CheckResultScale(ResultScale rule, const OperandSpec& data, const OperandSpec& result) {
  if (rule == ResultScale::kFree || !kQuant8.contains(result.type)) return;
  const int32_t lowest = result.type == OperandCode::kTensorQuant8Asymm ? 0 : -128;
  std::pair due(data.scale, data.zero_point);
  if (rule == ResultScale::kZeroToOne) due = {1.0F / 256, lowest};
  if (rule == ResultScale::kMinusOneToOne) due = {1.0F / 128, lowest + 128};
  if (std::pair(result.scale, result.zero_point) == due) return;
  Fail("its result has the scale {} and the zero point {}, where {} and {} are due", result.scale,
       result.zero_point, due.first, due.second);
}

void CheckSignature(const Operator& op, const ModelSpec& model, const OperationSpec& operation) {
  const std::string roles = RolesOf(op, model, operation);
  for (const auto& [role, index] : std::views::zip(roles, operation.inputs)) {
    if (role != 'x') continue;
    const OperandSpec& data = model.operands[index];
    if (!data.dimensions.empty()) CheckRank(op, std::ssize(data.dimensions));
    for (uint32_t output : operation.outputs) {
      CheckResultScale(op.result_scale, data, model.operands[output]);
    }
  }
}

void CheckAgreement(const ModelSpec& model, std::span<const uint32_t> indices,
                    const ModelSpec& other, std::span<const uint32_t> other_indices) {
  if (indices.size() != other_indices.size()) {
    Fail("a model that it refers to has {} operands for {}", other_indices.size(), indices.size());
  }
  for (const auto& [index, other_index] : std::views::zip(indices, other_indices)) {
    const OperandSpec& a = model.operands[index];
    const OperandSpec& b = other.operands[other_index];
    if (std::tie(a.type, a.scale, a.zero_point) != std::tie(b.type, b.scale, b.zero_point)) {
      Fail("operand {} has another type in a model that it refers to", index);
    }
    Merged(a.dimensions, b.dimensions);
  }
}

void CheckCondition(const OperandSpec& operand) {
  if (operand.type != OperandCode::kTensorBool8 || operand.dimensions != Dimensions{1}) {
    Fail("its condition is {} {}, and not TENSOR_BOOL8 [1]", NameOf(operand.type),
         operand.dimensions);
  }
}

void CheckControlFlow(const ModelSpec& model, const OperationSpec& operation) {
  const bool is_loop = operation.type == OperationCode::kWhile;
  const std::span values = std::span(operation.inputs).subspan(is_loop ? 2 : 3);
  const auto referenced = [&](size_t k) -> const ModelSpec& {
    const ModelSpec* inner = model.operands[operation.inputs[k]].referenced.get();
    if (inner == nullptr) Fail("input {} has not been set to a model", k);
    CheckAgreement(model, values, *inner, inner->inputs);
    return *inner;
  };
  if (!is_loop) {
    CheckCondition(model.operands[operation.inputs.front()]);
    for (size_t k : {1, 2}) {
      const ModelSpec& branch = referenced(k);
      CheckAgreement(model, operation.outputs, branch, branch.outputs);
    }
    return;
  }
  const ModelSpec& condition = referenced(0);
  const ModelSpec& body = referenced(1);
  const size_t changed = body.outputs.size();
  if (condition.outputs.size() != 1 || changed < operation.outputs.size() ||
      changed > values.size()) {
    Fail("its condition has {} outputs, and its body {}", condition.outputs.size(), changed);
  }
  CheckCondition(condition.operands[condition.outputs.front()]);
  CheckAgreement(body, std::span(body.inputs).first(changed), body, body.outputs);
  CheckAgreement(model, operation.outputs, body,
                 std::span(body.outputs).first(operation.outputs.size()));
}

// NOLINTNEXTLINE(misc-no-recursion): a model refers only to models that were finished before it.
void AddUnsupported(const ModelSpec& model, const OperationSpec& operation,
                    std::set<std::string>& names) {
  if (!IsSupported(operation.type)) names.emplace(NameOf(operation.type));
  for (uint32_t index : operation.inputs) {
    if (const ModelSpec* inner = model.operands[index].referenced.get()) {
      for (const OperationSpec& each : inner->operations) AddUnsupported(*inner, each, names);
    }
  }
}

void CheckWholeOperand(const OperandSpec& operand) {
  ValidateOperand(operand);
  if (operand.type == OperandCode::kTensorQuant8SymmPerChannel) ValidateChannels(operand);
  if (operand.value && !operand.value->empty()) ValidateLength(operand, operand.value->size());
}

// By operand, whether it is known before any operation runs.
std::vector<bool> CheckSources(const ModelSpec& model) {
  std::vector<bool> given;
  given.reserve(model.operands.size());
  for (const OperandSpec& operand : model.operands) given.push_back(operand.value.has_value());
  for (uint32_t index : model.inputs) given[index] = true;
  std::vector<bool> defined = given;
  for (const OperationSpec& operation : model.operations) {
    for (uint32_t index : operation.outputs) {
      if (defined[index]) Fail("operand {} has more than one source", index);
      defined[index] = true;
    }
  }
  const auto require_defined = [&](const OperandIndices& indices) {
    for (uint32_t index : indices) {
      if (!defined[index]) Fail("operand {} is no input, constant or result", index);
    }
  };
  require_defined(model.outputs);
  for (const OperationSpec& operation : model.operations) require_defined(operation.inputs);
  return given;
}

std::vector<size_t> RunOrder(const ModelSpec& model, const std::vector<bool>& given) {
  std::vector<size_t> order;
  std::vector<size_t> awaited(model.operations.size());
  std::vector<std::vector<size_t>> users(model.operands.size());
  for (size_t position = 0; position < awaited.size(); ++position) {
    for (uint32_t index : model.operations[position].inputs) {
      if (given[index]) continue;
      users[index].push_back(position);
      ++awaited[position];
    }
    if (awaited[position] == 0) order.push_back(position);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (uint32_t index : model.operations[order[done]].outputs) {
      for (size_t user : users[index]) {
        if (--awaited[user] == 0) order.push_back(user);
      }
    }
  }
  if (order.size() != awaited.size()) Fail("the operations form a cycle");
  return order;
}

}  // namespace

void ValidateOperation(const ModelSpec& model, const OperationSpec& operation) {
  if (static_cast<size_t>(operation.type) >= kOperationNames.size()) {
    Fail("there is no operation {}", std::to_underlying(operation.type));
  }
  try {
    CheckIndices(model, operation.inputs);
    CheckIndices(model, operation.outputs);
    if (const Operator* op = FindOperator(operation.type)) CheckSignature(*op, model, operation);
    if (operation.type == OperationCode::kIf || operation.type == OperationCode::kWhile) {
      CheckControlFlow(model, operation);
    }
  } catch (const Error& error) {
    Fail("{}: {}", NameOf(operation.type), std::string_view(error.what()));
  }
}

void ValidateInterface(const ModelSpec& model, const OperandIndices& inputs,
                       const OperandIndices& outputs) {
  std::set<uint32_t> listed;
  for (const OperandIndices* indices : {&inputs, &outputs}) {
    CheckIndices(model, *indices);
    for (uint32_t index : *indices) {
      const OperandSpec& operand = model.operands[index];
      if (!listed.insert(index).second) Fail("operand {} is an input or output twice", index);
      if (operand.value || operand.type == OperandCode::kModel) {
        Fail("operand {} is a constant, so it cannot be an input or output", index);
      }
    }
  }
}

std::vector<size_t> ValidateModel(const ModelSpec& model) {
  CheckNodeCount(model.operations.size());
  for (const auto& [index, operand] : std::views::enumerate(model.operands)) {
    try {
      CheckWholeOperand(operand);
    } catch (const Error& error) {
      Fail("operand {}: {}", index, std::string_view(error.what()));
    }
  }
  for (const OperationSpec& operation : model.operations) ValidateOperation(model, operation);
  ValidateInterface(model, model.inputs, model.outputs);
  if (model.outputs.empty()) Fail("the model has no outputs");
  return RunOrder(model, CheckSources(model));
}

bool IsSupported(OperationCode code) { return FindOperator(code) != nullptr; }

bool IsSupported(const ModelSpec& model, const OperationSpec& operation) {
  std::set<std::string> names;
  AddUnsupported(model, operation, names);
  return names.empty();
}

std::set<std::string> UnsupportedOperations(const ModelSpec& model) {
  std::set<std::string> names;
  for (const OperationSpec& operation : model.operations) AddUnsupported(model, operation, names);
  return names;
}

}  // namespace lockstep::runtime::nnapi
