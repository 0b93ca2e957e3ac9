// The tiles of 8-bit data. They sum in i32, and then requantise or go on in f32.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/quantized_products.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/stages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

using I32s = hn::ScalableTag<int32_t>;
using Sums32 = hn::Vec<I32s>;

template <class T>
HWY_INLINE auto As(auto v) {
  return hn::BitCast(hn::ScalableTag<T>(), v);
}

// Rounding x * multiplier / 2^31 with ties up, and that / 2^(shift + 1) with ties away from zero,
// is one shift of x * multiplier + 2^30 + 2^(31 + shift), less 2^31 if x is negative. Nothing
// overflows, whatever x is.
template <bool kKeepsNegatives>
HWY_NOINLINE void RequantizeColumns(const int32_t* sums, size_t rows, const Requantization& to,
                                    size_t column, size_t width, uint8_t* c, size_t c_stride) {
  const hn::ScalableTag<uint64_t> wide;
  const hn::Rebind<uint8_t, I32s> bytes;
  const auto odd_lanes = [](Sums32 v) HWY_ATTR { return hn::ShiftRight<32>(As<uint64_t>(v)); };
  const auto bit31 = hn::Set(wide, uint64_t{1} << 31);
  const auto addend = [&](auto bits) HWY_ATTR {
    return hn::Add(hn::Shl(bit31, hn::And(bits, hn::Set(wide, 31))), hn::Set(wide, 1 << 30));
  };
  const Sums32 shift = hn::LoadU(I32s(), to.shifts + column);
  const Sums32 even_multiplier = hn::LoadU(I32s(), to.multipliers + column);
  const Sums32 odd_multiplier = As<int32_t>(odd_lanes(even_multiplier));
  const auto even_addend = addend(As<uint64_t>(shift));
  const auto odd_addend = addend(odd_lanes(shift));
  const auto [zero_point, low, high] =
      std::array{Splat<Sums32>(to.zero_point), Splat<Sums32>(to.low), Splat<Sums32>(to.high)};

  const auto scaled = [&](auto x, Sums32 multiplier, auto plus) HWY_ATTR {
    const auto sum = hn::Add(As<uint64_t>(hn::MulEven(As<int32_t>(x), multiplier)), plus);
    return As<int32_t>(kKeepsNegatives ? hn::Sub(sum, hn::And(x, bit31)) : sum);
  };
  for (size_t row = 0; row < rows; ++row, sums += hn::Lanes(I32s()), c += c_stride) {
    const Sums32 x = hn::Load(I32s(), sums);
    const Sums32 upper_halves =
        hn::InterleaveOdd(I32s(), scaled(As<uint64_t>(x), even_multiplier, even_addend),
                          scaled(odd_lanes(x), odd_multiplier, odd_addend));
    const Sums32 stored = hn::Clamp(hn::Add(hn::Shr(upper_halves, shift), zero_point), low, high);
    StoreUpTo(hn::TruncateTo(bytes, As<uint32_t>(stored)), bytes, c, width);
  }
}

template <size_t kRows>
HWY_NOINLINE void FinishInFloats(const int32_t* sums, const PanelProduct& product, size_t row,
                                 size_t column, size_t width) {
  using Floats = Tile<float, kRows, 1>;
  using V = Floats::V;
  Floats tile;
  tile.row = row;
  tile.column = column;
  tile.last_width = width;
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < kRows; ++r)
    tile.sums[r][0] =
        hn::ConvertTo(typename Floats::D(), hn::Load(I32s(), sums + r * Floats::kLanes));
  ApplyStages(tile, product);
  if (product.to_bytes == nullptr) return StoreSums(tile, product);

  const ToBytes to = *product.to_bytes;
  const hn::Rebind<uint8_t, I32s> bytes;
  uint8_t* c = reinterpret_cast<uint8_t*>(product.c) + row * product.c_stride + column;
  LOCKSTEP_UNROLLED
  for (size_t r = 0; r < kRows; ++r) {
    const V steps = hn::Clamp(hn::Mul(tile.sums[r][0], Splat<V>(to.factor)), Splat<V>(to.low),
                              Splat<V>(to.high));
    const Sums32 stored = hn::Add(hn::NearestInt(steps), Splat<Sums32>(to.zero_point));
    StoreUpTo(hn::TruncateTo(bytes, As<uint32_t>(stored)), bytes, c + r * product.c_stride, width);
  }
}

struct IntegerSums {
  using Sum = int32_t;

