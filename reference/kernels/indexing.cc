// Gathers and scatters.
#include <algorithm>
#include <array>

#include "reference/intervals/offsets.h"
#include "reference/kernels/folds.h"

namespace lockstep::reference {
namespace {

// The offsets in x that one gathered element may come from, or one update go to: first + i * stride
// for each i that its index allows. None if an index may be out of range.
struct Places {
  int64_t first = 0;
  int64_t stride = 0;
  int64_t count = 1;

  // Moves along an axis.
  template <class Real>
  Places At(const Interval<Real>& index, int64_t length, int64_t axis_stride) const {
    const Interval<Real> valid = {static_cast<Real>(-length), static_cast<Real>(length - 1)};
    if (count == 0 || !index.Within(valid)) return {.count = 0};
    int64_t lo = (static_cast<int64_t>(index.lo) + length) % length;
    auto span = static_cast<int64_t>(index.hi - index.lo);
    if (index.lo < 0 && index.hi >= 0) {
      lo = 0;
      span = length - 1;
    }
    if (span == 0) return {first + lo * axis_stride, stride, count};
    // With two uncertain indices, the later one's steps pass through all of the earlier one's.
    const int64_t steps = (count - 1) * stride / axis_stride + span;
    return {first + lo * axis_stride, axis_stride, steps + 1};
  }
};

template <class Real>
using Locate = std::vector<Places>(const Call<Real>& call);

template <class Real>
std::vector<Places> AlongAxis(const Call<Real>& call) {
  const Shape& shape = call.x().shape;
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  const int64_t inner = StridesOf(shape)[axis];
  std::vector<Places> places;
  for (int64_t block = 0; block < ElementCount(std::span(shape).first(axis)); ++block) {
    for (const Interval<Real>& index : call.operands.back().values) {
      for (int64_t i = 0; i < inner; ++i) {
        places.push_back(Places{block * shape[axis] * inner + i}.At(index, shape[axis], inner));
      }
    }
  }
  return places;
}

template <class Real>
std::vector<Places> ByElement(const Call<Real>& call) {
  const Shape& shape = call.x().shape;
  const auto& indices = call.operands.back();
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  const Ints strides = StridesOf(shape);
  std::vector<Ints> parts(shape.size());
  for (int64_t a = 0; a < std::ssize(shape); ++a) {
    parts[a] = Steps(0, indices.shape[a], a == axis ? 0 : strides[a]);
  }
  std::vector<Places> places;
  for (int64_t first : SumsOverAxes(parts)) {
    places.push_back(Places{first}.At(indices.values[places.size()], shape[axis], strides[axis]));
  }
  return places;
}

template <class Real>
std::vector<Places> ByRow(const Call<Real>& call) {
  const Shape& shape = call.x().shape;
  const auto& indices = call.operands.back();
  const int64_t depth = indices.shape.back();
  const Ints strides = StridesOf(shape);
  std::vector<Places> places;
  for (int64_t row = 0; row < std::ssize(indices.values); row += depth) {
    Places slice;
    for (int64_t a = 0; a < depth; ++a)
      slice = slice.At(indices.values[row + a], shape[a], strides[a]);
    for (int64_t i = 0; i < strides[depth - 1]; ++i) {
      places.push_back({slice.first + i, slice.stride, slice.count});
    }
  }
  return places;
}

template <class Real, Locate<Real> kLocate>
void Gather(Call<Real>& call) {
  const int parts = ScalarsPerElement(call.dtype);
  auto y = call.y().values.begin();
  for (const auto& [first, stride, count] : kLocate(call)) {
    for (int part = 0; part < parts; ++part, ++y) {
      if (count == 0) *y = Interval<Real>::Anything(call.dtype);
      for (int64_t i = 0; i < count; ++i)
        y->Include(call.x().values[(first + i * stride) * parts + part]);
    }
  }
}

// The group is an element of x, and then its updates.
template <class Real>
Interval<Real> Combine(const Intervals<Real>& group, const Call<Real>& call) {
  const auto updates = std::span(group).subspan(1);
  // clang-format off
  switch (call.attributes.template Chosen<Reduction>(Attr::kReduction)) {
    case Reduction::kNone: return *std::ranges::fold_left_first(updates, Hull<Real>);
    case Reduction::kAdd: return kSum(group, call);
    case Reduction::kMul: return kProduct(group, call);
    case Reduction::kMax: return kMax(group, call);
    case Reduction::kMin: return kMin(group, call);
  }
  // clang-format on
  std::unreachable();
}

template <class Real, Locate<Real> kLocate>
void Scatter(Call<Real>& call) {
  Intervals<Real>& y = call.y().values;
  const std::vector<Places> places = kLocate(call);
  if (std::ranges::any_of(places, [](const Places& to) { return to.count != 1; })) {
    std::ranges::fill(y, Interval<Real>::Anything(call.dtype));
    return;
  }
  std::vector<Intervals<Real>> groups(y.size());
  for (size_t i = 0; i < places.size(); ++i) {
    Intervals<Real>& group = groups[places[i].first];
    if (group.empty()) group.push_back(call.x().values[places[i].first]);
    group.push_back(call.operands[1].values[i]);
  }
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] = groups[i].empty() ? call.x().values[i] : Combine(groups[i], call);
  }
}

}  // namespace

std::span<const Kernel> IndexingKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kGather, Gather<double, AlongAxis>, Gather<Scalar, AlongAxis>},
      {Op::kGatherElements, Gather<double, ByElement>, Gather<Scalar, ByElement>},
      {Op::kGatherNd, Gather<double, ByRow>, Gather<Scalar, ByRow>},
      {Op::kScatterElements, Scatter<double, ByElement>, Scatter<Scalar, ByElement>},
      {Op::kScatterNd, Scatter<double, ByRow>, Scatter<Scalar, ByRow>},
  });
  return kKernels;
}

}  // namespace lockstep::reference
