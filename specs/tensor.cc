#include "specs/tensor.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace lockstep {

static_assert(std::endian::native == std::endian::little);

Tensor::Tensor(TensorType type) : type_(std::move(type)) {
  ValidateType(type_);
  bytes_.resize(type_.byte_size());
}

Tensor::Tensor(TensorType type, std::span<const std::byte> bytes) : type_(std::move(type)) {
  ValidateType(type_);
  if (bytes.size() != type_.byte_size()) {
    Fail("{} takes {} bytes, but {} were given", type_, type_.byte_size(), bytes.size());
  }
  bytes_.assign(bytes.begin(), bytes.end());
  if (kPacked.contains(dtype()) && type_.element_count() % 2 == 1) bytes_.back() &= std::byte{0xf};
}

bool Tensor::operator==(const Tensor& other) const {
  return type_ == other.type_ && std::ranges::equal(As<uint8_t>(), other.As<uint8_t>());
}

}  // namespace lockstep
