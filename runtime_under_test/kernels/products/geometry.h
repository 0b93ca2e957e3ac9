#pragma once

#include "runtime_under_test/kernels/kernel.h"
#include "specs/ops/window.h"

namespace lockstep::runtime {

// A product seen as a convolution of images [height, width, channels]. A matmul's rows, like the
// pixels of a pointwise convolution, are one image of width 1.
struct Geometry {
  // Of a conv over one or two axes, in either layout; or of a matmul, for one matrix of weights.
  explicit Geometry(const Operation& operation);

  int64_t taps() const { return height.kernel * width.kernel; }
  int64_t pixels() const { return height.output() * width.output(); }
  bool is_padded() const { return height.padded() > height.input || width.padded() > width.input; }
  bool is_depthwise() const { return groups > 1 && groups == channels && groups == filters; }
  // A run is a group of one sum's terms that are contiguous in the data.
  int64_t taps_per_run() const { return groups == 1 && width.dilation == 1 ? width.kernel : 1; }
  int64_t runs() const { return taps() / taps_per_run(); }
  int64_t run_terms() const { return taps_per_run() * channels / groups; }

  int64_t images = 1;
  WindowAxis height;
  WindowAxis width;
  int64_t channels = 0;
  int64_t filters = 0;
  int64_t groups = 1;
};

// Whether a matmul has one matrix of weights, so that its batches are only more rows.
bool SharesWeights(const Operation& matmul);

}  // namespace lockstep::runtime
