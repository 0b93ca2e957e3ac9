// Operators along axes: reductions, scans, softmax and ranking.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// No axes stand for all of them.
Ints ReducedAxes(const Call& c) {
  const Ints named = c.IntList("dim");
  if (named.empty() || c.rank() == 0)
    return {std::from_range, std::views::iota(int64_t{0}, c.rank())};
  return PositiveAxes(named, c.rank());
}

Term Reduce(const Call& c, Op op, const Term& x) {
  return x.Reduced(op, ReducedAxes(c), c.Flag("keepdim"));
}

ValueId ReduceIn(const Call& c, Op op, DType dtype) {
  return Reduce(c, op, {c.to, Converted(c.to, c[0], dtype)}).id;
}

DType SumDType(const Call& c) {
  return c.DTypeOr(HasFloatScalars(c.dtype()) ? c.dtype() : DType::kI64);
}

// Here no axes stand for none, and u8 stays u8.
ValueId Quantified(const Call& c, Op op) {
  const Term truths = {c.to, Converted(c.to, c[0], DType::kBool)};
  const DType dtype = c.dtype() == DType::kU8 ? DType::kU8 : DType::kBool;
  if (c.Has("dim") && c.IntList("dim").empty()) return truths.As(dtype);
  if (ElementCount(c.shape()) > 0) return Reduce(c, op, truths).As(dtype);
  const Term none = Reduce(c, op == Op::kReduceMax ? Op::kReduceSum : Op::kReduceProd,
                           truths.With(truths.As(DType::kU8)));
  return none.As(dtype);
}

// The graph's operators need an axis, even at rank 0.
ValueId WithAnAxis(const Call& c, DType dtype) {
  const ValueId x = Converted(c.to, c[0], dtype);
  return c.rank() == 0 ? Reshape(c.to, x, {1}) : x;
}

ValueId WithoutThatAxis(const Call& c, ValueId y) {
  return c.rank() == 0 ? Reshape(c.to, y, {}) : y;
}

ValueId AlongDim(const Call& c, Op op, DType dtype) {
  return WithoutThatAxis(c, c.to.Add(op, {WithAnAxis(c, dtype)}, {{Attr::kAxis, c.Axis()}}));
}

template <Op kOp>
ValueId Softmax(const Call& c) {
  return AlongDim(c, kOp, c.DTypeOr(c.Flag("half_to_float") ? DType::kF32 : c.dtype()));
}

DType RankedDType(const Call& c) { return c.dtype() == DType::kBool ? DType::kU8 : c.dtype(); }

template <Op kOp>
ValueId IndexOfExtreme(const Call& c) {
  const ValueId x = WithAnAxis(c, RankedDType(c));
  const bool keep = c.Flag("keepdim");
  if (c.Has("dim")) {
    return WithoutThatAxis(c,
                           c.to.Add(kOp, {x}, {{Attr::kAxis, c.Axis()}, {Attr::kKeepDims, keep}}));
  }
  const ValueId index = c.to.Add(kOp, {Reshape(c.to, x, {-1})}, {{Attr::kAxis, 0}});
  return Reshape(c.to, index, Shape(keep ? c.rank() : 0, 1));
}

// Of two tensors, of a whole one, or along an axis and with its indices.
template <Op kOfTwo, Op kReduction, Op kIndex>
Datum Extreme(const Call& c) {
  if (c.Has("other")) {
    const DType dtype = CommonDType(c.to, std::array{c[0], c[1]});
    return c.to.Add(kOfTwo, {Converted(c.to, c[0], dtype), Converted(c.to, c[1], dtype)});
  }
  const ValueId values = ReduceIn(c, kReduction, c.dtype());
  return c.Has("dim") ? Datum(MakeList({values, IndexOfExtreme<kIndex>(c)})) : Datum(values);
}

Datum Ranked(const Call& c, int64_t k, bool greatest_first, bool sorted = true) {
  const std::vector<ValueId> results = c.to.AddNode(Op::kTopK, {WithAnAxis(c, RankedDType(c))},
                                                    {{Attr::kAxis, c.Axis()},
                                                     {Attr::kK, k},
                                                     {Attr::kSmallest, !greatest_first},
                                                     {Attr::kSorted, sorted}});
  return MakeList(
      {WithoutThatAxis(c, Cast(c.to, results[0], c.dtype())), WithoutThatAxis(c, results[1])});
}

