#include "runtime_under_test/converters/common/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/movement.h"
#include "specs/ops/operand_types.h"

namespace lockstep::runtime {
namespace {

// Their result is one of their operands' elements, so it is the same if those are requantised.
constexpr OpSet kPickAnElement = {Op::kConcat, Op::kMaximum, Op::kMinimum,
                                  Op::kClamp,  Op::kWhere,   Op::kPad};

bool IsPerTensor(const std::optional<Quantization>& quantization) {
  return quantization && !quantization->axis;
}

std::span<ValueId> DataOf(Op op, std::span<ValueId> operands) {
  return operands.first(std::min(IndexOperand(op).value_or(operands.size()), operands.size()))
      .subspan(DataOperand(op));
}

// TFLite accepts a bias whose scale is off by a fiftieth of the result's.
void CheckBiasScale(const TensorType& x, const TensorType& weights, const TensorType& bias,
                    float result_scale) {
  const std::vector<float>& stated = bias.quantization->scales;
  const std::vector<float>& of_weights = weights.quantization->scales;
  for (size_t i = 0; i < std::max(stated.size(), of_weights.size()); ++i) {
    const double step = double{x.quantization->scales[0]} * of_weights[i % of_weights.size()];
    const double scale = stated[i % stated.size()];
    if (std::abs(step - scale) > std::max(0.02 * result_scale, 1e-6 * step)) {
      Fail("the bias has the scale {}, but the products count in steps of {}", scale, step);
    }
  }
}

bool RescalesNatively(const Importer& to, Op op, std::span<const ValueId> operands,
                      const DeclaredType& result) {
  const TensorType x = to.TypeOf(operands[0]);
  if (!IsPerTensor(result.quantization) || !IsPerTensor(x.quantization) ||
      result.dtype != x.dtype || !SpecOf(op).Admits(x)) {
    return false;
  }
  if (!kWeightedOps.contains(op)) {
    return std::ranges::all_of(operands, [&](ValueId id) {
      return to.DTypeOf(id) == x.dtype && IsPerTensor(to.TypeOf(id).quantization);
    });
  }
  const TensorType weights = to.TypeOf(operands[1]);
  const int64_t filters = FilterAxis(op, weights.rank());
  return weights.quantization && weights.quantization->axis.value_or(filters) == filters &&
         (kQuantizedWeights.contains(weights.dtype) || weights.dtype == x.dtype) &&
         (operands.size() < 3 || kIntegers.contains(to.DTypeOf(operands[2])));
}

// A plain integer bias beside quantised data and weights, as the real numbers that it stands for.
ValueId RealBias(Importer& to, std::span<const ValueId> operands) {
  const float of_data = to.TypeOf(operands[0]).quantization->scales.front();
  std::vector<double> steps;
  for (double scale : to.TypeOf(operands[1]).quantization->scales) steps.push_back(scale * of_data);
  return to.Add(Op::kMul, {Cast(to, operands[2], DType::kF32),
                           RealsConstant(to, steps, {std::ssize(steps)}, DType::kF32)});
}

ValueId ComputeInFloats(Importer& to, Op op, std::vector<ValueId> operands, Attributes attributes) {
  if (kWeightedOps.contains(op) && operands.size() == 3 && to.IsQuantized(operands[0]) &&
      to.IsQuantized(operands[1]) && !to.IsQuantized(operands[2]) &&
      kIntegers.contains(to.DTypeOf(operands[2]))) {
    operands[2] = RealBias(to, operands);
  }
  for (ValueId& operand : DataOf(op, operands)) operand = RealValue(to, operand);
  return to.Add(op, std::move(operands), std::move(attributes));
}

}  // namespace

ValueId RealValue(Importer& to, ValueId x) {
  if (!to.IsQuantized(x)) return x;
  // A bias of 16-bit arithmetic has 64 bits, which only its sum needs.
  if (const TensorType type = to.TypeOf(x); type.dtype == DType::kI64) {
    const ValueId narrow = Cast(to, Reinterpret(to, x, {}), DType::kI32, Overflow::kSaturate);
    x = Reinterpret(to, narrow, type.quantization);
  }
  return to.Add(Op::kDequantize, {x});
}

ValueId Represented(Importer& to, ValueId x, const DeclaredType& result, Ties ties) {
  const TensorType type = to.TypeOf(x);
  const DType dtype = result.dtype.value_or(type.dtype);
  if (!result.quantization) return kFloats.contains(dtype) ? RealValue(to, x) : x;
  if (type.dtype == dtype && type.quantization == result.quantization) return x;
  Attributes attributes = {{Attr::kTo, dtype}, {Attr::kQuantization, result.quantization}};
  if (IsPerTensor(type.quantization) && IsPerTensor(result.quantization) &&
      kActivations.contains(type.dtype) && kActivations.contains(dtype)) {
    return to.Add(Op::kRequantize, {x}, std::move(attributes));
  }
  if (!type.quantization && !kFloats.contains(type.dtype)) {
    return type.dtype == dtype ? Reinterpret(to, x, result.quantization) : x;
  }
  attributes.Set(Attr::kTies, ties);
  return to.Add(Op::kQuantize, {Cast(to, RealValue(to, x), DType::kF32)}, std::move(attributes));
}

ValueId Compute(Importer& to, Op op, std::vector<ValueId> operands, Attributes attributes,
                const DeclaredType& result) {
  const OpSpec& spec = SpecOf(op);
  const std::span<ValueId> data = DataOf(op, operands);
  const auto is_quantized = [&](ValueId id) { return to.IsQuantized(id); };
  if (std::ranges::none_of(data, is_quantized)) {
    return Represented(to, to.Add(op, std::move(operands), std::move(attributes)), result);
  }
  if (spec.quantized == Quantized::kRescaled && RescalesNatively(to, op, operands, result)) {
    if (kWeightedOps.contains(op) && operands.size() == 3 && to.IsQuantized(operands[2])) {
      CheckBiasScale(to.TypeOf(operands[0]), to.TypeOf(operands[1]), to.TypeOf(operands[2]),
                     result.quantization->scales.front());
      operands[2] = Reinterpret(to, operands[2], std::nullopt);
    }
    attributes.Set(Attr::kQuantization, result.quantization);
    return to.Add(op, std::move(operands), std::move(attributes));
  }
  if (spec.quantized == Quantized::kCarried) {
    if (kPickAnElement.contains(op) && IsPerTensor(result.quantization)) {
      for (ValueId& operand : data) operand = Represented(to, operand, result);
    }
    const TensorType x = to.TypeOf(data.front());
    const bool alike = std::ranges::all_of(
        data, [&](ValueId id) { return to.TypeOf(id).WithShape(x.shape) == x; });
    if (alike && IsPerTensor(x.quantization) && spec.Admits(x)) {
      return Represented(to, to.Add(op, std::move(operands), std::move(attributes)), result);
    }
  }
  return Represented(to, ComputeInFloats(to, op, std::move(operands), std::move(attributes)),
                     result);
}

ValueId Clamped(Importer& to, ValueId x, double low, double high) {
  if (std::isinf(low) && std::isinf(high)) return x;
  if (low == 0 && std::isinf(high) && !to.IsQuantized(x)) return to.Add(Op::kRelu, {x});
  return to.Add(Op::kClamp, {x, ScalarLike(to, x, low), ScalarLike(to, x, high)});
}

ValueId MatMul(Importer& to, ValueId a, ValueId b, const DeclaredType& result) {
  Ints added;
  if (to.RankOf(a) == 1) {
    a = Unsqueeze(to, a, {0});
    added.push_back(-2);
  }
  if (to.RankOf(b) == 1) {
    b = Unsqueeze(to, b, {1});
    added.push_back(-1);
  }
  const ValueId product = Compute(to, Op::kMatMul, {a, b}, {}, result);
  return added.empty() ? product : Squeeze(to, product, added);
}

ValueId Stack(Importer& to, std::vector<ValueId> pieces, int64_t axis, const DeclaredType& result) {
  if (pieces.empty()) Fail("there is nothing to stack");
  axis = PositiveAxis(axis, to.RankOf(pieces.front()) + 1);
  for (ValueId& piece : pieces) piece = Unsqueeze(to, piece, {axis});
  return Compute(to, Op::kConcat, std::move(pieces), {{Attr::kAxis, axis}}, result);
}

ValueId OneHot(Importer& to, ValueId indices, int64_t depth, int64_t axis, ValueId on,
               ValueId off) {
  axis = PositiveAxis(axis, to.RankOf(indices) + 1);
  Shape shape(to.RankOf(indices) + 1, 1);
  shape[axis] = depth;
  ValidateShape(shape);
  const Ints places(std::from_range, std::views::iota(int64_t{0}, depth));
  const ValueId hit = to.Add(Op::kEqual, {Unsqueeze(to, Cast(to, indices, DType::kI64), {axis}),
                                          IntsConstant(to, places, shape, DType::kI64)});
  return to.Add(Op::kWhere, {hit, Reshape(to, on, {}), Reshape(to, off, {})});
}

}  // namespace lockstep::runtime
