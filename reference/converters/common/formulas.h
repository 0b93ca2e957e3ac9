// Operators that a format has and a graph lacks, such as tan. Each is a formula of several nodes.
// Campaigns draw the formula, and under Respelling::kSynonyms a writer puts the operator in
// its place. The bounds of each step hold the unrounded value, so those of the formula hold the
// operator's true value, with the error budgets of its steps to spare.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "reference/converters/common/symbol.h"

namespace lockstep {

// A formula uses those that it needs.
struct FormulaParameters {
  Ints axes;
  double alpha = 0;
  double beta = 0;
};

struct Formula {
  enum class Operands : uint8_t { kOne, kAlongOneAxis, kPair, kProductAndBias };

  std::string_view name;
  Symbol (*define)(std::span<const Symbol> operands, const FormulaParameters& parameters);
  Operands operands = Operands::kOne;
  DTypeSet dtypes = kFloats;
};

// One that contains another comes before it.
std::span<const Formula> Formulas();

// A formula in a graph, whose inner values have no other users.
struct FormulaUse {
  const Formula* formula;
  std::vector<ValueId> operands;
  FormulaParameters parameters;
  // In the graph's order, so the last gives the result.
  std::vector<NodeId> nodes;
};

// They share no node.
std::vector<FormulaUse> FindFormulas(const Graph& graph);

}  // namespace lockstep
