#include "reports/baseline/derived_triggers.h"

#include <algorithm>
#include <functional>
#include <ranges>

namespace lockstep {
namespace {

// Reduction puts this in the place of any operator that a fault can do without.
constexpr std::string_view kAnyOperator = "neg";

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

// The longest stretches of the message between its numbers, slashes, quotes and brackets. Those
// mark what differs from one case to the next: sizes, paths and names. C++ signatures are left out.
std::vector<std::string> FixedWordsIn(std::string_view message, size_t most) {
  constexpr size_t kShortest = 4;
  std::vector<std::string> stretches;
  for (size_t start = 0, end = 0; start < message.size(); start = end + 1) {
    end = std::min(message.find_first_of("0123456789'\"()[]{}/\n", start), message.size());
    std::string stretch(message.substr(start, end - start));
    if (stretch.size() >= kShortest && !stretch.contains("::") &&
        !std::ranges::contains(stretches, stretch))
      stretches.push_back(std::move(stretch));
  }
  std::ranges::stable_sort(stretches, std::greater(), &std::string::size);
  stretches.resize(std::min(stretches.size(), most));
  return stretches;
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

// The finding's own operators, dtype, tags, passes and conditions. Nothing if it is not one fault
// that shows every time.
std::optional<FindingPattern> AllThatItNeeds(const Finding& finding) {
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
  return trigger;
}

// For a cause that something else identifies. Its other tags and conditions are then only one of
// the ways to reach it.
FindingPattern OnAnyPath(FindingPattern trigger) {
  trigger.ops.clear();
  std::erase(trigger.with_ops, kAnyOperator);
  std::erase_if(trigger.attributes, [](const std::string& each) {
    return !std::ranges::contains(kAttributesOfRunPlan, each);
  });
  trigger.conditions =
      trigger.conditions & (kConditionsOfAnyDType | Conditions{Condition::kSlightError});
  return trigger;
}

// All that the cause needs, without what only this symptom of it has. Nothing if no part of that
// could be taken away from a failing case, to show at each occurrence that it is to blame.
std::optional<FindingPattern> TriggerInCase(const Finding& finding, FindingPattern trigger) {
  const bool is_refusal = finding.kind == FindingKind::kRefused;
  const std::string source_line = is_refusal ? SourceLineIn(finding.message) : "";
  if (is_refusal)
    trigger.texts =
        source_line.empty() ? FixedWordsIn(finding.message, 1) : std::vector{source_line};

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
  if (has_neighbour || !source_line.empty()) trigger.ops.clear();
  // Many operators share a check, such as one for empty tensors.
  if (!source_line.empty() && (is_special || has_attribute)) trigger.with_ops.clear();
  return trigger;
}

// A refusal is told by its words, if they name the check that fails or if it needs one pass within
// a group of passes.
std::optional<FindingPattern> TriggerInWords(const Finding& finding, FindingPattern trigger) {
  constexpr size_t kMostStretches = 8;
  const std::string source_line = SourceLineIn(finding.message);
  const bool needs_one_pass = trigger.passes.size() > 1;
  if (finding.kind != FindingKind::kRefused || (source_line.empty() && !needs_one_pass))
    return std::nullopt;
  if (source_line.empty()) {
    trigger.texts = FixedWordsIn(finding.message, kMostStretches);
  } else {
    // One line may report many errors, so the words after it count too.
    trigger.texts = FixedWordsIn(finding.message.substr(finding.message.rfind(source_line)), 1);
    trigger.texts.push_back(source_line);
  }
  if (trigger.texts.empty()) return std::nullopt;
  trigger.dtype_classes.clear();
  if (needs_one_pass) trigger.with_ops.clear();
  return OnAnyPath(std::move(trigger));
}

// A fusion that takes in too much does so beside any other nodes. It is told from one that is
// simply wrong by a near miss that it fuses rightly, so without one this gives nothing.
std::optional<FindingPattern> TriggerInFusion(const Finding& finding, FindingPattern trigger) {
  if (!finding.fused_near_miss || finding.kind == FindingKind::kRefused) return std::nullopt;
  // A finding's class of dtypes changes with each cast among its nodes.
  const Graph& fused = finding.fused_near_miss->graph;
  trigger.dtype_classes.clear();
  trigger.tensor_dtypes = {fused.DTypeOf(fused.nodes().front())};
  return OnAnyPath(std::move(trigger));
}

}  // namespace

std::vector<Conditions> NeededConditions(const Symptom& symptom, Conditions of_reproducer) {
  const Conditions in_all =
      std::ranges::fold_left(symptom.conditions, of_reproducer, std::bit_and());
  const auto shares_some = [&](Conditions set) { return !(set & of_reproducer).empty(); };
  const bool is_several = in_all.empty() && std::ranges::any_of(symptom.conditions, shares_some);
  return is_several ? symptom.conditions : std::vector{in_all};
}

std::vector<FindingPattern> TriggersOfCause(const Finding& finding) {
  std::vector<FindingPattern> triggers;
  if (const std::optional<FindingPattern> needs = AllThatItNeeds(finding)) {
    for (const auto derive : {TriggerInCase, TriggerInWords, TriggerInFusion}) {
      if (std::optional<FindingPattern> trigger = derive(finding, *needs))
        triggers.push_back(*std::move(trigger));
    }
  }
  // A crash is also told by its place, however a case gets there. That holds for one build of the
  // runtime only, so the other triggers stay.
  const std::string place = TopOfStackIn(finding.evidence.output);
  if (finding.kind == FindingKind::kCrash && !finding.flaky && !place.empty())
    triggers.push_back({.kind = finding.kind, .texts = {place}});
  return triggers;
}

}  // namespace lockstep
