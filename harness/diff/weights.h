// Compares the constants of two layers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/diff/network.h"
#include "reports/writers/diff_report.h"

namespace lockstep::diff {

struct WeightComparison {
  std::vector<DiffWeight> weights;
  // A sentence for each weight that differs by more than its rounding.
  std::vector<std::string> differences;
  // Whether one is transposed, scaled or lost, which no quantiser does on purpose.
  bool is_plainly_wrong = false;
};

// It looks for differences only if asked to.
WeightComparison CompareWeights(const Network& original, std::span<const Node* const> before,
                                const Network& converted, std::span<const Node* const> after,
                                bool finds_differences);

}  // namespace lockstep::diff
