#include "runtime_under_test/kernels/products/tiled_product.h"

#include <utility>

namespace lockstep::runtime {
namespace {

// Threads that share out the panels each read only some of the weights, but data that the others
// wrote. That costs far more for each byte, so the weights must be much the larger.
bool SharesOutPanels(const Geometry& geometry, const FilterBank& filters, int parts) {
  constexpr int64_t kCostOfSharedData = 8;
  const int64_t rows = geometry.images * geometry.pixels();
  const int64_t panels = std::ssize(filters.panels());
  const bool evenly = panels % parts == 0 || panels >= 4 * int64_t{parts};
  return evenly && geometry.filters * geometry.taps() > kCostOfSharedData * rows * geometry.groups;
}

}  // namespace

TiledProduct::TiledProduct(const Operation& operation, int parts, const InstructionSet& isa)
    : geometry_(operation),
      method_(operation, geometry_.is_depthwise(), isa),
      filters_(operation, geometry_, method_),
      parts_(parts),
      parts_by_panel_(SharesOutPanels(geometry_, filters_, parts)),
      strips_(operation, geometry_, method_, parts_by_panel_ ? 1 : parts, isa),
      finish_(operation, isa),
      blocks_(PlanDepth()),
      result_row_bytes_(geometry_.filters * BytesOf(operation.results[0].dtype)),
      zero_operand_(operation.zero_points.and_then(&ZeroPoints::data_operand)) {}

std::vector<TiledProduct::DepthBlock> TiledProduct::PlanDepth() const {
  const int64_t runs = geometry_.runs();
  const int64_t steps = CeilDiv(geometry_.run_terms(), method_.terms_per_step);
  // The result has no room for partial sums of integers.
  if (method_.sums_integers || runs * steps <= kBlockDepth) return {{{0, runs}, {0, steps}}};
  const int64_t together = std::max<int64_t>(kBlockDepth / steps, 1);
  const int64_t pieces = CeilDiv(steps, kBlockDepth);
  std::vector<DepthBlock> blocks;
  for (int64_t run = 0; run < runs; run += together) {
    for (int64_t piece = 0; piece < pieces; ++piece)
      blocks.push_back({{run, std::min(run + together, runs)}, PartOf(steps, piece, pieces)});
  }
  return blocks;
}

void TiledProduct::operator()(const Task& task, int part) const {
  const auto share = [&](int64_t count, bool shared) {
    return shared ? PartOf(count, part, parts_) : Range{0, count};
  };
  const Range strips = share(strips_.count(), !parts_by_panel_);
  const Range places = share(std::ssize(filters_.panels()), parts_by_panel_);
  const auto panels = std::span(filters_.panels()).subspan(places.begin, places.size());
  // In unsigned arithmetic, since it may wrap.
  uint32_t zero = method_.data_zero;
  if (zero_operand_)
    zero += *reinterpret_cast<const uint32_t*>(task.buffers.operands[*zero_operand_]);
  const auto data_zero = static_cast<int32_t>(zero);
  for (int64_t index = strips.begin; index < strips.end; ++index) {
    const Strips::Strip strip = strips_.Fetch(index, task.data, task.scratch);
    const int64_t row = task.first_row + strip.first_row;
    const Finish::Orders orders = finish_.OrdersFor(task.buffers, row);
    for (const FilterBank::Panel& panel : panels) {
      Multiply(panel, orders.GivenTo({.a = strip.a,
                                      .row_starts = strip.row_starts,
                                      .panel = task.packed_weights,
                                      .c = task.buffers.results[0] + row * result_row_bytes_,
                                      .c_stride = static_cast<size_t>(geometry_.filters),
                                      .data_zero = data_zero}));
    }
    finish_.Complete(task.buffers, {row, row + std::ssize(strip.row_starts)},
                     {panels.front().filters.begin, panels.back().filters.end});
  }
}

void TiledProduct::Multiply(const FilterBank::Panel& panel, simd::PanelProduct product) const {
  const std::byte* a = product.a + panel.channel * BytesOf(method_.data);
  const std::span<const simd::Stage> stages = std::exchange(product.stages, {});
  product.panel += panel.offset;
  product.first_column = panel.filters.begin;
  product.columns = panel.filters.size();
  for (const DepthBlock& block : blocks_) {
    product.a = a + block.steps.begin * method_.lane_bytes();
    product.runs = std::span(strips_.runs()).subspan(block.runs.begin, block.runs.size());
    product.run_length = block.steps.size();
    if (&block == &blocks_.back()) product.stages = stages;
    method_.routine(product);
    product.panel +=
        block.runs.size() * block.steps.size() * method_.StepBytes(panel.filters.size());
    product.add_to_c = true;
  }
}

}  // namespace lockstep::runtime
