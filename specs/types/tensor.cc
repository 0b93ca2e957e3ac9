#include "specs/types/tensor.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lockstep {

static_assert(std::endian::native == std::endian::little);

namespace {

void CheckTensorSize(const TensorType& type, size_t size) {
  ValidateType(type);
  if (size != type.byte_size()) {
    Fail("{} takes {} bytes, but {} were given", type, type.byte_size(), size);
  }
}

}  // namespace

std::optional<size_t> SharedBytes::OffsetOf(std::span<const std::byte> part) const {
  const size_t offset =
      reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(view.data());
  if (part.empty() || offset >= view.size() || part.size() > view.size() - offset)
    return std::nullopt;
  return offset;
}

Tensor::Tensor(TensorType type) : type_(std::move(type)) {
  ValidateType(type_);
  own_.resize(type_.byte_size());
}

Tensor::Tensor(TensorType type, std::span<const std::byte> bytes) : type_(std::move(type)) {
  CheckTensorSize(type_, bytes.size());
  own_.assign(bytes.begin(), bytes.end());
  ClearUnusedBits();
}

void Tensor::ClearUnusedBits() {
  const int64_t used = type_.element_count() * BitsOf(dtype()) % 8;
  if (used != 0) bytes().back() &= static_cast<std::byte>((1 << used) - 1);
}

Tensor Tensor::Sharing(TensorType type, SharedBytes bytes) {
  CheckTensorSize(type, bytes.view.size());
  return Tensor(std::move(bytes), std::move(type));
}

Tensor Tensor::Shared() && {
  if (!shared_.owner) {
    const auto owner = std::make_shared<const Bytes>(std::exchange(own_, {}));
    shared_ = {owner, *owner};
  }
  return std::move(*this);
}

void Tensor::Unshare() {
  own_.assign(shared_.view.begin(), shared_.view.end());
  shared_ = {};
}

bool Tensor::operator==(const Tensor& other) const {
  const std::span<const uint8_t> mine = As<uint8_t>();
  const std::span<const uint8_t> theirs = other.As<uint8_t>();
  return type_ == other.type_ && (mine.data() == theirs.data() || std::ranges::equal(mine, theirs));
}

}  // namespace lockstep
