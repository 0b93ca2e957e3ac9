// Which instruction sets the processor has, and the routines of each.
#include <hwy/targets.h>

#include <cctype>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/instruction_set.h"
#include "runtime_under_test/kernels/simd/exports.h"

#if HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif

namespace lockstep::runtime {
namespace {

template <class Routine, class... More>
RoutineTable<Routine> TableOf(simd::Rows<Routine> rows, More... more) {
  RoutineTable<Routine> table = {{rows.begin(), rows.end()}};
  (table.rows.append_range(more), ...);
  return table;
}

// This runs the code of both namespaces, so the processor must have them. Tiles and conversions
// come from FIXED, since a vector of SVE cannot be in an array or be half as wide.
#define LOCKSTEP_INSTRUCTION_SET(NAME, ANY, FIXED)                                \
  InstructionSet {                                                                \
    NAME,                                                                         \
        TableOf(simd::ANY::ArithmeticRows(), simd::ANY::FunctionRows(),           \
                simd::FIXED::QuantizationRows()),                                 \
        TableOf(simd::FIXED::ConversionRows()), TableOf(simd::ANY::FoldRows()),   \
        TableOf(simd::ANY::SoftmaxRows()), TableOf(simd::ANY::LayerNormRows()),   \
        TableOf(simd::FIXED::ProductRows(), simd::FIXED::QuantizedProductRows()), \
        simd::FIXED::WinogradTransforms(), simd::FIXED::BlockProducts(),          \
        static_cast<int64_t>(simd::FIXED::VectorBytes()),                         \
        static_cast<int64_t>(simd::FIXED::PanelVectors())                         \
  }

#if HWY_ARCH_ARM_A64

// Highway's own detection is in its library, which a runner for a board does without. It also finds
// dot products only together with bf16, which most boards lack.
std::vector<InstructionSet> LoadAll() {
  const auto has = [](uint64_t type, uint64_t bit) { return (getauxval(type) & bit) != 0; };
  const InstructionSet neon =
      LOCKSTEP_INSTRUCTION_SET("neon", N_NEON_WITHOUT_AES, N_NEON_WITHOUT_AES);
  if (!has(AT_HWCAP, HWCAP_ASIMDDP)) return {neon};
  const int sve_bytes = has(AT_HWCAP, HWCAP_SVE) ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0;
  std::vector<InstructionSet> sets;
  if (sve_bytes == 32)
    sets.push_back(LOCKSTEP_INSTRUCTION_SET("sve_256", N_SVE_256, N_NEON_WITHOUT_AES));
  if (sve_bytes == 16 && has(AT_HWCAP2, HWCAP2_SVE2))
    sets.push_back(LOCKSTEP_INSTRUCTION_SET("sve2_128", N_SVE2_128, N_NEON_WITHOUT_AES));
  sets.emplace_back(neon).name += "_dotprod";
  for (InstructionSet& set : sets)
    set.products.rows.append_range(simd::N_NEON_WITHOUT_AES::DotProductRows());
  sets.push_back(neon);
  return sets;
}

#else

std::string NameOf(int64_t target) {
  std::string name = target == HWY_AVX3 ? "avx512" : hwy::TargetName(target);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

#define LOCKSTEP_RETURN_IF_TARGET(TARGET, NAMESPACE) \
  if (target == (TARGET)) return LOCKSTEP_INSTRUCTION_SET(NameOf(target), NAMESPACE, NAMESPACE);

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
    vnni.products = TableOf(simd::N_AVX3::ProductRows(), simd::N_AVX3_DL::QuantizedProductRows(),
                            simd::N_AVX3_DL::DotProductRows());
    sets.insert(sets.begin(), std::move(vnni));
  }
#endif
  return sets;
}

#endif

}  // namespace

std::span<const InstructionSet> AvailableInstructionSets() {
  static const std::vector<InstructionSet> kSets = LoadAll();
  return kSets;
}

}  // namespace lockstep::runtime
