#pragma once

#include <vector>

#include "runtime_under_test/kernels/products/filter_bank.h"
#include "runtime_under_test/kernels/products/finish.h"
#include "runtime_under_test/kernels/products/strips.h"

namespace lockstep::runtime {

// A conv with its channels last, or a matmul by one matrix: each strip times each panel.
class TiledProduct {
 public:
  struct Task {
    const Buffers& buffers;
    const std::byte* data;
    const std::byte* packed_weights;
    std::byte* scratch;
    // The row of the operation's result at which this product's starts.
    int64_t first_row = 0;
  };

  TiledProduct(const Operation& operation, int parts, const InstructionSet& isa);

  int64_t packed_bytes() const { return filters_.bytes(); }
  void Pack(const std::byte* weights, std::byte* packed) const { filters_.Pack(weights, packed); }

  // For each part.
  int64_t scratch_bytes() const { return strips_.scratch_bytes(); }

  void operator()(const Task& task, int part = 0) const;

 private:
  // Some steps of the sums, in the order of the panel: whole runs, or a part of one.
  struct DepthBlock {
    Range runs;
    Range steps;
  };

  std::vector<DepthBlock> PlanDepth() const;
  void Multiply(const FilterBank::Panel& panel, simd::PanelProduct product) const;

  Geometry geometry_;
  Method method_;
  FilterBank filters_;
  int parts_;
  // Whether the parts share out the panels, and not the strips.
  bool parts_by_panel_;
  Strips strips_;
  Finish finish_;
  std::vector<DepthBlock> blocks_;
  int64_t result_row_bytes_;
  std::optional<size_t> zero_operand_;
};

}  // namespace lockstep::runtime
