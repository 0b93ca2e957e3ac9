// Lockstep's runtime, with a fault that acts on the right outputs of a loaded model.
#pragma once

#include "harness/api/registry.h"

namespace lockstep::planted {

using Outputs = std::vector<Tensor>;

// What a fault may look at and change.
struct Inference {
  const Graph& graph;
  const PrepareOptions& options;
  Executable& right;
  std::span<const Tensor> inputs;
  // The right outputs of the loaded model's earlier runs.
  std::span<const Outputs> earlier;
  Outputs& outputs;

  bool has_state() const { return options.model != nullptr && !options.model->state.empty(); }
};
using Spoil = void (*)(const Inference& run);

TargetEntry WithSpoiledRuns(std::string name, Spoil spoil);

}  // namespace lockstep::planted
