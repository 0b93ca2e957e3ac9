#include "runtime_under_test/kernels/minifloats.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace lockstep::runtime {
namespace {

struct MinifloatLayout {
  int fraction_bits;
  int bias;
  uint32_t sign;
  // The codes of the largest number, of what overflow gives, and of NaN.
  uint32_t largest;
  uint32_t overflow;
  uint32_t nan;
};

constexpr MinifloatLayout kE2M1 = {1, 1, 0x08, 0x07, 0x07, 0x00};
constexpr MinifloatLayout kE4M3FN = {3, 7, 0x80, 0x7e, 0x7f, 0x7f};
constexpr MinifloatLayout kE4M3FNUZ = {3, 8, 0x80, 0x7f, 0x80, 0x80};
constexpr MinifloatLayout kE5M2 = {2, 15, 0x80, 0x7b, 0x7c, 0x7f};
constexpr MinifloatLayout kE5M2FNUZ = {2, 16, 0x80, 0x7f, 0x80, 0x80};

constexpr int kF32FractionBits = 23;
constexpr int kF32Bias = 127;
constexpr float kQuietNaN = std::numeric_limits<float>::quiet_NaN();

constexpr bool IsInfinity(uint32_t fields, const MinifloatLayout& layout) {
  return fields == layout.overflow && fields != layout.nan;
}

template <MinifloatLayout kLayout>
float FromCode(uint32_t code) {
  const uint32_t fields = code & (kLayout.sign - 1);
  if (code == kLayout.sign && kLayout.nan == kLayout.sign) return kQuietNaN;
  // In the fields of an f32, it reads too small by the difference of the biases.
  float size =
      std::ldexp(std::bit_cast<float>(fields << (kF32FractionBits - kLayout.fraction_bits)),
                 kF32Bias - kLayout.bias);
  if (fields > kLayout.largest) {
    size = IsInfinity(fields, kLayout) ? HUGE_VALF : kQuietNaN;
  }
  return (code & kLayout.sign) != 0 ? -size : size;
}

template <MinifloatLayout kLayout, bool kSaturate>
uint32_t ToCode(float x) {
  if (std::isnan(x)) return kLayout.nan;
  constexpr int kDropped = kF32FractionBits - kLayout.fraction_bits;
  const auto bits = std::bit_cast<uint32_t>(std::abs(x));
  uint32_t code = 0;
  if (bits >> kF32FractionBits > kF32Bias - kLayout.bias) {
    const uint32_t rounded =
        (bits + (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
    code = rounded - ((kF32Bias - kLayout.bias) << kLayout.fraction_bits);
  } else {
    constexpr auto kStepsInOne =
        static_cast<float>(1 << (kLayout.bias - 1 + kLayout.fraction_bits));
    code = static_cast<uint32_t>(std::nearbyint(std::abs(x) * kStepsInOne));
  }
  if (code > kLayout.largest) code = kSaturate ? kLayout.largest : kLayout.overflow;
  const bool has_sign = code != 0 || kLayout.nan != kLayout.sign;
  return has_sign && std::signbit(x) ? code | kLayout.sign : code;
}

float FromExponent(uint32_t code) {
  return code == 0xff ? kQuietNaN : std::ldexp(1.0F, static_cast<int>(code) - kF32Bias);
}

template <Rounding kRounding, bool kSaturate>
uint32_t ToExponent(float x) {
  const float size = std::clamp(std::abs(x), 0x1p-127F, 0x1p127F);
  if (std::isnan(x) || (!kSaturate && size != std::abs(x))) return 0xff;
  int exponent = 0;
  const float fraction = std::frexp(size, &exponent);
  const bool up = kRounding == Rounding::kCeil
                      ? fraction > 0.5F
                      : kRounding == Rounding::kHalfUp && fraction >= 0.75F;
  return exponent + kF32Bias - (up ? 0 : 1);
}

template <float (*kFromCode)(uint32_t)>
void DecodeAll(const simd::Streams& operands, void* result, size_t count) {
  static const auto kValues = [] {
    std::array<float, 256> values = {};
    for (uint32_t code = 0; code < values.size(); ++code) values[code] = kFromCode(code);
    return values;
  }();
  const auto* codes = static_cast<const uint8_t*>(operands[0].data);
  for (size_t i = 0; i < count; ++i) static_cast<float*>(result)[i] = kValues[codes[i]];
}

template <uint32_t (*kToCode)(float)>
void EncodeAll(const simd::Streams& operands, void* result, size_t count) {
  const auto* values = static_cast<const float*>(operands[0].data);
  for (size_t i = 0; i < count; ++i) {
    static_cast<uint8_t*>(result)[i] = static_cast<uint8_t>(kToCode(values[i]));
  }
}

struct MinifloatCodec {
  DType dtype;
  Rounding rounding;
  simd::MapRoutine* decode;
  simd::MapRoutine* encode;
  simd::MapRoutine* encode_saturating;
};

template <MinifloatLayout kLayout>
constexpr MinifloatCodec CodecOf(DType dtype) {
  return {dtype, Rounding::kCeil, DecodeAll<FromCode<kLayout>>, EncodeAll<ToCode<kLayout, false>>,
          EncodeAll<ToCode<kLayout, true>>};
}

// NOLINTBEGIN(modernize-avoid-c-style-cast): it takes an enum as a template argument for a cast.
template <Rounding kRounding>
constexpr MinifloatCodec kExponentCodec = {DType::kF8E8M0, kRounding, DecodeAll<FromExponent>,
                                           EncodeAll<ToExponent<kRounding, false>>,
                                           EncodeAll<ToExponent<kRounding, true>>};
// NOLINTEND(modernize-avoid-c-style-cast)

const MinifloatCodec& FindCodec(DType dtype, Rounding rounding) {
  static constexpr std::array kCodecs = {
      CodecOf<kE2M1>(DType::kF4E2M1),         CodecOf<kE4M3FN>(DType::kF8E4M3FN),
      CodecOf<kE4M3FNUZ>(DType::kF8E4M3FNUZ), CodecOf<kE5M2>(DType::kF8E5M2),
      CodecOf<kE5M2FNUZ>(DType::kF8E5M2FNUZ), kExponentCodec<Rounding::kCeil>,
      kExponentCodec<Rounding::kFloor>,       kExponentCodec<Rounding::kHalfUp>};
  return *std::ranges::find_if(kCodecs, [&](const MinifloatCodec& codec) {
    return codec.dtype == dtype && codec.rounding == rounding;
  });
}

}  // namespace

simd::MapRoutine* MinifloatDecoder(DType from) { return FindCodec(from, Rounding::kCeil).decode; }

simd::MapRoutine* MinifloatEncoder(DType to, bool saturate, Rounding rounding) {
  const MinifloatCodec& codec = FindCodec(to, rounding);
  return saturate ? codec.encode_saturating : codec.encode;
}

}  // namespace lockstep::runtime
