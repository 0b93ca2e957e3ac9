#include "reference/converters/common/formulas.h"

#include <array>
#include <cmath>

namespace lockstep {
namespace {

using enum Op;
using Symbols = std::span<const Symbol>;
using Parameters = const FormulaParameters&;

template <Symbol (*kFunction)(const Symbol&)>
Symbol OfOne(Symbols x, Parameters /*parameters*/) {
  return kFunction(x[0]);
}

// A quotient or a root is correctly rounded. A power has a budget, which a kernel may need.
Symbol Inverse(const Symbol& x) { return Apply(kPow, x, -1); }
Symbol Root(const Symbol& x) { return Apply(kPow, x, 0.5); }

Symbol Tan(const Symbol& x) { return x(kSin) / x(kCos); }
Symbol Asin(const Symbol& x) { return (x / ((1 - x) * (1 + x))(kSqrt))(kAtan); }
Symbol Acos(const Symbol& x) { return ((1 - x) / (1 + x))(kSqrt)(kAtan) * 2; }

// exp(x) overflows a little sooner than exp(x) / 2 does, so it is taken in two factors.
Symbol Cosh(const Symbol& x) {
  const Symbol root = (x(kAbs) * 0.5)(kExp);
  return root * 0.5 * root + 0.5 / root / root;
}

Symbol Sinh(const Symbol& x) { return x(kTanh) * Cosh(x); }

// For a function that is x (1 + O(x^2)), and whose formula would lose a tiny x in 1 + x.
Symbol OrTanhIfTiny(const Symbol& x, const Symbol& y) {
  return Apply(kLess, x(kAbs), 0x1p-13)(kWhere, {x(kTanh), y});
}

Symbol Asinh(const Symbol& x) {
  return OrTanhIfTiny(x, x(kSign) * (x(kAbs) + (x * x + 1)(kSqrt))(kLog));
}
Symbol Acosh(const Symbol& x) { return (x + (x - 1)(kSqrt) * (x + 1)(kSqrt))(kLog); }
Symbol Atanh(const Symbol& x) { return OrTanhIfTiny(x, ((1 + x)(kLog) - (1 - x)(kLog)) * 0.5); }
Symbol Softsign(const Symbol& x) { return x * Inverse(1 + x(kAbs)); }
Symbol Mish(const Symbol& x) { return x * x(kSoftplus)(kTanh); }
Symbol IsInfinite(const Symbol& x) { return Apply(kEqual, x(kAbs), HUGE_VAL); }
Symbol IsPlusInfinity(const Symbol& x) { return Apply(kEqual, x, HUGE_VAL); }
Symbol IsMinusInfinity(const Symbol& x) { return Apply(kEqual, x, -HUGE_VAL); }

Symbol Selu(Symbols x, Parameters p) { return x[0](kElu, {}, {{Attr::kAlpha, p.alpha}}) * p.beta; }

Symbol Celu(Symbols x, Parameters p) {
  return Apply(kMaximum, x[0], 0) + Apply(kMinimum, ((x[0] / p.alpha)(kExp)-1) * p.alpha, 0);
}

Symbol ThresholdedRelu(Symbols x, Parameters p) {
  return Apply(kGreater, x[0], p.alpha)(kWhere, {x[0], x[0].Number(0)});
}

Symbol Shrink(Symbols x, Parameters p) {
  const Symbol above = Apply(kGreater, x[0], p.alpha)(kWhere, {x[0] - p.beta, x[0].Number(0)});
  return Apply(kGreater, x[0](kNeg), p.alpha)(kWhere, {x[0] + p.beta, above});
}

Symbol MeanOfPair(Symbols x, Parameters /*parameters*/) { return (x[0] + x[1]) / 2; }
Symbol Gemm(Symbols x, Parameters p) { return x[0](kMatMul, {x[1]}) * p.alpha + x[2] * p.beta; }

Symbol SumOfMagnitudes(Symbols x, Parameters p) { return x[0](kAbs).Reduced(kReduceSum, p.axes); }
Symbol SumOfSquares(Symbols x, Parameters p) { return (x[0] * x[0]).Reduced(kReduceSum, p.axes); }
Symbol RootOfSquares(Symbols x, Parameters p) { return Root(SumOfSquares(x, p)); }
Symbol LogOfSum(Symbols x, Parameters p) { return x[0].Reduced(kReduceSum, p.axes)(kLog); }

// Shifted by the greatest element, if that is finite, so that no exponential overflows.
Symbol LogSumExp(Symbols x, Parameters p) {
  const Symbol greatest = x[0].Reduced(kReduceMax, p.axes);
  const Symbol shift = Apply(kLess, greatest(kAbs), HUGE_VAL)(kWhere, {greatest, x[0].Number(0)});
  return (x[0] - shift)(kExp).Reduced(kReduceSum, p.axes)(kLog) + shift;
}

template <Symbol (*kNorm)(Symbols, Parameters)>
Symbol OverNorm(Symbols x, Parameters p) {
  const Symbol norm = kNorm(x, p);
  return Apply(kEqual, norm, 0)(kWhere, {x[0].Number(0), x[0] * Inverse(norm)});
}

Symbol Hardmax(Symbols x, Parameters p) {
  const Symbol is_greatest =
      Apply(kEqual, x[0], x[0].Reduced(kReduceMax, p.axes)).As(x[0].type().dtype);
  const Symbol so_far = is_greatest(kCumSum, {}, {{Attr::kAxis, p.axes.front()}});
  return is_greatest * Apply(kEqual, so_far, 1).As(x[0].type().dtype);
}

}  // namespace

std::span<const Formula> Formulas() {
  using enum Formula::Operands;
  // In f64, the reference itself would lose too much of a small x in 1 + x.
  constexpr DTypeSet kBelowF64 = kFloats - DTypeSet{DType::kF64};
  static constexpr auto kFormulas = std::to_array<Formula>({
      {"tan", OfOne<Tan>},
      {"asin", OfOne<Asin>},
      {"acos", OfOne<Acos>},
      {"sinh", OfOne<Sinh>},
      {"cosh", OfOne<Cosh>},
      {"asinh", OfOne<Asinh>, kOne, kBelowF64},
      {"acosh", OfOne<Acosh>},
      {"atanh", OfOne<Atanh>, kOne, kBelowF64},
      {"softsign", OfOne<Softsign>},
      {"mish", OfOne<Mish>},
      {"is_inf", OfOne<IsInfinite>},
      {"is_plus_inf", OfOne<IsPlusInfinity>},
      {"is_minus_inf", OfOne<IsMinusInfinity>},
      {"selu", Selu},
      {"celu", Celu},
      {"shrink", Shrink},
      {"thresholded_relu", ThresholdedRelu},
      {"mean", MeanOfPair, kPair},
      {"gemm", Gemm, kProductAndBias},
      {"log_sum_exp", LogSumExp},
      {"l1_normalization", OverNorm<SumOfMagnitudes>, kAlongOneAxis},
      {"l2_normalization", OverNorm<RootOfSquares>, kAlongOneAxis},
      {"hardmax", Hardmax, kAlongOneAxis},
      {"l1", SumOfMagnitudes},
      {"l2", RootOfSquares},
      {"sum_square", SumOfSquares},
      {"log_sum", LogOfSum},
  });
  return kFormulas;
}

}  // namespace lockstep
