// Products of matrices.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

// Ours takes no unsigned integers, but products and sums that wrap have the same bits either way.
Term Multipliable(Term x) {
  if (x.dtype() == DType::kU32) return x.As(DType::kI32);
  return x.dtype() == DType::kU64 ? x.As(DType::kI64) : x;
}

Values MatrixProduct(Call& call) {
  const auto factor = [&](size_t i) { return Multipliable({call.to, call[i]}).id; };
  return {Term(call.to, MatMul(call.to, factor(0), factor(1))).As(call.dtype()).id};
}

Values Gemm(Call& call) {
  Importer& to = call.to;
  const double alpha = call.Real("alpha", 1);
  const double beta = call.Real("beta", 1);
  if (!kFloats.contains(call.dtype()) && (alpha != std::trunc(alpha) || beta != std::trunc(beta))) {
    Fail("unsupported: integers times the fractions {} and {}", alpha, beta);
  }
  const auto matrix = [&](size_t i, std::string_view flag) {
    return Multipliable({to, Transpose(to, call[i], call.Flag(flag) ? Ints{1, 0} : Ints{0, 1})}).id;
  };
  Values operands = {matrix(0, "transA"), matrix(1, "transB")};
  const Shape shape = {to.ShapeOf(operands[0])[0], to.ShapeOf(operands[1])[1]};
  const bool adds = call.Has(2) && beta != 0;
  if (alpha == 1 && (!adds || (beta == 1 && to.ShapeOf(call[2]) == Shape{shape[1]}))) {
    if (adds) operands.push_back(Multipliable({to, call[2]}).id);
    return {Term(to, to.Add(Op::kMatMul, operands)).As(call.dtype()).id};
  }
  Term y(to, to.Add(Op::kMatMul, {Widened(to, operands[0]), Widened(to, operands[1])}));
  y = y * alpha;
  if (adds) y = y + Multipliable({to, BroadcastTo(to, Widened(to, call[2]), shape)}) * beta;
  return {y.As(call.dtype()).id};
}

Values SumOfProducts(Call& call) {
  const std::optional<std::string> equation = call.Find<std::string>("equation");
  if (!equation) Fail("the attribute equation is missing");
  Values operands = call.Inputs();
  const bool is_short = BitsOf(call.dtype()) < 32 && kIntegers.contains(call.dtype());
  for (ValueId& operand : operands) {
    const Term x(call.to, operand);
    operand = (is_short ? x.As(DType::kI32) : Multipliable(x)).id;
  }
  return {Term(call.to, Einsum(call.to, *equation, operands)).As(call.dtype()).id};
}

// Each row meets the matrices that its indices pick.
Values GroupedMatMul(Call& call) {
  Importer& to = call.to;
  const auto picked = [&](size_t input) {
    return to.Add(Op::kGather, {call[input], call[2]}, {{Attr::kAxis, 0}});
  };
  const ValueId y =
      Einsum(to, call.Flag("transB") ? "mk,msnk->msn" : "mk,mskn->msn", {call[0], picked(1)});
  return {call.Has(3) ? to.Add(Op::kAdd, {y, picked(3)}) : y};
}

// By Gaussian elimination, with the largest element of each column as its pivot.
Values Determinant(Call& call) {
  Importer& to = call.to;
  Shape batch = call.shape();
  if (call.rank() < 2 || batch.back() != batch[batch.size() - 2]) Fail("{} is not square", batch);
  int64_t n = batch.back();
  batch.resize(batch.size() - 2);
  Term m = Term(to, Widened(to, call[0])).Reshaped({ElementCount(batch), n, n});
  Term product = m.With(BroadcastTo(to, m.Number(1).id, {ElementCount(batch), 1, 1}));
  const auto part = [&](AxisSlice rows, AxisSlice columns) {
    return m.With(Slice(to, m.id, {{}, rows, columns}));
  };
  for (; n > 0; --n) {
    const Term best = m.With(to.Add(Op::kArgMax, {Apply(Op::kAbs, part({}, {0, 1})).id},
                                    {{Attr::kAxis, 1}, {Attr::kKeepDims, true}}));
    const Term rows = m.With(Iota(to, n)).Reshaped({n, 1});
    const Term swapped =
        Select(rows < 1, best, Select(Apply(Op::kEqual, rows, best), rows.Number(0), rows));
    m = m.With(to.Add(Op::kGatherElements, {m.id, BroadcastTo(to, swapped.id, m.shape())},
                      {{Attr::kAxis, 1}}));
    const Term pivot = part({0, 1}, {0, 1});
    product = product * Select(best < 1, pivot, Apply(Op::kNeg, pivot));
    const Term divisor = Select(Apply(Op::kEqual, pivot, 0), pivot.Number(1), pivot);
    m = part({1}, {1}) - part({1}, {0, 1}) / divisor * part({0, 1}, {1});
  }
  return {product.Reshaped(batch).As(call.dtype()).id};
}

}  // namespace

std::span<const Operator> ProductOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"MatMul", 1, 2, 2, kNumeric, MatrixProduct},
      {"Gemm", 1, 2, 3, kNumeric, Gemm},
      {"Einsum", 12, 1, kAnyNumber, kNumeric, SumOfProducts},
      {"GroupedMatMul", 29, 3, 4, kFloats, GroupedMatMul},
      {"Det", 11, 1, 1, kFloats, Determinant},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
