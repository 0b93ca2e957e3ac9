#include "runtime_under_test/kernels/products/finish.h"

#include <algorithm>
#include <cmath>

#include "runtime_under_test/kernels/quantized/fixed_point.h"
#include "specs/types/number_format.h"

namespace lockstep::runtime {
namespace {

simd::ToBytes ToBytesOf(const TensorType& result) {
  const int64_t zero = result.quantization->zero_points[0];
  const int64_t low = LowestInteger(result.dtype) - zero;
  return {1 / result.quantization->scales[0], static_cast<int32_t>(zero), static_cast<float>(low),
          static_cast<float>(low + UINT8_MAX)};
}

}  // namespace

bool TilesRequantize(const Operation& operation) {
  const auto below_half = [](double factor) { return factor < 0.5 - 0x1p-32; };
  return BitsOf(operation.dtype()) == 8 &&
         std::ranges::all_of(FilterFactors(operation), below_half);
}

Finish::Finish(const Operation& operation, const InstructionSet& isa)
    : columns_(operation.results[0].shape.back()), size_(BytesOf(operation.results[0].dtype)) {
  if (operation.rescales()) {
    PlanRequantization(operation, isa);
    return;
  }
  size_t planned = 0;
  while (planned < operation.epilogue.size() && Plan(operation, operation.epilogue[planned]))
    ++planned;
  rest_ = Epilogue(operation, planned, isa);
}

bool Finish::Plan(const Operation& operation, const FusedOp& fused) {
  using enum simd::Stage::Kind;
  if (fused.op == Op::kQuantize) {
    to_bytes_ = ToBytesOf(operation.results[0]);
    return true;
  }
  if (operation.sums_dtype() != DType::kF32 || stages_.size() + 2 > kMostStages) return false;
  const auto count = [&](size_t i) {
    return operation.operands[fused.operands[i]].element_count();
  };
  const auto with_operand = [&](simd::Stage::Kind kind, size_t i = 0) {
    stages_.push_back({kind, fused.operands[i], count(i) == 1});
    return true;
  };
  const auto with_constant = [&](simd::Stage::Kind kind, double constant) {
    stages_.push_back({.kind = kind, .constant = static_cast<float>(constant)});
    return true;
  };
  switch (fused.op) {
    case Op::kAdd:
      return with_operand(count(0) > columns_ ? kAddMatrix : kAdd);
    case Op::kMul:
      return with_operand(kMul);
    case Op::kPrelu:
      return with_operand(kPrelu);
    case Op::kLeakyRelu:
      return with_constant(kPrelu, fused.attributes.Real(Attr::kAlpha));
    case Op::kRelu:
      return with_constant(kAtLeast, 0);
    case Op::kClamp:
      return with_operand(kAtLeast) && with_operand(kAtMost, 1);
    default:
      return false;
  }
}

void Finish::PlanRequantization(const Operation& operation, const InstructionSet& isa) {
  for (double factor : FilterFactors(operation)) {
    const auto [multiplier, exponent] = MultiplierOf(factor);
    multipliers_.push_back(static_cast<int32_t>(multiplier));
    // A factor too small to write has no exponent, and any shift of zero gives zero.
    shifts_.push_back(multiplier == 0 ? 1 : -1 - exponent);
  }
  multipliers_.resize(columns_ + isa.vector_bytes, int32_t{multipliers_.back()});
  shifts_.resize(multipliers_.size(), int32_t{shifts_.back()});
  is_signed_ = operation.dtype() == DType::kI8;
  zero_point_ = static_cast<int32_t>(operation.results[0].quantization->zero_points[0]);
  has_bias_ = HasBias(operation);
  clamps_ = Epilogue(operation, has_bias_ ? 1 : 0, isa);
}

// However many clamps there are, they amount to one between what they make of the two extremes.
simd::Requantization Finish::RequantizationFor(const Buffers& buffers) const {
  std::array ends =
      is_signed_ ? std::to_array<uint8_t>({0x80, 0x7f}) : std::to_array<uint8_t>({0, 0xff});
  const auto value_of = [&](uint8_t byte) { return is_signed_ ? static_cast<int8_t>(byte) : byte; };
  clamps_(buffers, reinterpret_cast<std::byte*>(ends.data()), 0, 0, ends.size());
  return {.bias = has_bias_ ? reinterpret_cast<const int32_t*>(buffers.operands[2]) : nullptr,
          .multipliers = multipliers_.data(),
          .shifts = shifts_.data(),
          .zero_point = zero_point_,
          .low = value_of(ends[0]),
          .high = value_of(ends[1])};
}

Finish::Orders Finish::OrdersFor(const Buffers& buffers, int64_t first_row) const {
  using enum simd::Stage::Kind;
  Orders orders = {.to_bytes = to_bytes_};
  if (!multipliers_.empty()) orders.requantization = RequantizationFor(buffers);
  for (const auto& [kind, operand, repeats, constant] : stages_) {
    const float* data =
        operand ? reinterpret_cast<const float*>(buffers.operands[*operand]) : &constant;
    if (kind == kAddMatrix) data += first_row * columns_;
    // A bound of NaN makes every result NaN, as adding it does.
    const bool spoils = (kind == kAtLeast || kind == kAtMost) && std::isnan(*data);
    orders.stages[orders.stage_count++] = {spoils ? kAdd : kind, {data, repeats}};
  }
  return orders;
}

simd::PanelProduct Finish::Orders::GivenTo(simd::PanelProduct product) const {
  product.stages = std::span(stages).first(stage_count);
  product.requantization = requantization ? &*requantization : nullptr;
  product.to_bytes = to_bytes ? &*to_bytes : nullptr;
  return product;
}

void Finish::Complete(const Buffers& buffers, Range rows, Range columns) const {
  if (rest_.empty()) return;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    rest_(buffers, buffers.results[0] + (row * columns_ + columns.begin) * size_, row,
          columns.begin, columns.size());
  }
}

}  // namespace lockstep::runtime
