#include "reports/baseline/derived_triggers.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "reports/baseline/error_text.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

// Reduction puts this in the place of any operator that a fault can do without.
constexpr std::string_view kAnyOperator = "neg";
constexpr std::string_view kConstant = "a constant";

// The finding's own operators, dtype, tags, passes and conditions. Nothing if it is not one fault
// that shows every time.
std::optional<FindingPattern> AllThatItNeeds(const Finding& finding) {
  if (finding.symptoms.size() != 1 || finding.flaky || finding.dtype_class.empty())
    return std::nullopt;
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

// Those of the nodes that read or give an empty tensor.
std::vector<std::string> OperatorsOnEmptyTensors(const Graph& graph) {
  const auto is_empty = [&](ValueId id) { return graph.TypeOf(id).element_count() == 0; };
  std::vector<std::string> ops;
  for (const Node& node : graph.nodes()) {
    const std::string op(ToString(node.op));
    if ((std::ranges::any_of(node.operands, is_empty) ||
         std::ranges::any_of(node.results, is_empty)) &&
        op != kAnyOperator && !std::ranges::contains(ops, op))
      ops.push_back(op);
  }
  return ops;
}

// All that the cause needs, without what only this symptom of it has. Nothing if no part of that
// could be taken away from a failing case, to show at each occurrence that it is to blame.
std::optional<FindingPattern> TriggerInCase(const Finding& finding, FindingPattern trigger) {
  const bool is_refusal = finding.kind == FindingKind::kRefused;
  const std::optional<FailedCheck> check = FailedCheckOf(finding);
  if (is_refusal) trigger.texts = check ? check->places : FixedWordsIn(finding.message, 1);

  const bool is_special = !(trigger.conditions & kConditionsOfAnyDType).empty();
  // Most graphs have a constant, so that alone tells few faults apart.
  const bool has_attribute = std::ranges::any_of(
      trigger.attributes, [](const std::string& each) { return each != kConstant; });
  if (!has_attribute &&
      (finding.ops.empty() || (!is_special && !is_refusal && trigger.passes.empty()))) {
    return std::nullopt;
  }
  if (is_special || finding.kind != FindingKind::kValue) trigger.dtype_classes.clear();
  // Code that does not expect an empty tensor may crash, refuse or give anything.
  if (trigger.conditions.contains(Condition::kEmptyTensor) && !is_refusal) {
    trigger.kind.reset();
    trigger.conditions = {Condition::kEmptyTensor};
  }
  const bool is_among_any = has_attribute && finding.reproducer.graph.nodes().size() > 1;
  const bool has_neighbour =
      (finding.ops.size() > 1 || is_among_any) && std::ranges::contains(finding.ops, kAnyOperator);
  if (has_neighbour) {
    std::erase(trigger.with_ops, kAnyOperator);
    trigger.least_nodes = 2;
  }
  if (has_neighbour && trigger.with_ops.empty()) trigger.dtype_classes.clear();
  // An operator may bring a constant of its own into the file.
  if (finding.ops.empty()) std::erase(trigger.attributes, kConstant);
  if (has_neighbour || check) trigger.ops.clear();
  // Many operators share a check, such as one for empty tensors.
  if (check && (is_special || has_attribute)) trigger.with_ops.clear();
  // The check and the tag tell the cause, and its sizes were only one way to reach it.
  if (check && has_attribute) {
    std::erase(trigger.attributes, kConstant);
    trigger.conditions = trigger.conditions & kConditionsOfAnyDType;
  }
  return trigger;
}

// A native node that mishandles its tags gives a wrong shape at some sizes, and wrong values at
// others.
std::optional<FindingPattern> TriggerInOtherResult(const Finding& finding, FindingPattern trigger) {
  using enum FindingKind;
  if (trigger.attributes.empty() || (finding.kind != kValue && finding.kind != kShape))
    return std::nullopt;
  trigger.kind = finding.kind == kValue ? kShape : kValue;
  return trigger;
}

// Words that name a node which runs alone are not those of every refusal.
bool NamesOneOfSeveralNodes(const Finding& finding) {
  const auto is_named = [&](const std::string& op) { return finding.message.contains(op); };
  return finding.reproducer.graph.nodes().size() > 1 &&
         std::ranges::any_of(finding.written_as, is_named);
}

// A refusal is told by its words, if they name the check that fails or one of several nodes, or if
// it needs one pass within a group of passes.
std::optional<FindingPattern> TriggerInWords(const Finding& finding, FindingPattern trigger) {
  const std::optional<FailedCheck> check = FailedCheckOf(finding);
  const bool needs_one_pass = trigger.passes.size() > 1;
  const bool is_telling = check || needs_one_pass || NamesOneOfSeveralNodes(finding);
  if (finding.kind != FindingKind::kRefused || !is_telling || finding.ops.empty())
    return std::nullopt;
  if (!check && !needs_one_pass) trigger.least_nodes = 2;
  if (!check) {
    trigger.texts = FixedWordsIn(finding.message);
  } else {
    // One line may report many errors, so the words after it count too.
    trigger.texts = FixedWordsIn(check->words, 1);
    trigger.texts.append_range(check->places);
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

bool HasTagAmong(std::span<const std::string> tags, const Node& node) {
  const auto is_tag = [&](std::string_view text) { return std::ranges::contains(tags, text); };
  const auto is_named = [&](const Attribute& attribute) {
    return !IsDefault(node.op, attribute) &&
           (is_tag(SpecOf(attribute.attr).name) || is_tag(ToString(attribute)));
  };
  return std::ranges::any_of(node.attributes, is_named) ||
         std::ranges::any_of(RegionFeatures(node.attributes), is_tag);
}

// A node that mishandles one of its attributes may leave a result of the wrong size. Whatever reads
// that then stops, each operator in its own words.
std::optional<FindingPattern> TriggerInProducer(const Finding& finding, FindingPattern trigger) {
  const Graph& graph = finding.reproducer.graph;
  if (finding.kind == FindingKind::kValue || graph.nodes().size() < 2) return std::nullopt;
  const Node& first = graph.nodes().front();
  const auto has_tag = std::bind_front(HasTagAmong, std::span(trigger.attributes));
  if (!has_tag(first) || std::ranges::any_of(graph.nodes().subspan(1), has_tag))
    return std::nullopt;
  trigger.ops.clear();
  trigger.dtype_classes.clear();
  trigger.with_ops = {std::string(ToString(first.op))};
  std::erase(trigger.attributes, kConstant);
  trigger.conditions = trigger.conditions & kConditionsOfAnyDType;
  trigger.least_nodes = 2;
  return trigger;
}

// An empty tensor may upset a runtime's buffers, and then any other node may show that.
std::optional<FindingPattern> TriggerInEmptyTensor(const Finding& finding, FindingPattern trigger) {
  trigger.with_ops = OperatorsOnEmptyTensors(finding.reproducer.graph);
  if (!trigger.conditions.contains(Condition::kEmptyTensor) ||
      finding.kind == FindingKind::kRefused || trigger.with_ops.empty() ||
      trigger.with_ops.size() == finding.ops.size())
    return std::nullopt;
  return FindingPattern{.with_ops = trigger.with_ops,
                        .passes = trigger.passes,
                        .conditions = {Condition::kEmptyTensor},
                        .least_nodes = std::ssize(trigger.with_ops) + 1};
}

// A planner that misjudges how long a region needs its operands spoils any node that is near.
std::optional<FindingPattern> TriggerInControlFlow(const Finding& finding, FindingPattern trigger) {
  constexpr int64_t kFewestNodes = 3;
  if (!HasControlFlow(finding.reproducer.graph) || IsOnlyInModel(finding)) return std::nullopt;
  std::erase_if(trigger.with_ops,
                [](const std::string& op) { return !kControlFlowOps.contains(ParseOp(op)); });
  if (finding.kind != FindingKind::kValue || !std::ranges::contains(finding.ops, kAnyOperator) ||
      std::ssize(finding.reproducer.graph.nodes()) < kFewestNodes)
    return std::nullopt;
  trigger.ops.clear();
  trigger.dtype_classes.clear();
  trigger.least_nodes = kFewestNodes;
  return trigger;
}

std::optional<FindingPattern> TriggerInDType(const Finding& finding, FindingPattern trigger) {
  if (!finding.shared || !(finding.shared->conditions - trigger.conditions).empty())
    return std::nullopt;
  // A cast to other integers may be what shows an overflow. But a slight error is that of a kernel.
  if (!(finding.shared->conditions & kConditionsOfIntegers).empty()) trigger.dtype_classes.clear();
  return FindingPattern{.kind = finding.kind,
                        .dtype_classes = trigger.dtype_classes,
                        .tensor_dtypes = finding.shared->dtypes,
                        .conditions = finding.shared->conditions,
                        .least_nodes = finding.reproducer.graph.nodes().size() > 1 ? 2 : 0};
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
  using Derivation = std::optional<FindingPattern> (*)(const Finding&, FindingPattern);
  // The nodes of a native node's graph are not in its file.
  const std::vector<Derivation> derivations =
      finding.reproducer.graph.native_file()
          ? std::vector<Derivation>{TriggerInCase, TriggerInOtherResult}
          : std::vector<Derivation>{TriggerInCase,     TriggerInWords,       TriggerInFusion,
                                    TriggerInProducer, TriggerInEmptyTensor, TriggerInControlFlow,
                                    TriggerInDType};
  if (const std::optional<FindingPattern> needs = AllThatItNeeds(finding)) {
    for (const Derivation derive : derivations) {
      if (std::optional<FindingPattern> trigger = derive(finding, *needs))
        triggers.push_back(*std::move(trigger));
    }
  }
  // A crash is also told by its place, however a case gets there. That holds for one build of the
  // runtime only, so the other triggers stay.
  const std::vector<std::string> place = PlaceOfCrash(finding.evidence.output);
  if (finding.kind == FindingKind::kCrash && !finding.flaky && !place.empty())
    triggers.push_back({.kind = finding.kind, .texts = place});
  return triggers;
}

}  // namespace lockstep
