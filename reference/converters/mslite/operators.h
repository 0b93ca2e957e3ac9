// The tables of lowerings to MindSpore Lite.
#pragma once

#include <span>
#include <vector>

#include "reference/converters/mslite/emitter.h"

namespace lockstep::mslite {

// The second column has the dtypes of the data operand. There i8 means quantised i8, since the
// kernels have no other.
using Row = Lowering<DTypeSet, Tensors(const Emitter&)>;

inline constexpr DTypeSet kFloat = {DType::kF32};
inline constexpr DTypeSet kFloatOrInt = {DType::kF32, DType::kI32};
inline constexpr DTypeSet kQuantized = {DType::kI8};
inline constexpr DTypeSet kLong = {DType::kI64};
inline constexpr DTypeSet kByte = {DType::kU8};
inline constexpr DTypeSet kReshaped = kFloatOrInt | kBools | kLong | kQuantized;

std::span<const Row> ElementwiseLowerings();
std::span<const Row> IndexingLowerings();
std::span<const Row> LinearLowerings();
std::span<const Row> NormalizationLowerings();
std::span<const Row> RecurrentLowerings();
std::span<const Row> ShapeLowerings();
std::span<const Row> SpatialLowerings();

// A quantised constant as f32.
Tensor RealValues(const Tensor& stored);

// The rewrites that are tried before the common ones.
std::vector<Rewrite> OwnRewrites();

template <int64_t kMost>
UnsupportedReason CheckRankUpTo(const NodeView& v) {
  if (v.x.rank() <= kMost || !v.Avoids(Workaround::kHighRanks)) return std::nullopt;
  return StrFormat("it takes at most rank {}", kMost);
}

// For the integer kernels whose results are probabilities.
inline UnsupportedReason CheckUnitRange(const NodeView& v) {
  return Unless(!v.y.quantization || v.y.quantization == Quantization{{1.0F / 256}, {-128}},
                "its result has the scale 1/256 and the zero point -128");
}

}  // namespace lockstep::mslite
