#include "runtime_under_test/kernels/conversion.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/minifloats.h"

namespace lockstep::runtime {
namespace {

using enum DType;

template <class Byte, size_t kBits>
void Unpack(const simd::Streams& operands, void* result, size_t count) {
  const auto* packed = static_cast<const uint8_t*>(operands[0].data);
  for (size_t i = 0; i < count; ++i) {
    const auto at_top = static_cast<Byte>(packed[i * kBits / 8] << (8 - kBits - i * kBits % 8));
    static_cast<Byte*>(result)[i] = static_cast<Byte>(at_top >> (8 - kBits));
  }
}

template <size_t kBits>
void Pack(const simd::Streams& operands, void* result, size_t count) {
  constexpr size_t kPerByte = 8 / kBits;
  const auto* bytes = static_cast<const uint8_t*>(operands[0].data);
  for (size_t first = 0; first < count; first += kPerByte) {
    int packed = 0;
    for (size_t i = 0; i < std::min(kPerByte, count - first); ++i) {
      packed |= (bytes[first + i] & ((1 << kBits) - 1)) << (i * kBits);
    }
    static_cast<uint8_t*>(result)[first / kPerByte] = static_cast<uint8_t>(packed);
  }
}

template <class Part>
void KeepRealParts(const simd::Streams& operands, void* result, size_t count) {
  const auto* parts = static_cast<const Part*>(operands[0].data);
  for (size_t i = 0; i < count; ++i) static_cast<Part*>(result)[i] = parts[2 * i];
}

template <class Part>
void AddImaginaryZeros(const simd::Streams& operands, void* result, size_t count) {
  const auto* reals = static_cast<const Part*>(operands[0].data);
  for (size_t i = 0; i < count; ++i) {
    static_cast<Part*>(result)[2 * i] = reals[i];
    static_cast<Part*>(result)[2 * i + 1] = 0;
  }
}

uint64_t Highest(DType integer) {
  const int bits = BitsOf(integer) - (kSigned.contains(integer) ? 1 : 0);
  return std::numeric_limits<uint64_t>::max() >> (64 - bits);
}

int64_t Lowest(DType integer) {
  return kSigned.contains(integer) ? -static_cast<int64_t>(Highest(integer)) - 1 : 0;
}

// Finds the way from one dtype to another through the 32-bit and 64-bit ones.
class Route {
 public:
  Route(DType from, const InstructionSet& isa) : at_(from), isa_(isa) {}

  std::vector<Conversion::Stage> To(DType to, bool saturate, Rounding rounding) && {
    // Saturation takes away the infinities of a minifloat that has them.
    if (at_ == to && !(saturate && kMinifloats.contains(to))) return {};
    if (kComplexes.contains(at_) && (kComplexes | kBools).contains(to)) {
      ConvertBothParts(to);
      return std::move(stages_);
    }
    Decode();
    if (to == kBool) {
      Hop(kBool);
    } else if (kIntegers.contains(to)) {
      ToInteger(to, saturate);
    } else if (kMinifloats.contains(to)) {
      ToFloat(kF32);
      Add(MinifloatEncoder(to, saturate, rounding), to);
      if (to == kF4E2M1) Add(Pack<4>, to);
    } else {
      ToFloat(to);
    }
    return std::move(stages_);
  }

 private:
  void Add(simd::MapRoutine* routine, DType result) {
    stages_.push_back({routine});
    at_ = result;
  }

  void Hop(DType to) {
    if (at_ != to) Add(isa_.conversions.Find(ToString(to), at_), to);
  }

  void ConvertBothParts(DType to) {
    at_ = ScalarDType(at_);
    Hop(ScalarDType(to));
    stages_.back().scalars_per_element = 2;
    if (to != kBool) return;
    // Either of two bools is set if the pair is not zero.
    at_ = kU16;
    Hop(kBool);
  }

