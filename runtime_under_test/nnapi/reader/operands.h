// What each operand type holds. Every function throws an Error on an operand that breaks a rule.
#pragma once

#include <span>

#include "runtime_under_test/converters/common/importer.h"
#include "specs/schemas/nnapi_model.h"

namespace lockstep::runtime::nnapi {

using namespace lockstep::nnapi;

using OperandCodes = EnumSet<OperandCode, kOperandNames.size()>;

bool IsTensor(OperandCode type);
// Whether it has one scale and zero point that give its integers their meaning.
bool IsQuantizedPerTensor(OperandCode type);
bool HasKnownShape(const OperandSpec& operand);

// The type, the sizes, the scale and the zero point.
void ValidateOperand(const OperandSpec& operand);
void ValidateChannels(const OperandSpec& operand);
// That a constant of this length suits the operand.
void ValidateLength(const OperandSpec& operand, size_t length);

// Throws if the shape is not known.
size_t ByteSize(const OperandSpec& operand);

// The sizes that either knows. Throws if they disagree.
Dimensions Merged(const Dimensions& a, const Dimensions& b);

// A scalar has rank 0. The scale of a TENSOR_INT32 is left out, for only a bias has a use for it.
DeclaredType Declared(const OperandSpec& operand);
// With the sizes as they stand, so here 0 is empty.
TensorType TensorTypeOf(const OperandSpec& operand);
// Any byte but 0 is true.
Tensor TensorOf(const OperandSpec& operand, std::span<const std::byte> bytes);

}  // namespace lockstep::runtime::nnapi