Datum Sorted(const Call& c) {
  return Ranked(c, c.rank() == 0 ? 1 : c.shape()[c.Axis()], c.Flag("descending"));
}

Term Variance(const Call& c) {
  const Term x = WorkingTerm(c.to, c[0], c.dtype());
  const Ints axes = ReducedAxes(c);
  double count = 1;
  for (int64_t axis : axes) count *= static_cast<double>(c.shape()[axis]);
  const double correction = c.RealOr("correction", c.RealOr("unbiased", 1));
  const Term deviation = x - x.Reduced(Op::kReduceMean, axes);
  return Reduce(c, Op::kReduceSum, deviation * deviation) / std::max(count - correction, 0.0);
}

Datum WithMean(const Call& c, const Term& spread) {
  return MakeList({spread.As(c.dtype()), ReduceIn(c, Op::kReduceMean, c.dtype())});
}

ValueId LogSumExp(const Call& c) {
  const DType dtype = Fractional(c.dtype());
  const Term x = WorkingTerm(c.to, c[0], dtype);
  const Term greatest = x.Reduced(Op::kReduceMax, ReducedAxes(c));
  const Term shift = greatest.Unless(greatest(Op::kAbs)(Op::kEqual, HUGE_VAL), 0);
  const Term sum = Reduce(c, Op::kReduceSum, (x - shift)(Op::kExp));
  return (sum(Op::kLog) + x.With(Reshape(c.to, shift.id, c.to.ShapeOf(sum.id)))).As(dtype);
}

Term NormOfOrder(const Call& c, const Term& x, double order) {
  if (order == 2) return Reduce(c, Op::kReduceSum, x * x)(Op::kSqrt);
  if (order == 1) return Reduce(c, Op::kReduceSum, x(Op::kAbs));
  if (std::isinf(order)) return Reduce(c, order > 0 ? Op::kReduceMax : Op::kReduceMin, x(Op::kAbs));
  if (order == 0) return Reduce(c, Op::kReduceSum, x.Like(1).Unless(x(Op::kEqual, 0), 0));
  return Reduce(c, Op::kReduceSum, x(Op::kAbs)(Op::kPow, order))(Op::kPow, 1 / order);
}

ValueId VectorNorm(const Call& c) {
  const DType dtype = c.DTypeOr(c.dtype());
  const double order = c.RealOr("ord", c.RealOr("p", 2));
  return NormOfOrder(c, WorkingTerm(c.to, c[0], dtype), order).As(dtype);
}

// As if a reduction had been called with these arguments.
Call AlongOneAxis(const Call& c, int64_t axis, bool keep_dims, ValueId x) {
  static const Statement kSchema = {.arguments = {{"self"}, {"dim"}, {"keepdim"}}};
  return {c.to, kSchema, {x, axis, keep_dims}};
}

Term NormAlong(const Call& c, const Term& x, double order, int64_t axis, bool keep_dims) {
  return NormOfOrder(AlongOneAxis(c, axis, keep_dims, x.id), x, order);
}

ValueId CosineSimilarity(const Call& c) {
  const DType dtype = Fractional(CommonDType(c.to, std::array{c[0], c[1]}));
  const Shape shape = BroadcastShapes(c.shape(), c.to.ShapeOf(c.Value(1))).value_or(c.shape());
  const auto unit = [&](int k) {
    const Term x = WorkingTerm(c.to, BroadcastTo(c.to, c.Value(k), shape), dtype);
    return x / NormAlong(c, x, 2, c.Int("dim"), true)(Op::kMaximum, c.Real("eps"));
  };
  const Term products = unit(0) * unit(1);
  return Reduce(AlongOneAxis(c, c.Int("dim"), false, products.id), Op::kReduceSum, products)
      .As(dtype);
}

ValueId Distance(const Call& c, ValueId a, ValueId b) {
  const Term gap = WorkingTerm(c.to, a, c.dtype()) - WorkingTerm(c.to, b, c.dtype());
  return NormAlong(c, gap + c.RealOr("eps", 0), c.Real("p"), -1, c.Flag("keepdim")).As(c.dtype());
}

// The norm is over all axes but `dim`, and over all of them if that is -1.
ValueId WeightNorm(const Call& c) {
  Ints axes(std::from_range, std::views::iota(int64_t{0}, c.rank()));
  if (c.Int("dim") != -1) std::erase(axes, c.Axis());
  const Term v = WorkingTerm(c.to, c[0], c.dtype());
  const Term norm = (v * v).Reduced(Op::kReduceSum, axes)(Op::kSqrt);
  return (v * (WorkingTerm(c.to, c[1], c.dtype()) / norm)).As(c.dtype());
}

