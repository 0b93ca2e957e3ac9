#include "runtime_under_test/runtime.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/plan/executable.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep::runtime {
namespace {

std::vector<std::string> NamesOf(const auto& named) {
  std::vector<std::string> names;
  names.reserve(named.size());
  for (const auto& each : named) names.push_back(each.name);
  return names;
}

}  // namespace

std::vector<std::string> InstructionSets() { return NamesOf(AvailableInstructionSets()); }

std::vector<std::string> PassNames() { return NamesOf(StandardPipeline().passes); }

Plan::Plan(const Graph& graph, const Options& options) : Plan(graph, options, StandardPipeline()) {}

Plan::Plan(const Graph& graph, const Options& options, const Pipeline& pipeline) {
  const Backend backend = {FindInstructionSet(options.instruction_set), pipeline.select_kernel};
  for (const std::string& name : options.disabled_passes) {
    if (std::ranges::contains(pipeline.passes, name, &Pass::name)) continue;
    Fail("unknown pass {:?}; the passes are {:n:s}", name, NamesOf(pipeline.passes));
  }
  for (ValueId id : graph.inputs()) signature_.AddInput(graph.TypeOf(id));

  Program program = Lower(graph);
  for (const Pass& pass : pipeline.passes) {
    if (!std::ranges::contains(options.disabled_passes, pass.name)) pass.run(program, backend);
  }
  executable_ = std::make_unique<Executable>(std::move(program), backend);
}

Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

std::vector<Tensor> Plan::Run(std::span<const Tensor> inputs) {
  signature_.graph().CheckInputs(inputs);
  return executable_->Run(inputs);
}

}  // namespace lockstep::runtime
