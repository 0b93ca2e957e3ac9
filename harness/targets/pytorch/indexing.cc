#include <ATen/Functions.h>

#include <algorithm>
#include <array>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

// Wrapping serves negative indices, and picks something for those that are out of range.
at::Tensor FromStart(const at::Tensor& indices, int64_t length) {
  return indices.to(at::kLong).remainder(std::max<int64_t>(length, 1));
}

// With the axes that the rows of indices pick on made into one.
at::Tensor Slices(const Call& call) { return call.x().flatten(0, call.in.back().size(-1) - 1); }

at::Tensor SliceNumbers(const Call& call) {
  const at::Tensor& rows = call.in.back();
  at::Tensor numbers = at::zeros_like(rows.select(-1, 0), at::kLong);
  for (int64_t axis = 0; axis < rows.size(-1); ++axis) {
    const int64_t length = call.x().size(axis);
    numbers = numbers.mul(length).add(FromStart(rows.select(-1, axis), length));
  }
  return numbers;
}

at::Tensor Take(const at::Tensor& x, int64_t axis, const at::Tensor& indices) {
  Shape shape = x.sizes().vec();
  shape.insert_range(shape.erase(shape.begin() + axis), indices.sizes());
  return x.index_select(axis, indices.flatten()).reshape(shape);
}

at::Tensor Scatter(const at::Tensor& x, int64_t axis, const at::Tensor& indices,
                   const at::Tensor& updates, const Attributes& attributes) {
  constexpr std::array kNames = {"", "sum", "prod", "amax", "amin"};
  const auto reduction = attributes.Chosen<Reduction>(Attr::kReduction);
  if (reduction == Reduction::kNone) return at::scatter(x, axis, indices, updates);
  return at::scatter_reduce(x, axis, indices, updates, kNames[static_cast<size_t>(reduction)]);
}

}  // namespace

at::Tensor Gather(const Call& call) {
  return Take(call.x(), call.axis(), FromStart(call.in[1], call.x().size(call.axis())));
}

at::Tensor GatherElements(const Call& call) {
  return at::gather(call.x(), call.axis(), FromStart(call.in[1], call.x().size(call.axis())));
}

at::Tensor GatherNd(const Call& call) { return Take(Slices(call), 0, SliceNumbers(call)); }

at::Tensor ScatterElements(const Call& call) {
  return Scatter(call.x(), call.axis(), FromStart(call.in[2], call.x().size(call.axis())),
                 call.in[1], call.attributes);
}

at::Tensor ScatterNd(const Call& call) {
  const at::Tensor slices = Slices(call);
  const at::Tensor numbers = SliceNumbers(call);
  Shape shape = slices.sizes().vec();
  shape[0] = numbers.numel();
  Shape column(shape.size(), 1);
  column[0] = shape[0];
  return Scatter(slices, 0, numbers.reshape(column).expand(shape), call.in[1].reshape(shape),
                 call.attributes)
      .reshape(call.x().sizes());
}

}  // namespace lockstep::pytorch
