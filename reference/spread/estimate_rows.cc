// Operators that sum over rows: reductions, softmax and norms.
#include <algorithm>
#include <cmath>

#include "reference/intervals/offsets.h"
#include "reference/spread/estimate.h"
#include "specs/types/number_format.h"

namespace lockstep::reference {
namespace {

// Beyond these, sums and squares may overflow or underflow in f32.
constexpr double kLargestOrdinary = 0x1p50;
constexpr double kLeastOrdinary = 0x1p-50;

struct RowSum {
  double value = 0;
  double error = 0;
};

RowSum SumOfRow(std::span<const double> terms, const EstimateCall& call) {
  RowSum sum;
  double squares = 0;
  for (double term : terms) {
    sum.value += term;
    squares += term * term;
  }
  if (!call.wants_errors) return sum;
  const double u = call.Roundoff();
  const auto count = static_cast<double>(terms.size());
  const auto is_whole = [](double term) { return std::rint(term) == term; };
  if (std::sqrt(count * squares) * u <= 1 && std::ranges::all_of(terms, is_whole)) return sum;
  sum.error = std::max(UsualErrorOfSum(count, squares, sum.value, u),
                       ErrorOfPlainSum(terms) * u / RoundoffOf(DType::kF32));
  return sum;
}

// Calls `visit(row, results, errors)` for each row along the axes. It fills the last two, which
// have one element for a reduction, and else as many as the row.
Estimate OverRows(const EstimateCall& call, const Ints& axes, auto visit) {
  const auto [starts, members] = GroupsAlong(call.x().type.shape, axes);
  Estimate y = {std::vector<double>(call.result.element_count())};
  if (call.wants_errors) y.errors.resize(y.values.size());
  const bool reduces = y.values.size() == starts.size();
  std::vector<double> row(members.size());
  std::vector<double> results(reduces ? 1 : row.size());
  std::vector<double> errors(results.size());
  for (size_t g = 0; g < starts.size(); ++g) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = call.x().values[starts[g] + members[i]];
    visit(row, results, errors);
    for (size_t i = 0; i < results.size(); ++i) {
      const size_t at = reduces ? g : starts[g] + members[i];
      y.values[at] = results[i];
      if (call.wants_errors) y.errors[at] = errors[i];
    }
  }
  return y;
}

Estimate EstimateReduction(const EstimateCall& call) {
  const bool is_mean = call.node.op == Op::kReduceMean;
  Estimate y = OverRows(call, call.node.attributes.List(Attr::kAxes),
                        [&](const auto& row, auto& results, auto& errors) {
                          const RowSum sum = SumOfRow(row, call);
                          const double count = is_mean ? static_cast<double>(row.size()) : 1;
                          results[0] = sum.value / count;
                          errors[0] = sum.error / count;
                          if (is_mean && call.accuracy.divided_terms) {
                            const double largest = std::abs(
                                std::ranges::max(row, {}, [](double x) { return std::abs(x); }));
                            errors[0] += call.Roundoff() * largest;
                          }
                        });
  if (is_mean) y.relative_error = call.Roundoff();
  return y;
}

// The errors are those that softmax.cc bounds: of exp, of rounding x - max, and of the sum.
Estimate EstimateSoftmax(const EstimateCall& call) {
  const double u = call.Roundoff();
  const double flushed = FormatOf(call.result.dtype).min_normal;
  return OverRows(call, {call.node.attributes.Int(Attr::kAxis)},
                  [&](const auto& row, auto& shares, auto& errors) {
                    const double max = std::ranges::max(row);
                    for (size_t i = 0; i < row.size(); ++i) shares[i] = std::exp(row[i] - max);
                    const RowSum sum = SumOfRow(shares, call);
                    const double of_row = u * (call.accuracy.ulps + 1) + sum.error / sum.value;
                    for (size_t i = 0; i < row.size(); ++i) {
                      shares[i] /= sum.value;
                      const double relative = of_row + u * (max - row[i]) / 2;
                      errors[i] = shares[i] == 0 ? 0
                                                 : shares[i] * relative +
                                                       (shares[i] < flushed ? shares[i] : 0);
                    }
                  });
}

// layer_norm, or without `centres` rms_norm.
Estimate EstimateNorm(const EstimateCall& call, bool centres) {
  const Attributes& attributes = call.node.attributes;
  const int64_t axis = attributes.Int(Attr::kAxis);
  const double epsilon = attributes.Real(Attr::kEpsilon);
  const double u = call.Roundoff();
  const auto parameter = [&](size_t operand, size_t i, double neutral) {
    return operand < call.operands.size() ? call.operands[operand].values[i] : neutral;
  };
  const auto normalize = [&](const auto& row, auto& y, auto& errors) {
    const auto count = static_cast<double>(row.size());
    const RowSum sum = centres ? SumOfRow(row, call) : RowSum();
    const double mean = sum.value / count;
    const double mean_error = sum.error / count + u * std::abs(mean);
    for (size_t i = 0; i < row.size(); ++i) y[i] = (row[i] - mean) * (row[i] - mean);
    const RowSum squares = SumOfRow(y, call);
    const double variance = squares.value / count;
    // A running variance passes through the errors of the mean, and E[x^2] - E[x]^2 cancels.
    double variance_error = squares.error / count + 2 * mean_error * std::sqrt(variance);
    if (call.accuracy.variance_from_squares) {
      variance_error += (2 + std::sqrt(count)) * u * mean * mean + 2 * std::abs(mean) * mean_error;
    }
    const double root = std::sqrt(variance + epsilon);
    const double relative = variance_error / (2 * root * root) + u * (2 + call.accuracy.ulps);
    // With a larger error than this in the variance, the result is no longer linear in it.
    const bool is_ordinary = root > kLeastOrdinary && relative < 0x1p-5;
    for (size_t i = 0; i < row.size(); ++i) {
      const double scale = parameter(1, i, 1) / root;
      const double scaled = (row[i] - mean) * scale;
      y[i] = is_ordinary ? scaled + parameter(2, i, 0) : NAN;
      errors[i] = std::abs(scaled) * relative + std::abs(scale) * mean_error +
                  u * std::abs(parameter(2, i, 0));
    }
  };
  return OverRows(call, Steps(axis, call.x().type.rank() - axis, 1), normalize);
}

}  // namespace

std::optional<Estimate> EstimateRows(const EstimateCall& call) {
  const Op op = call.node.op;
  if (!kFloats.contains(call.result.dtype)) return std::nullopt;
  if (op == Op::kSoftmax) return EstimateSoftmax(call);
  const auto is_large = [&](const EstimateCall::Operand& operand) {
    const double most = call.Roundoff() > RoundoffOf(DType::kF32) ? 16 : kLargestOrdinary;
    return std::ranges::any_of(operand.values, [&](double x) { return std::abs(x) > most; });
  };
  if (!OpSet{Op::kReduceSum, Op::kReduceMean, Op::kLayerNorm, Op::kRmsNorm}.contains(op) ||
      std::ranges::any_of(call.operands, is_large)) {
    return std::nullopt;
  }
  return op == Op::kReduceSum || op == Op::kReduceMean ? EstimateReduction(call)
                                                       : EstimateNorm(call, op == Op::kLayerNorm);
}

}  // namespace lockstep::reference
