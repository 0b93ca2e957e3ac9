#include "tests/planted/spoiled_runs.h"

#include "harness/targets/simd_target.h"
#include "runtime_under_test/plan/runtime.h"

namespace lockstep::planted {
namespace {

class SpoiledRun : public Executable {
 public:
  SpoiledRun(std::unique_ptr<Executable> right, const Graph& graph, PrepareOptions options,
             Spoil spoil)
      : right_(std::move(right)), graph_(graph), options_(std::move(options)), spoil_(spoil) {}

  Outputs Run(std::span<const Tensor> inputs) override {
    Outputs right = right_->Run(inputs);
    Outputs outputs = right;
    spoil_({graph_, options_, *right_, inputs, earlier_, outputs});
    earlier_.push_back(std::move(right));
    return outputs;
  }

 private:
  std::unique_ptr<Executable> right_;
  const Graph& graph_;
  PrepareOptions options_;
  Spoil spoil_;
  std::vector<Outputs> earlier_;
};

class SpoiledTarget : public SimdTarget {
 public:
  explicit SpoiledTarget(Spoil spoil)
      : SimdTarget(runtime::InstructionSets().front()), spoil_(spoil) {}

  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override {
    return std::make_unique<SpoiledRun>(SimdTarget::Prepare(graph, options), graph, options,
                                        spoil_);
  }

 private:
  Spoil spoil_;
};

}  // namespace

TargetEntry WithSpoiledRuns(std::string name, Spoil spoil) {
  return {std::move(name), "The runtime with a fault of its loaded models",
          [spoil] { return std::make_unique<SpoiledTarget>(spoil); }};
}

}  // namespace lockstep::planted
