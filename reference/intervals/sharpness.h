#pragma once

#include <cstdint>

#include "reference/intervals/bounds.h"

namespace lockstep {

// How tight a tensor's bounds are, counted in scalars.
struct Sharpness {
  int64_t scalars = 0;
  int64_t only_nan = 0;
  // Those on which almost any answer would pass. A float is vacuous if it is unbounded, or if its
  // interval is wider than both its value and the tensor's RMS. An integer is vacuous if its
  // interval is wider than that, or if it may be anything that its dtype holds.
  int64_t vacuous = 0;
  // Whether there are several scalars and they all have the same bounds.
  bool constant = false;
};

Sharpness MeasureSharpness(const Bounds& bounds);

}  // namespace lockstep
