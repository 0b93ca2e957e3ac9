// Elementary functions and activations. Those that the graph lacks are formulas of those it has.
#include <cmath>
#include <numbers>

#include "runtime_under_test/converters/common/elementary.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

template <Op kOp>
ValueId Function(const Call& c) {
  return c.to.Add(kOp, {Cast(c.to, c.x(), Fractional(c.dtype()))});
}

template <Term (*kFormula)(const Term& x, const Call& c)>
ValueId Formula(const Call& c) {
  const DType dtype = Fractional(c.dtype());
  return kFormula(WorkingTerm(c.to, c[0], dtype), c).As(dtype);
}

template <ValueId (*kFunction)(Importer&, ValueId)>
Term Elementary(const Term& x, const Call& c) {
  return x.With(kFunction(c.to, x.id));
}

Term Logit(const Term& x, const Call& c) {
  const double least = c.RealOr("eps", -1);
  const Term p = least < 0 ? x : x(Op::kClamp, least, 1 - least);
  return (p / (-p + 1))(Op::kLog);
}

ValueId WithAlpha(const Call& c, Op op, double alpha) {
  return c.to.Add(op, {c.x()}, {{Attr::kAlpha, alpha}});
}

ValueId ScaledElu(const Call& c, double alpha, double scale, double input_scale) {
  if (scale == 1 && input_scale == 1) return WithAlpha(c, Op::kElu, alpha);
  const Term x = WorkingTerm(c.to, c[0], c.dtype());
  return ((Elementary<Expm1>(x * input_scale, c) * alpha).Unless(x(Op::kGreater, 0), x) * scale)
      .As(c.dtype());
}

ValueId Softplus(const Call& c) {
  const double beta = c.Real("beta");
  const double threshold = c.Real("threshold");
  // From here on, x itself is the nearest result anyway.
  const double linear_from = c.dtype() == DType::kF64 ? 37 : 17;
  if (beta == 1 && threshold >= linear_from) return Function<Op::kSoftplus>(c);
  const Term x = WorkingTerm(c.to, c[0], c.dtype());
  const Term scaled = x * beta;
  return (scaled(Op::kSoftplus) / beta).Unless(scaled(Op::kGreater, threshold), x).As(c.dtype());
}

ValueId Gelu(const Call& c) {
  const std::string form = c.Has("approximate") ? c.Text("approximate") : "none";
  return c.to.Add(Op::kGelu, {c.x()},
                  {{Attr::kApproximation, ParseChoice(Attr::kApproximation, form)}});
}

ValueId PreluByChannel(const Call& c) {
  Shape shape(c.rank(), 1);
  if (c.rank() >= 2) shape[1] = c.to.TypeOf(c.Value(1)).element_count();
  return c.to.Add(Op::kPrelu, {c.x(), Reshape(c.to, c.Value(1), shape)});
}

ValueId Gated(const Call& c) {
  const std::vector<ValueId> halves = SplitEvenly(c.to, c.x(), c.Axis(), 2);
  const Term gate = WorkingTerm(c.to, halves[1], c.dtype())(Op::kSigmoid);
  return (WorkingTerm(c.to, halves[0], c.dtype()) * gate).As(c.dtype());
}

ValueId Threshold(const Call& c) {
  const Term x = {c.to, c.x()};
  const Term below = x(Op::kLessEqual, x.With(Converted(c.to, c[1], c.dtype())));
  return x.Unless(below, x.With(Converted(c.to, c[2], c.dtype()))).id;
}

ValueId Dropout(const Call& c) {
  if (c.Flag("train") && c.Real("p") != 0) RefuseTrainingMode("dropout");
  return c.x();
}

ValueId RandomizedRelu(const Call& c) {
  if (c.Flag("training")) RefuseTrainingMode("rrelu");
  return WithAlpha(c, Op::kLeakyRelu, (c.Real("lower") + c.Real("upper")) / 2);
}

}  // namespace

Operators ActivationOperators() {
  using enum Op;
  using X = const Term&;
  using C = const Call&;
  // clang-format off
  return {
    {"reciprocal", Function<kReciprocal>},
    {"sqrt", Function<kSqrt>},
    {"rsqrt", Function<kRsqrt>},
    {"exp", Function<kExp>},
    {"log", Function<kLog>},
    {"sin", Function<kSin>},
    {"cos", Function<kCos>},
    {"atan arctan", Function<kAtan>},
    {"tanh", Function<kTanh>},
    {"erf special_erf", Function<kErf>},
    {"tan", Formula<Elementary<Tan>>},
    {"asin arcsin", Formula<Elementary<Asin>>},
    {"acos arccos", Formula<Elementary<Acos>>},
    {"sinh", Formula<Elementary<Sinh>>},
    {"cosh", Formula<Elementary<Cosh>>},
    {"asinh arcsinh", Formula<Elementary<Asinh>>},
    {"acosh arccosh", Formula<Elementary<Acosh>>},
    {"atanh arctanh", Formula<Elementary<Atanh>>},
    {"logit special_logit", Formula<Logit>},
    {"deg2rad", Formula<[](X x, C) { return x * (std::numbers::pi / 180); }>},
    {"rad2deg", Formula<[](X x, C) { return x * (180 / std::numbers::pi); }>},
    {"exp2", Formula<[](X x, C) { return x.Like(2)(kPow, x); }>},
    {"expm1", Formula<Elementary<Expm1>>},
    {"log1p", Formula<Elementary<Log1p>>},
    {"log2", Formula<[](X x, C) { return x(kLog) / std::numbers::ln2; }>},
    {"log10", Formula<[](X x, C) { return x(kLog) / std::numbers::ln10; }>},
    {"frac", Formula<[](X x, C) { return x - x(kTrunc); }>},

    {"relu", [](C c) { return c.to.Add(kRelu, {c.x()}); }},
    {"leaky_relu", [](C c) { return WithAlpha(c, kLeakyRelu, c.Real(1)); }},
    {"rrelu", RandomizedRelu},
    {"prelu", PreluByChannel},
    {"_prelu_kernel", [](C c) { return c.to.Add(kPrelu, {c.x(), c.Value(1)}); }},
    {"elu", [](C c) { return ScaledElu(c, c.Real(1), c.Real(2), c.Real(3)); }},
    {"celu", [](C c) { return ScaledElu(c, c.Real(1), 1, 1 / c.Real(1)); }},
    {"selu", [](C c) { return ScaledElu(c, 1.6732632423543772, 1.0507009873554805, 1); }},
    {"sigmoid special_expit", Function<kSigmoid>},
    {"hardsigmoid", Function<kHardSigmoid>},
    {"silu", Function<kSilu>},
    {"hardswish", Function<kHardSwish>},
    {"gelu", Gelu},
    {"softplus", Softplus},
    {"mish", Formula<[](X x, C) { return x * x(kSoftplus)(kTanh); }>},
    {"log_sigmoid", Formula<[](X x, C c) { return x(kMinimum, 0) - Elementary<Log1p>((-x(kAbs))(kExp), c); }>},
    {"hardshrink", Formula<[](X x, C c) { return x.Unless(x(kAbs)(kLessEqual, c.Real(1)), 0); }>},
    {"softshrink", Formula<[](X x, C c) { return x - x(kClamp, -c.Real(1), c.Real(1)); }>},
    {"threshold", Threshold},
    {"glu", Gated},
    {"dropout feature_dropout alpha_dropout feature_alpha_dropout", Dropout, Sharing::kSelfOrCopy},
  };
  // clang-format on
}

}  // namespace lockstep::runtime::pytorch
