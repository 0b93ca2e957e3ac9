// What the readers of attention and of other composites share.
#pragma once

#include <optional>
#include <vector>

#include "runtime_under_test/converters/common/importer.h"

namespace lockstep::runtime {

// The operands are in the order of the composite's row, and may stop early. The flags that give
// those that are there are set.
std::vector<ValueId> AddComposite(Importer& to, Op op,
                                  const std::vector<std::optional<ValueId>>& operands,
                                  Attributes attributes = {});

// From [B, S, heads * D] to [B, heads, S, D], and back.
ValueId SplitHeads(Importer& to, ValueId x, int64_t heads);
ValueId MergeHeads(Importer& to, ValueId x);

// With axes of size 1 in front.
ValueId WithRank(Importer& to, ValueId x, int64_t rank);

// NumPy's: labels are letters of either case, "..." stands for axes that broadcast, and the result
// may be left out.
ValueId Einsum(Importer& to, std::string text, std::vector<ValueId> operands);

}  // namespace lockstep::runtime
