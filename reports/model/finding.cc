#include "reports/model/finding.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "reports/model/text.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

// In the order of FindingKind.
constexpr std::array<std::string_view, kFindingKindNames.size()> kOpenings = {
    "wrong values from ", "wrong shape from ", "wrong dtype from ", "crash in ",
    "timeout in ",        "out of memory in ", "refusal of "};

// A reproducer that could not be reduced has any number of operators and attributes.
constexpr size_t kMostNamed = 4;
constexpr size_t kMostForeignNamed = 2;
constexpr size_t kMostNodesListed = 8;
constexpr size_t kMostElementsInText = 16;

std::vector<std::string> Distinct(std::span<const std::string> names) {
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    if (!std::ranges::contains(distinct, name)) distinct.push_back(name);
  }
  return distinct;
}

// So that "reduce_sum", "ReduceSum" and "REDUCE_SUM" are the same.
std::string Letters(std::span<const std::string> names) {
  std::string letters;
  for (unsigned char c : Join(names, " ")) {
    if (c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

// A chain of casts has a class for each step, as in "int to int to f64".
std::string FirstAndLast(const std::string& dtype_class) {
  const size_t first = dtype_class.find(" to ");
  if (first == std::string::npos) return dtype_class;
  return dtype_class.substr(0, first) + dtype_class.substr(dtype_class.rfind(" to "));
}

}  // namespace

Severity SeverityOf(FindingKind kind) {
  using enum Severity;
  constexpr std::array<Severity, kFindingKindNames.size()> kByKind = {
      kGross, kGross, kGross, kCrash, kCrash, kCrash, kRejected};
  return kByKind[static_cast<size_t>(kind)];
}

std::string Title(const Finding& finding) {
  std::string title(kOpenings[static_cast<size_t>(finding.kind)]);
  title += finding.ops.empty() ? "a graph" : Join(finding.ops, " + ", kMostNamed);
  if (const std::vector<std::string> theirs = Distinct(finding.written_as);
      !finding.ops.empty() && !theirs.empty() && theirs.size() <= kMostForeignNamed &&
      Letters(theirs) != Letters(finding.ops)) {
    title += StrFormat(" ({})", Join(theirs, " + "));
  }
  if (!finding.dtype_class.empty()) title += " on " + FirstAndLast(finding.dtype_class);
  if (!finding.attributes.empty()) title += " with " + Join(finding.attributes, ", ", kMostNamed);
  return title;
}

bool IsWorse(const Finding& a, const Finding& b) {
  return a.severity != b.severity ? a.severity < b.severity : a.error > b.error;
}

int PrecedenceOf(const Finding& finding) {
  if (finding.change == Change::kFixed) return 2;
  return finding.known ? 1 : 0;
}

bool HasNoReproducer(const Finding& finding) {
  return std::ranges::contains(finding.attributes, kNoReproducer);
}

bool IsUnattributed(const Finding& finding) {
  return HasNoReproducer(finding) && finding.attributes.size() == 1;
}

bool IsOnlyInModel(const Finding& finding) {
  return std::ranges::contains(finding.attributes, kOnlyInModel);
}

std::string NodeList(std::span<const NodeName> nodes) {
  std::vector<std::string> labels;
  for (const auto& [name, op] : nodes) labels.push_back(StrFormat("{:?} ({})", name, op));
  return Join(labels, ", ", kMostNodesListed);
}

std::string ToString(const Place& place) {
  const std::string nodes = place.nodes.empty() ? "" : ", at " + NodeList(place.nodes);
  return StrFormat("{}{}: {}", place.path, nodes, place.message);
}

std::vector<std::string> InputLines(const Case& reproducer) {
  std::vector<std::string> lines;
  const Sequence& sequence = reproducer.sequence;
  for (const auto [n, step] : std::views::enumerate(StepsOf(reproducer))) {
    const bool is_own = std::cmp_equal(n, sequence.before.size());
    if (!sequence.empty())
      lines.push_back(StrFormat("step {}{}:", n + 1, is_own ? ", which is judged" : ""));
    for (const auto [k, input] : std::views::enumerate(step)) {
      const auto state = std::ranges::find(sequence.state, k, &State::input);
      lines.push_back(StrFormat("{}input {}: {} = {}", sequence.empty() ? "" : "  ", k,
                                input.type(),
                                n > 0 && state != sequence.state.end()
                                    ? StrFormat("output {} of step {}", state->output, n)
                                    : ElementsToString(input, kMostElementsInText)));
    }
  }
  return lines;
}

bool IsFindingId(std::string_view text) {
  return text.size() == 12 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace lockstep
