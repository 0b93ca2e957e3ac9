// Faults in the kernels of element-wise operators.
#include <algorithm>
#include <bit>
#include <cmath>

#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

void RoundHalfAway(Sabotage& runtime) {
  runtime.EditElements({Op::kRound}, [](Scalar x, Scalar) { return std::round(x); });
}

void CastKeepsDType(Sabotage& runtime) {
  runtime.EditOutput({Op::kCast}, [](const Graph& graph, const Node& node, const Tensor& y) {
    return graph.DTypeOf(node) == y.dtype() ? y : Tensor({graph.DTypeOf(node), y.shape()});
  });
}

void ExpFiftyUlps(Sabotage& runtime) {
  runtime.EditElements({Op::kExp, kF32}, [](Scalar, Scalar right) -> Scalar {
    auto y = static_cast<float>(right);
    for (int step = 0; step < 50 && std::isnormal(y); ++step) y = std::nextafter(y, HUGE_VALF);
    return y;
  });
}

void AddsI64In32Bits(Sabotage& runtime) {
  runtime.EditResult({Op::kAdd, {DType::kI64}}, [](const Operation&, Operands, Scalars& y) {
    for (Scalar& value : y) value = static_cast<int32_t>(static_cast<int64_t>(value));
  });
}

void ReluSwallowsNaN(Sabotage& runtime) {
  runtime.EditElements({Op::kRelu},
                       [](Scalar x, Scalar right) { return std::isnan(x) ? 0 : right; });
}

void CosLosesLargeArguments(Sabotage& runtime) {
  runtime.EditElements({Op::kCos, kF32}, [](Scalar x, Scalar right) {
    return std::abs(x) > 0x1p20 ? std::cos(std::fmod(x, Scalar{6.2831855f})) : right;
  });
}

void AbsSkipsVectorTail(Sabotage& runtime) {
  runtime.EditResult({Op::kAbs, kF32}, [](const Operation&, Operands in, Scalars& y) {
    if (y.size() < 16) return;
    for (size_t i = y.size() / 16 * 16; i < y.size(); ++i) y[i] = in[0][i];
  });
}

void GeluAlwaysTanh(Sabotage& runtime) {
  runtime.Misread({Op::kGelu, kF32}, [](Operation& gelu) {
    gelu.attributes.Set(Attr::kApproximation, Approximation::kTanh);
  });
}

void AddSaturatesI8(Sabotage& runtime) {
  runtime.EditElements({Op::kAdd, {DType::kI8}}, [](Scalar a, Scalar b, Scalar) {
    return std::clamp<Scalar>(a + b, -128, 127);
  });
}

void RoundTailHalfAway(Sabotage& runtime) {
  runtime.EditResult({Op::kRound, kF32}, [](const Operation&, Operands in, Scalars& y) {
    for (size_t i = y.size() / 8 * 8; i < y.size(); ++i) y[i] = std::round(in[0][i]);
  });
}

void EluDropsAlpha(Sabotage& runtime) {
  runtime.Misread({Op::kElu}, [](Operation& elu) { elu.attributes.Set(Attr::kAlpha, 1.0); });
}

void ComparesU64AsSigned(Sabotage& runtime) {
  runtime.Misread({Op::kLess, {DType::kU64}}, [](Operation& less) {
    for (TensorType& operand : less.operands) operand.dtype = DType::kI64;
  });
}

void ShiftDropsSign(Sabotage& runtime) {
  runtime.Misread({Op::kShiftRight, {DType::kI32}}, [](Operation& shift) {
    shift.operands[0].dtype = shift.operands[1].dtype = shift.results[0].dtype = DType::kU32;
  });
}

void RemainderIsFmod(Sabotage& runtime) {
  runtime.Misread({Op::kRemainder, kF32}, [](Operation& remainder) { remainder.op = Op::kFmod; });
}

void CastToBF16Truncates(Sabotage& runtime) {
  runtime.EditResult({Op::kCast, kF32}, [](const Operation& cast, Operands in, Scalars& y) {
    if (cast.results[0].dtype != DType::kBF16) return;
    std::ranges::transform(in[0], y.begin(), [](float x) {
      return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & 0xffff0000);
    });
  });
}

void MulFlushesSubnormals(Sabotage& runtime) {
  runtime.EditElements({Op::kMul, kF32}, [](Scalar, Scalar, Scalar right) {
    return std::abs(right) < FormatOf(DType::kF32).min_normal ? 0 : right;
  });
}

void FmodOverflows(Sabotage& runtime) {
  runtime.EditElements({Op::kFmod, kF32}, [](Scalar a, Scalar b, Scalar right) {
    return std::abs(a / b) > FormatOf(DType::kF32).max ? std::nanl("") : right;
  });
}

void PowOfHalfIsSqrt(Sabotage& runtime) {
  runtime.EditElements({Op::kPow}, [](Scalar a, Scalar b, Scalar right) {
    return b == 0.5 && std::isinf(a) ? std::sqrt(a) : right;
  });
}

}  // namespace

std::vector<PlantedFault> ElementwiseFaults() {
  using enum FindingKind;
  return {
      {"round-half-away", kValue, {"round"}, RoundHalfAway},
      {"cast-keeps-dtype", kDType, {"cast"}, CastKeepsDType},
      {"exp-50-ulps", kValue, {"exp"}, ExpFiftyUlps},
      {"adds-i64-in-32-bits", kValue, {"add"}, AddsI64In32Bits},
      {"relu-swallows-nan", kValue, {"relu"}, ReluSwallowsNaN},
      {"cos-loses-large-arguments", kValue, {"cos"}, CosLosesLargeArguments},
      {"abs-skips-vector-tail", kValue, {"abs"}, AbsSkipsVectorTail},
      {"gelu-always-tanh", kValue, {"gelu"}, GeluAlwaysTanh},
      {"add-saturates-i8", kValue, {"add"}, AddSaturatesI8},
      {"round-tail-half-away", kValue, {"round"}, RoundTailHalfAway},
      {"elu-drops-alpha", kValue, {"elu"}, EluDropsAlpha},
      {"compares-u64-as-signed", kValue, {"less"}, ComparesU64AsSigned},
      {"shift-drops-sign", kValue, {"shift_right"}, ShiftDropsSign},
      {"remainder-is-fmod", kValue, {"remainder"}, RemainderIsFmod},
      {"cast-to-bf16-truncates", kValue, {"cast"}, CastToBF16Truncates},
      {"mul-flushes-subnormals", kValue, {"mul"}, MulFlushesSubnormals},
      {"fmod-overflows", kValue, {"fmod"}, FmodOverflows},
      {"pow-of-half-is-sqrt", kValue, {"pow"}, PowOfHalfIsSqrt},
  };
}

}  // namespace lockstep::planted
