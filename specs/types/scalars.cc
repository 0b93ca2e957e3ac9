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

constexpr int NibbleShift(size_t index) { return index % 2 == 0 ? 0 : 4; }

}  // namespace

template <class Real>
std::vector<Real> ReadScalars(const Tensor& tensor) {
  std::vector<Real> scalars(tensor.type().scalar_count());
  if (kPacked.contains(tensor.dtype())) {
    for (size_t i = 0; i < scalars.size(); ++i) {
      const int nibble = tensor.As<uint8_t>()[i / 2] >> NibbleShift(i);
      scalars[i] = WrapTo<Real>(nibble, tensor.dtype());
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
  if (kPacked.contains(tensor.dtype())) {
    for (size_t i = 0; i < scalars.size(); ++i) {
      const int nibble = static_cast<int>(scalars[i]) & 0xf;
      tensor.bytes()[i / 2] |= static_cast<std::byte>(nibble << NibbleShift(i));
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
