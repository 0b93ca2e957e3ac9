#include "reports/baseline/causes.h"

#include <algorithm>
#include <functional>
#include <ranges>

namespace lockstep {
namespace {

// Reduction puts this in the place of any operator that a fault can do without.
constexpr std::string_view kAnyOperator = "neg";

// What all of the symptom's cases have in common with its shrunk reproducer. If that is nothing,
// though the reproducer does need something, then several faults share the id. Their sets are kept
// apart, since together they would excuse every failure with that id.
std::vector<Conditions> NeededConditions(const Symptom& symptom, Conditions of_reproducer) {
  const Conditions in_all =
      std::ranges::fold_left(symptom.conditions, of_reproducer, std::bit_and());
  const auto shares_some = [&](Conditions set) { return !(set & of_reproducer).empty(); };
  const bool is_several = in_all.empty() && std::ranges::any_of(symptom.conditions, shares_some);
  return is_several ? symptom.conditions : std::vector{in_all};
}

// The last place in the runtime's source that the message names, such as "pooling.cpp:212". Those
// before it only passed the error on.
std::string SourceLineIn(const std::string& message) {
  std::string place;
  for (size_t colon = message.find(':'); colon != std::string::npos;
       colon = message.find(':', colon + 1)) {
    const size_t end = std::min(message.find_first_not_of("0123456789", colon + 1), message.size());
    const size_t start = message.find_last_of("/ (\n", colon) + 1;
    const std::string_view file = std::string_view(message).substr(start, colon - start);
    const auto is_ending = [&](std::string_view ending) { return file.ends_with(ending); };
    if (end > colon + 1 &&
        std::ranges::any_of(std::array{".cc", ".cpp", ".h", ".hpp"}, is_ending)) {
      place = message.substr(start, end - start);
    }
  }
  return place;
}

// The longest stretch of the message that has no number, no path and no quoted or bracketed name.
std::string FixedWordsIn(std::string_view message) {
  std::string_view longest;
  for (size_t start = 0, end = 0; start < message.size(); start = end + 1) {
    end = std::min(message.find_first_of("0123456789'\"()[]{}/\n", start), message.size());
    if (end - start > longest.size()) longest = message.substr(start, end - start);
  }
  return std::string(longest);
}

// The first three frames of a crash's stack, as the worker printed them, after any call of abort.
// Nothing if the C library failed: that is where a broken heap shows, whatever broke it.
std::string TopOfStackIn(std::string_view output) {
  constexpr int kFrames = 3;
  const size_t start = output.rfind("#0 ");
  if (start == std::string_view::npos) return "";
  const size_t abort = output.find(" abort\n", start);
  const std::string_view stack =
      output.substr(abort == std::string_view::npos ? start : output.find('\n', abort) + 1);
  std::string top;
  int frames = 0;
  for (const auto line : stack | std::views::split('\n')) {
    const std::string_view frame(line);
    if (!frame.starts_with('#') || frame.contains(" libc.so")) break;
    top += StrFormat("{}\n", frame);
    if (!frame.contains(" libstdc++.so") && ++frames == kFrames) return top;
  }
  return "";
}

// All that the cause needs, without what only this symptom of it has. Nothing if no part of that
// could be taken away from a failing case, to show at each occurrence that it is to blame.
std::optional<FindingPattern> TriggerInCase(const Finding& finding) {
  if (finding.symptoms.size() != 1 || finding.flaky || finding.ops.empty()) return std::nullopt;
  const std::vector<Conditions> needed =
      NeededConditions(finding.symptoms.front(), finding.evidence.conditions);
  if (needed.size() > 1) return std::nullopt;
  FindingPattern trigger = {.kind = finding.kind,
                            .ops = finding.ops,
                            .dtype_classes = {finding.dtype_class},
                            .with_ops = finding.ops,
                            .attributes = finding.attributes,
                            .passes = finding.passes,
                            .conditions = needed.front()};
  std::erase_if(trigger.attributes,
                [](const std::string& each) { return each.starts_with(kAnotherCause); });
  const bool is_refusal = finding.kind == FindingKind::kRefused;
  const std::string source_line = is_refusal ? SourceLineIn(finding.message) : "";
  if (is_refusal) trigger.text = source_line.empty() ? FixedWordsIn(finding.message) : source_line;

  const bool is_special = !(trigger.conditions & kConditionsOfAnyDType).empty();
  // Most graphs have a constant, so that alone tells few faults apart.
  const bool has_attribute = std::ranges::any_of(
      trigger.attributes, [](const std::string& each) { return each != "a constant"; });
  if (!is_special && !has_attribute && !is_refusal && trigger.passes.empty()) {
    return std::nullopt;
  }
  if (is_special || finding.kind != FindingKind::kValue) trigger.dtype_classes.clear();
  // Code that does not expect an empty tensor may crash, refuse or give anything.
  if (trigger.conditions.contains(Condition::kEmptyTensor) && !is_refusal) {
    trigger.kind.reset();
    trigger.conditions = {Condition::kEmptyTensor};
  }
  const bool has_neighbour =
      finding.ops.size() > 1 && std::ranges::contains(finding.ops, kAnyOperator);
  if (has_neighbour) {
    std::erase(trigger.with_ops, kAnyOperator);
    trigger.least_nodes = 2;
  }
  // A refusal is told by its words and not by its operators if those words name the check that
  // fails, or if it needs one pass within a group of passes.
  const bool is_of_any_operator = (!source_line.empty() && (is_special || has_attribute)) ||
                                  (is_refusal && trigger.passes.size() > 1);
  if (has_neighbour || !source_line.empty() || is_of_any_operator) trigger.ops.clear();
  if (is_of_any_operator) trigger.with_ops.clear();
  return trigger;
}

// A crash is also told by its place, however a case gets there. That holds for one build of the
// runtime only, so the other trigger stays.
std::vector<FindingPattern> TriggersOfCause(const Finding& finding) {
  std::vector<FindingPattern> triggers;
  if (std::optional<FindingPattern> trigger = TriggerInCase(finding))
    triggers.push_back(*std::move(trigger));
  const std::string place = TopOfStackIn(finding.evidence.output);
  if (finding.kind == FindingKind::kCrash && !finding.flaky && !place.empty())
    triggers.push_back({.kind = finding.kind, .text = place});
  return triggers;
}

bool Explains(const FindingPattern& trigger, const Finding& finding) {
  // Without a near miss, only an entry of its own can tell this fault from a worse one.
  if (finding.symptoms.empty() ||
      (finding.kind == FindingKind::kValue && finding.near_misses.empty()))
    return false;
  const auto is_needed = [&](const std::string& pass) {
    return std::ranges::contains(finding.passes, pass);
  };
  const auto fits = std::bind_front(MatchesButForPasses, std::cref(trigger), std::cref(finding));
  return std::ranges::all_of(trigger.passes, is_needed) &&
         std::ranges::all_of(finding.symptoms, [&](const Symptom& symptom) {
           return std::ranges::all_of(symptom.conditions, fits);
         });
}

// The candidates, other than itself, that its entry would explain.
std::vector<Finding*> SymptomsOf(const Finding& cause, std::span<Finding* const> candidates) {
  const std::vector<FindingPattern> triggers = TriggersOfCause(cause);
  std::vector<Finding*> symptoms;
  for (Finding* other : candidates) {
    const auto explains = [&](const FindingPattern& trigger) { return Explains(trigger, *other); };
    if (other != &cause && other->targets == cause.targets &&
        std::ranges::any_of(triggers, explains))
      symptoms.push_back(other);
  }
  return symptoms;
}

}  // namespace

void GroupByCause(std::span<Finding> findings) {
  std::vector<Finding*> ungrouped;
  for (Finding& finding : findings) {
    finding.cause.clear();
    if (!finding.known) ungrouped.push_back(&finding);
  }
  // Those that explain the most choose first.
  std::vector<std::pair<size_t, Finding*>> causes;
  causes.reserve(ungrouped.size());
  for (Finding* finding : ungrouped) {
    causes.emplace_back(SymptomsOf(*finding, ungrouped).size(), finding);
  }
  std::ranges::stable_sort(causes, [](const auto& a, const auto& b) { return a.first > b.first; });
  for (const auto& [count, cause] : causes) {
    if (count == 0 || !cause->cause.empty()) continue;
    std::erase(ungrouped, cause);
    for (Finding* symptom : SymptomsOf(*cause, ungrouped)) {
      symptom->cause = cause->id;
      std::erase(ungrouped, symptom);
    }
  }
}

BaselineEntry EntryFor(const Finding& finding, Platform platform, std::span<const Finding> all) {
  BaselineEntry entry = {.id = finding.id,
                         .family = finding.family,
                         .title = Title(finding),
                         .note = finding.note,
                         .reproducer = finding.reproducer,
                         .flaky = finding.flaky,
                         .wrong_outputs = finding.wrong_outputs,
                         .near_misses = finding.near_misses,
                         .platform = std::move(platform)};
  for (const Symptom& symptom : finding.symptoms) {
    const std::vector<Conditions> needed = NeededConditions(symptom, finding.evidence.conditions);
    entry.conditions = needed.front();
    for (Conditions each : needed | std::views::drop(symptom.id == finding.id ? 1 : 0)) {
      entry.also.push_back({.id = symptom.id, .conditions = each});
    }
  }
  entry.also.append_range(TriggersOfCause(finding));
  // The trigger also excuses wrong values from their operators and dtypes.
  for (const Finding& other : all) {
    if (other.cause != finding.id || other.kind != FindingKind::kValue) continue;
    if (!std::ranges::contains(entry.near_misses, other.near_misses.back())) {
      entry.near_misses.push_back(other.near_misses.back());
    }
  }
  return entry;
}

}  // namespace lockstep
