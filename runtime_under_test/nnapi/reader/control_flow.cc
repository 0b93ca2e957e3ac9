// IF and WHILE are settled for the values that they are given, and their models are inlined.
#include <algorithm>

#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

std::vector<ValueId> InputsFrom(const Call& call, size_t first) {
  std::vector<ValueId> values;
  for (size_t k = first; k < call.inputs.size(); ++k) values.push_back(call[k]);
  return values;
}

std::vector<ValueId> If(Call& call) {
  const size_t branch = call.to.Holds(call[0]) ? 1 : 2;
  return call.inline_model(*call.Operand(branch).referenced, InputsFrom(call, 3));
}

// The body gives new values for the first of its inputs, and the first of those are the outputs.
std::vector<ValueId> While(Call& call) {
  const ModelSpec& condition = *call.Operand(0).referenced;
  const ModelSpec& body = *call.Operand(1).referenced;
  std::vector<ValueId> values = InputsFrom(call, 2);
  while (call.to.Holds(call.inline_model(condition, values).front())) {
    call.to.CountIteration();
    std::ranges::copy(call.inline_model(body, values), values.begin());
  }
  values.resize(call.operation.outputs.size());
  return values;
}

}  // namespace

std::span<const Operator> ControlFlowOperators() {
  static constexpr auto kOperators = std::to_array<Operator>({
      {OperationCode::kIf, kTruths, {1, 1}, "xMM>a+|xMMa+>a+", If},
      {OperationCode::kWhile, kData, {0}, "MMx>a+|MMxa+>a+", While},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
