// Matmuls and convolutions.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "reference/intervals/offsets.h"
#include "reference/spread/estimate.h"
#include "reference/spread/tiled_product.h"
#include "specs/ops/operand_types.h"
#include "specs/types/number_format.h"

namespace lockstep::reference {
namespace {

double LargestOf(std::span<const double> values) {
  double largest = 0;
  for (double x : values) largest = std::max(largest, std::abs(x));
  return largest;
}

bool AreWhole(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::rint(x) == x; });
}

// The sums of the squares of the left factor's rows, and of the right factor's columns.
std::pair<std::vector<double>, std::vector<double>> SquaresOfLines(const Factors& factors) {
  const auto& [left, right, rows, depth, columns] = factors;
  std::vector<double> of_rows(rows);
  std::vector<double> of_columns(columns);
  for (size_t k = 0; k < depth; ++k) {
    const double* line = &right[k * columns];
    for (size_t column = 0; column < columns; ++column)
      of_columns[column] += line[column] * line[column];
  }
  for (size_t row = 0; row < rows; ++row) {
    for (double x : left.subspan(row * depth, depth)) of_rows[row] += x * x;
  }
  return {std::move(of_rows), std::move(of_columns)};
}

// Multiplies the matrices that a product is made of, and estimates the errors.
class ProductEstimator {
 public:
  // `weights_are_left` holds for a convolution.
  ProductEstimator(const EstimateCall& call, bool weights_are_left)
      : call_(call),
        weights_are_left_(weights_are_left),
        y_{std::vector<double>(call.result.element_count())} {
    if (call.wants_errors && kFloats.contains(call.result.dtype)) PrepareForErrors();
  }

  // The product goes to the result's elements from `first` on, with rows `stride` apart. Row or
  // column i, whichever is the weights', gets the bias `first_bias + i`.
  void Multiply(const Factors& factors, size_t first, size_t stride, size_t first_bias) {
    MultiplyInTiles(factors, &y_.values[first], stride);
    const auto bias_of = [&](size_t row, size_t column) {
      const size_t at = first_bias + (weights_are_left_ ? row : column);
      return call_.operands.size() == 3 ? call_.operands[2].values[at] : 0;
    };
    if (!y_.errors.empty()) EstimateErrors(factors, first, stride);
    for (size_t row = 0; call_.operands.size() == 3 && row < factors.rows; ++row) {
      for (size_t column = 0; column < factors.columns; ++column) {
        const size_t at = first + row * stride + column;
        const double bias = bias_of(row, column);
        y_.values[at] += bias;
        // A sum that starts from the bias holds it in every partial sum.
        if (!y_.errors.empty()) y_.errors[at] += std::abs(bias) * bias_share_ + bias_error_;
      }
    }
  }

  std::optional<Estimate> Result() && {
    return is_ordinary_ ? std::optional(std::move(y_)) : std::nullopt;
  }

 private:
  void PrepareForErrors() {
    const Accuracy& accuracy = call_.accuracy;
    const auto weights = call_.operands[1].values;
    y_.errors.resize(y_.values.size());
    // Rounding to a step leaves an error that is uniform within half of it.
    const double error_of_step = 1 / std::sqrt(12);
    if (IsDynamicRange(call_.node.attributes)) {
      data_error_ = LargestOf(call_.x().values) / 127 * error_of_step;
    }
    if (call_.quantized_data_step) {
      const double step = call_.quantized_weights_step.value_or(LargestOf(weights) / 127);
      if (!call_.quantized_weights_step) weights_error_ = step * error_of_step;
      bias_error_ = step * *call_.quantized_data_step * error_of_step;
    }
    // Winograd's transforms make the terms larger than the result's own: see winograd.cc.
    if (accuracy.winograd_channels) growth_ = 2;
    if (accuracy.large_winograd_channels) growth_ = 32;
    may_be_exact_ = growth_ == 1 &&
                    std::ranges::all_of(call_.operands, AreWhole, &EstimateCall::Operand::values);
  }