  // Leaves f32, f64 or an integer of whole bytes.
  void Decode() {
    if (at_ == kBool) at_ = kU8;
    if (at_ == kI2) Add(Unpack<int8_t, 2>, kI8);
    if (at_ == kU2) Add(Unpack<uint8_t, 2>, kU8);
    if (at_ == kI4) Add(Unpack<int8_t, 4>, kI8);
    if (at_ == kU4) Add(Unpack<uint8_t, 4>, kU8);
    if (at_ == kF4E2M1) Add(Unpack<uint8_t, 4>, at_);
    if (kMinifloats.contains(at_)) Add(MinifloatDecoder(at_), kF32);
    if (at_ == kC64) Add(KeepRealParts<float>, kF32);
    if (at_ == kC128) Add(KeepRealParts<double>, kF64);
    if (kHalves.contains(at_)) Hop(kF32);
  }

  void ToFloat(DType to) {
    if (BitsOf(at_) < 32) Hop(kI32);
    Hop(ScalarDType(to) == kF64 ? kF64 : kF32);
    if (kHalves.contains(to)) Hop(to);
    if (to == kC64) Add(AddImaginaryZeros<float>, to);
    if (to == kC128) Add(AddImaginaryZeros<double>, to);
  }

  void ToInteger(DType to, bool saturate) {
    if (kFloats.contains(at_)) {
      saturate = true;
      if (at_ == kF32 && Highest(to) <= Highest(kI32)) {
        Hop(kI32);
      } else {
        Hop(kF64);
        Hop(to == kU64 ? kU64 : kI64);
      }
    }
    if (saturate && (Lowest(at_) < Lowest(to) || Highest(at_) > Highest(to))) {
      stages_.push_back({isa_.maps.Find("clamp", at_), 1, std::max(Lowest(at_), Lowest(to)),
                         std::min(Highest(at_), Highest(to))});
    }
    Resize(std::max(BitsOf(to), 8));
    if (kPacked.contains(to)) Add(BitsOf(to) == 2 ? Pack<2> : Pack<4>, to);
  }

  // Extends an integer by its own sign, or keeps its low bits.
  void Resize(int bits) {
    if (BitsOf(at_) == bits) return;
    if (BitsOf(at_) < 32) Hop(kI32);
    if (BitsOf(at_) > 32) Hop(kU32);
    if (bits == 64) Hop(kI64);
    if (bits < 32) Hop(bits == 16 ? kU16 : kU8);
  }

  DType at_;
  const InstructionSet& isa_;
  std::vector<Conversion::Stage> stages_;
};

}  // namespace

Conversion::Conversion(DType from, DType to, const InstructionSet& isa, Overflow overflow,
                       Rounding rounding)
    : stages_(Route(from, isa).To(to, overflow == Overflow::kSaturate, rounding)),
      from_bits_(BitsOf(from)),
      to_bits_(BitsOf(to)) {}

void Conversion::operator()(const std::byte* from, std::byte* to, int64_t count) const {
  if (stages_.empty()) {
    std::memmove(to, from, (count * to_bits_ + 7) / 8);
    return;
  }
  // So that a block of packed elements starts on a byte.
  constexpr int64_t kBlock = 512;
  alignas(kAlignment) std::array<std::array<std::byte, kBlock * sizeof(double)>, 2> between;
  for (int64_t start = 0; start < count; start += kBlock) {
    const std::byte* operand = from + start * from_bits_ / 8;
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      std::byte* result =
          i + 1 == stages_.size() ? to + start * to_bits_ / 8 : between[i % 2].data();
      stage.routine({{{operand}, {&stage.low, true}, {&stage.high, true}}}, result,
                    std::min(kBlock, count - start) * stage.scalars_per_element);
      operand = result;
    }
  }
}

Numbers::Numbers(std::span<const double> values, DType dtype, const InstructionSet& isa)
    : size_(BytesOf(dtype)), bytes_(values.size() * size_) {
  Conversion(kF64, dtype, isa)(std::as_bytes(values).data(), bytes_.data(), std::ssize(values));
}

Kernel CastKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& result = operation.results[0];
  const auto overflow = operation.attributes.Chosen<Overflow>(Attr::kOverflow);
  const auto rounding = operation.attributes.Chosen<Rounding>(Attr::kRounding);
  return {[convert = Conversion(operation.dtype(), result.dtype, isa, overflow, rounding),
           count = result.element_count()](const Buffers& buffers) {
    convert(buffers.operands[0], buffers.results[0], count);
  }};
}

}  // namespace lockstep::runtime
