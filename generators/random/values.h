#pragma once

#include "generators/random/odds.h"
#include "generators/random/random.h"
#include "specs/types/tensor.h"

namespace lockstep {

struct ValueStyle {
  InputMode mode = InputMode::kOrdinary;
  // For operands such as sqrt's.
  bool non_negative = false;
  // The number of terms that will be summed with these as weights, which are scaled to suit.
  int64_t fan_in = 1;
};

Tensor RandomTensor(Random& random, const TensorType& type, const ValueStyle& style = {});

}  // namespace lockstep
