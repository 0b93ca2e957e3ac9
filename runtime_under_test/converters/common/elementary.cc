// Each result passes through one of the graph's elementary functions. So its bounds leave a
// runtime's own kernel at least the budget of one of those.
#include "runtime_under_test/converters/common/elementary.h"

#include <numbers>

#include "runtime_under_test/converters/common/term.h"

namespace lockstep::runtime {
namespace {

Term Magnitude(Term x) { return Apply(Op::kAbs, x); }
Term SquareRoot(Term x) { return Apply(Op::kSqrt, x); }
Term CosineOfArcsine(Term x) { return SquareRoot((1 - x) * (1 + x)); }

Term LogOfOnePlus(Term x) {
  // The quotient undoes the rounding of 1 + x. From 1 on that is harmless, and x may be infinite.
  const Term capped = Apply(Op::kMinimum, x, 1);
  const Term corrected = Apply(Op::kLog, 1 + x) * (capped / ((1 + capped) - 1));
  // log(1 + x) / tanh(x) is 1 - x / 2 + 2 x^2 / 3 - 5 x^3 / 12 and so on. Below this limit, the
  // cube is less than a rounding.
  const double limit = x.dtype() == DType::kF64 ? 0x1p-18 : 0x1p-8;
  const Term series = Apply(Op::kTanh, x) * (1 - x * (0.5 - x * (2.0 / 3)));
  return Select(Magnitude(x) < limit, series, corrected);
}

// For a large x, asinh and acosh are log(2 x) to within 1 / (4 x^2), and x^2 could overflow.
Term LogOfTwiceIfLarge(Term x, Term otherwise) {
  return Select(0x1p28 < x, Apply(Op::kLog, x) + std::numbers::ln2, otherwise);
}

}  // namespace

ValueId Expm1(Importer& to, ValueId x) {
  const Term t(to, x);
  return (Apply(Op::kTanh, t * 0.5) * (Apply(Op::kExp, t) + 1)).id;
}

ValueId Log1p(Importer& to, ValueId x) { return LogOfOnePlus({to, x}).id; }

ValueId Tan(Importer& to, ValueId x) {
  return (Apply(Op::kSin, {to, x}) / Apply(Op::kCos, {to, x})).id;
}

ValueId Asin(Importer& to, ValueId x) {
  return to.Add(Op::kAtan2, {x, CosineOfArcsine({to, x}).id});
}

ValueId Acos(Importer& to, ValueId x) {
  return to.Add(Op::kAtan2, {CosineOfArcsine({to, x}).id, x});
}

ValueId Sinh(Importer& to, ValueId x) {
  return (Apply(Op::kTanh, {to, x}) * Term(to, Cosh(to, x))).id;
}

// exp(x) overflows a little sooner than exp(x) / 2 does, so it is taken in two factors.
ValueId Cosh(Importer& to, ValueId x) {
  const Term root = Apply(Op::kExp, Magnitude({to, x}) * 0.5);
  return (root * 0.5 * root + 0.5 / root / root).id;
}

ValueId Asinh(Importer& to, ValueId x) {
  const Term size = Magnitude({to, x});
  const Term square = size * size;
  const Term moderate = LogOfOnePlus(size + square / (1 + SquareRoot(1 + square)));
  return (Apply(Op::kSign, {to, x}) * LogOfTwiceIfLarge(size, moderate)).id;
}

ValueId Acosh(Importer& to, ValueId x) {
  const Term t(to, x);
  const Term excess = t - 1;
  return LogOfTwiceIfLarge(t, LogOfOnePlus(excess + SquareRoot(excess) * SquareRoot(t + 1))).id;
}

ValueId Atanh(Importer& to, ValueId x) {
  const Term size = Magnitude({to, x});
  return (Apply(Op::kSign, {to, x}) * LogOfOnePlus(size / (1 - size) * 2) * 0.5).id;
}

}  // namespace lockstep::runtime
