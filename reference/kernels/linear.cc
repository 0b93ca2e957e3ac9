#include <algorithm>
#include <ranges>

#include "reference/intervals/offsets.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/large_winograd.h"
#include "reference/kernels/matrix_product.h"
#include "reference/kernels/winograd.h"

namespace lockstep::reference {
namespace {

std::span<const int64_t> BatchOf(const Shape& shape) {
  return std::span(shape).first(shape.size() - 2);
}

// The row-major matrix with one more column at its end.
template <class Real>
Intervals<Real> WithColumn(std::span<const Interval<Real>> matrix, const auto& column) {
  const size_t length = matrix.size() / column.size();
  Intervals<Real> wider;
  for (size_t row = 0; row < column.size(); ++row) {
    wider.append_range(matrix.subspan(row * length, length));
    wider.push_back(column[row]);
  }
  return wider;
}

// A column of ones on the left and a row of biases on the right make the bias one more term, to be
// added in any order.
template <class Real>
void MatMul(Call<Real>& call) {
  const auto& a = call.operands[0];
  const auto& b = call.operands[1];
  auto& y = call.y();
  const int64_t rows = a.shape[a.shape.size() - 2];
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  const Ints a_matrices = BroadcastOffsets(BatchOf(a.shape), BatchOf(y.shape));
  const Ints b_matrices = BroadcastOffsets(BatchOf(b.shape), BatchOf(y.shape));
  Intervals<Real> longer_left;
  Intervals<Real> longer_right;
  for (size_t i = 0; i < a_matrices.size(); ++i) {
    auto left = a.values.subspan(a_matrices[i] * rows * depth, rows * depth);
    auto right = b.values.subspan(b_matrices[i] * depth * columns, depth * columns);
    if (call.operands.size() == 3) {
      left = longer_left = WithColumn(left, Intervals<Real>(rows, Interval<Real>::Of(1)));
      longer_right.assign_range(right);
      longer_right.append_range(call.operands[2].values);
      right = longer_right;
    }
    MatrixProduct(left, right, rows, columns, call.dtype, call.arithmetic,
                  std::span(y.values).subspan(i * rows * columns, rows * columns));
  }
}

// For each image and group, the filters times a matrix that has one column for each window. A last
// row of ones takes in the bias.
template <Taps (*kTaps)(const Window&), class Real>
void Conv(Call<Real>& call) {
  const auto& x = call.x();
  const Shape& weights = call.operands[1].shape;
  const auto kernel = std::span(weights).subspan(2);
  Taps taps = kTaps(WindowOf(x.shape, kernel, call.attributes));
  const int64_t groups = call.attributes.Int(Attr::kGroups);
  const int64_t filters = weights[0] / groups;
  const int64_t channels = weights[1];
  const int64_t channel_size = ElementCount(std::span(x.shape).subspan(2));
  const int64_t window_size = ElementCount(kernel);
  const int64_t positions = taps.positions();
  const Intervals<Real> filter_rows =
      call.operands.size() == 3 ? WithColumn(call.operands[1].values, call.operands[2].values)
                                : Intervals<Real>(std::from_range, call.operands[1].values);
  const int64_t depth = std::ssize(filter_rows) / weights[0];

  // The whole matrix would be the image times the kernel's size, so it is taken a strip at a time.
  // One as large as the filters is worth the work of going over them again.
  constexpr int64_t kSmallMatrix = 1 << 14;
  const int64_t strip = std::max(filters, kSmallMatrix / std::max<int64_t>(depth, 1));
  Intervals<Real> windows;
  Intervals<Real> product;
  for (int64_t first = 0; first < positions; first += strip) {
    const int64_t columns = std::min(strip, positions - first);
    windows.assign(depth * columns, Interval<Real>::Of(1));
    product.resize(filters * columns);
    for (int64_t block = 0; block < x.shape[0] * groups; ++block) {
      const auto image = x.values.subspan(block * channels * channel_size);
      for (int64_t column = 0; column < columns; ++column) {
        for (const auto [k, tap] : std::views::enumerate(taps.At(first + column))) {
          for (int64_t channel = 0; channel < channels; ++channel) {
            windows[(channel * window_size + k) * columns + column] =
                tap >= 0 ? image[channel * channel_size + tap] : Interval<Real>();
          }
        }
      }
      MatrixProduct<Real>(
          std::span(filter_rows).subspan(block % groups * filters * depth, filters * depth),
          windows, filters, columns, call.dtype, call.arithmetic, product);
      for (int64_t filter = 0; filter < filters; ++filter) {
        std::copy_n(&product[filter * columns], columns,
                    &call.y().values[(block * filters + filter) * positions + first]);
      }
    }
  }
}

template <class Real>
void ForwardConv(Call<Real>& call) {
  Conv<Taps::Of>(call);
  AllowForWinograd(call);
  AllowForLargeWinograd(call);
}

}  // namespace

std::span<const Kernel> LinearKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kMatMul, MatMul, MatMul},
      {Op::kConv, ForwardConv, ForwardConv},
      {Op::kConvTranspose, Conv<Taps::OfTransposed>, Conv<Taps::OfTransposed>},
  });
  return kKernels;
}

}  // namespace lockstep::reference
