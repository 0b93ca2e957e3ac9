// Products of f32 data with weights of four bits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/block_products.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/stages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

using F32s = hn::ScalableTag<float>;
using Words = hn::RebindToSigned<F32s>;
using Floats = hn::Vec<F32s>;

constexpr size_t kLanes = hn::MaxLanes(F32s());
constexpr size_t kColumns = kPanelVectors * kLanes;

// One block of a panel. Each method reads vector v of its columns.
class Block {
 public:
  HWY_INLINE Block(const BlockPanel& panel, size_t index)
      : first_(panel.first + index * kColumns * BlockPanel::ColumnBytes(panel.block_size)),
        scales_(reinterpret_cast<const float*>(first_ + kColumns * panel.block_size / 2)) {}

  // Those of eight terms, from `term` on.
  HWY_INLINE const int32_t* Codes(size_t term, size_t v) const {
    return reinterpret_cast<const int32_t*>(first_ + term * kColumns / 2) + v * kLanes;
  }
  HWY_INLINE Floats Scales(size_t v) const { return hn::LoadU(F32s(), scales_ + v * kLanes); }
  HWY_INLINE Floats ZeroPoints(size_t v) const {
    const auto* zeros = reinterpret_cast<const uint8_t*>(scales_ + kColumns) + v * kLanes;
    return hn::ConvertTo(F32s(),
                         hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint8_t, F32s>(), zeros)));
  }

 private:
  const std::byte* first_;
  const float* scales_;
};

// Takes the lowest code out of each lane.
HWY_INLINE Floats TakeCode(hn::Vec<Words>& codes) {
  const Floats code = hn::ConvertTo(F32s(), hn::And(codes, hn::Set(Words(), 15)));
  codes = hn::ShiftRight<4>(codes);
  return code;
}

// The hardware does not fetch ahead across the end of a page.
HWY_INLINE hn::Vec<Words> LoadCodes(const int32_t* codes) {
  constexpr size_t kWordsAhead = 1024;
  __builtin_prefetch(codes + kWordsAhead);
  return hn::LoadU(Words(), codes);
}

void DequantizeBlocks(const BlockPanel& weights, float* panel, size_t vectors) {
  const size_t step = vectors * kLanes;
  for (size_t b = 0; b < weights.blocks; ++b, panel += weights.block_size * step) {
    const Block block(weights, b);
    for (size_t v = 0; v < vectors; ++v) {
      const Floats scales = block.Scales(v);
      const Floats zeros = block.ZeroPoints(v);
      for (size_t term = 0; term < weights.block_size; term += BlockPanel::kCodesInLane) {
        auto codes = LoadCodes(block.Codes(term, v));
        LOCKSTEP_UNROLLED
        for (size_t i = 0; i < BlockPanel::kCodesInLane; ++i) {
          hn::StoreU(hn::Mul(hn::Sub(TakeCode(codes), zeros), scales), F32s(),
                     panel + (term + i) * step + v * kLanes);
        }
      }
    }
  }
}

// A block adds scale * (sum(x * code) - zero_point * sum(x)).
void MultiplyRow(const float* data, const BlockPanel& weights, size_t row,
                 const PanelProduct& product) {
  std::array<Floats, kPanelVectors> totals;
  totals.fill(hn::Zero(F32s()));
  for (size_t b = 0; b < weights.blocks; ++b) {
    const Block block(weights, b);
    std::array<Floats, kPanelVectors> sums;
    sums.fill(hn::Zero(F32s()));
    Floats of_data = hn::Zero(F32s());
    for (size_t term = 0; term < weights.block_size; term += BlockPanel::kCodesInLane) {
      std::array<hn::Vec<Words>, kPanelVectors> codes;
      LOCKSTEP_UNROLLED
      for (size_t v = 0; v < kPanelVectors; ++v) codes[v] = LoadCodes(block.Codes(term, v));
      LOCKSTEP_UNROLLED
      for (size_t i = 0; i < BlockPanel::kCodesInLane; ++i) {
        const auto x = Splat<Floats>(*data++);
        of_data = hn::Add(of_data, x);
        LOCKSTEP_UNROLLED
        for (size_t v = 0; v < kPanelVectors; ++v)
          sums[v] = hn::MulAdd(x, TakeCode(codes[v]), sums[v]);
      }
    }
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < kPanelVectors; ++v) {
      const Floats centred = hn::NegMulAdd(block.ZeroPoints(v), of_data, sums[v]);
      totals[v] = hn::MulAdd(centred, block.Scales(v), totals[v]);
    }
  }
  LOCKSTEP_UNROLLED
  for (size_t v = 0; v < kPanelVectors; ++v) {
    if (v * kLanes >= product.columns) break;
    Tile<float, 1, 1> tile = {
        {{{totals[v]}}}, row, product.first_column + v * kLanes, product.columns - v * kLanes};
    ApplyStages(tile, product);
    StoreSums(tile, product);
  }
}

}  // namespace

BlockRoutines BlockProducts() { return {DequantizeBlocks, MultiplyRow}; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
