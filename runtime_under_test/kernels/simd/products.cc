// The tiles of floats and of plain integers.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/products.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/stages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

template <class T>
struct Dense {
  using Sum = T;

  template <class Sums>
  static HWY_INLINE const std::byte* Start(Sums& tile, const PanelProduct& product) {
    LOCKSTEP_UNROLLED
    for (auto& row : tile.sums) {
      LOCKSTEP_UNROLLED
      for (auto& sum : row) sum = hn::Zero(typename Sums::D());
    }
    return product.panel;
  }

  template <class V>
  static HWY_INLINE V Read(const std::byte* a, size_t /*v*/) {
    return Spread<V>(a);
  }

  template <class V>
  static HWY_INLINE V MulAdd(V x, V weights, V sum) {
    return hn::MulAdd(x, weights, sum);
  }

  template <class Sums>
  static HWY_INLINE void Finish(Sums& tile, const PanelProduct& product) {
    if (product.add_to_c) AddMatrix(tile, reinterpret_cast<T*>(product.c), product.c_stride);
    if constexpr (std::is_same_v<T, float>) ApplyStages(tile, product);
    StoreSums(tile, product);
  }
};

struct DenseFloats : Dense<float> {
  template <int kLane, class V>
  static HWY_INLINE V MulAddLane(V x, V weights, V sum) {
    return hn::MulAdd(hn::Broadcast<kLane>(x), weights, sum);
  }
};

struct Depthwise : Dense<float> {
  template <class V>
  static HWY_INLINE V Read(const std::byte* a, size_t v) {
    return hn::LoadU(hn::DFromV<V>(), reinterpret_cast<const float*>(a + v * sizeof(V)));
  }
};

void TransformData(const std::array<const float*, WinogradRoutines::kPoints>& pixels, float* points,
                   size_t channels) {
  const hn::ScalableTag<float> d;
  using Line = std::array<hn::Vec<decltype(d)>, 4>;
  const auto transform = [](const Line& x) HWY_ATTR {
    return Line{hn::Sub(x[0], x[2]), hn::Add(x[1], x[2]), hn::Sub(x[2], x[1]), hn::Sub(x[1], x[3])};
  };
  for (size_t c = 0; c < channels; c += hn::Lanes(d)) {
    const size_t width = std::min(hn::Lanes(d), channels - c);
    const auto load = [&](size_t i) HWY_ATTR { return LoadUpTo(d, pixels[i] + c, width); };
    std::array<Line, 4> rows;
    LOCKSTEP_UNROLLED
    for (size_t y = 0; y < 4; ++y)
      rows[y] = transform({load(4 * y), load(4 * y + 1), load(4 * y + 2), load(4 * y + 3)});
    LOCKSTEP_UNROLLED
    for (size_t x = 0; x < 4; ++x) {
      const Line column = transform({rows[0][x], rows[1][x], rows[2][x], rows[3][x]});
      LOCKSTEP_UNROLLED
      for (size_t y = 0; y < 4; ++y)
        StoreUpTo(column[y], d, points + (4 * y + x) * channels + c, width);
    }
  }
}

template <size_t kVectors = kPanelVectors>
void TransformSums(const float* points, const std::array<int64_t, 4>& rows,
                   const PanelProduct& product) {
  using Pixel = Tile<float, 1, kVectors>;
  using V = Pixel::V;
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * Pixel::kLanes)
      return TransformSums<kVectors - 1>(points, rows, product);
  }
  const auto transform = [](V a, V b, V c, V d) HWY_ATTR {
    return std::array{hn::Add(hn::Add(a, b), c), hn::Sub(hn::Sub(b, c), d)};
  };
  std::array<Pixel, 4> pixels;
  LOCKSTEP_UNROLLED
  for (size_t v = 0; v < kVectors; ++v) {
    const auto load = [&](size_t i) HWY_ATTR {
      return hn::LoadU(typename Pixel::D(), points + (i * kPanelVectors + v) * Pixel::kLanes);
    };
    std::array<std::array<V, 2>, 4> lines;
    LOCKSTEP_UNROLLED
    for (size_t y = 0; y < 4; ++y)
      lines[y] = transform(load(4 * y), load(4 * y + 1), load(4 * y + 2), load(4 * y + 3));
    LOCKSTEP_UNROLLED
    for (size_t x = 0; x < 2; ++x) {
      const auto [upper, lower] = transform(lines[0][x], lines[1][x], lines[2][x], lines[3][x]);
      pixels[x].sums[0][v] = upper;
      pixels[2 + x].sums[0][v] = lower;
    }
  }
  for (size_t i = 0; i < pixels.size(); ++i) {
    if (rows[i] < 0) continue;
    Pixel pixel = {pixels[i].sums, static_cast<size_t>(rows[i]), product.first_column,
                   product.columns - (kVectors - 1) * Pixel::kLanes};
    Dense<float>::Finish(pixel, product);
  }
}

// Networks do not multiply the other types, so those have panels of one vector, and less code.
// clang-format off
constexpr auto kRows = std::to_array<Row<ProductRoutine>>({
  MakeRow<ProductRoutine>("dense", Types<float>(),
                          [](float) { return MultiplyPanel<DenseFloats>; }),
  MakeRow<ProductRoutine>("depthwise", Types<float>(),
                          [](float) { return MultiplyPanel<Depthwise>; }),
  MakeRow<ProductRoutine>("narrow", Types<double, AnySign<uint32_t>, AnySign<uint64_t>>(),
                          []<class T>(T) { return MultiplyPanel<Dense<T>, 1>; }),
});
// clang-format on

}  // namespace

Rows<ProductRoutine> ProductRows() { return kRows; }
WinogradRoutines WinogradTransforms() { return {TransformData, TransformSums<>}; }
size_t VectorBytes() { return hn::Lanes(hn::ScalableTag<uint8_t>()); }
size_t PanelVectors() { return kPanelVectors; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
