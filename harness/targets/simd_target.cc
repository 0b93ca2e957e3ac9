#include "harness/targets/simd_target.h"

#include <utility>

#include "runtime_under_test/runtime.h"

namespace lockstep {
namespace {

class PlanRun : public Executable {
 public:
  explicit PlanRun(runtime::Plan plan) : plan_(std::move(plan)) {}
  std::vector<Tensor> Run(std::span<const Tensor> inputs) override { return plan_.Run(inputs); }

 private:
  runtime::Plan plan_;
};

}  // namespace

SimdTarget::SimdTarget(std::string instruction_set, runtime::Pipeline pipeline)
    : instruction_set_(std::move(instruction_set)), pipeline_(std::move(pipeline)) {}

TargetInfo SimdTarget::Describe() const {
  TargetInfo info = {.version = std::format("{} on {}", LOCKSTEP_VERSION, instruction_set_)};
  info.contract.relaxations = {{Relaxation::Kind::kDoubleRounding, kFixedPointOps, kActivations, 0,
                                "Quantised arithmetic follows TFLite's reference kernels, and is "
                                "held to them bit for bit."}};
  for (const runtime::Pass& pass : pipeline_.passes) {
    info.passes.push_back({pass.name, pass.name != "reuse_buffers"});
  }
  return info;
}

std::unique_ptr<Executable> SimdTarget::Prepare(const Graph& graph, const PrepareOptions& options) {
  return std::make_unique<PlanRun>(
      runtime::Plan(graph, {instruction_set_, options.disabled_passes}, pipeline_));
}

}  // namespace lockstep
