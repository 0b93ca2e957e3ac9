#include "harness/verdict/long_sum_check.h"

#include <ranges>

#include "generators/random/random.h"
#include "reference/spread/long_sums.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// The same case, with numbers between -1 and 1 in the node's operands.
std::optional<TracedCase> WithFreshTerms(const Case& test_case, const Node& node) {
  EditableCase editable(TracedCase::Original(test_case));
  Random random(0, 0);
  for (ValueId id : node.operands) {
    Tensor& tensor = editable.leaves[id].value().tensor;
    std::vector<double> terms(tensor.type().element_count());
    for (double& term : terms) term = 2 * random.Fraction() - 1;
    tensor = MakeTensor(tensor.type(), terms);
  }
  std::optional<TracedCase> fresh = editable.Build();
  if (fresh) fresh->test_case.spelling = test_case.spelling;
  return fresh;
}

}  // namespace

std::optional<Fault> UnlikelySum(const Case& test_case, std::span<const Tensor> outputs,
                                 const Contract& contract) {
  for (const auto& [id, output] : std::views::zip(test_case.graph.outputs(), outputs)) {
    const std::optional<Bounds> likely = LikelyBoundsOfOutput(test_case, id, contract);
    std::optional<Fault> fault = likely ? Compare(id, *likely, output) : std::nullopt;
    if (!fault || !fault->wrong) continue;
    fault->message = StrFormat("{} of {} sums are far less exact than adding their terms in order",
                               fault->wrong->positions.size(), output.type().scalar_count());
    return fault;
  }
  return std::nullopt;
}

std::optional<Fault> InexactLongSum(Runner& runner, const Case& test_case,
                                    std::span<const Tensor> outputs, const RunOptions& options) {
  const Graph& graph = test_case.graph;
  const Contract& contract = runner.info().contract;
  std::optional<Fault> fault = UnlikelySum(test_case, outputs, contract);
  if (!fault) return fault;
  const std::optional<TracedCase> fresh = WithFreshTerms(
      test_case, graph.nodes()[graph.values()[fault->value.value()].producer.value()]);
  if (!fresh) return std::nullopt;
  const RunResult run = runner.Run(fresh->test_case, options);
  return run && UnlikelySum(fresh->test_case, run->first(), contract) ? fault : std::nullopt;
}

}  // namespace lockstep
