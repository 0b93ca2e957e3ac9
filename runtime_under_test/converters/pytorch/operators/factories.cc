// Operators that make a tensor out of numbers.
#include <algorithm>
#include <cmath>

#include "runtime_under_test/converters/pytorch/operators.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

ValueId Filled(const Call& c, const Datum& value, const Shape& shape, DType usual) {
  return BroadcastTo(c.to, Converted(c.to, value, c.DTypeOr(usual)), shape);
}

DType DTypeOfNumber(const Call& c, const Datum& number) { return CommonDType(c.to, {&number, 1}); }

ValueId Range(const Call& c) {
  const std::array<Datum, 3> bounds = {c.Has("start") ? c["start"] : 0, c["end"],
                                       c.Has("step") ? c["step"] : 1};
  const DType natural = CommonDType(c.to, bounds);
  const DType dtype = c.DTypeOr(natural);
  const double count = std::ceil((c.Real("end") - c.RealOr("start", 0)) / c.RealOr("step", 1));
  if (std::isnan(count) || count < 0 || count > kMaxElements)
    Fail("a range has {} elements", count);
  const DType wide = kFloats.contains(dtype) ? DType::kF64 : DType::kI64;
  const Term places = WorkingTerm(c.to, Places(c.to, {static_cast<int64_t>(count)}), wide);
  const Term range =
      places * WorkingTerm(c.to, bounds[2], wide) + WorkingTerm(c.to, bounds[0], wide);
  return c.to.Constant(c.to.Known(range.As(dtype)));
}

// Each half counts from its own end.
ValueId EvenlySpaced(const Call& c) {
  const int64_t count = c.Size("steps");
  const double start = c.Real("start");
  const double end = c.Real("end");
  const double step = (end - start) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  CheckByteCount(count * sizeof(double), "a computed constant");
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    values[i] = i <= (count - 1) / 2 ? start + step * static_cast<double>(i)
                                     : end - step * static_cast<double>(count - 1 - i);
  }
  return RealsConstant(c.to, values, {count}, c.DTypeOr(DType::kF32));
}

ValueId Identity(const Call& c) {
  const Term rows = {c.to, Places(c.to, {c.Int("n"), 1})};
  return rows(Op::kEqual, rows.With(Places(c.to, {c.IntOr("m", c.Int("n"))})))
      .As(c.DTypeOr(DType::kF32));
}

// From a number, a tensor, or nested lists of numbers.
ValueId FromData(const Call& c) {
  Shape shape;
  std::vector items = {c[0]};
  while (!items.empty() && items.front().If<List>()) {
    shape.push_back(std::ssize(ItemsOf(items.front())));
    std::vector<Datum> inner;
    for (const Datum& item : items) inner.append_range(ItemsOf(item));
    items = std::move(inner);
  }
  if (items.empty()) return Filled(c, 0, shape, DType::kF32);
  const DType dtype = c.DTypeOr(DTypeOfNumber(c, items.front()));
  if (shape.empty()) return Converted(c.to, c[0], dtype);
  const Call all = {c.to, c.statement, std::move(items)};
  Ints wholes;
  std::vector<double> reals;
  for (int i = 0; i < std::ssize(all.arguments); ++i) {
    all[0].If<double>() ? reals.push_back(all.Real(i)) : wholes.push_back(all.Int(i));
  }
  return reals.empty() ? IntsConstant(c.to, wholes, shape, dtype)
                       : RealsConstant(c.to, reals, shape, dtype);
}

}  // namespace

Operators FactoryOperators() {
  using enum DType;
  using C = const Call&;
  // What an empty tensor holds is open, so zeros will do.
  // clang-format off
  return {
    {"zeros empty", [](C c) { return Filled(c, 0, c.IntList(0), kF32); }},
    {"empty_strided empty_permuted", [](C c) { return Filled(c, 0, c.IntList(0), kF32); }, Sharing::kNoneInAnyOrder},
    {"ones", [](C c) { return Filled(c, 1, c.IntList(0), kF32); }},
    {"full", [](C c) { return Filled(c, c[1], c.IntList(0), DTypeOfNumber(c, c[1])); }},
    {"zeros_like empty_like zero", [](C c) { return Filled(c, 0, c.shape(), c.dtype()); }},
    {"ones_like", [](C c) { return Filled(c, 1, c.shape(), c.dtype()); }},
    {"full_like fill copy", [](C c) { return Filled(c, c[1], c.shape(), c.dtype()); }},
    {"new_zeros new_empty", [](C c) { return Filled(c, 0, c.IntList(1), c.dtype()); }},
    {"new_ones", [](C c) { return Filled(c, 1, c.IntList(1), c.dtype()); }},
    {"new_full", [](C c) { return Filled(c, c[2], c.IntList(1), c.dtype()); }},
    {"scalar_tensor", [](C c) { return Filled(c, c[0], {}, kF32); }},
    {"prim::NumToTensor", [](C c) { return Filled(c, c[0], {}, c[0].If<double>() ? kF64 : DTypeOfNumber(c, c[0])); }},
    {"tensor", FromData},
    {"as_tensor", FromData, Sharing::kUnknown},
    {"arange", Range},
    {"linspace", EvenlySpaced},
    {"eye", Identity},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
