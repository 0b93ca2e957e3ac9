// What a failure can need, beside the operators, dtype and attributes that its id is made from.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "specs/types/enum_set.h"

namespace lockstep {

// Baselines store these, so what each means must never change. See docs/baselines.md#conditions.
enum class Condition : uint8_t {
  kNaN,
  kInfinity,
  kEmptyTensor,
  kWideInteger,
  kOverflow,
  kExtremeValues,
  kOtherValues,
  kSlightError,
  kSaturatedResult,
  kNonFiniteResult,
  kExtremeScales,
  kScalar,
  kBroadcasting,
  kRankAbove4,
  kRankAbove6,
  kSizeAbove256,
  kSizeAbove4096,
  kFewSuchNodes,
};

inline constexpr auto kConditionNames = std::to_array<std::string_view>(
    {"NaN", "infinity", "an empty tensor", "an integer beyond 2^24", "an overflow",
     "extreme values", "values other than small integers", "a slight error", "a saturated result",
     "a non-finite result", "extreme scales", "a scalar", "broadcasting", "rank above 4",
     "rank above 6", "size above 256", "size above 4096", "few such nodes"});

constexpr std::string_view ToString(Condition condition) {
  return kConditionNames[static_cast<size_t>(condition)];
}

using Conditions = EnumSet<Condition, kConditionNames.size()>;

// A mistake on one of these is usually in the code that all dtypes share.
inline constexpr Conditions kConditionsOfAnyDType = {Condition::kNaN, Condition::kInfinity,
                                                     Condition::kEmptyTensor};

inline constexpr Conditions kConditionsOfIntegers = {Condition::kWideInteger, Condition::kOverflow};

}  // namespace lockstep
