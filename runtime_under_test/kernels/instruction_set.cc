#include "runtime_under_test/kernels/instruction_set.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/simd/exports.h"

namespace lockstep::runtime {
namespace {

std::string NameOf(int64_t target) {
  std::string name = target == HWY_AVX3 ? "avx512" : hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

template <class Routine, class... More>
RoutineTable<Routine> TableOf(simd::Rows<Routine> rows, More... more) {
  RoutineTable<Routine> table = {{rows.begin(), rows.end()}};
  (table.rows.append_range(more), ...);
  return table;
}

#define LOCKSTEP_RETURN_IF_TARGET(TARGET, NAMESPACE)                       \
  if (target == (TARGET)) {                                                \
    using namespace simd::NAMESPACE;                                       \
    return {NameOf(target),                                                \
            TableOf(ArithmeticRows(), FunctionRows(), QuantizationRows()), \
            TableOf(ConversionRows()),                                     \
            TableOf(FoldRows()),                                           \
            TableOf(SoftmaxRows()),                                        \
            TableOf(LayerNormRows()),                                      \
            TableOf(ProductRows(), QuantizedProductRows()),                \
            WinogradTransforms(),                                          \
            BlockProducts(),                                               \
            static_cast<int64_t>(VectorBytes()),                           \
            static_cast<int64_t>(PanelVectors())};                         \
  }

// Runs the target's code, so the CPU must have it.
InstructionSet Load(int64_t target) {
  HWY_VISIT_TARGETS(LOCKSTEP_RETURN_IF_TARGET)
  std::unreachable();
}

std::vector<InstructionSet> LoadAll() {
  std::vector<InstructionSet> sets(
      std::from_range, hwy::SupportedAndGeneratedTargets() | std::views::transform(Load));
#if HWY_TARGETS & HWY_AVX3
  if ((hwy::SupportedTargets() & HWY_AVX3_DL) != 0) {
    InstructionSet vnni = sets.front();
    vnni.name += "_vnni";
    vnni.products = TableOf(simd::N_AVX3::ProductRows(), simd::N_AVX3_DL::QuantizedProductRows());
    sets.insert(sets.begin(), std::move(vnni));
  }
#endif
  return sets;
}

}  // namespace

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

std::span<const InstructionSet> AvailableInstructionSets() {
  static const std::vector<InstructionSet> kSets = LoadAll();
  return kSets;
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
