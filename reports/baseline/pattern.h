#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/model/finding.h"
#include "reports/model/json.h"

namespace lockstep {

// The failures that an entry may explain. A failure must meet each part that is not empty.
struct FindingPattern {
  std::optional<FindingKind> kind;
  // The finding has no operator, and no dtype class, but these.
  std::vector<std::string> ops;
  std::vector<std::string> dtype_classes;
  // It has all of these operators and attributes, and needs all of these passes.
  std::vector<std::string> with_ops;
  std::vector<std::string> attributes;
  std::vector<std::string> passes;
  // Each of these stands in its message, or in what the target printed.
  std::vector<std::string> texts;
  // Its reproducer has a tensor of at least this rank, and one with no elements.
  int64_t least_rank = 0;
  bool empty_tensor = false;
  // And it has a tensor of one of these dtypes.
  DTypeSet tensor_dtypes;
  // It has this id, and meets all of these conditions.
  std::string id;
  Conditions conditions;
  // It needs at least this many nodes.
  int64_t least_nodes = 0;

  bool operator==(const FindingPattern&) const = default;
};

// `conditions` are those of the finding's case. The pattern's passes are left to the caller, since
// each may cost a run.
bool MatchesButForPasses(const FindingPattern& pattern, const Finding& finding,
                         Conditions conditions);

Json EncodeConditions(Conditions conditions);
Conditions DecodeConditions(const JsonInput& input);
// In lower case.
std::string DecodeFindingId(const JsonInput& input);

Json EncodePattern(const FindingPattern& pattern);
// Throws if it is too wide.
// Beside a graph's operators, it may name that of its entry's native node.
FindingPattern DecodePattern(const JsonInput& input, std::string_view native_op);

// A pattern for faults of one run does not explain a failure that needs several.
bool IsAboutSteps(const FindingPattern& pattern);

}  // namespace lockstep
