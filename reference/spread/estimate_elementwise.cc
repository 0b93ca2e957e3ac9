// Operators that work on one element at a time, or only move elements.
#include <algorithm>
#include <cmath>
#include <functional>

#include "reference/intervals/offsets.h"
#include "reference/spread/estimate.h"
#include "specs/types/number_format.h"

namespace lockstep::reference {
namespace {

// An operand that is stretched to the result's shape, a row of the last axis at a time.
class StretchedRows {
 public:
  StretchedRows(const EstimateCall& call, size_t operand) : values_(call.operands[operand].values) {
    Shape from = call.operands[operand].type.shape;
    Shape to = call.result.shape;
    const int64_t length = from.empty() ? 1 : from.back();
    step_ = length == 1 ? 0 : 1;
    if (!from.empty()) from.pop_back();
    if (!to.empty()) to.pop_back();
    starts_ = BroadcastOffsets(from, to);
    for (int64_t& start : starts_) start *= length;
  }

  auto Row(size_t row) const {
    return [first = &values_[starts_[row]], step = step_](size_t i) { return first[i * step]; };
  }

 private:
  std::span<const double> values_;
  Ints starts_;
  size_t step_;
};

// A budget is a largest error, so a usual one is taken as half of it.
Estimate WithBudget(const EstimateCall& call, std::vector<double> values) {
  return {.values = std::move(values), .relative_error = call.accuracy.ulps * call.Roundoff()};
}

template <size_t... kOperand>
Estimate MapElements(const EstimateCall& call, auto function) {
  const std::array operands = {StretchedRows(call, kOperand)...};
  std::vector<double> y(call.result.element_count());
  const size_t length = call.result.shape.empty() ? 1 : call.result.shape.back();
  for (size_t row = 0; row < y.size() / length; ++row) {
    const std::array rows = {operands[kOperand].Row(row)...};
    for (size_t i = 0; i < length; ++i) y[row * length + i] = function(rows[kOperand](i)...);
  }
  return WithBudget(call, std::move(y));
}

Estimate MapOne(const EstimateCall& call, auto function) { return MapElements<0>(call, function); }
Estimate MapTwo(const EstimateCall& call, auto function) {
  return MapElements<0, 1>(call, function);
}

Estimate Picked(const EstimateCall& call, const Ints& offsets) {
  std::vector<double> y(offsets.size());
  std::ranges::transform(offsets, y.begin(), [&](int64_t at) { return call.x().values[at]; });
  return {std::move(y)};
}

// The result may be 0 where the exponential leaves the normal range.
Estimate EstimateSigmoid(const EstimateCall& call) {
  Estimate y = MapOne(call, [](double x) { return 1 / (1 + std::exp(-x)); });
  if (call.wants_errors) y.errors.assign(y.values.size(), FormatOf(call.result.dtype).min_normal);
  return y;
}

Estimate EstimateDequantize(const EstimateCall& call) {
  const auto& [scales, zero_points, axis] = *call.x().type.quantization;
  const auto x = call.x().values;
  const size_t run = axis ? StridesOf(call.result.shape)[*axis] : x.size();
  std::vector<double> y(x.size());
  for (size_t first = 0; first < x.size(); first += run) {
    const size_t pair = first / run % scales.size();
    const auto zero = static_cast<double>(zero_points[pair]);
    for (size_t i = first; i < first + run; ++i) y[i] = (x[i] - zero) * scales[pair];
  }
  return {std::move(y)};
}

}  // namespace

// NaN must reach the result, since it stands for any number.
std::optional<Estimate> EstimateElementwise(const EstimateCall& call) {
  const DType from = call.x().type.dtype;
  const DType to = call.result.dtype;
  // clang-format off
  switch (call.node.op) {
    case Op::kNeg: return MapOne(call, std::negate());
    case Op::kRelu: return MapOne(call, [](double x) { return x < 0 ? 0 : x; });
    case Op::kSqrt: return MapOne(call, [](double x) { return std::sqrt(x); });
    case Op::kExp: return MapOne(call, [](double x) { return std::exp(x); });
    case Op::kErf: return MapOne(call, [](double x) { return std::erf(x); });
    case Op::kTanh: return MapOne(call, [](double x) { return std::tanh(x); });
    case Op::kSigmoid: return EstimateSigmoid(call);
    case Op::kAdd: return MapTwo(call, std::plus());
    case Op::kSub: return MapTwo(call, std::minus());
    case Op::kMul: return MapTwo(call, std::multiplies());
    case Op::kDiv: return MapTwo(call, std::divides());
    // clang-format on
    case Op::kPow:
      return MapTwo(call, [](double a, double b) { return b == 2 ? a * a : std::pow(a, b); });
    case Op::kWhere:
      return MapElements<0, 1, 2>(call, [](double condition, double a, double b) {
        if (std::isnan(condition)) return condition;
        return condition != 0 ? a : b;
      });
    case Op::kCast:
      if (!kFloats.contains(to) && (HasFloatScalars(from) || !kIntegers.contains(to))) break;
      return MapOne(call, std::identity());
    case Op::kBroadcast:
      return MapOne(call, std::identity());
    case Op::kTranspose:
      return Picked(call, TransposedOffsets(call.x().type.shape,
                                            call.node.attributes.List(Attr::kPermutation)));
    case Op::kDequantize:
      if (call.accuracy.ulps > 0) break;
      return EstimateDequantize(call);
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace lockstep::reference
