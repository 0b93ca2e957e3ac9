#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "specs/ops/attributes.h"
#include "specs/types/enum_set.h"

namespace lockstep {

// In the order of the operator table. Files name operators by text, so the numbers may change.
// clang-format off
enum class Op : uint8_t {
  kNeg, kAbs, kSign, kRound, kFloor, kCeil, kTrunc,
  kReciprocal, kSqrt, kRsqrt, kExp, kLog, kSin, kCos, kAtan, kTanh, kErf,
  kRelu, kLeakyRelu, kPrelu, kElu, kSigmoid, kHardSigmoid, kSilu, kHardSwish, kGelu, kSoftplus,
  kAdd, kSub, kMul, kDiv, kTruncDiv, kFloorDiv, kFmod, kRemainder, kPow, kAtan2,
  kMaximum, kMinimum, kClamp,
  kNot, kAnd, kOr, kXor, kShiftLeft, kShiftRight,
  kIsNan, kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kWhere,
  kCast, kReinterpret, kQuantize, kDequantize, kRequantize, kReal, kImag, kComplex,
  kReduceSum, kReduceMean, kReduceProd, kReduceMax, kReduceMin, kCumSum, kArgMax, kArgMin, kTopK,
  kSoftmax, kLogSoftmax,
  kLayerNorm, kGroupNorm, kInstanceNorm, kBatchNorm, kRmsNorm, kL2Norm, kLocalResponseNorm,
  kMatMul, kConv, kConvTranspose, kMaxPool, kAvgPool, kResizeNearest, kResizeLinear,
  kReshape, kTranspose, kBroadcast, kSlice, kConcat, kSplit, kPad,
  kSpaceToDepth, kDepthToSpace, kSpaceToBatch, kBatchToSpace,
  kGather, kGatherElements, kGatherNd, kScatterElements, kScatterNd,
  // The dynamic operators.
  kNonZero, kCompress, kUnique, kNonMaxSuppression, kIf, kLoop, kScan,
  // The composites.
  kAttention, kRotaryEmbedding, kTensorScatter, kLinearAttention, kCausalConv, kEinsum, kDft,
  kQuantizeBlocks, kDequantizeBlocks, kBlockMatMul, kBlockGather, kDynamicMatMul,
  kSkipLayerNorm, kSkipRmsNorm, kEmbedLayerNorm, kBiasGelu, kQuickGelu,
  kRnn, kGru, kLstm,
};

// Operators of one form share their operand count, their rules and their shape inference.
enum class Form : uint8_t {
  kUnary, kBinary, kTernary, kPredicate, kComparison, kWhere,
  kCast, kReinterpret, kQuantize, kDequantize, kComplexPart, kComplex,
  kAccumulation, kExtremum, kArgExtremum, kTopK, kAlongAxis,
  kLayerNorm, kRmsNorm, kGroupNorm, kBatchNorm, kLocalResponseNorm,
  kMatMul, kConv, kConvTranspose, kPool, kResize,
  kReshape, kTranspose, kBroadcast, kSlice, kConcat, kSplit, kPad,
  kSpaceToDepth, kDepthToSpace, kSpaceToBatch, kBatchToSpace,
  kGather, kGatherElements, kGatherNd, kScatterElements, kScatterNd,
  kSelection, kControlFlow, kComposite,
};
// clang-format on

inline constexpr size_t kOpCount = static_cast<size_t>(Op::kLstm) + 1;
inline constexpr size_t kFormCount = static_cast<size_t>(Form::kComposite) + 1;
using OpSet = EnumSet<Op, kOpCount>;

struct AttributeUse {
  Attr attr;
  // None where the attribute is required.
  std::optional<AttributeValue> default_value;
};

// What an operator makes of a quantised data operand.
enum class Quantized : uint8_t {
  kRefused,
  // It works on the stored integers. Operands and results share one scale and zero point.
  kCarried,
  // Dequantise, compute, and quantise as the attribute `quantization` says, to the same dtype.
  kRescaled,
  // Its whole job is to change the quantisation.
  kConverted,
};

// What the generator and the verdict must know of an operator, beyond its form.
enum class Trait : uint8_t {
  // More than the sign of its result depends on whether an operand is +0 or -0.
  kSeesSignOfZero,
  // Its result jumps, so that a rounding error in an operand may move it far.
  kStepped,
  // On integers, its second operand is a divisor that must not be 0.
  kWholeDivision,
  // A negative first operand mostly gives NaN.
  kNeedsNonNegative,
  // It rounds even on small whole numbers. An operator with a budget of ULP need not say so.
  kInexactOnIntegers,
  // With this as its second operand, it gives its first.
  kNeutralAtZero,
  kNeutralAtOne,
  // Optimisers remove it where it does nothing, so the generator adds it in that role.
  kServesAsNoOp,
  // Its data operand may have a scale for each position along an axis.
  kTakesPerAxisScales,
};
using Traits = EnumSet<Trait, static_cast<size_t>(Trait::kTakesPerAxisScales) + 1>;

struct Composite;  // In composite.h.

struct OpSpec {
  Op op;
  std::string_view name;
  Form form;
  Traits traits;
  // What the data operand may be, when it is not quantised.
  DTypeSet dtypes;
  std::string_view definition;
  std::vector<AttributeUse> attributes;
  // The error that a float implementation may make before its last rounding, in units of 2u|result|
  // where u is the unit roundoff of f32, or of f64 for f64. 0 means correctly rounded, or a bound
  // that follows from the operator's sums. Softmax spends its budget on each exp and log.
  double ulps = 0;
  Quantized quantized = Quantized::kRefused;
  DTypeSet quantized_dtypes;
  // Null for a primitive.
  const Composite* composite = nullptr;

  DTypeSet AnyDTypes() const { return dtypes | quantized_dtypes; }
  bool Admits(const TensorType& data) const {
    return (data.quantization ? quantized_dtypes : dtypes).contains(data.dtype);
  }
};

std::span<const OpSpec> OpTable();
inline const OpSpec& SpecOf(Op op) { return OpTable()[static_cast<size_t>(op)]; }
inline std::string_view ToString(Op op) { return SpecOf(op).name; }

inline bool HasTrait(Op op, Trait trait) { return SpecOf(op).traits.contains(trait); }
OpSet OpsWith(Trait trait);

// A composite is defined by its decomposition into the other operators, the primitives.
inline bool IsComposite(Op op) { return SpecOf(op).composite != nullptr; }
OpSet Composites();

// The operands' values decide the shapes of a dynamic operator's results, or which of its regions
// run. Its attribute `results` has the types that it gives on the inputs of its case.
inline constexpr OpSet kControlFlowOps = {Op::kIf, Op::kLoop, Op::kScan};
inline constexpr OpSet kDynamicOps =
    kControlFlowOps | OpSet{Op::kNonZero, Op::kCompress, Op::kUnique, Op::kNonMaxSuppression};
inline bool IsDynamic(Op op) { return kDynamicOps.contains(op); }

// Throws an Error that lists the names.
Op ParseOp(std::string_view name);

// The position of the operand whose dtype the operator is said to have.
constexpr size_t DataOperand(Op op) { return op == Op::kWhere ? 1 : 0; }

// The position of the operand that holds indices, if there is one.
std::optional<size_t> IndexOperand(Op op);

// Whether the attribute has a default and this is it.
bool IsDefault(Op op, const Attribute& attribute);

}  // namespace lockstep

template <>
struct std::formatter<lockstep::Op> : lockstep::ToStringFormatter<lockstep::Op> {};
