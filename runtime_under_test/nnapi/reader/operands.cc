#include "runtime_under_test/nnapi/reader/operands.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "specs/types/number_format.h"

namespace lockstep::runtime::nnapi {
namespace {

enum class Scaling : uint8_t { kNone, kUnchecked, kAsymmetric, kSymmetric, kPerChannel };

struct OperandTraits {
  // None for a model.
  std::optional<DType> dtype;
  bool tensor = false;
  Scaling scaling = Scaling::kNone;
};

const OperandTraits& TraitsOf(OperandCode type) {
  using enum DType;
  using enum Scaling;
  // In the order of OperandCode.
  static constexpr std::array<OperandTraits, kOperandNames.size()> kTraits = {{
      {kF32},
      {kI32},
      {kU32},
      {kF32, true},
      {kI32, true, kUnchecked},
      {kU8, true, kAsymmetric},
      {kBool},
      {kI16, true, kSymmetric},
      {kF16, true},
      {kBool, true},
      {kF16},
      {kI8, true, kPerChannel},
      {kU16, true, kAsymmetric},
      {kI8, true, kSymmetric},
      {kI8, true, kAsymmetric},
      {},
  }};
  const auto code = static_cast<size_t>(type);
  if (code >= kTraits.size()) Fail("there is no operand type {}", std::to_underlying(type));
  return kTraits[code];
}

DType ElementDType(OperandCode type) {
  const std::optional<DType> dtype = TraitsOf(type).dtype;
  if (!dtype) Fail("a {} operand holds no numbers", NameOf(type));
  return *dtype;
}

bool IsScale(float scale) { return std::isfinite(scale) && scale > 0; }

bool HasValidScaling(const OperandSpec& operand) {
  const auto& [dtype, tensor, scaling] = TraitsOf(operand.type);
  const int64_t zero = operand.zero_point;
  if (scaling == Scaling::kUnchecked) return true;
  if (scaling == Scaling::kSymmetric) return IsScale(operand.scale) && zero == 0;
  if (scaling != Scaling::kAsymmetric) return operand.scale == 0 && zero == 0;
  return IsScale(operand.scale) && zero >= LowestInteger(*dtype) &&
         std::cmp_less_equal(zero, HighestInteger(*dtype));
}

// An unknown size counts as 1. Android's lengths have 32 bits, so no product here can pass 64.
size_t LeastByteSize(const OperandSpec& operand) {
  uint64_t bytes = BitsOf(ElementDType(operand.type)) / 8;
  for (uint32_t size : operand.dimensions) {
    bytes *= std::max(size, 1U);
    if (bytes > std::numeric_limits<uint32_t>::max()) {
      Fail("{} {} takes 4 GiB or more", NameOf(operand.type), operand.dimensions);
    }
  }
  return bytes;
}

std::optional<Quantization> QuantizationOf(const OperandSpec& operand) {
  if (IsQuantizedPerTensor(operand.type)) return {{{operand.scale}, {operand.zero_point}}};
  if (TraitsOf(operand.type).scaling != Scaling::kPerChannel) return std::nullopt;
  return {{operand.channel_scales, Ints(operand.channel_scales.size()), operand.channel_axis}};
}

}  // namespace

bool IsTensor(OperandCode type) { return TraitsOf(type).tensor; }

bool IsQuantizedPerTensor(OperandCode type) {
  const Scaling scaling = TraitsOf(type).scaling;
  return scaling == Scaling::kAsymmetric || scaling == Scaling::kSymmetric;
}

bool HasKnownShape(const OperandSpec& operand) {
  return !IsTensor(operand.type) ||
         (!operand.dimensions.empty() && !std::ranges::contains(operand.dimensions, 0U));
}

void ValidateOperand(const OperandSpec& operand) {
  if (!HasValidScaling(operand)) {
    Fail("{} cannot have the scale {} and the zero point {}", NameOf(operand.type), operand.scale,
         operand.zero_point);
  }
  if (IsTensor(operand.type)) {
    LeastByteSize(operand);
  } else if (!operand.dimensions.empty()) {
    Fail("the scalar type {} has the dimensions {}", NameOf(operand.type), operand.dimensions);
  }
}

void ValidateChannels(const OperandSpec& operand) {
  const std::vector<float>& scales = operand.channel_scales;
  if (TraitsOf(operand.type).scaling != Scaling::kPerChannel) {
    Fail("{} has no scale for each channel", NameOf(operand.type));
  }
  if (scales.empty() || operand.channel_axis >= operand.dimensions.size() ||
      operand.dimensions[operand.channel_axis] != scales.size()) {
    Fail("{} scales do not suit axis {} of {}", scales.size(), operand.channel_axis,
         operand.dimensions);
  }
  if (!std::ranges::all_of(scales, IsScale)) Fail("a channel's scale is not positive and finite");
}

void ValidateLength(const OperandSpec& operand, size_t length) {
  if (length == ByteSize(operand)) return;
  Fail("{} {} takes {} bytes, not {}", NameOf(operand.type), operand.dimensions, ByteSize(operand),
       length);
}

size_t ByteSize(const OperandSpec& operand) {
  if (!HasKnownShape(operand)) {
    Fail("the shape of {} {} is not fully known", NameOf(operand.type), operand.dimensions);
  }
  return LeastByteSize(operand);
}

Dimensions Merged(const Dimensions& a, const Dimensions& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  const auto agree = [](uint32_t m, uint32_t n) { return m == n || m == 0 || n == 0; };
  if (!std::ranges::equal(a, b, agree)) Fail("the dimensions {} and {} disagree", a, b);
  return {std::from_range, std::views::zip_transform(std::ranges::max, a, b)};
}

DeclaredType Declared(const OperandSpec& operand) {
  TensorType type = TensorTypeOf(operand);
  std::ranges::replace(type.shape, 0, kOpenSize);
  const bool has_rank = !IsTensor(operand.type) || !type.shape.empty();
  return {type.dtype, has_rank ? std::optional(type.shape) : std::nullopt, type.quantization};
}

TensorType TensorTypeOf(const OperandSpec& operand) {
  return {
      ElementDType(operand.type), {std::from_range, operand.dimensions}, QuantizationOf(operand)};
}

Tensor TensorOf(const OperandSpec& operand, std::span<const std::byte> bytes) {
  Tensor tensor(TensorTypeOf(operand), bytes);
  if (tensor.dtype() == DType::kBool) {
    for (uint8_t& byte : tensor.As<uint8_t>()) byte = byte == 0 ? 0 : 1;
  }
  return tensor;
}

}  // namespace lockstep::runtime::nnapi