  // The sum of an element's squared terms is taken to be the product of its row's and its column's,
  // over the depth.
  void EstimateErrors(const Factors& factors, size_t first, size_t stride) {
    const auto& [left, right, rows, depth, columns] = factors;
    const auto [of_rows, of_columns] = SquaresOfLines(factors);
    const double u = call_.Roundoff();
    const auto count = static_cast<double>(depth);
    const FloatFormat working =
        FormatOf(u > RoundoffOf(DType::kF32) ? call_.result.dtype : DType::kF32);
    // No partial sum is larger than this.
    const double reach = std::sqrt(LargestOf(of_rows) * LargestOf(of_columns));
    is_ordinary_ = is_ordinary_ && reach * growth_ < working.max / 2;
    const bool is_exact = may_be_exact_ && call_.operands.size() == 2 && reach * u <= 1;
    const double underflow =
        count * (call_.accuracy.flush_subnormals ? working.min_normal : working.min_subnormal);
    // A factor that is folded into the weights rounds them to their dtype again.
    const double folding = RoundoffOf(call_.result.dtype) / 2;
    bias_share_ = u / 2 * std::sqrt(count) + folding;

    const auto squares_of = [&](size_t row, size_t column) {
      return of_rows[row] * of_columns[column] / count;
    };
    const auto usual_error = [&](size_t row, size_t column) {
      const double sum = y_.values[first + row * stride + column];
      return UsualErrorOfSum(count, squares_of(row, column), sum, u);
    };
    const double factor = growth_ * std::max(1.0, PlainErrorOverUsual(factors, usual_error));
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column) {
        const double squares = squares_of(row, column);
        double error = is_exact || squares == 0 ? 0
                                                : factor * usual_error(row, column) +
                                                      folding * std::sqrt(squares) + underflow;
        if (data_error_ + weights_error_ > 0) {
          error +=
              data_error_ * std::sqrt(weights_are_left_ ? of_rows[row] : of_columns[column]) +
              weights_error_ * std::sqrt(weights_are_left_ ? of_columns[column] : of_rows[row]);
        }
        y_.errors[first + row * stride + column] = error;
      }
    }
  }

  // On a few elements that are scattered over the product.
  double PlainErrorOverUsual(const Factors& factors, auto usual_error) const {
    constexpr size_t kMostElements = 32;
    constexpr size_t kPrimeStride = 1'000'003;
    const auto& [left, right, rows, depth, columns] = factors;
    double plain = 0;
    double usual = 0;
    std::vector<double> terms(depth);
    for (size_t i = 0; i < std::min(kMostElements, rows * columns); ++i) {
      const size_t element = i * kPrimeStride % (rows * columns);
      const size_t row = element / columns;
      const size_t column = element % columns;
      for (size_t k = 0; k < depth; ++k)
        terms[k] = left[row * depth + k] * right[k * columns + column];
      plain += std::pow(ErrorOfPlainSum(terms) * call_.Roundoff() / RoundoffOf(DType::kF32), 2);
      usual += std::pow(usual_error(row, column), 2);
    }
    return usual > 0 ? std::sqrt(plain / usual) : 0;
  }

  const EstimateCall& call_;
  bool weights_are_left_;
  Estimate y_;
  bool is_ordinary_ = true;
  bool may_be_exact_ = false;
  double growth_ = 1;
  // Of each element of an operand that may be rounded to 8 bits.
  double data_error_ = 0;
  double weights_error_ = 0;
  double bias_error_ = 0;
  double bias_share_ = 0;
};

