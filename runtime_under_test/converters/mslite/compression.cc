#include "runtime_under_test/converters/mslite/compression.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {
namespace {

class BitStream {
 public:
  // `order` is that of the bits in a byte and in a number.
  BitStream(std::span<const uint8_t> bytes, std::endian order) : bytes_(bytes), order_(order) {}

  void Expect(int64_t bits) const {
    if (bits > 8 * std::ssize(bytes_) - position_) Fail("compressed weights are truncated");
  }

  int64_t Take(int64_t bits) {
    Expect(bits);
    int64_t number = 0;
    for (int64_t i = 0; i < bits; ++i, ++position_) {
      const bool big = order_ == std::endian::big;
      const int64_t bit = bytes_[position_ / 8] >> (big ? 7 - position_ % 8 : position_ % 8) & 1;
      number |= bit << (big ? bits - 1 - i : i);
    }
    return number;
  }

  // Signed numbers are in offset binary.
  int16_t TakeSigned(int bits) { return static_cast<int16_t>(Take(bits) - (1 << (bits - 1))); }

 private:
  std::span<const uint8_t> bytes_;
  std::endian order_;
  int64_t position_ = 0;
};

using Weights = std::vector<int16_t>;

Weights Unpacked(BitStream stream, int bits, int64_t count) {
  stream.Expect(bits * count);
  Weights weights(count);
  for (int16_t& weight : weights) weight = stream.TakeSigned(bits);
  return weights;
}

// A table of the distinct values, and then each value's position in it.
Weights Indexed(BitStream& stream, int bits, int64_t count) {
  const int64_t stated = stream.Take(bits);
  Weights table(stated == 0 ? 1 << bits : stated);
  for (int16_t& value : table) value = stream.TakeSigned(bits);
  const int64_t width = std::bit_width(table.size() - 1);
  stream.Expect(width * count);
  Weights weights(count);
  for (int16_t& weight : weights) {
    const int64_t index = stream.Take(width);
    if (index >= std::ssize(table)) Fail("compressed weights are corrupt");
    weight = table[index];
  }
  return weights;
}

// Some values, indexed, and then how many zero points come before each.
Weights Sparse(BitStream& stream, int bits, int64_t count, const msl::Tensor& tensor) {
  const int64_t gap_bits = stream.Take(8);
  const int64_t listed = stream.Take(32);
  const auto& channels = *tensor.quant_params();
  if (gap_bits > 32 || listed > count || count < channels.size()) {
    Fail("compressed weights are corrupt");
  }
  Weights weights(count);
  for (auto [i, weight] : std::views::enumerate(weights)) {
    const auto channel = static_cast<uint32_t>(i * channels.size() / count);
    weight = static_cast<int16_t>(channels[channel]->zero_point());
  }
  int64_t next = 0;
  for (int16_t value : Indexed(stream, bits, listed)) {
    next += stream.Take(gap_bits);
    if (next >= count) Fail("compressed weights are corrupt");
    weights[next++] = value;
  }
  return weights;
}

Weights Expanded(const msl::Tensor& tensor, int bits, int64_t count) {
  const std::span<const uint8_t> data = flatbuffers::make_span(tensor.data());
  // A run of equal weights takes no room, so nothing else would bound what a damaged shape
  // allocates.
  constexpr int64_t kMostWeightsPerByte = 1 << 12;
  if (count > kMostWeightsPerByte * std::ssize(data))
    Fail("compressed weights are truncated or corrupt");
  BitStream stream(data, std::endian::big);
  if (tensor.compression() == msl::Compression::Indexing) return Indexed(stream, bits, count);
  if (tensor.compression() == msl::Compression::Sparse) return Sparse(stream, bits, count, tensor);
  return Unpacked({data, std::endian::little}, bits, count);
}

}  // namespace

std::optional<std::string> UnsupportedCompression(const msl::Tensor& tensor) {
  using enum msl::Compression;
  if (tensor.huffman_coded()) return "Huffman-coded weights";
  if (std::ranges::contains(std::array{None, Indexing, Sparse, BitPacking}, tensor.compression())) {
    return std::nullopt;
  }
  return StrFormat("weights with compression {} ({})", std::to_underlying(tensor.compression()),
                   std::string_view(EnumNameCompression(tensor.compression())));
}

Tensor StoredElements(const msl::Tensor& tensor, const TensorType& type) {
  const bool has_parameters = flatbuffers::VectorLength(tensor.quant_params()) > 0;
  const int bits = has_parameters ? tensor.quant_params()->Get(0)->bits() : 0;
  const bool packed = bits > 0 && bits < 16 && bits != 8;
  if (packed || tensor.compression() == msl::Compression::Indexing ||
      tensor.compression() == msl::Compression::Sparse) {
    if (bits < 1 || bits > 16 || type.dtype != (bits > 8 ? DType::kI16 : DType::kI8)) {
      Fail("the {} constant {:?} is compressed from {} bits", type.dtype, NameOf(tensor), bits);
    }
    const Weights weights = Expanded(tensor, bits, type.element_count());
    if (bits > 8) return Tensor(type, std::as_bytes(std::span(weights)));
    const std::vector<int8_t> narrow(weights.begin(), weights.end());
    return Tensor(type, std::as_bytes(std::span(narrow)));
  }
  const auto data = std::as_bytes(std::span<const uint8_t>(flatbuffers::make_span(tensor.data())));
  // The real loader lets surplus bytes pass.
  if (std::ssize(data) < type.byte_size()) {
    Fail("the constant {:?} is {}, but has only {} bytes", NameOf(tensor), type, data.size());
  }
  return Tensor(type, data.first(type.byte_size()));
}

}  // namespace lockstep::runtime::mslite
