#include "runtime_under_test/nnapi/reader/operators.h"

#include <algorithm>
#include <ranges>

namespace lockstep::runtime::nnapi {
namespace {

// One side of a form with a letter for each of `count` operands, if it allows so many.
std::optional<std::string> Expanded(std::string_view side, size_t count) {
  std::string roles;
  for (const auto& [place, letter] : std::views::enumerate(side)) {
    if (letter == '[' && roles.size() == count) break;
    if (letter == '+' && count >= side.size()) {
      roles.append(count - side.size() + 1, side[place - 1]);
    }
    if (letter != '[' && letter != '+') roles += letter;
  }
  return roles.size() == count ? std::optional(roles) : std::nullopt;
}

OperandCodes TypesFor(char role, OperandCode x) {
  using enum OperandCode;
  constexpr OperandCodes kConvertible = kReals | kInt32s | OperandCodes{kTensorQuant8Asymm};
  const bool quantized = kQuant8.contains(x);
  const OperandCode real = x == kTensorFloat16 ? kFloat16 : kFloat32;
  // clang-format off
  switch (role) {
    case 'x': return {x};
    case 'w': return {x, quantized ? kTensorQuant8SymmPerChannel : x};
    case 'b': return {quantized ? kTensorInt32 : x};
    case 'v': return {kReals.contains(x) ? real : kInt32};
    case 'c': return kConvertible.contains(x) ? kConvertible : OperandCodes{x};
    case 'm': return kTruths;
    case 'r': return kReals;
    case 'q': return kQuant8;
    case 'a': return kData;
    case 'M': return {kModel};
    case 'I': return {kInt32};
    case 'B': return {kBool};
    case 'F': return {real};
    default: return kInt32s;
  }
  // clang-format on
}

}  // namespace

const Operator* FindOperator(OperationCode code) {
  for (auto family : {ControlFlowOperators, ElementwiseOperators, MovementOperators,
                      ProductOperators, RecurrentOperators, ReductionOperators, WindowOperators}) {
    const std::span<const Operator> operators = family();
    const auto found = std::ranges::find(operators, code, &Operator::code);
    if (found != operators.end()) return &*found;
  }
  return nullptr;
}

std::string RolesOf(const Operator& op, const ModelSpec& model, const OperationSpec& operation) {
  std::vector<OperandCode> types;
  for (const OperandIndices* indices : {&operation.inputs, &operation.outputs}) {
    for (uint32_t index : *indices) types.push_back(model.operands[index].type);
  }
  for (const auto alternative : std::views::split(op.forms, '|')) {
    const std::string_view form(alternative);
    const size_t arrow = form.find('>');
    const auto inputs = Expanded(form.substr(0, arrow), operation.inputs.size());
    const auto outputs = Expanded(form.substr(arrow + 1), operation.outputs.size());
    if (!inputs || !outputs) continue;
    std::string roles = *inputs + *outputs;
    const OperandCode x = types[roles.find('x')];
    const auto fits = [&](char role, OperandCode type) { return TypesFor(role, x).contains(type); };
    if (op.types.contains(x) && std::ranges::equal(roles, types, fits)) return roles;
  }
  std::vector<std::string_view> names;
  names.reserve(types.size());
  for (OperandCode type : types) names.push_back(NameOf(type));
  Fail("it cannot take [{:n:s}] to [{:n:s}]", std::span(names).first(operation.inputs.size()),
       std::span(names).last(operation.outputs.size()));
}

void CheckRank(const Operator& op, int64_t rank) {
  if (rank >= op.ranks.least && rank <= op.ranks.most) return;
  Fail("its data has rank {}, outside {} to {}", rank, op.ranks.least, op.ranks.most);
}

}  // namespace lockstep::runtime::nnapi
