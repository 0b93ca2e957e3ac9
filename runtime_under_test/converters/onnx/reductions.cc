// Operators that reduce, rank or accumulate along axes.
#include <limits>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

class Reducer {
 public:
  explicit Reducer(Call& call)
      : axes_(PositiveAxes(call.FindList("axes", 1).value_or(Ints()), call.rank())),
        keep_dims_(call.Flag("keepdims", true)) {
    if (!call.Flag("noop_with_empty_axes") && axes_.empty()) axes_ = AllAxes(call.rank());
    const Shape shape = call.shape();
    for (int64_t axis : axes_) count_ *= shape[axis];
  }

  int64_t count() const { return count_; }
  Term operator()(Op op, Term x) const { return Reduce(op, x, axes_, keep_dims_); }
  Term Keeping(Op op, Term x) const { return Reduce(op, x, axes_); }

 private:
  Ints axes_;
  bool keep_dims_;
  int64_t count_ = 1;
};

Values Accumulate(Call& call) { return {Reducer(call)(call.op, {call.to, call[0]}).id}; }

// In ONNX, the maximum of no elements is the dtype's lowest value, and the minimum its highest.
Values Extremum(Call& call) {
  const Reducer reduce(call);
  const Term x(call.to, call[0]);
  if (reduce.count() > 0) return {reduce(call.op, x).id};
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double lowest = x.dtype() == DType::kBool ? 0 : -kInfinity;
  const Shape shape = call.to.ShapeOf(reduce(Op::kReduceSum, x.As(DType::kF32)).id);
  return {BroadcastTo(call.to, x.Number(call.op == Op::kReduceMax ? lowest : kInfinity).id, shape)};
}

Values ReduceMean(Call& call) {
  if (kFloats.contains(call.dtype())) return Accumulate(call);
  const Reducer reduce(call);
  if (reduce.count() == 0) Fail("no integer is the mean of nothing");
  const Term sum = reduce(Op::kReduceSum, {call.to, call[0]});
  return {Apply(Op::kTruncDiv, sum, static_cast<double>(reduce.count())).id};
}

template <Term (*kFormula)(Term, const Reducer&)>
Values Composed(Call& call) {
  return {kFormula(Term(call.to, Widened(call.to, call[0])), Reducer(call)).As(call.dtype()).id};
}

Term Real(Term x) { return kFloats.contains(x.dtype()) ? x : x.As(DType::kF64); }
Term L1(Term x, const Reducer& reduce) { return reduce(Op::kReduceSum, Apply(Op::kAbs, x)); }
Term SumSquare(Term x, const Reducer& reduce) { return reduce(Op::kReduceSum, x * x); }
Term L2(Term x, const Reducer& reduce) { return Apply(Op::kSqrt, SumSquare(Real(x), reduce)); }
Term LogSum(Term x, const Reducer& reduce) {
  return Apply(Op::kLog, reduce(Op::kReduceSum, Real(x)));
}

// Shifted by the greatest finite element, so that no exponential overflows.
Term LogSumExp(Term x, const Reducer& reduce) {
  x = Real(x);
  if (reduce.count() == 0) return LogSum(x, reduce);
  const Term greatest = reduce.Keeping(Op::kReduceMax, x);
  const Term shift = Select(Apply(Op::kIsNan, greatest - greatest), x.Number(0), greatest);
  return LogSum(Apply(Op::kExp, x - shift), reduce) + reduce(Op::kReduceMax, shift);
}

Values ArgExtremum(Call& call) {
  const int64_t axis = call.Axis(0);
  const bool last = call.Flag("select_last_index");
  const Term index(
      call.to, call.to.Add(call.op, {last ? Reverse(call.to, call[0], {axis}) : call[0]},
                           {{Attr::kAxis, axis}, {Attr::kKeepDims, call.Flag("keepdims", true)}}));
  return {last ? (static_cast<double>(call.shape()[axis] - 1) - index).id : index.id};
}

Values TopK(Call& call) {
  const int64_t k = call.Has(1) ? call.to.KnownInt(call[1]) : call.Int("k");
  return call.to.AddNode(Op::kTopK, {call[0]},
                         {{Attr::kAxis, call.Axis(-1)},
                          {Attr::kK, k},
                          {Attr::kSmallest, !call.Flag("largest", true)},
                          {Attr::kSorted, call.Flag("sorted", true)}});
}

Values CumSum(Call& call) {
  return {call.to.Add(Op::kCumSum, {call[0]},
                      {{Attr::kAxis, PositiveAxis(call.to.KnownInt(call[1]), call.rank())},
                       {Attr::kExclusive, call.Flag("exclusive")},
                       {Attr::kReverse, call.Flag("reverse")}})};
}

// Softmax, LogSoftmax and Hardmax. Before opset 13 they took all axes from theirs on as one.
Values AlongRows(Call& call) {
  Importer& to = call.to;
  const int64_t axis = call.Axis(call.opset < 13 ? 1 : -1);
  Shape rows = call.shape();
  if (call.opset < 13) {
    rows[axis] = ElementCount(std::span(rows).subspan(axis));
    rows.resize(axis + 1);
  }
  const Term x(to, Reshape(to, call[0], rows));
  ValueId y = to.Add(call.op, {x.id}, {{Attr::kAxis, axis}});
  if (call.op == Op::kArgMax) y = OneHot(to, y, rows[axis], axis, x.Number(1).id, x.Number(0).id);
  return {Reshape(to, y, call.shape())};
}

}  // namespace

std::span<const Operator> ReductionOperators() {
  using enum Op;
  static constexpr auto kTable = std::to_array<Operator>({
      {"ReduceSum", 1, 1, 2, kNumeric, Accumulate, kReduceSum},
      {"ReduceProd", 1, 1, 2, kNumeric, Accumulate, kReduceProd},
      {"ReduceMean", 1, 1, 2, kNumeric, ReduceMean, kReduceMean},
      {"ReduceMax", 1, 1, 2, kNumeric | kBools, Extremum, kReduceMax},
      {"ReduceMin", 1, 1, 2, kNumeric | kBools, Extremum, kReduceMin},
      {"ReduceL1", 1, 1, 2, kNumeric, Composed<L1>},
      {"ReduceL2", 1, 1, 2, kNumeric, Composed<L2>},
      {"ReduceSumSquare", 1, 1, 2, kNumeric, Composed<SumSquare>},
      {"ReduceLogSum", 1, 1, 2, kNumeric, Composed<LogSum>},
      {"ReduceLogSumExp", 1, 1, 2, kNumeric, Composed<LogSumExp>},
      {"ArgMax", 1, 1, 1, kNumeric, ArgExtremum, kArgMax},
      {"ArgMin", 1, 1, 1, kNumeric, ArgExtremum, kArgMin},
      {"TopK", 1, 1, 2, kNumeric, TopK},
      {"CumSum", 11, 2, 2, kNumeric, CumSum},
      {"Softmax", 1, 1, 1, kFloats, AlongRows, kSoftmax},
      {"LogSoftmax", 1, 1, 1, kFloats, AlongRows, kLogSoftmax},
      {"Hardmax", 1, 1, 1, kFloats, AlongRows, kArgMax},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
