#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "specs/enum_set.h"
#include "specs/error.h"

namespace lockstep {

// clang-format off
enum class DType : uint8_t {
  kBool,
  kI4, kI8, kI16, kI32, kI64,
  kU4, kU8, kU16, kU32, kU64,
  kF16, kBF16, kF32, kF64,
  kC64, kC128,
};
// clang-format on

struct DTypeInfo {
  std::string_view name;
  int bits;
};

// clang-format off
inline constexpr auto kDTypeTable = std::to_array<DTypeInfo>({
    {"bool", 8},
    {"i4", 4}, {"i8", 8}, {"i16", 16}, {"i32", 32}, {"i64", 64},
    {"u4", 4}, {"u8", 8}, {"u16", 16}, {"u32", 32}, {"u64", 64},
    {"f16", 16}, {"bf16", 16}, {"f32", 32}, {"f64", 64},
    {"c64", 64}, {"c128", 128},
});
// clang-format on

using DTypeSet = EnumSet<DType, kDTypeTable.size()>;

inline constexpr DTypeSet kAllDTypes = DTypeSet::All();
inline constexpr DTypeSet kBools = {DType::kBool};
inline constexpr DTypeSet kPacked = {DType::kI4, DType::kU4};
inline constexpr DTypeSet kSigned = {DType::kI4, DType::kI8, DType::kI16, DType::kI32, DType::kI64};
inline constexpr DTypeSet kUnsigned = {DType::kU4, DType::kU8, DType::kU16, DType::kU32,
                                       DType::kU64};
inline constexpr DTypeSet kIntegers = kSigned | kUnsigned;
inline constexpr DTypeSet kHalves = {DType::kF16, DType::kBF16};
inline constexpr DTypeSet kFloats = kHalves | DTypeSet{DType::kF32, DType::kF64};
inline constexpr DTypeSet kComplexes = {DType::kC64, DType::kC128};

// The dtypes of quantised arithmetic, and those that numbers can be quantised to.
inline constexpr DTypeSet kActivations = {DType::kI8, DType::kU8, DType::kI16, DType::kU16};
inline constexpr DTypeSet kQuantizedWeights = kPacked | DTypeSet{DType::kI8, DType::kU8};
inline constexpr DTypeSet kQuantizable = kActivations | kPacked | DTypeSet{DType::kI32};

constexpr std::string_view ToString(DType dtype) {
  return kDTypeTable[static_cast<size_t>(dtype)].name;
}
constexpr int BitsOf(DType dtype) { return kDTypeTable[static_cast<size_t>(dtype)].bits; }

// A scalar is an element, or one part of a complex element.
constexpr int ScalarsPerElement(DType dtype) { return kComplexes.contains(dtype) ? 2 : 1; }
constexpr DType ScalarDType(DType dtype) {
  if (!kComplexes.contains(dtype)) return dtype;
  return dtype == DType::kC64 ? DType::kF32 : DType::kF64;
}
constexpr bool HasFloatScalars(DType dtype) { return (kFloats | kComplexes).contains(dtype); }

// Throws an Error that lists the names.
DType ParseDType(std::string_view name);

std::string ToString(const DTypeSet& dtypes);

}  // namespace lockstep

template <>
struct std::formatter<lockstep::DType> : lockstep::ToStringFormatter<lockstep::DType> {};
template <>
struct std::formatter<lockstep::DTypeSet> : lockstep::ToStringFormatter<lockstep::DTypeSet> {};
