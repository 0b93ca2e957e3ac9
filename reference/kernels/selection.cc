// Operators that pick elements by their order.
#include <algorithm>
#include <compare>
#include <functional>
#include <numeric>

#include "reference/intervals/offsets.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {
namespace {

// A place in the order in which elements are picked: lower keys first.
template <class Real>
struct Key {
  // Puts NaN before (-1) or after (1) the numbers (0).
  int nan_rank;
  Real number;

  auto operator<=>(const Key&) const = default;
};

// The earliest and the latest key that an element may have.
template <class Real>
struct KeyRange {
  Key<Real> earliest;
  Key<Real> latest;
};

struct Order {
  bool greatest_first;
  bool nan_first;

  template <class Real>
  KeyRange<Real> KeysOf(const Interval<Real>& element) const {
    const Interval<Real> x = greatest_first ? -element : element;
    const Key<Real> nan = {nan_first ? -1 : 1, 0};
    if (!x.HasNumbers()) return {nan, nan};
    const KeyRange<Real> numbers = {{0, x.lo}, {0, x.hi}};
    if (!x.nan) return numbers;
    return {std::min(numbers.earliest, nan), std::max(numbers.latest, nan)};
  }

  template <class Real>
  Interval<Real> Between(const Key<Real>& earliest, const Key<Real>& latest) const {
    if (earliest.nan_rank != 0 && earliest == latest) return {.nan = true};
    const Interval<Real> x = {earliest.nan_rank == 0 ? earliest.number : -kInf<Real>,
                              latest.nan_rank == 0 ? latest.number : kInf<Real>,
                              earliest.nan_rank != latest.nan_rank};
    return greatest_first ? -x : x;
  }
};

// Each element's key and then its index, which breaks ties; sorted.
template <class Real>
std::vector<std::pair<Key<Real>, int64_t>> Ranking(const std::vector<KeyRange<Real>>& row,
                                                   Key<Real> KeyRange<Real>::* end, int64_t k) {
  std::vector<std::pair<Key<Real>, int64_t>> ranking;
  ranking.reserve(row.size());
  for (const KeyRange<Real>& keys : row) ranking.emplace_back(keys.*end, ranking.size());
  std::partial_sort(ranking.begin(), ranking.begin() + k, ranking.end());
  return ranking;
}

// The element picked r-th lies between the r-th of the earliest keys and the r-th of the latest,
// and it can be any element whose own keys reach into that range.
template <class Real>
void Pick(Call<Real>& call, Order order, int64_t k, Intervals<Real>* values,
          Intervals<Real>& indices) {
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  Shape picked_shape = call.x().shape;
  picked_shape[axis] = k;
  const Groups from = GroupsAlong(call.x().shape, {axis});
  const Groups to = GroupsAlong(picked_shape, {axis});
  std::vector<KeyRange<Real>> row(from.members.size());
  for (size_t g = 0; g < from.starts.size(); ++g) {
    const auto element = [&](int64_t member) { return call.x().values[from.starts[g] + member]; };
    // Comparisons with one NaN can put all the rest out of order.
    const bool is_unordered =
        call.accuracy.unspecified_nan &&
        std::ranges::any_of(from.members, [&](int64_t member) { return element(member).nan; });
    std::ranges::transform(from.members, row.begin(), [&](int64_t member) {
      return order.KeysOf(is_unordered ? Interval<Real>::Anything(call.dtype) : element(member));
    });
    const auto earliest = Ranking(row, &KeyRange<Real>::earliest, k);
    const auto latest = Ranking(row, &KeyRange<Real>::latest, k);
    for (int64_t r = 0; r < k; ++r) {
      const int64_t at = to.starts[g] + to.members[r];
      if (values) (*values)[at] = order.Between(earliest[r].first, latest[r].first);
      for (int64_t i = 0; i < std::ssize(row); ++i) {
        if (std::pair(row[i].earliest, i) <= latest[r] &&
            std::pair(row[i].latest, i) >= earliest[r]) {
          indices[at].Include(static_cast<Real>(i));
        }
      }
    }
  }
}

template <bool kGreatest, class Real>
void ArgExtremum(Call<Real>& call) {
  Pick<Real>(call, {.greatest_first = kGreatest, .nan_first = true}, 1, nullptr, call.y().values);
}

template <class Real>
void TopK(Call<Real>& call) {
  const bool greatest = !call.attributes.Flag(Attr::kSmallest);
  Pick(call, {.greatest_first = greatest, .nan_first = greatest}, call.attributes.Int(Attr::kK),
       &call.results[0].values, call.results[1].values);
}

}  // namespace

std::span<const Kernel> SelectionKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kArgMax, ArgExtremum<true>, ArgExtremum<true>},
      {Op::kArgMin, ArgExtremum<false>, ArgExtremum<false>},
      {Op::kTopK, TopK, TopK},
  });
  return kKernels;
}

}  // namespace lockstep::reference
