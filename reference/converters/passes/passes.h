// Passes over a whole graph, with which `convert` prepares a user's model for a format. Unlike the
// rewrites of legalisation they may change roundings, so campaigns do not use them.
#pragma once

#include <string>
#include <vector>

#include "reference/converters/common/legalize.h"

namespace lockstep {

// Each keeps the types of the inputs and outputs, and adds to `notes` what the user should know.

// For a format with no erf: a GELU that is written out becomes gelu, and any other erf a formula.
Graph WithoutErf(const Graph& graph, const Dialect& dialect, std::vector<std::string>& notes);

// For a format with fixed-point arithmetic: a float operator between dequantize and quantize
// becomes the operator on integers.
Graph WithIntegerOperators(const Graph& graph, const Dialect& dialect,
                           std::vector<std::string>& notes);

}  // namespace lockstep
