#include "runtime_under_test/plan/runtime.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/plan/executable.h"
#include "runtime_under_test/plan/passes.h"
#include "specs/ir/regions.h"

namespace lockstep::runtime {
namespace {

// Something of all that a pass may change.
Ints Outline(const Program& program) {
  Ints outline;
  for (const auto& [operation, operands, results] : program.steps) {
    outline.append_range(operands);
    outline.insert(outline.end(), {std::ssize(operation.epilogue), operation.packed_weights ? 1 : 0,
                                   operation.channels_last ? 1 : 0, operation.winograd ? 1 : 0,
                                   operation.threads});
  }
  for (const Slot& slot : program.slots) outline.push_back(slot.offset.value_or(-1));
  return outline;
}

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
  const Backend backend = {FindInstructionSet(options.instruction_set), pipeline.select_kernel,
                           options.threads};
  for (const std::string& name : options.disabled_passes) {
    if (std::ranges::contains(pipeline.passes, name, &Pass::name)) continue;
    Fail("unknown pass {:?}; the passes are {:n:s}", name, NamesOf(pipeline.passes));
  }
  if (HasDynamicNode(graph)) Fail("a plan has only static nodes; use a Session");
  for (ValueId id : graph.inputs()) signature_.AddInput(graph.TypeOf(id));

  Program program = Lower(graph);
  for (const Pass& pass : pipeline.passes) {
    if (std::ranges::contains(options.disabled_passes, pass.name)) continue;
    const Ints before = Outline(program);
    pass.run(program, backend);
    passes_[pass.name] = Outline(program) != before;
  }
  executable_ = std::make_unique<Executable>(std::move(program), backend);
}

Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

std::vector<Tensor> Plan::Run(std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs;
  outputs.reserve(executable_->program().outputs.size());
  for (const Output& output : executable_->program().outputs) outputs.emplace_back(output.type);
  Run(inputs, outputs);
  return outputs;
}

void Plan::Run(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  signature_.graph().CheckInputs(inputs);
  if (!std::ranges::equal(outputs, executable_->program().outputs, {}, &Tensor::type,
                          &Output::type))
    Fail("the outputs do not have the types of the graph's");
  executable_->Run(inputs, outputs);
}

std::vector<StepTime> Plan::Profile(std::span<const Tensor> inputs, int runs) {
  std::vector<Tensor> outputs = Run(inputs);
  const std::vector<Step>& steps = executable_->program().steps;
  std::vector<std::chrono::duration<double>> times(steps.size());
  for (int run = 0; run < runs; ++run) executable_->Run(inputs, outputs, times);

  std::vector<StepTime> profile;
  profile.reserve(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const Operation& operation = steps[i].operation;
    const TensorType& x = operation.operands[0];
    const TensorType& y = operation.results[0];
    profile.push_back({operation.Name(),
                       StrFormat("{}{} to {}{}", x.dtype, x.shape, y.dtype, y.shape),
                       times[i].count() / runs});
  }
  return profile;
}

}  // namespace lockstep::runtime
