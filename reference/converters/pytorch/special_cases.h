// Writes a node as a special case of a larger operator: a softmax as attention, for example. The
// graph has no node for those operators, so this is the only way for a campaign to test how they
// are read. Each form stays within the node's own bounds, for infinities and NaN too.
#pragma once

#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {

struct SpecialCase {
  OpSet ops;
  // Of the first operand.
  DTypeSet dtypes;
  // Returns the result's elements in order, in any shape, or for a split the list of pieces. It is
  // never called for a node with an empty tensor.
  Code (*write)(Emitter& e);
  bool (*applies)(const Emitter& e) = [](const Emitter& /*e*/) { return true; };
};

// The dtypes in which a formula may round between its steps.
inline constexpr DTypeSet kWideFloats = kFloats - kHalves;
// The dtypes that nearly all of PyTorch's operators take.
inline constexpr DTypeSet kPlainNumbers = kFloats | kSigned | DTypeSet{DType::kU8};
// The longest axis for a form whose work grows with the square of the length.
inline constexpr int64_t kLongestSquared = 48;

std::vector<SpecialCase> ComputingSpecialCases();
std::vector<SpecialCase> MovingSpecialCases();

// As a matrix whose rows lie along the node's axis.
Code AsRows(const Emitter& e, const Code& tensor, const Shape& shape);
// From such a matrix to the node's result.
Code FromRows(const Emitter& e, const Code& rows);

// Nothing if none applies.
std::optional<Code> AsSpecialCase(Emitter& e);

}  // namespace lockstep::torchscript
