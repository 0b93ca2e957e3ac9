// Element-wise maths against MPFR: the bounds allow the operator's budget, and no more.
#include "generators/random/values.h"
#include "tests/reference/encloses.h"

namespace lockstep {
namespace {

using Function = Precise (*)(const Precise& x, const Precise& y);
// An absolute error that the operator's definition allows beside its budget.
using Allowance = Scalar (*)(Scalar x, Scalar result, const FloatFormat& format);

struct Definition {
  Op op;
  Function function;
  Allowance allowance = nullptr;
  Attributes attributes;
};

template <Precise::Unary kFunction>
Precise Unary(const Precise& x, const Precise& /*unused*/) {
  return x.Apply(kFunction);
}

template <Precise::Binary kFunction>
Precise Binary(const Precise& x, const Precise& y) {
  return x.Apply(kFunction, y);
}

Precise Sigmoid(const Precise& x) { return 1 / (1 + (0 - x).Apply(mpfr_exp)); }

Precise Gelu(const Precise& x, const Precise& /*unused*/) {
  return x * (1 + (x / Precise(2).Apply(mpfr_sqrt)).Apply(mpfr_erf)) / 2;
}

Precise TanhGelu(const Precise& x, const Precise& /*unused*/) {
  const Precise scale = (2 / Precise(-1).Apply(mpfr_acos)).Apply(mpfr_sqrt);
  return x * (1 + (scale * (x + x * x * x * 44'715 / 1'000'000)).Apply(mpfr_tanh)) / 2;
}

Scalar FlushedSigmoid(Scalar x, Scalar result, const FloatFormat& format) {
  return x < std::log(format.min_normal) ? std::abs(result) : 0;
}

Scalar SubnormalGate(Scalar x, Scalar result, const FloatFormat& format) {
  return x < std::log(format.min_normal) ? std::abs(result) - x * format.min_subnormal : 0;
}

Scalar CancelledErf(Scalar x, Scalar /*result*/, const FloatFormat& format) {
  return x > format.max / 2 ? kInfinity : 8 * format.unit_roundoff * std::min(std::abs(x), 8.0L);
}

Precise Elu(const Precise& x, const Precise& /*unused*/) {
  return x.ToScalar() > 0 ? x : x.Apply(mpfr_expm1);
}

Scalar CancelledExp(Scalar x, Scalar /*result*/, const FloatFormat& format) {
  return x > 0 ? 0 : 2 * format.unit_roundoff * SpecOf(Op::kElu).ulps * std::exp(x);
}

Precise HardSwish(const Precise& x, const Precise& /*unused*/) {
  return x * ((x + 3) / 6).Apply(mpfr_max, 0).Apply(mpfr_min, 1);
}

// Three roundings of terms that add up to at most 1, where the ramp is not flat.
Scalar RoundedRamp(Scalar x, Scalar /*result*/, const FloatFormat& format) {
  if (x > format.max / 6) return kInfinity;
  return std::abs(x) < 3.001 ? 3.01 * format.unit_roundoff * std::abs(x) : 0;
}

Precise Softplus(const Precise& x, const Precise& /*unused*/) {
  const Precise tail = (0 - x.Apply(mpfr_abs)).Apply(mpfr_exp).Apply(mpfr_log1p);
  return x.Apply(mpfr_max, 0) + tail;
}

Scalar RoundedOnePlus(Scalar /*x*/, Scalar result, const FloatFormat& format) {
  return std::min<Scalar>(format.unit_roundoff, result) * 1.001;
}

// clang-format off
const std::vector<Definition> kDefinitions = {
  {Op::kNeg, Unary<mpfr_neg>},
  {Op::kAbs, Unary<mpfr_abs>},
  {Op::kRound, Unary<mpfr_rint_roundeven>},
  {Op::kFloor, Unary<mpfr_rint_floor>},
  {Op::kCeil, Unary<mpfr_rint_ceil>},
  {Op::kTrunc, Unary<mpfr_rint_trunc>},
  {Op::kReciprocal, [](auto& x, auto&) { return 1 / x; }},
  {Op::kSqrt, Unary<mpfr_sqrt>},
  {Op::kRsqrt, [](auto& x, auto&) { return 1 / x.Apply(mpfr_sqrt); }},
  {Op::kExp, Unary<mpfr_exp>},
  {Op::kLog, Unary<mpfr_log>},
  {Op::kSin, Unary<mpfr_sin>},
  {Op::kCos, Unary<mpfr_cos>},
  {Op::kAtan, Unary<mpfr_atan>},
  {Op::kTanh, Unary<mpfr_tanh>},
  {Op::kErf, Unary<mpfr_erf>},
  {Op::kLeakyRelu, [](auto& x, auto&) { return x.ToScalar() > 0 ? x : x * 0.3; }, nullptr, {{Attr::kAlpha, 0.3}}},
  {Op::kSigmoid, [](auto& x, auto&) { return Sigmoid(x); }, FlushedSigmoid},
  {Op::kSilu, [](auto& x, auto&) { return x * Sigmoid(x); }, SubnormalGate},
  {Op::kGelu, Gelu, CancelledErf},
  {Op::kGelu, TanhGelu, CancelledErf, {{Attr::kApproximation, Approximation::kTanh}}},
  {Op::kElu, Elu, CancelledExp},
  {Op::kHardSwish, HardSwish, RoundedRamp},
  {Op::kSoftplus, Softplus, RoundedOnePlus},
  {Op::kAdd, Binary<mpfr_add>},
  {Op::kSub, Binary<mpfr_sub>},
  {Op::kMul, Binary<mpfr_mul>},
  {Op::kDiv, Binary<mpfr_div>},
  {Op::kFmod, Binary<mpfr_fmod>},
  {Op::kPow, Binary<mpfr_pow>},
  {Op::kAtan2, Binary<mpfr_atan2>},
};
// clang-format on

// Every pair of edges, and then random pairs.
std::array<Tensor, 2> Arguments(DType dtype) {
  const auto [u, min_subnormal, min_normal, max] = FormatOf(dtype);
  Scalars edges = {kNotANumber};
  for (Scalar size : {0.0, min_subnormal, min_normal, u, 0.5, 1 - u, 1.0, 1 + 2 * u, 2.5, 3.0, M_PI,
                      std::log(max), -std::log(min_subnormal), 1 / u, 0x1p63, max, HUGE_VAL}) {
    edges.append_range(Scalars{size, -size});
  }
  std::array<Scalars, 2> columns;
  for (Scalar edge : edges) {
    columns[0].insert(columns[0].end(), edges.size(), edge);
    columns[1].append_range(edges);
  }
  Random random(1, 0);
  for (int batch = 0; batch < 60; ++batch) {
    for (Scalars& column : columns) {
      column.append_range(ReadScalars(RandomTensor(random, {dtype, {20}}, {InputMode::kExtreme})));
    }
  }
  const TensorType type = {dtype, {std::ssize(columns[0])}};
  return {MakeTensor(type, columns[0]), MakeTensor(type, columns[1])};
}

void ExpectBudgetKept(const Definition& definition, DType dtype) {
  const auto& [op, function, allowance, attributes] = definition;
  const FloatFormat format = WorkingFormat(dtype);
  const auto [left, right] = Arguments(dtype);
  std::vector operands = {Bounds(left)};
  if (SpecOf(op).form == Form::kBinary) operands.emplace_back(right);
  const Bounds bounds = Apply(op, operands, attributes);
  const Scalars x = ReadScalars(left);
  const Scalars y = ReadScalars(right);
  for (size_t i = 0; i < x.size(); ++i) {
    // These have two answers at an infinity, and both are tested with the other allowances.
    if (std::isinf(x[i]) && OpSet{Op::kSilu, Op::kHardSwish, Op::kGelu}.contains(op)) continue;
    const Precise exact = function(x[i], y[i]);
    const Scalar budget = SpecOf(op).ulps * 2 * format.unit_roundoff * std::abs(exact.ToScalar());
    const Scalar beside = SpecOf(op).ulps * Scalar{format.min_subnormal} +
                          (allowance ? allowance(x[i], exact.ToScalar(), format) : 0);
    ASSERT_TRUE(Encloses(bounds, i, exact, budget, budget + beside))
        << StrFormat("{} of {:a}, {:a}", op, x[i], y[i]);
  }
}

class Functions : public testing::TestWithParam<DType> {};

TEST_P(Functions, AllowTheirBudgetAroundMpfrAndNoMore) {
  for (const Definition& definition : kDefinitions) ExpectBudgetKept(definition, GetParam());
}

INSTANTIATE_TEST_SUITE_P(, Functions, testing::ValuesIn(kFloats.Members()),
                         [](const auto& info) { return std::string(ToString(info.param)); });

TEST(Definitions, CoverEveryElementWiseOperatorThatHasABudget) {
  for (const OpSpec& spec : OpTable()) {
    if (spec.ulps == 0 || (spec.form != Form::kUnary && spec.form != Form::kBinary)) continue;
    EXPECT_TRUE(std::ranges::contains(kDefinitions, spec.op, &Definition::op)) << spec.name;
  }
}

}  // namespace
}  // namespace lockstep
