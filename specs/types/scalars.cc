#include "specs/types/scalars.h"

#include <utility>

namespace lockstep {
namespace {

// A codec converts between a number and the type that stores it.
template <class T>
struct NativeCodec {
  using Stored = T;
  static T Decode(T stored) { return stored; }
  static T Encode(auto value) { return static_cast<T>(value); }
};

struct BFloat16Codec {
  using Stored = uint16_t;
  static float Decode(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
  static uint16_t Encode(auto value) {
    const auto rounded = static_cast<float>(RoundToFloat(value, DType::kBF16));
    return static_cast<uint16_t>(std::bit_cast<uint32_t>(rounded) >> 16);
  }
};

struct Float16Codec {
  using Stored = uint16_t;
  static constexpr uint16_t kSign = 0x8000;
  static constexpr uint16_t kInfinity = 0x7c00;
  static constexpr uint16_t kNaN = 0x7e00;
  // With its fields shifted into a double's, an f16 reads too small by the difference of the
  // biases. That holds for subnormals too.
  static constexpr int kShift = 52 - 10;
  static constexpr double kRebias = 0x1p1008;

  static double Decode(uint16_t bits) {
    const uint64_t fields = bits & ~kSign;
    double size = std::bit_cast<double>(fields << kShift) * kRebias;
    if (fields >= kInfinity) size = fields == kInfinity ? HUGE_VAL : std::nan("");
    return (bits & kSign) != 0 ? -size : size;
  }
  static uint16_t Encode(auto value) {
    const auto size = static_cast<double>(std::abs(RoundToFloat(value, DType::kF16)));
    uint64_t fields = std::bit_cast<uint64_t>(size / kRebias) >> kShift;
    if (!std::isfinite(size)) fields = std::isinf(size) ? kInfinity : kNaN;
    return static_cast<uint16_t>(fields | (std::signbit(value) ? kSign : 0));
  }
};

void WithCodec(DType dtype, auto visit) {
  // clang-format off
  switch (ScalarDType(dtype)) {
    case DType::kBool:
    case DType::kU8: return visit(NativeCodec<uint8_t>());
    case DType::kU16: return visit(NativeCodec<uint16_t>());
    case DType::kU32: return visit(NativeCodec<uint32_t>());
    case DType::kU64: return visit(NativeCodec<uint64_t>());
    case DType::kI8: return visit(NativeCodec<int8_t>());
    case DType::kI16: return visit(NativeCodec<int16_t>());
    case DType::kI32: return visit(NativeCodec<int32_t>());
    case DType::kI64: return visit(NativeCodec<int64_t>());
    case DType::kF16: return visit(Float16Codec());
    case DType::kBF16: return visit(BFloat16Codec());
    case DType::kF32: return visit(NativeCodec<float>());
    case DType::kF64: return visit(NativeCodec<double>());
    default: std::unreachable();
  }
  // clang-format on
}

// The dtypes that have no type in C++, and at most 256 codes.
constexpr DTypeSet kSmall = kPacked | kMinifloats;

double ValueOfCode(int code, DType dtype) {
  if (kIntegers.contains(dtype)) return WrapTo<double>(code, dtype);
  const FloatFormat format = FormatOf(dtype);
  if (dtype == DType::kF8E8M0) return code == 0xff ? NAN : std::ldexp(format.min_normal, code);
  const int sign = 1 << (BitsOf(dtype) - 1);
  const Specials specials = kDTypeTable[dtype].specials;
  if (code == sign && specials == Specials::kMinusZeroIsNaN) return NAN;
  const int steps = sign >> kDTypeTable[dtype].exponent_bits;
  const int exponent = code % sign / steps;
  const int fraction = code % steps;
  double size = exponent == 0 ? fraction : std::ldexp(steps + fraction, exponent - 1);
  size *= format.min_subnormal;
  if (size > format.max) size = specials == Specials::kIeee && fraction == 0 ? HUGE_VAL : NAN;
  return code >= sign ? -size : size;
}

int CodeOfValue(Scalar value, DType dtype) {
  if (kIntegers.contains(dtype)) return static_cast<int>(value) & ((1 << BitsOf(dtype)) - 1);
  const FloatFormat format = FormatOf(dtype);
  const auto rounded = static_cast<double>(RoundToFloat(value, dtype));
  if (dtype == DType::kF8E8M0) return std::isnan(rounded) ? 0xff : std::ilogb(rounded) + 127;
  const int sign = 1 << (BitsOf(dtype) - 1);
  const bool has_one_zero = kDTypeTable[dtype].specials == Specials::kMinusZeroIsNaN;
  // A dtype without NaN gets its largest number.
  if (std::isnan(rounded)) return has_one_zero ? sign : sign - 1;
  if (rounded == 0 && has_one_zero) return 0;
  const int steps = sign >> kDTypeTable[dtype].exponent_bits;
  const double size = std::min(std::abs(rounded), format.max);
  const int binade = std::ilogb(std::max(size, format.min_normal) / format.min_normal);
  const int code =
      binade * steps + static_cast<int>(std::ldexp(size / format.min_subnormal, -binade));
  return code + (std::isinf(rounded) ? 1 : 0) + (std::signbit(rounded) ? sign : 0);
}

}  // namespace

template <class Real>
std::vector<Real> ReadScalars(const Tensor& tensor) {
  std::vector<Real> scalars(tensor.type().scalar_count());
  if (kSmall.contains(tensor.dtype())) {
    const size_t bits = BitsOf(tensor.dtype());
    std::vector<Real> values(size_t{1} << bits);
    for (int code = 0; Real& value : values) value = ValueOfCode(code++, tensor.dtype());
    const std::span<const uint8_t> bytes = tensor.As<uint8_t>();
    for (size_t i = 0; i < scalars.size(); ++i) {
      scalars[i] = values[(bytes[i * bits / 8] >> (i * bits % 8)) % values.size()];
    }
    return scalars;
  }
  WithCodec(tensor.dtype(), [&]<class Codec>(Codec) {
    std::ranges::transform(tensor.As<typename Codec::Stored>(), scalars.begin(),
                           [](auto stored) { return static_cast<Real>(Codec::Decode(stored)); });
  });
  return scalars;
}

template <class Real>
Tensor MakeTensor(TensorType type, const std::vector<Real>& scalars) {
  Tensor tensor(std::move(type));
  if (scalars.size() != tensor.type().scalar_count()) {
    Fail("{} holds {} scalars, not {}", tensor.type(), tensor.type().scalar_count(),
         scalars.size());
  }
  if (kSmall.contains(tensor.dtype())) {
    const size_t bits = BitsOf(tensor.dtype());
    for (size_t i = 0; i < scalars.size(); ++i) {
      const int code = CodeOfValue(scalars[i], tensor.dtype());
      tensor.bytes()[i * bits / 8] |= static_cast<std::byte>(code << (i * bits % 8));
    }
    return tensor;
  }
  WithCodec(tensor.dtype(), [&]<class Codec>(Codec) {
    std::ranges::transform(scalars, tensor.As<typename Codec::Stored>().begin(),
                           [](Real value) { return Codec::Encode(value); });
  });
  return tensor;
}

template std::vector<double> ReadScalars(const Tensor&);
template std::vector<Scalar> ReadScalars(const Tensor&);
template Tensor MakeTensor(TensorType, const std::vector<double>&);
template Tensor MakeTensor(TensorType, const std::vector<Scalar>&);

std::string ScalarToString(Scalar value, DType dtype) {
  if (std::isnan(value)) return "nan";
  if (!HasFloatScalars(dtype)) return StrFormat("{:.0f}", value + 0);
  if (ScalarDType(dtype) == DType::kF64) return StrFormat("{}", static_cast<double>(value));
  return StrFormat("{}", static_cast<float>(value));
}

}  // namespace lockstep
