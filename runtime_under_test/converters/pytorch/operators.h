// The operator table, which TorchScript and torch.export files share.
#pragma once

#include <span>
#include <string_view>

#include "runtime_under_test/converters/pytorch/promotion.h"

namespace lockstep::runtime::pytorch {

// What an operator's results have in common with its first argument. Schemas do not say enough:
// dropout's hides that it returns its argument, and reshape's that it may copy.
enum class Sharing : uint8_t {
  // Nothing. They are in row-major order if all operands are.
  kNone,
  // Nothing, and they may be in any order.
  kNoneInAnyOrder,
  kView,
  // A view that keeps row-major order.
  kOrderedView,
  // The same if the argument is in row-major order, and else perhaps a copy.
  kViewIfDense,
  // The argument itself, unless it has to be converted or a copy is asked for.
  kSelfOrCopy,
  // They may be views of any operand.
  kUnknown,
  // It is an operator of the language, such as one on lists, which passes tensors on without
  // reading them.
  kReferences,
};

struct Operator {
  // Separated by spaces. The namespace is `aten` where none is given.
  std::string_view kinds;
  // Several results come as a list.
  std::variant<ValueId (*)(const Call&), Datum (*)(const Call&)> read;
  Sharing sharing = Sharing::kNone;

  Datum operator()(const Call& call) const {
    return std::visit([&](auto function) { return Datum(function(call)); }, read);
  }
};

// Null if there is none. An in-place operator has the row of the one that it is named after, and so
// has the copy of a view. Many names have one meaning for tensors, and another for numbers and
// lists.
const Operator* FindOperator(const Statement& statement, bool on_tensors);

using Operators = std::vector<Operator>;
Operators ActivationOperators();
Operators AttentionOperators();
Operators ContainerOperators();
Operators ElementwiseOperators();
Operators FactoryOperators();
Operators IndexingOperators();
Operators JoiningOperators();
Operators NormOperators();
Operators PatchOperators();
Operators ProductOperators();
Operators PropertyOperators();
Operators QuantizationOperators();
Operators RecurrentOperators();
Operators ReductionOperators();
Operators ResizeOperators();
Operators SamplingOperators();
Operators ViewOperators();
Operators WindowOperators();
// For calls without tensors.
Operators NumberOperators();

// A dictionary's key as a Record has it.
std::string KeyOf(const Datum& key);
// Each element's position in row-major order, as an i64 constant.
ValueId Places(Importer& to, const Shape& shape);
// x, with `update` at `places`. Those are known, and must be distinct.
ValueId Overwritten(Importer& to, ValueId x, ValueId places, ValueId update);
// x times the transposed weights, plus the bias unless that is None.
ValueId Linear(Importer& to, ValueId x, ValueId weights, const Datum& bias);

}  // namespace lockstep::runtime::pytorch
