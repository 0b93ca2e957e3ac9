// Matrix products, reductions and ranking.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/mslite/operators.h"

namespace lockstep::runtime::mslite {
namespace {

// The axis along which an operand of a matrix product is quantised per channel. Before release 1.6
// it counted from the front, even past a batch.
int64_t ProductChannelAxis(const Call& call, bool along_rows) {
  if (call.IsFromBefore(1, 6)) return along_rows ? 0 : 1;
  return along_rows ? -2 : -1;
}

Values ReadMatMul(Call& call) {
  Importer& to = call.to;
  const auto& product = call.Get<msl::MatMul>();
  ValueId a = call.Operand(0, ProductChannelAxis(call, !product.transpose_a()));
  ValueId b = call.Operand(1, ProductChannelAxis(call, product.transpose_b()));
  if (product.transpose_a()) a = MoveAxis(to, a, -1, -2);
  if (product.transpose_b()) b = MoveAxis(to, b, -1, -2);
  const ValueId result = call.operand_count() == 2 ? MatMul(to, a, b, call.results.front())
                                                   : call.Weighted(Op::kMatMul, a, b);
  return {call.Activated(result, product.activation())};
}

// The axes from its own on are joined. With none, the data is cut into rows like the weights'.
Values ReadFullConnection(Call& call) {
  Importer& to = call.to;
  const auto& layer = call.Get<msl::FullConnection>();
  const ValueId x = call.Operand(0);
  const ValueId weights = Transpose(to, call.Operand(1), {1, 0});
  Shape shape = {-1};
  if (layer.use_axis()) {
    shape = to.ShapeOf(x);
    if (layer.axis() < 1 || layer.axis() > std::ssize(shape)) {
      Fail("axis {} of {}", layer.axis(), shape);
    }
    shape.resize(layer.axis());
  }
  shape.push_back(to.ShapeOf(weights).front());
  return {call.Activated(call.Weighted(Op::kMatMul, Reshape(to, x, shape), weights),
                         layer.activation())};
}

Ints ReducedAxes(Call& call, int64_t rank, bool to_end) {
  Ints axes = call.operand_count() == 2 ? PositiveAxes(call.Integers(1), rank) : Ints{};
  if (!axes.empty() && !to_end) return axes;
  if (axes.size() > 1) Fail("it reduces to the end from the axes {}", axes);
  return {std::from_range, std::views::iota(axes.empty() ? 0 : axes.front(), rank)};
}

Values ReadReduce(Call& call) {
  using enum msl::ReduceMode;
  constexpr std::array kByMode = {Op::kReduceMean, Op::kReduceMax, Op::kReduceMin,
                                  Op::kReduceProd, Op::kReduceSum, Op::kReduceSum,
                                  Op::kReduceSum,  Op::kReduceMin, Op::kReduceSum};
  Importer& to = call.to;
  const auto& reduce = call.Get<msl::Reduce>();
  const auto mode = static_cast<uint8_t>(reduce.mode());
  if (mode >= kByMode.size()) Fail("the mode {} is not supported", mode);
  const bool squares = reduce.mode() == SumSquare || reduce.mode() == L2;
  // A coefficient near 0 stands for none.
  const bool scaled = reduce.to_end() && std::abs(reduce.coefficient()) > 1e-5;

  ValueId x = call.Operand(0);
  if (squares || scaled || reduce.mode() == AbsoluteSum) x = RealValue(to, x);
  if (squares) x = to.Add(Op::kMul, {x, x});
  if (reduce.mode() == AbsoluteSum) x = to.Add(Op::kAbs, {x});
  const Attributes attributes = {{Attr::kAxes, ReducedAxes(call, to.RankOf(x), reduce.to_end())},
                                 {Attr::kKeepDims, reduce.keep_dims() && !reduce.to_end()}};
  if (to.IsQuantized(x)) return {call.Compute(kByMode[mode], {x}, attributes)};
  x = to.Add(kByMode[mode], {x}, attributes);
  if (reduce.mode() == L2) x = to.Add(Op::kSqrt, {x});
  return {call.Affine(x, scaled ? reduce.coefficient() : 1)};
}

Values ReadCumSum(Call& call) {
  const auto& sum = call.Get<msl::CumSum>();
  const ValueId x = call.Real(0);
  return {call.to.Add(Op::kCumSum, {x},
                      {{Attr::kAxis, PositiveAxis(call.Integer(1), call.to.RankOf(x))},
                       {Attr::kExclusive, sum.exclusive()},
                       {Attr::kReverse, sum.reverse()}})};
}

// The values, and their i32 indices.
Values Ranked(Importer& to, ValueId x, int64_t axis, int64_t k, bool smallest, bool sorted = true) {
  const Values ranked = to.AddNode(Op::kTopK, {x},
                                   {{Attr::kAxis, PositiveAxis(axis, to.RankOf(x))},
                                    {Attr::kK, k},
                                    {Attr::kSmallest, smallest},
                                    {Attr::kSorted, sorted}});
  return {ranked[0], Cast(to, ranked[1], DType::kI32, Overflow::kWrap)};
}

// The runtime never looks at `largest`, and converters leave it at 0 for the largest too.
Values ReadTopK(Call& call) {
  const auto& top = call.Get<msl::TopK>();
  return Ranked(call.to, call.Operand(0), top.axis(), call.Integer(1), false, top.sorted());
}

template <class Table>
Values ReadArgExtremum(Call& call) {
  Importer& to = call.to;
  const auto& arg = call.Get<Table>();
  const ValueId x = call.Operand(0);
  const int64_t axis = PositiveAxis(arg.axis(), to.RankOf(x));
  const bool both = call.results.size() == 2;
  if (arg.top_k() == 1 && !both && !arg.gives_values()) {
    const ValueId index =
        to.Add(call.op, {x}, {{Attr::kAxis, axis}, {Attr::kKeepDims, arg.keep_dims()}});
    return {Cast(to, index, DType::kI32, Overflow::kWrap)};
  }
  Values ranked = Ranked(to, x, axis, arg.top_k(), call.op == Op::kArgMin);
  if (arg.top_k() == 1 && !arg.keep_dims()) {
    for (ValueId& result : ranked) result = Squeeze(to, result, {axis});
  }
  if (both) return {ranked[1], ranked[0]};
  return {ranked[arg.gives_values() ? 0 : 1]};
}

}  // namespace

OperatorTable LinearOperators() {
  using enum msl::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {FullConnection, 2, 3, ReadFullConnection},
      {MatMulFusion, 2, 3, ReadMatMul},
      {CumSum, 2, 2, ReadCumSum},
      {ReduceFusion, 1, 2, ReadReduce},
      {ArgMaxFusion, 1, 1, ReadArgExtremum<msl::ArgMax>, Op::kArgMax},
      {ArgMinFusion, 1, 1, ReadArgExtremum<msl::ArgMin>, Op::kArgMin},
      {TopKFusion, 2, 2, ReadTopK},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
