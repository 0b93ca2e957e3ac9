// Values between the elements of a tensor.
#pragma once

#include <vector>

#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {

enum class Filter : uint8_t { kNearest, kLinear, kCubic };

// One of the elements that a coordinate reads on an axis. Both are floats.
struct Tap {
  Term index;
  Term weight;
};

// How far the filter reaches on each side.
inline int64_t ReachOf(Filter filter) { return filter == Filter::kCubic ? 2 : 1; }

// The weight of an element at that distance. `a` is the cubic's slope at a distance of 1.
Term WeightAt(Filter filter, Term distance, double a = -0.75);

// Their indices may lie outside the axis. The nearest has its ties to even.
std::vector<Tap> TapsAt(Filter filter, Term coordinate);

// Brings the taps inside an axis, and gives no weight to those that were outside.
std::vector<Tap> WithZerosOutside(std::vector<Tap> taps, int64_t size);

// For images [N, spatial..., C], with the taps of each spatial axis. `image` says which to read,
// and broadcasts with the taps to the shape of the result, before its C. `combine` joins the
// weighted elements.
Term Interpolate(Term images, Term image, const std::vector<std::vector<Tap>>& taps,
                 Op combine = Op::kAdd);

}  // namespace lockstep::runtime::onnx_reader
