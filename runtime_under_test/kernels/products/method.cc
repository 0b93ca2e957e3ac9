#include "runtime_under_test/kernels/products/method.h"

#include <algorithm>

#include "specs/types/number_format.h"

namespace lockstep::runtime {
namespace {

struct TileKind {
  std::string_view name;
  DType data;
  DType weights;
  int64_t terms_per_step = 1;
};

// Whether every stored value less its zero point is an i8.
bool CentresToBytes(const Operation& operation) {
  const TensorType& weights = operation.weights();
  return std::ranges::all_of(ZeroPointsOf(operation).weights, [&](int64_t zero) {
    return LowestInteger(weights.dtype) - zero >= INT8_MIN &&
           static_cast<int64_t>(HighestInteger(weights.dtype)) - zero <= INT8_MAX;
  });
}

TileKind ChooseTile(const Operation& operation, bool depthwise, const InstructionSet& isa) {
  using enum DType;
  const DType dtype = operation.dtype();
  if (!operation.sums_integers()) {
    if (dtype != kF32) return {"narrow", dtype, dtype};
    return {depthwise ? "depthwise" : "dense", kF32, kF32};
  }
  if (depthwise) return {"depthwise", kU8, kI32};
  for (const TileKind& tile : {TileKind{"quads", kU8, kI8, 4}, {"signed_quads", kI8, kI8, 4}}) {
    if (isa.products.FindExactly(tile.name, tile.data) && CentresToBytes(operation)) return tile;
  }
  return {"pairs", kI16, kI16, 2};
}

}  // namespace

Method::Method(const Operation& operation, bool is_depthwise, const InstructionSet& isa)
    : depthwise(is_depthwise), sums_integers(operation.sums_integers()) {
  const TileKind tile = ChooseTile(operation, depthwise, isa);
  routine = isa.products.Find(tile.name, tile.data);
  data = tile.data;
  weights = tile.weights;
  terms_per_step = tile.terms_per_step;
  lanes = isa.vector_bytes / lane_bytes();
  panel_columns = lanes * (tile.name == "narrow" ? 1 : isa.panel_vectors);
  if (BitsOf(data) == 8) {
    data_zero = static_cast<int32_t>(ZeroPointsOf(operation).data -
                                     LowestInteger(operation.dtype()) + LowestInteger(data));
  }
}

}  // namespace lockstep::runtime
