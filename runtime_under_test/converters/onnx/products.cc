// Products of matrices.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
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

}  // namespace

std::span<const Operator> ProductOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"MatMul", 1, 2, 2, kNumeric, MatrixProduct},
      {"Gemm", 1, 2, 3, kNumeric, Gemm},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
