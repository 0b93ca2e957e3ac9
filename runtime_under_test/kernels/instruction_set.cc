#include "runtime_under_test/kernels/instruction_set.h"

#include <algorithm>
#include <ranges>

namespace lockstep::runtime {

std::optional<simd::Lane> LaneOf(DType dtype) {
  using enum simd::Lane;
  static constexpr ByDType<std::optional<simd::Lane>> kLanes = {{DType::kBool, kBool},
                                                                {DType::kI4, std::nullopt},
                                                                {DType::kI8, kI8},
                                                                {DType::kI16, kI16},
                                                                {DType::kI32, kI32},
                                                                {DType::kI64, kI64},
                                                                {DType::kU4, std::nullopt},
                                                                {DType::kU8, kU8},
                                                                {DType::kU16, kU16},
                                                                {DType::kU32, kU32},
                                                                {DType::kU64, kU64},
                                                                {DType::kF16, kF16},
                                                                {DType::kBF16, kBF16},
                                                                {DType::kF32, kF32},
                                                                {DType::kF64, kF64},
                                                                {DType::kC64, std::nullopt},
                                                                {DType::kC128, std::nullopt},
                                                                {DType::kI2, std::nullopt},
                                                                {DType::kU2, std::nullopt},
                                                                {DType::kF4E2M1, std::nullopt},
                                                                {DType::kF8E4M3FN, std::nullopt},
                                                                {DType::kF8E4M3FNUZ, std::nullopt},
                                                                {DType::kF8E5M2, std::nullopt},
                                                                {DType::kF8E5M2FNUZ, std::nullopt},
                                                                {DType::kF8E8M0, std::nullopt}};
  return kLanes[dtype];
}

const InstructionSet& FindInstructionSet(std::string_view name) {
  const std::span<const InstructionSet> sets = AvailableInstructionSets();
  if (name.empty()) return sets.front();
  const auto set = std::ranges::find(sets, name, &InstructionSet::name);
  if (set == sets.end()) {
    Fail("unknown instruction set {:?}; this CPU has {:n:s}", name,
         sets | std::views::transform(&InstructionSet::name));
  }
  return *set;
}

}  // namespace lockstep::runtime
