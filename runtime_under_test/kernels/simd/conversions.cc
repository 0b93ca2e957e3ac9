// The direct conversions, from which every cast is chained. A row is named after its result.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime_under_test/kernels/simd/conversions.cc"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)

#include "runtime_under_test/kernels/simd/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace lockstep::runtime::simd::HWY_NAMESPACE {
namespace {

template <class To, class F>
constexpr Row<MapRoutine> Convert(std::string_view name, auto from, F /*f*/) {
  return MakeRow<MapRoutine>(name, from, []<class T>(T) { return Map<F, To, T>; });
}

template <class To>
constexpr auto kPromote = []<class V>(V x) HWY_ATTR { return hn::PromoteTo(TagFor<To, V>(), x); };
template <class To>
constexpr auto kDemote = []<class V>(V x) HWY_ATTR { return hn::DemoteTo(TagFor<To, V>(), x); };
template <class To>
constexpr auto kLowBits = []<class V>(V x) HWY_ATTR { return hn::TruncateTo(TagFor<To, V>(), x); };
template <class To>
constexpr auto kNearest = []<class V>(V x) HWY_ATTR { return hn::ConvertTo(TagFor<To, V>(), x); };
template <class To>
constexpr auto kSaturate = []<class V>(V x) HWY_ATTR {
  return hn::ConvertTo(TagFor<To, V>(), hn::IfThenZeroElse(hn::IsNaN(x), x));
};

// Where Highway emulates this, it takes the top exponent for a finite one.
constexpr auto kFromF16 = []<class V>(V bits) HWY_ATTR {
  const TagFor<float, V> d;
  const auto x = hn::PromoteTo(d, hn::BitCast(TagFor<hwy::float16_t, V>(), bits));
  const auto top_exponent = hn::Set(d, std::numeric_limits<float>::infinity());
  return hn::Or(x, hn::IfThenElseZero(hn::Ge(hn::Abs(x), hn::Set(d, 0x1p16f)), top_exponent));
};

constexpr auto kFromBF16 = []<class V>(V bits) HWY_ATTR {
  return hn::ShiftLeft<16>(hn::PromoteTo(TagFor<uint32_t, V>(), bits));
};

// In integers, because the instructions for it flush subnormals.
constexpr auto kToBF16 = []<class V>(V x) HWY_ATTR {
  const TagFor<uint32_t, V> d;
  const auto bits = hn::BitCast(d, x);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
  const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(hn::Set(d, 0x7fff), odd)));
  const auto result = hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(x)), hn::Set(d, 0x7fc0), rounded);
  return hn::TruncateTo(TagFor<uint16_t, V>(), result);
};

constexpr auto kIsNotZero = []<class V>(V x) HWY_ATTR { return hn::Not(hn::Eq(x, Splat<V>(0))); };

constexpr auto kRows = std::to_array<Row<MapRoutine>>({
    Predicate("bool", kBits | kFloats, kIsNotZero),

    Convert<int32_t>("i32", Types<int8_t, int16_t, uint8_t, uint16_t>(), kPromote<int32_t>),
    Convert<int64_t>("i64", Types<int32_t, uint32_t>(), kPromote<int64_t>),
    Convert<uint32_t>("u32", Types<AnySign<uint64_t>>(), kLowBits<uint32_t>),
    Convert<uint16_t>("u16", Types<AnySign<uint32_t>>(), kLowBits<uint16_t>),
    Convert<uint8_t>("u8", Types<AnySign<uint32_t>>(), kLowBits<uint8_t>),

    Convert<int32_t>("i32", Types<float>(), kSaturate<int32_t>),
    Convert<int64_t>("i64", Types<double>(), kSaturate<int64_t>),
    Convert<uint64_t>("u64", Types<double>(), kSaturate<uint64_t>),

    Convert<float>("f32", Types<int32_t, uint32_t>(), kNearest<float>),
    Convert<float>("f32", Types<int64_t, uint64_t, double>(), kDemote<float>),
    Convert<double>("f64", Types<int32_t, uint32_t, float>(), kPromote<double>),
    Convert<double>("f64", Types<int64_t, uint64_t>(), kNearest<double>),

    Convert<float>("f32", Types<hwy::float16_t>(), kFromF16),
    Convert<float>("f32", Types<hwy::bfloat16_t>(), kFromBF16),
    Convert<hwy::float16_t>("f16", Types<float>(), kDemote<hwy::float16_t>),
    Convert<hwy::bfloat16_t>("bf16", Types<float>(), kToBF16),
});

}  // namespace

Rows<MapRoutine> ConversionRows() { return kRows; }

}  // namespace lockstep::runtime::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