std::optional<Estimate> EstimateMatMul(const EstimateCall& call) {
  const auto batch_of = [](const Shape& shape) { return std::span(shape).first(shape.size() - 2); };
  const auto& [a_type, a] = call.operands[0];
  const auto& [b_type, b] = call.operands[1];
  const size_t depth = a_type.shape.back();
  const size_t columns = b_type.shape.back();
  ProductEstimator estimator(call, /*weights_are_left=*/false);
  if (b.size() == depth * columns) {
    estimator.Multiply({a, b, a.size() / depth, depth, columns}, 0, columns, 0);
    return std::move(estimator).Result();
  }
  const size_t rows = a_type.shape[a_type.rank() - 2];
  const Ints a_matrices = BroadcastOffsets(batch_of(a_type.shape), batch_of(call.result.shape));
  const Ints b_matrices = BroadcastOffsets(batch_of(b_type.shape), batch_of(call.result.shape));
  for (size_t i = 0; i < a_matrices.size(); ++i) {
    estimator.Multiply({a.subspan(a_matrices[i] * rows * depth),
                        b.subspan(b_matrices[i] * depth * columns), rows, depth, columns},
                       i * rows * columns, columns, 0);
  }
  return std::move(estimator).Result();
}

// For each image and group, the filters times a matrix that has one column for each window.
std::optional<Estimate> EstimateConv(const EstimateCall& call) {
  constexpr size_t kStrip = 256;
  const auto& [x_type, x] = call.operands[0];
  const auto& [weights_type, weights] = call.operands[1];
  const auto kernel = std::span(weights_type.shape).subspan(2);
  const Window window = WindowOf(x_type.shape, kernel, call.node.attributes);
  Taps taps = call.node.op == Op::kConv ? Taps::Of(window) : Taps::OfTransposed(window);
  const size_t groups = call.node.attributes.Int(Attr::kGroups);
  const size_t filters = weights_type.shape[0] / groups;
  const size_t channels = weights_type.shape[1];
  const size_t channel_size = ElementCount(std::span(x_type.shape).subspan(2));
  const size_t window_size = ElementCount(kernel);
  const size_t depth = channels * window_size;
  const size_t positions = taps.positions();

  ProductEstimator estimator(call, /*weights_are_left=*/true);
  std::vector<double> windows;
  Ints offsets;
  for (size_t first = 0; first < positions; first += kStrip) {
    const size_t columns = std::min(kStrip, positions - first);
    windows.resize(depth * columns);
    offsets.resize(window_size * columns);
    for (size_t column = 0; column < columns; ++column) {
      const auto at = taps.At(static_cast<int64_t>(first + column));
      for (size_t k = 0; k < window_size; ++k) offsets[k * columns + column] = at[k];
    }
    for (size_t block = 0; block < x_type.shape[0] * groups; ++block) {
      for (size_t channel = 0; channel < channels; ++channel) {
        const double* pixels = &x[(block * channels + channel) * channel_size];
        std::ranges::transform(offsets, &windows[channel * offsets.size()],
                               [&](int64_t tap) { return tap >= 0 ? pixels[tap] : 0; });
      }
      const size_t filter = block % groups * filters;
      estimator.Multiply({weights.subspan(filter * depth), windows, filters, depth, columns},
                         block * filters * positions + first, positions, filter);
    }
  }
  return std::move(estimator).Result();
}

std::optional<Estimate> EstimateProduct(const EstimateCall& call) {
  return call.node.op == Op::kMatMul ? EstimateMatMul(call) : EstimateConv(call);
}

}  // namespace

std::optional<Estimate> EstimateProducts(const EstimateCall& call) {
  if (!kWeightedOps.contains(call.node.op)) return std::nullopt;
  const auto& [weights_type, weights] = call.operands[1];
  // Sums of integers are exact in f64 while they stay below 2^53.
  if (!kFloats.contains(call.result.dtype) &&
      LargestOf(call.x().values) * LargestOf(weights) * static_cast<double>(weights.size()) >
          0x1p53) {
    return std::nullopt;
  }
  if (!weights_type.quantization) return EstimateProduct(call);

  const Node dequantize = {Op::kDequantize};
  const TensorType real_type = {DType::kF32, weights_type.shape};
  const std::vector<double> real =
      EstimateElementwise({dequantize, real_type, {}, {call.operands[1]}}).value().values;
  EstimateCall on_floats = {
      call.node, call.result, call.accuracy, {call.x(), {real_type, real}}, call.wants_errors};
  if (call.operands.size() == 3) on_floats.operands.push_back(call.operands[2]);
  return EstimateProduct(on_floats);
}

}  // namespace lockstep::reference
