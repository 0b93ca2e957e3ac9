#pragma once

#include "reference/intervals/offsets.h"
#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// Replaces each row along the axes by what `normalize` makes of it.
template <class Real>
void ForEachRow(Call<Real>& call, const Ints& axes, auto normalize) {
  const auto [starts, members] = GroupsAlong(call.x().shape, axes);
  Intervals<Real> row(members.size());
  for (int64_t start : starts) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = call.x().values[start + members[i]];
    normalize(row);
    for (size_t i = 0; i < row.size(); ++i) call.y().values[start + members[i]] = row[i];
  }
}

// For each term, the sum of all the others. Subtracting it from the total would cancel.
template <class Real>
Intervals<Real> SumsOfOthers(const Intervals<Real>& terms) {
  Intervals<Real> others(terms.size());
  Interval<Real> before = {0, 0};
  for (size_t i = 0; i < terms.size(); ++i) {
    others[i] = before;
    before = {before.lo + terms[i].lo, before.hi + terms[i].hi};
  }
  Interval<Real> after = {0, 0};
  for (size_t i = terms.size(); i-- > 0;) {
    others[i] = {others[i].lo + after.lo, others[i].hi + after.hi};
    after = {after.lo + terms[i].lo, after.hi + terms[i].hi};
  }
  return others;
}

inline Ints AxesFrom(int64_t axis, const Shape& shape) {
  return Steps(axis, std::ssize(shape) - axis, 1);
}

// No partial product of factors of these sizes is larger, in any order. It also bounds how much the
// later factors can scale up what an earlier product has lost to underflow.
template <class Real>
Real Reach(std::initializer_list<Real> sizes) {
  Real reach = 1;
  for (Real size : sizes) reach *= std::max<Real>(size, 1);
  return reach;
}

// An element of an optional operand.
template <class Real>
Interval<Real> ParameterOr(const Call<Real>& call, size_t operand, size_t index, int neutral) {
  return operand < call.operands.size() ? call.operands[operand].values[index]
                                        : Interval<Real>::Of(neutral);
}

}  // namespace lockstep::reference
