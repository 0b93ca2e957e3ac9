#pragma once

#include <string>

#include "harness/api/target.h"
#include "runtime_under_test/plan/passes.h"

namespace lockstep {

// Lockstep's own runtime. Its contract allows Winograd's algorithm, and demands TFLite's
// fixed-point rounding.
class SimdTarget : public Target {
 public:
  explicit SimdTarget(std::string instruction_set,
                      runtime::Pipeline pipeline = runtime::StandardPipeline(), int threads = 1);

  TargetInfo Describe() const override;
  std::unique_ptr<Executable> Prepare(const Graph& graph, const PrepareOptions& options) override;

 private:
  std::string instruction_set_;
  runtime::Pipeline pipeline_;
  int threads_;
};

}  // namespace lockstep
