#include "harness/triage/as_written.h"

#include <algorithm>
#include <set>

#include "generators/shrink/subgraph.h"
#include "generators/shrink/variants.h"
#include "harness/triage/attribution.h"
#include "harness/triage/step_isolation.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/decompose.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

constexpr int kMostParts = 4;

// With a fused kernel, a failure of the primitives may have another cause than the composite's.
bool RunsDecomposed(Runner& target, const ProbedFormat& format, const Case& whole,
                    const Case& primitives) {
  if (format.read_back) {
    const auto kinds_in = [&](const Case& each) {
      return std::set(std::from_range, format.operators(each));
    };
    return std::ranges::includes(kinds_in(primitives), kinds_in(whole));
  }
  const RunResult fused = target.Run(whole);
  const RunResult apart = target.Run(primitives);
  if (fused && apart) return fused->first() == apart->first();
  return !fused && !apart && fused.error().Reason() == apart.error().Reason();
}

std::optional<FailingCase> IfFailingAlike(TracedCase variant, const FailingCase& failing,
                                          const FailureTest& test) {
  std::optional<Fault> fault = test.fault_in(variant.test_case);
  if (!fault || !fault->IsLike(failing.fault)) return std::nullopt;
  return FailingCase{std::move(variant), *std::move(fault), failing.plan};
}

}  // namespace

std::optional<FailingCase> AsPrimitives(const FailingCase& failing, Runner& target,
                                        const ProbedFormat& format, const FailureTest& test) {
  const Case& whole = failing.traced.test_case;
  if (!HasComposite(whole.graph) || HasSeveralSizes(whole)) return std::nullopt;
  std::optional<TracedCase> primitives = AsDecomposed(failing.traced);
  if (!primitives) return std::nullopt;
  primitives->test_case.spelling = whole.spelling;
  if (!RunsDecomposed(target, format, whole, primitives->test_case)) return std::nullopt;
  return IfFailingAlike(*std::move(primitives), failing, test);
}

std::optional<FailingCase> InSharedForm(const FailingCase& failing, const ProbedFormat& format,
                                        const FailureTest& test) {
  if (!format.operators) return std::nullopt;
  const auto operators_of = [&](const Case& each) {
    return std::set(std::from_range, format.operators(each));
  };
  for (VariantSource* source : {FoldedQuantizers, PlainerReaders}) {
    // If a runtime infers a wrong shape for a result, any node that reads that may stop.
    const bool changes_operators = source == PlainerReaders;
    const FindingKind kind = failing.fault.kind;
    if (changes_operators && kind != FindingKind::kRefused && kind != FindingKind::kCrash) break;
    for (std::optional<TracedCase> variant : source(failing.traced)) {
      if (!variant) continue;
      Case& edited = variant->test_case;
      edited.spelling = failing.traced.test_case.spelling;
      if (!changes_operators && operators_of(edited) != operators_of(failing.traced.test_case))
        continue;
      const std::optional<Fault> fault = test.fault_in(edited);
      if (!fault || !fault->IsLike(failing.fault)) continue;
      FailingCase shared = {*std::move(variant), *fault, failing.plan};
      if (!FailsInOneNode(shared, test)) return shared;
    }
  }
  return std::nullopt;
}

std::optional<FailingCase> AsWrongLaterRun(const FailingCase& failing, const FailureTest& test) {
  constexpr int kDraws = 3;
  if (failing.fault.symptom != RunSymptom::kVaries) return std::nullopt;
  std::vector<std::optional<TracedCase>> nodes(std::from_range, SingleNodes(failing.traced));
  if (failing.traced.origins.size() == 1) nodes = {failing.traced};
  for (const std::optional<TracedCase>& node : nodes) {
    for (int draw = 0; node && draw < kDraws; ++draw) {
      TracedCase variant = WithSmallIntegers(*node, draw);
      variant.test_case.spelling = failing.traced.test_case.spelling;
      std::optional<Fault> fault = test.fault_in(variant.test_case);
      if (fault && fault->wrong && fault->symptom == RunSymptom::kLaterRun)
        return FailingCase{std::move(variant), *std::move(fault), failing.plan};
    }
  }
  return std::nullopt;
}

std::optional<FailingCase> WithFewerSteps(const FailingCase& failing, Runner& target,
                                          const ProbedFormat& /*format*/,
                                          const FailureTest& /*test*/) {
  FailingCase fewer = IsolateSteps(failing, TestOn(target, failing.plan));
  if (fewer.traced.test_case == failing.traced.test_case) return std::nullopt;
  return fewer;
}

std::optional<FailingCase> WithoutControlFlow(const FailingCase& failing, Runner& /*target*/,
                                              const ProbedFormat& /*format*/,
                                              const FailureTest& test) {
  const Case& whole = failing.traced.test_case;
  if (!HasControlFlow(whole.graph) || !whole.sequence.empty()) return std::nullopt;
  TracedCase source = failing.traced;
  // The target may have stopped in computing a result that nothing reads.
  if (!failing.fault.value) source.test_case.graph = WithEveryResultExposed(whole.graph);
  std::optional<TracedCase> unrolled = AsUnrolled(source);
  if (!unrolled) return std::nullopt;
  unrolled->test_case.spelling = whole.spelling;
  return IfFailingAlike(*std::move(unrolled), failing, test);
}

bool SplitAsWritten(const FailingCase& failing, const ProbedFormat& format, const FailureTest& test,
                    const PartFinder& find_part) {
  const Case& whole = failing.traced.test_case;
  if (!format.read_back || failing.fault.symptom != RunSymptom::kFirstRun ||
      failing.fault.kind == FindingKind::kTimeout || HasDynamicNode(whole.graph)) {
    return false;
  }
  const size_t operators = format.operators(whole).size();
  if (operators <= whole.graph.nodes().size()) return false;
  std::optional<TracedCase> rest = format.read_back(whole).transform(TracedCase::Original);
  if (!rest || rest->origins.size() <= whole.graph.nodes().size()) return false;

  for (int parts = 0; rest; ++parts) {
    std::optional<Fault> fault = test.fault_in(rest->test_case);
    if (!fault) return parts > 0;
    if (parts == kMostParts) return false;
    const FailingCase part = find_part({*rest, *std::move(fault), failing.plan});
    if (!part.fault.IsLike(failing.fault) || part.traced.origins.empty() ||
        format.operators(part.traced.test_case).size() >= operators) {
      return false;
    }
    rest = WithoutNodes(*rest, part.traced.origins,
                        EvaluateGraph(rest->graph(), rest->test_case.inputs));
  }
  return true;
}

}  // namespace lockstep
