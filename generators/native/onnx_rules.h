// A schema names an operator's attributes and operands, and their dtypes. What values and shapes
// they may have is only in its prose, so that is stated here, mostly by name.
#pragma once

#include <string_view>

#include "generators/native/onnx_draft.h"

namespace lockstep::onnx_native {

using Rule = Drawn (*)(Draft& draft);

// The name of the rule for how many outputs a node has.
inline constexpr std::string_view kOutputCount = "outputs";

// Null if the part's kind says enough.
Rule FindRule(std::string_view op, std::string_view name);

// Whether an optional part is left to its rule alone, since few valid nodes do without it.
bool IsUsual(std::string_view op, std::string_view name);

// Those that its first operand is drawn in, if the schema has them.
DTypeSet DTypesOfData(std::string_view op);

// Whether nodes of the operator are drawn at all.
bool IsDrawn(std::string_view op);

}  // namespace lockstep::onnx_native
