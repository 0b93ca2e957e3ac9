#include "harness/triage/relaxations.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/evaluation/allowed_outputs.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Amounts are tried from the least up to the most, doubling. Beyond that a result is not
// approximate but wrong.
struct Amounts {
  Relaxation::Kind kind;
  double least = 0;
  double most = 0;
};

// Those that name a known shortcut come before those that only allow an error.
constexpr auto kProposable = std::to_array<Amounts>({
    {Relaxation::Kind::kFlushSubnormals},
    {Relaxation::Kind::kNarrowed},
    {Relaxation::Kind::kClampedInfinity},
    {Relaxation::Kind::kSaturatedQuotient},
    {Relaxation::Kind::kDividedTerms},
    {Relaxation::Kind::kVarianceFromSquares},
    {Relaxation::Kind::kRunningSum},
    {Relaxation::Kind::kNarrowAccumulator},
    {Relaxation::Kind::kSteps, 1, 2},
    {Relaxation::Kind::kUlps, 1, 256},
    {Relaxation::Kind::kAbsolute, 0x1p-56, 0x1p-16},
});

// A rule for the graph's operators and dtypes. An output that no node computes is held to the rules
// for reshape and cast.
Relaxation RuleFor(const Graph& graph, Relaxation::Kind kind) {
  Relaxation rule = {kind};
  if (graph.nodes().empty()) rule.ops = {Op::kReshape, Op::kCast};
  for (const Node& node : graph.nodes()) rule.ops.Insert(node.op);
  for (const Value& value : graph.values()) rule.dtypes.Insert(value.type.dtype);
  return rule;
}

// A rule under which the wrong elements may be anything clears them without explaining them.
bool Clears(const Contract& contract, const Case& test_case, const WrongValues& wrong) {
  const Graph& graph = test_case.graph;
  const Bounds allowed = AllowedOutputs(graph, EvaluateGraph(graph, test_case.inputs, contract),
                                        {&wrong.actual, 1}, contract)
                             .front();
  const auto anything = Interval<Scalar>::Anything(wrong.actual.dtype());
  return !Compare(graph.outputs().front(), allowed, wrong.actual) &&
         (wrong.actual.dtype() == DType::kBool ||
          std::ranges::none_of(wrong.positions,
                               [&](int64_t at) { return anything.Within(allowed.At(at)); }));
}

// Narrowing would allow any small error in f64, but it leaves results that f32 can hold.
bool FitsHalfTheBits(const Tensor& result) {
  return !HasFloatScalars(result.dtype()) || std::ranges::all_of(ReadScalars(result), [](Scalar x) {
    return std::isnan(x) || RoundToFloat(x, DType::kF32) == x;
  });
}

}  // namespace

std::vector<Relaxation> RelaxationsThatClear(const FailingCase& failing, const Contract& contract) {
  const auto& [traced, fault, plan] = failing;
  if (!fault.wrong || fault.symptom != RunSymptom::kFirstRun ||
      traced.graph().outputs().size() > 1 || Clears(contract, traced.test_case, *fault.wrong)) {
    return {};
  }
  const auto clears = [&](const Relaxation& rule) {
    Contract relaxed = contract;
    relaxed.relaxations.push_back(rule);
    return Clears(relaxed, traced.test_case, *fault.wrong);
  };
  std::vector<Relaxation> rules;
  for (const auto& [kind, least, most] : kProposable) {
    if (kind == Relaxation::Kind::kNarrowed && !FitsHalfTheBits(fault.wrong->actual)) continue;
    Relaxation rule = RuleFor(traced.graph(), kind);
    rule.amount = most;
    if (!clears(rule)) continue;
    rule.amount = least;
    while (rule.amount < most && !clears(rule)) rule.amount *= 2;
    rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace lockstep
