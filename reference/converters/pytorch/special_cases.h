// A node as a special case of a larger operator, such as a softmax of attention. The graph has no
// node for those operators, so this is the only way for a campaign to test how they are read. Each
// form stays within the node's own bounds, for infinities and NaN too.
#pragma once

#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {

struct SpecialCase {
  OpSet ops;
  // Of the first operand.
  DTypeSet dtypes;
  // The result's elements in order, in any shape; for a split, the list. No tensor is empty.
  Code (*spell)(Emitter& e);
  bool (*applies)(const Emitter& e) = [](const Emitter& /*e*/) { return true; };
};

// Those in which a formula may round between its steps.
inline constexpr DTypeSet kWideFloats = kFloats - kHalves;
// Those that nearly all of PyTorch's operators take.
inline constexpr DTypeSet kPlainNumbers = kFloats | kSigned | DTypeSet{DType::kU8};
// For forms whose work grows with the square of a length.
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
