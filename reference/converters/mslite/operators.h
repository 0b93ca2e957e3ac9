// For each operator that MindSpore Lite has: what its kernels take, and how it is written.
#pragma once

#include <span>
#include <vector>

#include "reference/converters/mslite/emitter.h"

namespace lockstep::mslite {

struct OperatorWriter {
  OpSet ops;
  // Of the data operand. Here i8 stands for quantised i8, which is all that its kernels know.
  DTypeSet dtypes;
  Tensors (*write)(Emitter& e);
  // For anything else that its kernels cannot take.
  UnsupportedReason (*objection)(const Site& s) = nullptr;
};

inline constexpr DTypeSet kFloat = {DType::kF32};
inline constexpr DTypeSet kFloatOrInt = {DType::kF32, DType::kI32};
inline constexpr DTypeSet kQuantized = {DType::kI8};
inline constexpr DTypeSet kLong = {DType::kI64};
inline constexpr DTypeSet kByte = {DType::kU8};
inline constexpr DTypeSet kReshaped = kFloatOrInt | kBools | kLong | kQuantized;

// Each is in the file of that name.
std::span<const OperatorWriter> ElementwiseWriters();
std::span<const OperatorWriter> IndexingWriters();
std::span<const OperatorWriter> LinearWriters();
std::span<const OperatorWriter> NormalizationWriters();
std::span<const OperatorWriter> ShapeWriters();
std::span<const OperatorWriter> SpatialWriters();

// A quantised constant as f32.
Tensor RealValues(const Tensor& stored);

// Ways round what it lacks, beyond the common ones.
std::vector<Rewrite> OwnRewrites();

template <int64_t kMost>
UnsupportedReason NeedsRankUpTo(const Site& s) {
  if (s.x.rank() <= kMost) return std::nullopt;
  return StrFormat("it takes at most rank {}", kMost);
}

// For the integer kernels whose results are probabilities.
inline UnsupportedReason NeedsUnitRange(const Site& s) {
  return Unless(!s.y.quantization || s.y.quantization == Quantization{{1.0F / 256}, {-128}},
                "its result has the scale 1/256 and the zero point -128");
}

inline UnsupportedReason NeedsImages(const Site& s) {
  return Unless(s.x.rank() == 4, "it takes rank 4");
}

}  // namespace lockstep::mslite
