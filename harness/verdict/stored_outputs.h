#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/formats/format.h"
#include "harness/verdict/whole_graph.h"

namespace lockstep {

// Some other implementation's result for one of a model's outputs.
struct StoredOutput {
  // Where it comes from, such as "output_0.npy".
  std::string source;
  // The output's position.
  size_t index;
  Tensor tensor;
  Tolerance tolerance;
};

// One message for each stored output that these outputs do not meet.
std::vector<std::string> UnmetOutputs(std::span<const StoredOutput> stored,
                                      std::span<const Tensor> outputs);

// The same for the outputs that the target gives.
std::vector<std::string> CheckStoredOutputs(const Prober& prober, const Case& test_case,
                                            std::span<const StoredOutput> stored);

}  // namespace lockstep
