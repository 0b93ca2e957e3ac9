#include "reports/model/finding.h"

#include "reports/model/text.h"

namespace lockstep {
namespace {

// In the order of FindingKind.
constexpr std::array<std::string_view, kFindingKindNames.size()> kOpenings = {
    "wrong values from ", "wrong shape from ", "wrong dtype from ", "crash in ",
    "timeout in ",        "out of memory in ", "refusal of "};

// A reproducer that could not be reduced has any number of operators and attributes.
constexpr size_t kMostNamed = 4;

}  // namespace

std::string Title(const Finding& finding) {
  std::string title(kOpenings[static_cast<size_t>(finding.kind)]);
  title += finding.ops.empty() ? "a graph" : Join(finding.ops, " + ", kMostNamed);
  if (!finding.dtype_class.empty()) title += " on " + finding.dtype_class;
  if (!finding.attributes.empty()) title += " with " + Join(finding.attributes, ", ", kMostNamed);
  return title;
}

bool IsFindingId(std::string_view text) {
  return text.size() == 12 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace lockstep