  template <class Sums>
  static HWY_INLINE const std::byte* Start(Sums& tile, const PanelProduct& product) {
    const int32_t* bias = product.requantization ? product.requantization->bias : nullptr;
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      const auto* negated = reinterpret_cast<const int32_t*>(product.panel) + v * Sums::kLanes;
      Sums32 start = hn::Mul(hn::LoadU(I32s(), negated), Splat<Sums32>(product.data_zero));
      if (bias) start = hn::Add(start, tile.Load(bias, v));
      LOCKSTEP_UNROLLED
      for (auto& row : tile.sums) row[v] = start;
    }
    return product.panel + Sums::kVectors * sizeof(Sums32);
  }

  template <class V>
  static HWY_INLINE V Read(const std::byte* a, size_t /*v*/) {
    return Spread<V>(a);
  }

  template <class Sums>
  static HWY_INLINE void Finish(Sums& tile, const PanelProduct& product) {
    HWY_ALIGN std::array<std::array<int32_t, Sums::kRows * Sums::kLanes>, Sums::kVectors> sums;
    LOCKSTEP_UNROLLED
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      LOCKSTEP_UNROLLED
      for (size_t r = 0; r < Sums::kRows; ++r)
        hn::Store(tile.sums[r][v], I32s(), &sums[v][r * Sums::kLanes]);
    }
    if (product.requantization == nullptr) {
      for (size_t v = 0; v < Sums::kVectors; ++v) {
        FinishInFloats<Sums::kRows>(sums[v].data(), product, tile.row,
                                    tile.column + v * Sums::kLanes, tile.Width(v));
      }
      return;
    }
    const Requantization& to = *product.requantization;
    // After a relu it does not matter how a negative sum is rounded.
    const auto requantize =
        to.low < to.zero_point ? RequantizeColumns<true> : RequantizeColumns<false>;
    uint8_t* c = reinterpret_cast<uint8_t*>(product.c) + tile.row * product.c_stride;
    for (size_t v = 0; v < Sums::kVectors; ++v) {
      const size_t column = tile.column + v * Sums::kLanes;
      requantize(sums[v].data(), Sums::kRows, to, column, tile.Width(v), c + column,
                 product.c_stride);
    }
  }
};

// Two i16 of data and of weights to a lane.
struct Pairs : IntegerSums {
  static HWY_INLINE Sums32 MulAdd(Sums32 x, Sums32 weights, Sums32 sum) {
#if HWY_ARCH_X86
    // Here it keeps the order, and leaves the second sum alone.
    Sums32 unused = sum;
    return hn::ReorderWidenMulAccumulate(I32s(), As<int16_t>(x), As<int16_t>(weights), sum, unused);
#else
    return hn::Add(sum, hn::WidenMulPairwiseAdd(I32s(), As<int16_t>(x), As<int16_t>(weights)));
#endif
  }
};

// One u8 of data to a lane. The second of each pair is then zero.
struct DepthwiseBytes : Pairs {
  template <class V>
  static HWY_INLINE V Read(const std::byte* a, size_t v) {
    const hn::Rebind<uint8_t, I32s> bytes;
    const auto* first = reinterpret_cast<const uint8_t*>(a) + v * hn::Lanes(bytes);
    return hn::PromoteTo(I32s(), hn::LoadU(bytes, first));
  }
};

template <class Arithmetic, class T>
constexpr Row<ProductRoutine> Multiplying(std::string_view name) {
  return MakeRow<ProductRoutine>(name, Types<T>(), [](T) { return MultiplyPanel<Arithmetic>; });
}

constexpr auto kRows = std::to_array<Row<ProductRoutine>>({
    Multiplying<Pairs, int16_t>("pairs"),
    Multiplying<DepthwiseBytes, uint8_t>("depthwise"),
});

// Four bytes of data and four i8 of weights to a lane. Without an instruction of their own, they
// would be slower than pairs.
#if HWY_TARGET == HWY_AVX3_DL

struct Quads : IntegerSums {
  static HWY_INLINE Sums32 MulAdd(Sums32 x, Sums32 weights, Sums32 sum) {
    return hn::SumOfMulQuadAccumulate(I32s(), As<uint8_t>(x), As<int8_t>(weights), sum);
  }
};
constexpr std::array kDotProductRows = {Multiplying<Quads, uint8_t>("quads")};

#elif HWY_TARGET & HWY_ALL_NEON

// In assembly, so that the compiler puts no newer instruction into the rest of the tile.
struct Quads : IntegerSums {
  template <int kLane>
  static HWY_INLINE Sums32 MulAddLane(Sums32 x, Sums32 weights, Sums32 sum) {
    asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.4b[%3]"
        : "+w"(sum.raw)
        : "w"(weights.raw), "w"(x.raw), "i"(kLane));
    return sum;
  }
  static HWY_INLINE Sums32 MulAdd(Sums32 x, Sums32 weights, Sums32 sum) {
    return MulAddLane<0>(x, weights, sum);
  }
};
constexpr std::array kDotProductRows = {Multiplying<Quads, int8_t>("signed_quads")};

#else
constexpr Rows<ProductRoutine> kDotProductRows;
#endif

}  // namespace

Rows<ProductRoutine> QuantizedProductRows() { return kRows; }
Rows<ProductRoutine> DotProductRows() { return kDotProductRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
