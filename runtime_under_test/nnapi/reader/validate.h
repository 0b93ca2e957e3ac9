// Android's rules for a model. Each function throws an Error that names the one that is broken.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime_under_test/nnapi/reader/operands.h"

namespace lockstep::runtime::nnapi {

// The number, types, ranks and scales of its operands. Of an operation that the reader does not
// support, only that they exist.
void ValidateOperation(const ModelSpec& model, const OperationSpec& operation);

// That these can be the model's inputs and outputs.
void ValidateInterface(const ModelSpec& model, const OperandIndices& inputs,
                       const OperandIndices& outputs);

// All of the above and the operands' own rules, and that each operand has one source. Returns the
// positions of the operations in an order in which they can run.
std::vector<size_t> ValidateModel(const ModelSpec& model);

bool IsSupported(OperationCode code);
// These also look into the models that IF and WHILE refer to.
bool IsSupported(const ModelSpec& model, const OperationSpec& operation);
std::set<std::string> UnsupportedOperations(const ModelSpec& model);

}  // namespace lockstep::runtime::nnapi
