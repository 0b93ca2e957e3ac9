#include "harness/triage/native_nodes.h"

#include <algorithm>
#include <utility>

#include "harness/triage/conditions.h"
#include "harness/triage/identity.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {
namespace {

bool IsSameFailure(const Fault& a, const Fault& b) {
  if (!a.IsLike(b)) return false;
  return a.wrong && b.wrong ? a.wrong->actual == b.wrong->actual : true;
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

}  // namespace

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
