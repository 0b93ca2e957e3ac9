#include "reference/intervals/bounds.h"

#include <algorithm>
#include <ranges>

#include "reference/intervals/matching.h"
#include "reference/intervals/offsets.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

template <class Real>
Intervals<Real> PointsOf(const Tensor& tensor) {
  const auto point = [](Real x) { return Interval<Real>::Of(x); };
  return {std::from_range, ReadScalars<Real>(tensor) | std::views::transform(point)};
}

template <class To, class From>
Intervals<To> Converted(Intervals<From> intervals) {
  if constexpr (std::same_as<To, From>) {
    return intervals;
  } else {
    Intervals<To> converted(intervals.size());
    std::ranges::transform(intervals, converted.begin(), ConvertInterval<To, From>);
    return converted;
  }
}

template <class Real>
Real PickFrom(const Interval<Real>& x, DType dtype) {
  if (!x.HasNumbers()) return kNaN<Real>;
  if (!std::isfinite(x.lo) || !std::isfinite(x.hi)) return std::clamp<Real>(1, x.lo, x.hi);
  return HasFloatScalars(dtype) ? x.Middle() : std::floor(x.Middle());
}

}  // namespace

struct Bounds::Choices {
  // With an axis there is one, whose rows may be permuted.
  std::vector<Bounds> alternatives;
  std::optional<int64_t> axis;
};

Bounds::Bounds(const Tensor& tensor) : type_(tensor.type()) {
  if (NeedsExtendedPrecision(type_.dtype)) {
    intervals_ = std::make_shared<Storage>(PointsOf<Scalar>(tensor));
  } else {
    intervals_ = std::make_shared<Storage>(PointsOf<double>(tensor));
  }
}

template <class Real>
Bounds::Bounds(TensorType type, Intervals<Real> intervals) : type_(std::move(type)) {
  if (NeedsExtendedPrecision(type_.dtype)) {
    intervals_ = std::make_shared<Storage>(Converted<Scalar>(std::move(intervals)));
  } else {
    intervals_ = std::make_shared<Storage>(Converted<double>(std::move(intervals)));
  }
}

template Bounds::Bounds(TensorType, Intervals<double>);
template Bounds::Bounds(TensorType, Intervals<Scalar>);

Interval<Scalar> Bounds::At(int64_t index) const {
  return Visit([&](const auto& intervals) {
    Interval<Scalar> x = ConvertInterval<Scalar>(intervals[index]);
    // Storing an end as a double can put it on a tie, which must not round to a value outside.
    const Interval<Scalar> nearest = OnValuesOf(type_.dtype, x);
    if (nearest.lo < x.lo) x.lo = std::nextafter(x.lo, x.hi);
    if (nearest.hi > x.hi) x.hi = std::nextafter(x.hi, x.lo);
    return OnValuesOf(type_.dtype, x);
  });
}

Bounds Bounds::InAnyOrderAlong(int64_t axis) const {
  if (type_.element_count() == 0) return *this;
  Bounds hulls = Visit([&]<class Real>(Intervals<Real> intervals) {
    const auto [starts, members] = reference::GroupsAlong(type_.shape, {axis});
    for (int64_t start : starts) {
      Interval<Real> hull;
      for (int64_t member : members) hull.Include(intervals[start + member]);
      for (int64_t member : members) intervals[start + member] = hull;
    }
    return Bounds(type_, std::move(intervals));
  });
  hulls.choices_ = std::make_shared<Choices>(Choices{{*this}, axis});
  return hulls;
}

Bounds Bounds::Or(std::vector<Bounds> others) const {
  Bounds either = *this;
  either.choices_ = std::make_shared<Choices>(Choices{std::move(others)});
  return either;
}

Bounds Bounds::FittedTo(const Tensor& tensor) const {
  if (!choices_) return *this;
  return Visit([&]<class Real>(Intervals<Real> fitted) {
    const std::vector<Real> scalars = ReadScalars<Real>(tensor);
    for (const Bounds& alternative : choices_->alternatives) {
      const Intervals<Real>& other = *alternative.StoredAs<Real>();
      if (choices_->axis) {
        const auto rows = reference::GroupsAlong(type_.shape, {*choices_->axis});
        fitted = reference::MatchedInRows(other, scalars, rows);
        continue;
      }
      for (size_t i = 0; i < scalars.size(); ++i) {
        if (other[i].Contains(scalars[i])) fitted[i] = other[i];
      }
    }
    return Bounds(type_, std::move(fitted));
  });
}

std::vector<int64_t> Bounds::Violations(const Tensor& tensor) const {
  return FittedTo(tensor).Visit([&]<class Real>(const Intervals<Real>& intervals) {
    const std::vector<Real> scalars = ReadScalars<Real>(tensor);
    std::vector<int64_t> violations;
    for (int64_t i = 0; i < std::ssize(scalars); ++i) {
      if (!intervals[i].Contains(scalars[i])) violations.push_back(i);
    }
    return violations;
  });
}

Tensor Bounds::Representative() const {
  const Bounds& chosen = choices_ ? choices_->alternatives.front() : *this;
  return chosen.Visit([&]<class Real>(const Intervals<Real>& intervals) {
    std::vector<Real> scalars(intervals.size());
    std::ranges::transform(intervals, scalars.begin(),
                           [&](const Interval<Real>& x) { return PickFrom(x, type_.dtype); });
    return MakeTensor(type_, scalars);
  });
}

std::string ToString(const Interval<Scalar>& interval, DType dtype) {
  if (!interval.HasNumbers()) return "nan";
  const auto anything = Interval<Scalar>::Anything(dtype);
  if (anything.Within(interval) && anything.nan == interval.nan) return "anything";
  const std::string hi = ScalarToString(interval.hi, dtype);
  const std::string numbers = interval.lo == interval.hi
                                  ? hi
                                  : StrFormat("[{}, {}]", ScalarToString(interval.lo, dtype), hi);
  return interval.nan ? numbers + " or nan" : numbers;
}

}  // namespace lockstep
