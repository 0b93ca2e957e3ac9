// Pairs values with the intervals that hold them, where the values may come in any order.
#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "reference/intervals/bounds.h"
#include "reference/intervals/offsets.h"

namespace lockstep::reference {

// The intervals, permuted within each row so that as many as possible hold the value at their
// place. Taken by their upper ends, each gets the least value left that it holds, which leaves the
// most to the rest. NaN counts as above infinity, as it does in top_k.
template <class Real>
Intervals<Real> MatchedInRows(const Intervals<Real>& intervals, const std::vector<Real>& values,
                              const Groups& rows) {
  using Key = std::pair<bool, Real>;
  const auto key_of = [](Real x) { return std::isnan(x) ? Key(true, 0) : Key(false, x); };
  const auto upper_end = [&](const Interval<Real>& x) { return key_of(x.nan ? kNaN<Real> : x.hi); };
  Intervals<Real> matched(intervals.size());
  for (int64_t start : rows.starts) {
    Intervals<Real> row;
    std::multimap<Key, int64_t> places;
    for (int64_t member : rows.members) {
      row.push_back(intervals[start + member]);
      places.emplace(key_of(values[start + member]), start + member);
    }
    std::ranges::stable_sort(row, {}, upper_end);
    Intervals<Real> unmatched;
    for (const Interval<Real>& x : row) {
      const auto least = places.lower_bound(key_of(x.HasNumbers() ? x.lo : kNaN<Real>));
      if (least != places.end() && x.Contains(values[least->second])) {
        matched[places.extract(least).mapped()] = x;
      } else {
        unmatched.push_back(x);
      }
    }
    auto next = unmatched.begin();
    for (const auto& [key, place] : places) matched[place] = *next++;
  }
  return matched;
}

}  // namespace lockstep::reference
