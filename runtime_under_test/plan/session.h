// A loaded model. It runs at any sizes that its nodes take, and it runs dynamic nodes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime_under_test/plan/runtime.h"

namespace lockstep::runtime {

// The static nodes between two dynamic ones are one Plan. It is made when it first runs at some
// sizes, and the latest few are kept.
class Session {
 public:
  // The inputs that are state are read only in the first run.
  Session(const Graph& graph, std::span<const State> state, const Options& options,
          const Pipeline& pipeline);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  std::vector<Tensor> Run(std::span<const Tensor> inputs);

 private:
  class Routine;

  std::unique_ptr<Routine> main_;
  std::vector<State> links_;
  // Empty before the first run.
  std::vector<Tensor> state_;
};

}  // namespace lockstep::runtime
