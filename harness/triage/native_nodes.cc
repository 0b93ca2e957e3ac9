#include "harness/triage/native_nodes.h"

#include <algorithm>
#include <utility>

#include "harness/triage/conditions.h"
#include "harness/triage/identity.h"
#include "harness/triage/triggers.h"
#include "harness/verdict/whole_graph.h"
#include "reports/baseline/error_text.h"

namespace lockstep {
namespace {

// The two files name their values differently, so only the fixed words of an error are compared.
bool IsSameFailure(const Fault& a, const Fault& b) {
  if (!a.IsLike(b)) return false;
  if (a.wrong && b.wrong) return a.wrong->actual == b.wrong->actual;
  if (a.value) return a.message == b.message;
  return FixedWordsIn(a.message) == FixedWordsIn(b.message) &&
         PlaceOfCrash(a.output) == PlaceOfCrash(b.output);
}

// Among a few other nodes with the same tags. Many faults need a coincidence of sizes, which no tag
// names, and so leave most of those right.
int RightLessWrong(Runner& target, const ProbedFormat& format, const Case& native) {
  int balance = 0;
  for (const Case& other : format.similar_native(native)) {
    if (SignatureOf(other) != SignatureOf(native)) continue;
    const WholeGraphResult result = EvaluateAndJudge(target, other);
    if (result.run) balance += result.fault ? -1 : 1;
  }
  return balance;
}

// Whether a wrong size shows in the shape or only in the values depends on the other attributes.
bool FailsAlike(const Fault& a, const Fault& b) { return a.IsLike(b) || (a.value && b.value); }

// The node must differ in nothing else, or it could pass for another reason.
bool PassesWithout(const std::string& tag, Runner& target, const Case& native,
                   std::span<const Case> similar) {
  Signature without = SignatureOf(native);
  std::erase(without.attributes, tag);
  const auto edited =
      std::ranges::find(similar, without, [](const Case& each) { return SignatureOf(each); });
  return edited != similar.end() && edited->inputs.front() == native.inputs.front() &&
         Passes(target, *edited);
}

}  // namespace

std::optional<Finding> ExplainNative(Runner& target, const ProbedFormat& format,
                                     const FailingCase& failing, const ActiveEntries& entries) {
  const Case& native = failing.traced.test_case;
  if (native.inputs.empty()) return std::nullopt;
  Finding finding = UnreducedFinding(target, failing);
  const std::vector<Trigger> triggers =
      TriggersMetBy(target, failing.fault, finding, ConditionsOf(failing), entries);
  if (triggers.empty()) return std::nullopt;
  const std::vector<Case> similar = format.similar_native(native);
  const auto is_needed = [&](const std::string& tag) {
    return PassesWithout(tag, target, native, similar);
  };
  for (const auto& [entry, pattern, is_exact] : triggers) {
    // A failure that needs a further tag has another id.
    if (is_exact || !pattern.passes.empty()) continue;
    if (pattern.attributes.empty() ? !IsShownByMatch(pattern, failing.fault)
                                   : !std::ranges::all_of(pattern.attributes, is_needed)) {
      continue;
    }
    finding.attributes = pattern.attributes;
    AssignTo(*entry, /*excuses=*/true, finding);
    return finding;
  }
  return std::nullopt;
}

FailingCase IsolateNative(FailingCase failing, Runner& target, const ProbedFormat& format) {
  // A fault that strikes most such nodes must not give way to a rare one that has fewer tags.
  const bool is_common =
      failing.fault.value && RightLessWrong(target, format, failing.traced.test_case) < 0;
  for (bool progress = true; std::exchange(progress, false);) {
    const Signature signature = SignatureOf(failing.traced.test_case);
    for (Case& plainer : format.similar_native(failing.traced.test_case)) {
      if (SignatureOf(plainer) == signature) continue;
      std::optional<Fault> fault = FindFault(target, plainer);
      progress = fault && FailsAlike(*fault, failing.fault) &&
                 (!is_common || RightLessWrong(target, format, plainer) <= 0);
      if (!progress) continue;
      failing = {TracedCase::Original(std::move(plainer)), *std::move(fault)};
      break;
    }
  }
  return failing;
}

Conditions ShownConditionsOfNative(Runner& target, const ProbedFormat& format,
                                   const FailingCase& failing) {
  Conditions conditions = ConditionsOf(failing);
  if (failing.fault.value && RightLessWrong(target, format, failing.traced.test_case) > 0)
    conditions.Insert(Condition::kFewSuchNodes);
  return conditions;
}

std::vector<Case> NearMissesOfNative(Runner& target, const ProbedFormat& format,
                                     const Case& native) {
  constexpr size_t kMostNearMisses = 3;
  std::vector<Case> similar = format.similar_native(native);
  // Those with the most tags guard the most.
  std::ranges::stable_sort(similar, std::greater(), [](const Case& each) {
    return each.graph.native_file().value().tags.size();
  });
  std::vector<Case> near_misses;
  for (Case& each : similar) {
    if (near_misses.size() < kMostNearMisses &&
        SignatureOf(each).dtype_class == SignatureOf(native).dtype_class && Passes(target, each))
      near_misses.push_back(std::move(each));
  }
  return near_misses;
}

std::optional<FailingCase> AsWrittenGraph(const FailingCase& failing, Runner& target,
                                          const ProbedFormat& format) {
  const std::string& op = failing.traced.graph().native_file().value().op;
  Case written = {failing.traced.graph().WithNativeFile(std::nullopt),
                  failing.traced.test_case.inputs};
  std::vector<Spelling> spellings = {{}};
  for (Respelling respelling : target.UsedSpellings().Members()) {
    if (format.applies(written.graph, respelling)) spellings.push_back({respelling});
  }
  for (Spelling spelling : spellings) {
    written.spelling = spelling;
    if (!std::ranges::contains(format.operators(written), op)) continue;
    std::optional<Fault> fault = FindFault(target, written, failing.plan);
    if (fault && IsSameFailure(*fault, failing.fault))
      return FailingCase{TracedCase::Original(std::move(written)), *std::move(fault), failing.plan};
  }
  return std::nullopt;
}

}  // namespace lockstep
