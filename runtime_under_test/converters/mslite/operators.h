// The operators that can be read.
#pragma once

#include <span>

#include "runtime_under_test/converters/mslite/call.h"

namespace lockstep::runtime::mslite {

using OperatorTable = std::span<const OperatorReader>;

// MSL2's, each in the file of that name.
OperatorTable ElementwiseOperators();
OperatorTable IndexingOperators();
OperatorTable LinearOperators();
OperatorTable NormalizationOperators();
OperatorTable RecurrentOperators();
OperatorTable ShapeOperators();
OperatorTable SpatialOperators();

OperatorTable Msl1Operators();

// Null if the operator is not supported.
const OperatorReader* FindMsl2Operator(uint8_t tag);

ValueId FullLike(Importer& to, ValueId x, double value);
// An operator whose one attribute is its axis.
ValueId AlongAxis(Call& call, int64_t axis);

}  // namespace lockstep::runtime::mslite
