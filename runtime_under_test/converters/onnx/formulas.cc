// Element-wise operators that are compositions of ours.
#include <limits>

#include "runtime_under_test/converters/common/elementary.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

template <ValueId (*kFunction)(Importer&, ValueId)>
Values Elementary(Call& call) {
  return {Cast(call.to, kFunction(call.to, Widened(call.to, call[0])), call.dtype())};
}

template <Term (*kActivation)(Term, Call&)>
Values InFloats(Call& call) {
  return {kActivation(Term(call.to, Widened(call.to, call[0])), call).As(call.dtype()).id};
}

Term Elu(Term x, double alpha) {
  return {*x.to, x.to->Add(Op::kElu, {x.id}, {{Attr::kAlpha, alpha}})};
}
Term Selu(Term x, Call& call) {
  return Elu(x, call.Real("alpha", 1.6732632F)) * call.Real("gamma", 1.050701F);
}
Term Celu(Term x, Call& call) {
  const double alpha = call.Real("alpha", 1);
  return Select(0 < x, x, Elu(x / alpha, 1) * alpha);
}
Term Softsign(Term x, Call& /*call*/) { return x / (1 + Apply(Op::kAbs, x)); }
Term Mish(Term x, Call& /*call*/) { return x * Apply(Op::kTanh, Apply(Op::kSoftplus, x)); }
Term Swish(Term x, Call& call) { return x * Apply(Op::kSigmoid, x * call.Real("alpha", 1)); }
Term ThresholdedRelu(Term x, Call& call) {
  return Select(call.Real("alpha", 1) < x, x, x.Number(0));
}
Term Shrink(Term x, Call& call) {
  const Term shrunk = x - Apply(Op::kSign, x) * call.Real("bias", 0);
  return Select(call.Real("lambd", 0.5F) < Apply(Op::kAbs, x), shrunk, x.Number(0));
}

Term SwiGlu(Term x, Call& call) { return Swish(x, call) * x.With(Widened(call.to, call[1])); }
Term GeGlu(Term x, Call& call) {
  return x.With(call.As("Gelu", {x.id}).front()) * x.With(Widened(call.to, call[1]));
}

Values IsInf(Call& call) {
  const auto is = [&](std::string_view flag, double sign) {
    using Limits = std::numeric_limits<double>;
    const double sought = call.Flag(flag, true) ? sign * Limits::infinity() : Limits::quiet_NaN();
    const Term x(call.to, call[0]);
    return Apply(Op::kEqual, kMinifloats.contains(x.dtype()) ? x.As(DType::kF32) : x, sought);
  };
  return {Apply(Op::kOr, is("detect_negative", -1), is("detect_positive", 1)).id};
}

}  // namespace

std::span<const Operator> FormulaOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Tan", 7, 1, 1, kFloats, Elementary<Tan>},
      {"Asin", 7, 1, 1, kFloats, Elementary<Asin>},
      {"Acos", 7, 1, 1, kFloats, Elementary<Acos>},
      {"Sinh", 9, 1, 1, kFloats, Elementary<Sinh>},
      {"Cosh", 9, 1, 1, kFloats, Elementary<Cosh>},
      {"Asinh", 9, 1, 1, kFloats, Elementary<Asinh>},
      {"Acosh", 9, 1, 1, kFloats, Elementary<Acosh>},
      {"Atanh", 9, 1, 1, kFloats, Elementary<Atanh>},
      {"Selu", 6, 1, 1, kFloats, InFloats<Selu>},
      {"Celu", 12, 1, 1, kFloats, InFloats<Celu>},
      {"Softsign", 1, 1, 1, kFloats, InFloats<Softsign>},
      {"Mish", 18, 1, 1, kFloats, InFloats<Mish>},
      {"Swish", 24, 1, 1, kFloats, InFloats<Swish>},
      {"ThresholdedRelu", 10, 1, 1, kFloats, InFloats<ThresholdedRelu>},
      {"Shrink", 9, 1, 1, kFloats, InFloats<Shrink>},
      {"SwiGLU", 28, 2, 2, kFloats, InFloats<SwiGlu>},
      {"GeGLU", 29, 2, 2, kFloats, InFloats<GeGlu>},
      {"Log1p", 29, 1, 1, kFloats, Elementary<Log1p>},
      {"Expm1", 29, 1, 1, kFloats, Elementary<Expm1>},
      {"IsInf", 10, 1, 1, kFloats | kMinifloats, IsInf},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
