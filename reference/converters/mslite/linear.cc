// Matrix products, reductions and ranking.
#include <array>
#include <map>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

UnsupportedReason CheckMatMul(const NodeView& v) {
  return Unless(!v.x.quantization || v.TypeOf(1).rank() == 2, "quantised weights are a matrix");
}

Tensors WriteFullConnection(const Emitter& e) {
  const bool uses_axis = e.x.rank() > 2 || !e.Uses(Respelling::kImpliedSizes);
  const auto table = msl::CreateFullConnection(e.file, e.operand_count() == 3, uses_axis,
                                               uses_axis ? e.x.rank() - 1 : 0, e.FuseActivation());
  return {e.Add({Operator::FullConnection, table}, e.WithBias(e.In(0), e.Weights(1, {1, 0}, 0)))};
}

Ints MatrixOrder(int64_t rank, bool transposed) {
  return MovingAxis(rank, rank - 1, rank - (transposed ? 2 : 1));
}

Tensors WriteMatMul(const Emitter& e) {
  const int64_t rank = e.TypeOf(1).rank();
  if (e.synonym() == 1 && rank == 2) return WriteFullConnection(e);
  const bool turns_b = e.Uses(Respelling::kOtherLayout);
  const bool turns_a = turns_b && e.Uses(Respelling::kRareSynonyms);
  const int64_t channel_axis = (e.IsForBefore(1, 6) ? 1 : rank - 1) - (turns_b ? 1 : 0);
  const TensorIndex a = e.model.Transposed(e.In(0), MatrixOrder(e.x.rank(), turns_a));
  const TensorIndex b = e.Weights(1, MatrixOrder(rank, turns_b), channel_axis);
  const auto table = msl::CreateMatMul(e.file, turns_a, turns_b, e.FuseActivation());
  return {e.Add({Operator::MatMulFusion, table}, e.WithBias(a, b))};
}

// The mode and the tensor to reduce. A sum may absorb an abs or a square that comes before it.
std::pair<msl::ReduceMode, TensorIndex> ReductionOf(const Emitter& e) {
  using enum msl::ReduceMode;
  if (e.node.op == Op::kReduceSum && e.x.dtype == DType::kF32 && e.synonym() > 0) {
    if (const Node* abs = e.ProducerOf(0, Op::kAbs)) {
      return {AbsoluteSum, e.tensors[abs->operands[0]]};
    }
    if (const Node* mul = e.ProducerOf(0, Op::kMul); mul && mul->operands[0] == mul->operands[1]) {
      return {SumSquare, e.tensors[mul->operands[0]]};
    }
  }
  static const std::map<Op, msl::ReduceMode> kModes = {{Op::kReduceMean, Mean},
                                                       {Op::kReduceMax, Max},
                                                       {Op::kReduceMin, Min},
                                                       {Op::kReduceProd, Prod},
                                                       {Op::kReduceSum, Sum}};
  return {e.x.dtype == DType::kBool ? All : kModes.at(e.node.op), e.In(0)};
}

Tensors WriteReduce(const Emitter& e) {
  const auto [mode, x] = ReductionOf(e);
  Ints axes = e.attributes.List(Attr::kAxes);
  const bool keep_dims = e.attributes.Flag(Attr::kKeepDims);
  const bool implied = e.Uses(Respelling::kImpliedSizes) && !e.x.quantization;
  const bool all = implied && std::ssize(axes) == e.x.rank();
  const bool to_end =
      implied && !all && !keep_dims && axes.front() + std::ssize(axes) == e.x.rank();
  if (to_end) axes.resize(1);

  return {e.Add({Operator::ReduceFusion, msl::CreateReduce(e.file, keep_dims, mode, to_end)},
                all ? Tensors{x} : Tensors{x, e.Integers(e.Axes(axes))})};
}

Tensors WriteCumSum(const Emitter& e) {
  const auto table = msl::CreateCumSum(e.file, e.attributes.Flag(Attr::kExclusive),
                                       e.attributes.Flag(Attr::kReverse));
  return {e.Add({Operator::CumSum, table}, {e.In(0), e.Integers({e.Axis(e.axis())})})};
}

Primitive ArgExtremum(const Emitter& e, bool smallest, int64_t k, bool keep_dims) {
  if (smallest)
    return {Operator::ArgMinFusion, msl::CreateArgMin(e.file, e.Axis(e.axis()), k, keep_dims)};
  return {Operator::ArgMaxFusion, msl::CreateArgMax(e.file, e.Axis(e.axis()), k, keep_dims)};
}

UnsupportedReason CheckArgExtremum(const NodeView& v) {
  return v.y.rank() == 0 ? "it gives no scalar" : CheckRankUpTo<4>(v);
}

Tensors WriteArgExtremum(const Emitter& e) {
  const Primitive primitive =
      ArgExtremum(e, e.node.op == Op::kArgMin, 1, e.attributes.Flag(Attr::kKeepDims));
  return {e.Cast(e.Add(primitive, e.operands, TensorType{DType::kI32, e.y.shape}), DType::kI64)};
}

// TopKFusion always gives the largest.
Tensors WriteTopK(const Emitter& e) {
  const TensorType indices = {DType::kI32, e.y.shape};
  const int64_t k = e.attributes.Int(Attr::kK);
  const bool smallest = e.attributes.Flag(Attr::kSmallest);
  if (smallest || e.synonym() == 1) {
    const Tensors ranked =
        e.AddSeveral(ArgExtremum(e, smallest, k, true), e.operands, std::array{indices, e.y});
    return {ranked[1], e.Cast(ranked[0], DType::kI64)};
  }
  const Tensors ranked =
      e.AddSeveral({Operator::TopKFusion, msl::CreateTopK(e.file, true, e.Axis(e.axis()), 1)},
                   {e.In(0), e.Integers({k})}, std::array{e.y, indices});
  return {ranked[0], e.Cast(ranked[1], DType::kI64)};
}

}  // namespace

std::span<const Row> LinearLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kMatMul}, kFloat | kQuantized, WriteMatMul, CheckMatMul},
      {{kReduceSum, kReduceMean, kReduceMax}, kFloatOrInt | kQuantized, WriteReduce, CheckHasAxes},
      {{kReduceMin}, kFloatOrInt | kQuantized | kBools, WriteReduce, CheckHasAxes},
      {{kReduceProd}, kFloatOrInt, WriteReduce, CheckHasAxes},
      {{kCumSum}, kFloatOrInt, WriteCumSum},
      {{kArgMax, kArgMin}, kFloatOrInt, WriteArgExtremum, CheckArgExtremum},
      {{kTopK}, kFloatOrInt, WriteTopK, CheckRankUpTo<4>},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
