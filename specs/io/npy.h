// NumPy's .npy files. NumPy has no bf16, i4 or u4, so those travel as f32, i8 and u8, exactly.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "specs/types/tensor.h"

namespace lockstep {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

Bytes EncodeNpy(const Tensor& tensor);

// Reads versions 1 to 3, in either element order and either byte order.
Tensor DecodeNpy(std::span<const std::byte> bytes);

// The tensor of this type that an array must hold. Nothing is converted but the three dtypes above,
// and then only values that they hold exactly.
Tensor ArrayAs(const Tensor& array, const TensorType& type);

// The end of a message: how to bring an array into the needed shape, if it lacks the batch axis or
// has its channels at the other end. A negative size stands for any.
std::string AdviceOnLayout(Shape given, const Shape& needed);

inline Tensor DecodeNpy(std::span<const std::byte> bytes, const TensorType& type) {
  return ArrayAs(DecodeNpy(bytes), type);
}

}  // namespace lockstep
