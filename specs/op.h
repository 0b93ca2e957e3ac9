#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "specs/attributes.h"
#include "specs/enum_set.h"

namespace lockstep {

// In the order of the operator table. Files name operators by text, so the numbers may change.
// clang-format off
enum class Op : uint8_t {
  kNeg, kAbs, kSign, kRound, kFloor, kCeil, kTrunc,
  kReciprocal, kSqrt, kRsqrt, kExp, kLog, kSin, kCos, kTanh, kErf,
  kRelu, kLeakyRelu, kSigmoid, kSilu, kGelu,
  kAdd, kSub, kMul, kDiv, kPow, kMaximum, kMinimum, kClamp,
  kNot, kAnd, kOr, kXor,
  kIsNan, kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kWhere,
  kCast, kReinterpret, kReal, kImag, kComplex,
  kReduceSum, kReduceMean, kReduceProd, kReduceMax, kReduceMin, kArgMax, kArgMin, kTopK,
  kSoftmax, kLogSoftmax, kLayerNorm,
  kMatMul, kConv, kMaxPool, kAvgPool,
  kReshape, kTranspose, kBroadcast, kSlice, kConcat, kSplit, kPad, kGather,
};

// Operators of one form share their operand count, their rules and their shape inference.
enum class Form : uint8_t {
  kUnary, kBinary, kTernary, kPredicate, kComparison, kWhere,
  kCast, kReinterpret, kComplexPart, kComplex,
  kAccumulation, kExtremum, kArgExtremum, kTopK, kSoftmax, kLayerNorm,
  kMatMul, kConv, kPool,
  kReshape, kTranspose, kBroadcast, kSlice, kConcat, kSplit, kPad, kGather,
};
// clang-format on

inline constexpr size_t kOpCount = static_cast<size_t>(Op::kGather) + 1;
inline constexpr size_t kFormCount = static_cast<size_t>(Form::kGather) + 1;
using OpSet = EnumSet<Op, kOpCount>;

struct AttributeUse {
  Attr attr;
  // None where the attribute is required.
  std::optional<AttributeValue> default_value;
};

struct OpSpec {
  Op op;
  std::string_view name;
  Form form;
  // What the data operand may be.
  DTypeSet dtypes;
  std::string_view definition;
  std::vector<AttributeUse> attributes;
  // The error that a float implementation may make before its last rounding, in units of 2u|result|
  // where u is the unit roundoff of f32, or of f64 for f64. 0 means correctly rounded, or a bound
  // that follows from the operator's sums. Softmax spends its budget on each exp and log.
  double ulps = 0;
};

std::span<const OpSpec> OpTable();
inline const OpSpec& SpecOf(Op op) { return OpTable()[static_cast<size_t>(op)]; }
inline std::string_view ToString(Op op) { return SpecOf(op).name; }

// Throws an Error that lists the names.
Op ParseOp(std::string_view name);

// The position of the operand whose dtype the operator is said to have.
constexpr size_t DataOperand(Op op) { return op == Op::kWhere ? 1 : 0; }

// Whether the attribute has a default and this is it.
bool IsDefault(Op op, const Attribute& attribute);

}  // namespace lockstep

template <>
struct std::formatter<lockstep::Op> : lockstep::ToStringFormatter<lockstep::Op> {};
