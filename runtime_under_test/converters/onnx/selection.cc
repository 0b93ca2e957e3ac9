// Operators that pick elements by their values. What they pick is settled for the given inputs.
#include <algorithm>
#include <cmath>

#include "runtime_under_test/converters/onnx/call.h"
#include "runtime_under_test/kernels/selection.h"

namespace lockstep::runtime::onnx_reader {
namespace {

ValueId IndexList(Importer& to, const Ints& indices) {
  return IntsConstant(to, indices, {std::ssize(indices)}, DType::kI64);
}

Values NonZero(Call& call) {
  const Shape shape = call.shape();
  const Ints places = PlacesOfNonZero(call.to.Known(call[0]));
  Ints coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = ElementCount(std::span(shape).subspan(axis + 1));
    for (int64_t place : places) coordinates.push_back(place / stride % shape[axis]);
  }
  return {IntsConstant(call.to, coordinates, {call.rank(), std::ssize(places)}, DType::kI64)};
}

// The first input and its axis. With no axis, it is flattened.
std::pair<ValueId, int64_t> AlongAxisOrFlat(Call& call) {
  if (!call.Peek("axis")) return {Reshape(call.to, call[0], {ElementCount(call.shape())}), 0};
  return {call[0], call.Axis({})};
}

Values Compress(Call& call) {
  Importer& to = call.to;
  const auto [x, axis] = AlongAxisOrFlat(call);
  Ints kept = PlacesOfNonZero(to.Known(call[1]));
  std::erase_if(kept, [&](int64_t place) { return place >= to.ShapeOf(x)[axis]; });
  return {to.Add(Op::kGather, {x, IndexList(to, kept)}, {{Attr::kAxis, axis}})};
}

Values Unique(Call& call) {
  Importer& to = call.to;
  const auto [x, axis] = AlongAxisOrFlat(call);
  const auto [firsts, counts, inverse] =
      DistinctSlices(to.Known(MoveAxis(to, x, axis, 0)), call.Flag("sorted", true));
  const ValueId indices = IndexList(to, firsts);
  return {to.Add(Op::kGather, {x, indices}, {{Attr::kAxis, axis}}), indices, IndexList(to, inverse),
          IndexList(to, counts)};
}

Values NonMaxSuppression(Call& call) {
  Importer& to = call.to;
  const Shape shape = to.ShapeOf(call[1]);
  if (shape.size() != 3 || call.shape() != Shape{shape[0], shape[2], 4}) {
    Fail("its boxes are {}, and its scores {}", call.shape(), shape);
  }
  const Suppression rule = {
      call.Has(2) ? to.KnownInt(call[2]) : 0, call.Has(3) ? to.KnownReal(call[3]) : 0,
      call.Has(4) ? to.KnownReal(call[4]) : -HUGE_VAL, call.Flag("center_point_box")};
  const Ints rows = Suppress(to.Known(call[1]), to.Known(call[0]), rule);
  return {IntsConstant(to, rows, {std::ssize(rows) / 3, 3}, DType::kI64)};
}

}  // namespace

std::span<const Operator> SelectionOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Compress", 9, 2, 2, kAllDTypes, Compress},
      {"NonMaxSuppression", 10, 2, 5, {DType::kF32}, NonMaxSuppression},
      {"NonZero", 9, 1, 1, kAllDTypes, NonZero},
      {"Unique", 11, 1, 1, kNumeric | kBools, Unique},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
