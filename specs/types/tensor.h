#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "specs/types/tensor_type.h"

namespace lockstep {

using Bytes = std::vector<std::byte>;

// Bytes that never change, and whatever keeps them alive, such as a mapping of a file.
struct SharedBytes {
  std::shared_ptr<const void> owner;
  std::span<const std::byte> view;

  SharedBytes Part(size_t offset, size_t size) const { return {owner, view.subspan(offset, size)}; }
  // Where `part` starts, if it lies within these very bytes.
  std::optional<size_t> OffsetOf(std::span<const std::byte> part) const;
};

// Dense, row-major and little-endian. A bool is a byte, 0 or 1. Elements of two or four bits are
// packed, from the low bits of a byte up, and the unused bits of the last byte are zero.
//
// A tensor is a value: writing to one never changes another. Copies of a shared tensor, such as a
// graph's constant, use the same bytes, and one takes its own when it is asked for writable ones.
class Tensor {
 public:
  // All bits zero.
  explicit Tensor(TensorType type);
  // Throws if the size does not match the type.
  Tensor(TensorType type, std::span<const std::byte> bytes);

  // Without a copy. The bytes must be aligned for the dtype.
  static Tensor Sharing(TensorType type, SharedBytes bytes);

  // The same tensor, but copies of it share its bytes.
  Tensor Shared() &&;

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }

  std::span<const std::byte> bytes() const { return shared_.owner ? shared_.view : own_; }
  std::span<std::byte> bytes() {
    if (shared_.owner) Unshare();
    return own_;
  }

  template <class T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
  }
  template <class T>
  std::span<T> As() {
    const std::span<std::byte> writable = bytes();
    return {reinterpret_cast<T*>(writable.data()), writable.size() / sizeof(T)};
  }

  // For a caller who has written whole bytes.
  void ClearUnusedBits();

  // Bit for bit.
  bool operator==(const Tensor& other) const;

 private:
  Tensor(SharedBytes bytes, TensorType type) : type_(std::move(type)), shared_(std::move(bytes)) {}
  void Unshare();

  TensorType type_;
  // One of the two is in use.
  Bytes own_;
  SharedBytes shared_;
};

}  // namespace lockstep
