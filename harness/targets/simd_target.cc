#include "harness/targets/simd_target.h"

#include <algorithm>
#include <utility>

#include "runtime_under_test/kernels/products/product.h"
#include "runtime_under_test/plan/session.h"
#include "specs/ir/regions.h"

namespace lockstep {
namespace {

class PlanRun : public Executable {
 public:
  PlanRun(runtime::Plan plan, Stopwatch* stopwatch)
      : plan_(std::move(plan)), stopwatch_(stopwatch) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override {
    std::vector<Tensor> outputs = plan_.Run(inputs);
    if (stopwatch_) {
      constexpr int kProfiledRuns = 5;
      stopwatch_->Time([&] { plan_.Run(inputs, outputs); });
      for (const auto& [name, types, seconds] : plan_.Profile(inputs, kProfiledRuns))
        stopwatch_->timing.profile.push_back({name, types, seconds});
    }
    return outputs;
  }

  PassResults Passes() const override { return plan_.passes(); }

 private:
  runtime::Plan plan_;
  Stopwatch* stopwatch_;
};

class SessionRun : public Executable {
 public:
  explicit SessionRun(runtime::Session session) : session_(std::move(session)) {}

  std::vector<Tensor> Run(std::span<const Tensor> inputs) override { return session_.Run(inputs); }

 private:
  runtime::Session session_;
};

}  // namespace

SimdTarget::SimdTarget(std::string instruction_set, runtime::Pipeline pipeline, int threads)
    : instruction_set_(std::move(instruction_set)),
      pipeline_(std::move(pipeline)),
      threads_(threads) {}

TargetInfo SimdTarget::Describe() const {
  TargetInfo info = {.version = StrFormat("{} on {}", LOCKSTEP_VERSION, instruction_set_)};
  info.takes_dynamic_range = info.takes_composites = info.takes_low_bit = info.takes_models = true;
  info.contract.relaxations = {
      {Relaxation::Kind::kDoubleRounding, kFixedPointOps, kActivations, 0,
       "Quantised arithmetic follows TFLite's reference kernels, and is "
       "held to them bit for bit."},
      {Relaxation::Kind::kWinograd,
       {Op::kConv},
       {DType::kF32},
       runtime::kFewestWinogradChannels,
       "The pass use_winograd computes a 3x3 convolution in tiles of 2x2."}};
  for (const runtime::Pass& pass : pipeline_.passes) {
    info.passes.push_back({pass.name, pass.name != "reuse_buffers"});
  }
  return info;
}

std::unique_ptr<Executable> SimdTarget::Prepare(const Graph& graph, const PrepareOptions& options) {
  const int threads = options.stopwatch ? options.threads : std::max(options.threads, threads_);
  const runtime::Options chosen = {instruction_set_, options.disabled_passes, threads};
  if (options.model == nullptr && !HasDynamicNode(graph)) {
    return std::make_unique<PlanRun>(runtime::Plan(graph, chosen, pipeline_), options.stopwatch);
  }
  return std::make_unique<SessionRun>(runtime::Session(
      graph, options.model ? std::span(options.model->state) : std::span<const State>(), chosen,
      pipeline_));
}

}  // namespace lockstep