// Each round doubles the length of the runs that have been multiplied.
ValueId CumulativeProduct(const Call& c) {
  const DType dtype = SumDType(c);
  const int64_t axis = c.Axis();
  ValueId x = Cast(c.to, WithAnAxis(c, dtype), Working(dtype));
  for (int64_t run = 1; run < c.to.ShapeOf(x)[axis]; run *= 2) {
    const ValueId later = c.to.Add(Op::kMul, {SliceAxis(c.to, x, axis, {.start = run}),
                                              SliceAxis(c.to, x, axis, {.stop = -run})});
    x = c.to.Add(Op::kConcat, {SliceAxis(c.to, x, axis, {.stop = run}), later},
                 {{Attr::kAxis, axis}});
  }
  return WithoutThatAxis(c, Cast(c.to, x, dtype));
}

ValueId CountNonzeros(const Call& c) {
  const Term truths = {c.to, Converted(c.to, c[0], DType::kBool)};
  return Reduce(c, Op::kReduceSum, truths.With(truths.As(DType::kI64))).id;
}

}  // namespace

Operators ReductionOperators() {
  using enum Op;
  using C = const Call&;
  // clang-format off
  return {
    {"sum", [](C c) { return ReduceIn(c, kReduceSum, SumDType(c)); }},
    {"prod", [](C c) { return ReduceIn(c, kReduceProd, SumDType(c)); }},
    {"mean", [](C c) { return ReduceIn(c, kReduceMean, c.DTypeOr(c.dtype())); }},
    {"amax", [](C c) { return ReduceIn(c, kReduceMax, c.dtype()); }},
    {"amin", [](C c) { return ReduceIn(c, kReduceMin, c.dtype()); }},
    {"aminmax", [](C c) { return Datum(MakeList({ReduceIn(c, kReduceMin, c.dtype()), ReduceIn(c, kReduceMax, c.dtype())})); }},
    {"count_nonzero", CountNonzeros},
    {"any", [](C c) { return Quantified(c, kReduceMax); }},
    {"all", [](C c) { return Quantified(c, kReduceMin); }},
    {"max", Extreme<kMaximum, kReduceMax, kArgMax>},
    {"min", Extreme<kMinimum, kReduceMin, kArgMin>},
    {"argmax", IndexOfExtreme<kArgMax>},
    {"argmin", IndexOfExtreme<kArgMin>},
    {"topk", [](C c) { return Ranked(c, c.Int("k"), c.Flag("largest"), c.Flag("sorted")); }},
    {"sort", Sorted},
    {"argsort", [](C c) -> Datum { return ItemsOf(Sorted(c))[1]; }},
    {"cumsum", [](C c) { return AlongDim(c, kCumSum, SumDType(c)); }},
    {"cumprod", CumulativeProduct},
    {"softmax _softmax special_softmax", Softmax<kSoftmax>},
    {"log_softmax _log_softmax special_log_softmax", Softmax<kLogSoftmax>},
    {"var", [](C c) { return Variance(c).As(c.dtype()); }},
    {"std", [](C c) { return Variance(c)(kSqrt).As(c.dtype()); }},
    {"var_mean", [](C c) { return WithMean(c, Variance(c)); }},
    {"std_mean", [](C c) { return WithMean(c, Variance(c)(kSqrt)); }},
    {"logsumexp", LogSumExp},
    {"norm linalg_vector_norm frobenius_norm", VectorNorm},
    {"cosine_similarity", CosineSimilarity},
    {"pairwise_distance", [](C c) { return Distance(c, c.x(), c.Value(1)); }},
    {"cdist _cdist_forward", [](C c) { return Distance(c, Unsqueeze(c.to, c.x(), {-2}), Unsqueeze(c.to, c.Value(1), {-3})); }},
    {"_weight_norm", WeightNorm},
    {"_weight_norm_interface", [](C c) { return Datum(MakeList({WeightNorm(c), Unavailable{"the norms that it saves"}})); }},
    {"linalg_norm", [](C c) {
       if (c.Has("ord") && ReducedAxes(c).size() > 1) Fail("unsupported: a norm of matrices");
       return VectorNorm(c);
     }},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
