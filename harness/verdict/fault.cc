#include "harness/verdict/fault.h"

#include <algorithm>

#include "reference/intervals/sharpness.h"

#include <utility>

namespace lockstep {

// An empty tensor has only its dtype and shape to be wrong in, and those are always compared.
bool CouldFail(const Bounds& bounds) {
  return bounds.Visit([&]<class Real>(const Intervals<Real>& intervals) {
    const auto anything = Interval<Real>::Anything(bounds.type().dtype);
    return intervals.empty() ||
           !std::ranges::all_of(intervals, [&](const auto& x) { return anything.Within(x); });
  });
}

bool IsSharp(const Bounds& bounds) {
  const Sharpness sharpness = MeasureSharpness(bounds);
  return 2 * sharpness.vacuous <= sharpness.scalars;
}

std::optional<Fault> Compare(ValueId value, const Bounds& allowed, const Tensor& actual) {
  const TensorType& type = allowed.type();
  if (actual.dtype() != type.dtype || actual.shape() != type.shape) {
    return Fault{.kind = actual.dtype() != type.dtype ? FindingKind::kDType : FindingKind::kShape,
                 .message = StrFormat("gave {} where {} is expected", actual.type(), type),
                 .value = value};
  }
  std::vector<int64_t> positions = allowed.Violations(actual);
  if (positions.empty()) return std::nullopt;
  return Fault{
      .kind = FindingKind::kValue,
      .message = StrFormat("{} of {} values {} outside the allowed range", positions.size(),
                           type.scalar_count(), positions.size() == 1 ? "is" : "are"),
      .value = value,
      .wrong = WrongValues{allowed.FittedTo(actual), actual, std::move(positions)}};
}

}  // namespace lockstep
