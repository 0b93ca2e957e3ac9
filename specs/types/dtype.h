#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "specs/types/enum_set.h"
#include "specs/types/enum_table.h"
#include "specs/types/error.h"

namespace lockstep {

// clang-format off
enum class DType : uint8_t {
  kBool,
  kI4, kI8, kI16, kI32, kI64,
  kU4, kU8, kU16, kU32, kU64,
  kF16, kBF16, kF32, kF64,
  kC64, kC128,
  kI2, kU2,
  kF4E2M1, kF8E4M3FN, kF8E4M3FNUZ, kF8E5M2, kF8E5M2FNUZ, kF8E8M0,
};
// clang-format on

inline constexpr size_t kDTypeCount = static_cast<size_t>(DType::kF8E8M0) + 1;
using DTypeSet = EnumSet<DType, kDTypeCount>;
template <class Value>
using ByDType = EnumTable<DType, kDTypeCount, Value>;

// A minifloat has 8 bits or fewer. It is stored, moved and converted, but nothing computes in it.
enum class DTypeKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex, kMinifloat };

// Which codes of a float are not numbers.
enum class Specials : uint8_t {
  // The top exponent holds the infinities and NaN.
  kIeee,
  // Only the top code of each sign, which is NaN.
  kTopIsNaN,
  // The code of -0 is NaN, and the exponent's bias is one more.
  kMinusZeroIsNaN,
  kNone,
};

struct DTypeInfo {
  std::string_view name;
  int bits;
  DTypeKind kind;
  // For a float, or for each part of a complex number. Any other bits are the sign and the
  // fraction.
  int exponent_bits = 0;
  Specials specials = Specials::kIeee;
};

inline constexpr ByDType<DTypeInfo> kDTypeTable = {
    {DType::kBool, {"bool", 8, DTypeKind::kBool}},
    {DType::kI4, {"i4", 4, DTypeKind::kSigned}},
    {DType::kI8, {"i8", 8, DTypeKind::kSigned}},
    {DType::kI16, {"i16", 16, DTypeKind::kSigned}},
    {DType::kI32, {"i32", 32, DTypeKind::kSigned}},
    {DType::kI64, {"i64", 64, DTypeKind::kSigned}},
    {DType::kU4, {"u4", 4, DTypeKind::kUnsigned}},
    {DType::kU8, {"u8", 8, DTypeKind::kUnsigned}},
    {DType::kU16, {"u16", 16, DTypeKind::kUnsigned}},
    {DType::kU32, {"u32", 32, DTypeKind::kUnsigned}},
    {DType::kU64, {"u64", 64, DTypeKind::kUnsigned}},
    {DType::kF16, {"f16", 16, DTypeKind::kFloat, 5}},
    {DType::kBF16, {"bf16", 16, DTypeKind::kFloat, 8}},
    {DType::kF32, {"f32", 32, DTypeKind::kFloat, 8}},
    {DType::kF64, {"f64", 64, DTypeKind::kFloat, 11}},
    {DType::kC64, {"c64", 64, DTypeKind::kComplex, 8}},
    {DType::kC128, {"c128", 128, DTypeKind::kComplex, 11}},
    {DType::kI2, {"i2", 2, DTypeKind::kSigned}},
    {DType::kU2, {"u2", 2, DTypeKind::kUnsigned}},
    {DType::kF4E2M1, {"f4e2m1", 4, DTypeKind::kMinifloat, 2, Specials::kNone}},
    {DType::kF8E4M3FN, {"f8e4m3fn", 8, DTypeKind::kMinifloat, 4, Specials::kTopIsNaN}},
    {DType::kF8E4M3FNUZ, {"f8e4m3fnuz", 8, DTypeKind::kMinifloat, 4, Specials::kMinusZeroIsNaN}},
    {DType::kF8E5M2, {"f8e5m2", 8, DTypeKind::kMinifloat, 5}},
    {DType::kF8E5M2FNUZ, {"f8e5m2fnuz", 8, DTypeKind::kMinifloat, 5, Specials::kMinusZeroIsNaN}},
    {DType::kF8E8M0, {"f8e8m0", 8, DTypeKind::kMinifloat, 8, Specials::kTopIsNaN}},
};

// Those of this kind, and of this width if one is given.
consteval DTypeSet DTypesOfKind(DTypeKind kind, int bits = 0) {
  DTypeSet dtypes;
  for (size_t i = 0; i < kDTypeCount; ++i) {
    const DTypeInfo& info = kDTypeTable[static_cast<DType>(i)];
    if (info.kind == kind && (bits == 0 || info.bits == bits)) dtypes.Insert(static_cast<DType>(i));
  }
  return dtypes;
}

inline constexpr DTypeSet kAllDTypes = DTypeSet::All();
inline constexpr DTypeSet kBools = DTypesOfKind(DTypeKind::kBool);
inline constexpr DTypeSet kSigned = DTypesOfKind(DTypeKind::kSigned);
inline constexpr DTypeSet kUnsigned = DTypesOfKind(DTypeKind::kUnsigned);
inline constexpr DTypeSet kIntegers = kSigned | kUnsigned;
inline constexpr DTypeSet kFloats = DTypesOfKind(DTypeKind::kFloat);
inline constexpr DTypeSet kHalves = DTypesOfKind(DTypeKind::kFloat, 16);
inline constexpr DTypeSet kComplexes = DTypesOfKind(DTypeKind::kComplex);
inline constexpr DTypeSet kMinifloats = DTypesOfKind(DTypeKind::kMinifloat);
inline constexpr DTypeSet kTwoBitIntegers = {DType::kI2, DType::kU2};
inline constexpr DTypeSet kFourBitIntegers = {DType::kI4, DType::kU4};
// Several of these share a byte.
inline constexpr DTypeSet kPacked = kTwoBitIntegers | kFourBitIntegers | DTypeSet{DType::kF4E2M1};
// Few formats and runtimes have these.
inline constexpr DTypeSet kLowBit = kMinifloats | kTwoBitIntegers;

// The dtypes of quantised arithmetic, and those that numbers can be quantised to.
inline constexpr DTypeSet kActivations = {DType::kI8, DType::kU8, DType::kI16, DType::kU16};
inline constexpr DTypeSet kQuantizedWeights = kFourBitIntegers | DTypeSet{DType::kI8, DType::kU8};
inline constexpr DTypeSet kQuantizable =
    kActivations | (kPacked & kIntegers) | DTypeSet{DType::kI32};

constexpr std::string_view ToString(DType dtype) { return kDTypeTable[dtype].name; }
constexpr int BitsOf(DType dtype) { return kDTypeTable[dtype].bits; }

// A scalar is an element, or one part of a complex element.
constexpr int ScalarsPerElement(DType dtype) { return kComplexes.contains(dtype) ? 2 : 1; }
constexpr DType ScalarDType(DType dtype) {
  if (!kComplexes.contains(dtype)) return dtype;
  return dtype == DType::kC64 ? DType::kF32 : DType::kF64;
}
constexpr bool HasFloatScalars(DType dtype) {
  return (kFloats | kComplexes | kMinifloats).contains(dtype);
}

// Throws an Error that lists the names.
DType ParseDType(std::string_view name);

std::string ToString(const DTypeSet& dtypes);

}  // namespace lockstep

template <>
struct std::formatter<lockstep::DType> : lockstep::ToStringFormatter<lockstep::DType> {};
template <>
struct std::formatter<lockstep::DTypeSet> : lockstep::ToStringFormatter<lockstep::DTypeSet> {};
