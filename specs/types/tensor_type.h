#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "specs/types/dtype.h"
#include "specs/types/shape.h"

namespace lockstep {

// A stored integer q means scale * (q - zero_point): one pair in all, or one per index of `axis`.
struct Quantization {
  std::vector<float> scales;
  Ints zero_points;
  std::optional<int64_t> axis;

  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  DType dtype = DType::kF32;
  Shape shape;
  std::optional<Quantization> quantization;

  int64_t rank() const { return std::ssize(shape); }
  int64_t element_count() const { return ElementCount(shape); }
  int64_t scalar_count() const { return element_count() * ScalarsPerElement(dtype); }
  int64_t byte_size() const { return (element_count() * BitsOf(dtype) + 7) / 8; }

  TensorType WithShape(Shape other) const { return {dtype, std::move(other), quantization}; }

  bool operator==(const TensorType&) const = default;
};

// Throws if the shape is past a limit, or the quantisation does not suit the dtype and shape.
void ValidateType(const TensorType& type);

std::string ToString(const Quantization& quantization);
// For example "f32[2, 3]" or "u8[4]{scale 0.5, zero 3}".
std::string ToString(const TensorType& type);

}  // namespace lockstep

template <>
struct std::formatter<lockstep::TensorType> : lockstep::ToStringFormatter<lockstep::TensorType> {};
