#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "specs/tensor_type.h"

namespace lockstep {

using Bytes = std::vector<std::byte>;

// Dense, row-major and little-endian; a copy owns its own bytes. A bool is a byte, 0 or 1. Four-bit
// elements are packed two to a byte, low half first, and an unused last half is zero.
class Tensor {
 public:
  // All bits zero.
  explicit Tensor(TensorType type);
  // Throws if the size does not match the type.
  Tensor(TensorType type, std::span<const std::byte> bytes);

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }

  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes() { return bytes_; }

  template <class T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<T> As() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // Bit for bit.
  bool operator==(const Tensor& other) const;

 private:
  TensorType type_;
  Bytes bytes_;
};

}  // namespace lockstep
