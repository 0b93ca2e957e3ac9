#pragma once

#include <array>
#include <vector>

#include "runtime_under_test/kernels/products/epilogue.h"
#include "runtime_under_test/kernels/taps.h"

namespace lockstep::runtime {

// Whether the tiles can requantise the sums of this quantised product.
bool TilesRequantize(const Operation& operation);

// Applies the fused operators and the requantisation to a product's sums. The tiles do what they
// can in registers, and an Epilogue does the rest.
class Finish {
 public:
  static constexpr size_t kMostStages = 8;

  // The instructions for the tiles of one strip.
  struct Orders {
    std::array<simd::Stage, kMostStages> stages;
    size_t stage_count = 0;
    std::optional<simd::Requantization> requantization;
    std::optional<simd::ToBytes> to_bytes;

    // The product, with these orders. It points into them.
    simd::PanelProduct GivenTo(simd::PanelProduct product) const;
  };

  Finish(const Operation& operation, const InstructionSet& isa);

  // Whether the tiles apply the whole epilogue.
  bool in_registers() const { return rest_.empty(); }

  Orders OrdersFor(const Buffers& buffers, int64_t first_row) const;
  // Call this once the tiles have stored that part of the result.
  void Complete(const Buffers& buffers, Range rows, Range columns) const;

 private:
  struct PlannedStage {
    simd::Stage::Kind kind;
    // With no operand, it takes the constant.
    std::optional<size_t> operand;
    bool repeats = true;
    float constant = 0;
  };

  // False if the tiles cannot apply it.
  bool Plan(const Operation& operation, const FusedOp& fused);
  void PlanRequantization(const Operation& operation, const InstructionSet& isa);
  simd::Requantization RequantizationFor(const Buffers& buffers) const;

  int64_t columns_;
  int64_t size_;
  std::vector<PlannedStage> stages_;
  Epilogue rest_;
  std::optional<simd::ToBytes> to_bytes_;

  std::vector<int32_t> multipliers_;
  std::vector<int32_t> shifts_;
  bool has_bias_ = false;
  int32_t zero_point_ = 0;
  bool is_signed_ = false;
  Epilogue clamps_;
};

}  // namespace lockstep::runtime
