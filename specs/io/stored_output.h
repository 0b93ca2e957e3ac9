#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "specs/types/tensor.h"

namespace lockstep {

// How far a result may be from a stored output. The two parts add up; for integers they count in
// steps.
struct Tolerance {
  double absolute = 0;
  double of_element = 0;
};

// Some other implementation's result for one of a model's outputs.
struct StoredOutput {
  // Where it comes from, such as "output_0.npy".
  std::string source;
  // The output's position.
  size_t index;
  Tensor tensor;
  // For the test data of a format that has its own criterion. Other outputs are judged by the
  // spread of perturbed runs.
  std::optional<Tolerance> tolerance;
  // Whether PyTorch computed it in this run. If so, it shares any fault that PyTorch has on the
  // case.
  bool from_pytorch = false;
  // For a result whose order along an axis is left open.
  std::optional<int64_t> unordered_axis;
};

}  // namespace lockstep
