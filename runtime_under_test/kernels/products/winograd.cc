#include "runtime_under_test/kernels/products/winograd.h"

#include "runtime_under_test/kernels/products/product.h"

namespace lockstep::runtime {
namespace {

constexpr int64_t kPoints = simd::WinogradRoutines::kPoints;
constexpr int64_t kFloatBytes = sizeof(float);
// Enough to repay the fetching of the filters, and few enough to stay in the second-level cache.
constexpr int64_t kTilesInBlock = 60;

int64_t TileCount(const Geometry& geometry) {
  return geometry.images * CeilDiv(geometry.height.output(), 2) *
         CeilDiv(geometry.width.output(), 2);
}

Geometry OfTransformedFilters(Geometry geometry) {
  geometry.height.kernel = geometry.width.kernel = 4;
  return geometry;
}

std::array<double, 4> TransformFilter(double a, double b, double c) {
  return {a, (a + b + c) / 2, (a - b + c) / 2, c};
}

}  // namespace

bool SuitsWinograd(const Operation& conv) {
  if (!conv.channels_last || conv.dtype() != DType::kF32) return false;
  const Geometry geometry(conv);
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output() > 1;
  };
  // The filters grow by 16 / 9, and with few tiles it takes longer to fetch them than to use them.
  return suits(geometry.height) && suits(geometry.width) && geometry.groups == 1 &&
         geometry.channels >= kFewestWinogradChannels &&
         TileCount(geometry) * 16 >= geometry.channels;
}

WinogradProduct::WinogradProduct(const Operation& operation, int parts, const InstructionSet& isa)
    : geometry_(operation),
      method_(operation, false, isa),
      filters_(operation, OfTransformedFilters(geometry_), method_),
      finish_(operation, isa),
      routines_(isa.winograd),
      parts_(parts),
      tiles_(TileCount(geometry_)),
      parts_by_panel_(tiles_ <= kTilesInBlock && filters_.panels().size() % parts == 0),
      blocks_(parts_by_panel_ ? 1 : CeilDiv(tiles_, kTilesInBlock * parts) * parts),
      // One more cache line keeps the rows of a register tile out of each other's sets.
      sums_bytes_(kPoints * method_.panel_columns * kFloatBytes + kAlignment),
      padding_(geometry_.channels) {
  row_starts_.resize(CeilDiv(tiles_, blocks_));
  for (int64_t& start : row_starts_) {
    start = sums_start_;
    sums_start_ += kPoints * geometry_.channels * kFloatBytes + kAlignment;
  }
}

void WinogradProduct::Pack(const std::byte* weights, std::byte* packed) const {
  std::vector<float> points(geometry_.filters * geometry_.channels * kPoints);
  const auto* g = reinterpret_cast<const float*>(weights);
  for (size_t first = 0; first < points.size(); first += kPoints, g += 9) {
    const std::array rows = {TransformFilter(g[0], g[1], g[2]), TransformFilter(g[3], g[4], g[5]),
                             TransformFilter(g[6], g[7], g[8])};
    for (size_t x = 0; x < 4; ++x) {
      const std::array column = TransformFilter(rows[0][x], rows[1][x], rows[2][x]);
      for (size_t y = 0; y < 4; ++y) points[first + 4 * y + x] = static_cast<float>(column[y]);
    }
  }
  filters_.Pack(reinterpret_cast<const std::byte*>(points.data()), packed);
}

void WinogradProduct::operator()(const TiledProduct::Task& task, int part) const {
  const auto share = [&](int64_t count, bool shared) {
    return shared ? PartOf(count, part, parts_) : Range{0, count};
  };
  const Range blocks = share(blocks_, !parts_by_panel_);
  const Range panels = share(std::ssize(filters_.panels()), parts_by_panel_);
  for (int64_t block = blocks.begin; block < blocks.end; ++block) {
    const Range tiles = PartOf(tiles_, block, blocks_);
    TransformData(task.data, tiles, task.scratch);
    for (const auto& panel : std::span(filters_.panels()).subspan(panels.begin, panels.size())) {
      Multiply(task, tiles, panel);
      StoreResults(task, tiles, panel.filters);
    }
  }
}

WinogradProduct::Place WinogradProduct::PlaceOf(int64_t tile) const {
  const int64_t down = CeilDiv(geometry_.height.output(), 2);
  const int64_t across = CeilDiv(geometry_.width.output(), 2);
  return {tile / across / down, tile / across % down * 2, tile % across * 2};
}

void WinogradProduct::TransformData(const std::byte* data, Range tiles, std::byte* points) const {
  const auto& [images, height, width, channels, filters, groups] = geometry_;
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const Place place = PlaceOf(tile);
    std::array<const float*, kPoints> pixels;
    for (int64_t i = 0; i < kPoints; ++i) {
      const int64_t y = place.y + i / 4 - height.pad_start;
      const int64_t x = place.x + i % 4 - width.pad_start;
      const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
      const int64_t pixel = (place.image * height.input + y) * width.input + x;
      pixels[i] =
          inside ? reinterpret_cast<const float*>(data) + pixel * channels : padding_.data();
    }
    routines_.transform_data(
        pixels, reinterpret_cast<float*>(points + row_starts_[tile - tiles.begin]), channels);
  }
}

void WinogradProduct::Multiply(const TiledProduct::Task& task, Range tiles,
                               const FilterBank::Panel& panel) const {
  static constexpr std::array<int64_t, 1> kOneRun = {0};
  const int64_t channels = geometry_.channels;
  const int64_t step_bytes = method_.StepBytes(panel.filters.size());
  for (int64_t point = 0; point < kPoints; ++point) {
    method_.routine({.a = task.scratch + point * channels * kFloatBytes,
                     .row_starts = std::span(row_starts_).first(tiles.size()),
                     .runs = kOneRun,
                     .run_length = static_cast<size_t>(channels),
                     .panel = task.packed_weights + panel.offset + point * channels * step_bytes,
                     .c = task.scratch + sums_start_ + point * method_.panel_columns * kFloatBytes,
                     .c_stride = static_cast<size_t>(sums_bytes_ / kFloatBytes),
                     .columns = static_cast<size_t>(step_bytes / kFloatBytes)});
  }
}

void WinogradProduct::StoreResults(const TiledProduct::Task& task, Range tiles,
                                   Range filters) const {
  const int64_t height = geometry_.height.output();
  const int64_t width = geometry_.width.output();
  const Finish::Orders orders = finish_.OrdersFor(task.buffers, 0);
  const simd::PanelProduct result =
      orders.GivenTo({.c = task.buffers.results[0],
                      .c_stride = static_cast<size_t>(geometry_.filters),
                      .first_column = static_cast<size_t>(filters.begin),
                      .columns = static_cast<size_t>(filters.size())});
  const std::byte* sums = task.scratch + sums_start_;
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, sums += sums_bytes_) {
    const Place place = PlaceOf(tile);
    std::array<int64_t, 4> rows;
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t y = place.y + i / 2;
      const int64_t x = place.x + i % 2;
      rows[i] = y < height && x < width ? (place.image * height + y) * width + x : -1;
    }
    routines_.transform_sums(reinterpret_cast<const float*>(sums), rows, result);
    for (int64_t row : rows) {
      if (row >= 0) finish_.Complete(task.buffers, {row, row + 1}, filters);
    }
  }
}

}  // namespace lockstep::runtime
