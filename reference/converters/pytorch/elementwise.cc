// Operators that work on each element.
#include <map>

#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {
namespace {

struct Function {
  // The usual name comes first.
  std::vector<std::string_view> names;
  // Empty if there is none.
  std::string_view in_place;
  bool takes_number = false;
};

const std::map<Op, Function>& Functions() {
  using enum Op;
  // clang-format off
  static const std::map<Op, Function> kFunctions = {
    {kNeg, {{"neg", "negative"}, "neg_"}},
    {kAbs, {{"abs", "absolute"}, "abs_"}},
    {kSign, {{"sign", "sgn"}, "sign_"}},
    {kRound, {{"round"}, "round_"}},
    {kFloor, {{"floor"}, "floor_"}},
    {kCeil, {{"ceil"}, "ceil_"}},
    {kTrunc, {{"trunc", "fix"}, "trunc_"}},
    {kReciprocal, {{"reciprocal"}, "reciprocal_"}},
    {kSqrt, {{"sqrt"}, "sqrt_"}},
    {kRsqrt, {{"rsqrt"}, "rsqrt_"}},
    {kExp, {{"exp"}, "exp_"}},
    {kLog, {{"log"}, "log_"}},
    {kSin, {{"sin"}, "sin_"}},
    {kCos, {{"cos"}, "cos_"}},
    {kAtan, {{"atan", "arctan"}, "atan_"}},
    {kTanh, {{"tanh"}, "tanh_"}},
    {kErf, {{"erf", "special_erf"}, "erf_"}},
    {kRelu, {{"relu"}, "relu_"}},
    {kLeakyRelu, {{"leaky_relu"}, "leaky_relu_"}},
    {kPrelu, {{"_prelu_kernel"}}},
    {kElu, {{"elu"}, "elu_"}},
    {kSigmoid, {{"sigmoid", "special_expit"}, "sigmoid_"}},
    {kHardSigmoid, {{"hardsigmoid"}, "hardsigmoid_"}},
    {kSilu, {{"silu"}, "silu_"}},
    {kHardSwish, {{"hardswish"}, "hardswish_"}},
    {kGelu, {{"gelu"}, "gelu_"}},
    {kSoftplus, {{"softplus"}}},
    {kAdd, {{"add"}, "add_", true}},
    {kSub, {{"sub", "subtract"}, "sub_", true}},
    {kMul, {{"mul", "multiply"}, "mul_", true}},
    {kDiv, {{"div", "true_divide", "divide"}, "div_", true}},
    {kTruncDiv, {{"div"}, "div_", true}},
    {kFloorDiv, {{"div"}, "div_", true}},
    {kFmod, {{"fmod"}, "fmod_", true}},
    {kRemainder, {{"remainder"}, "remainder_", true}},
    {kPow, {{"pow"}, "pow_"}},
    {kAtan2, {{"atan2", "arctan2"}, "atan2_"}},
    {kMaximum, {{"maximum", "max"}}},
    {kMinimum, {{"minimum", "min"}}},
    {kClamp, {{"clamp", "clip"}, "clamp_"}},
    {kNot, {{"bitwise_not"}, "bitwise_not_"}},
    {kAnd, {{"bitwise_and", "__and__"}, "__iand__", true}},
    {kOr, {{"bitwise_or", "__or__"}, "bitwise_or_", true}},
    {kXor, {{"bitwise_xor", "__xor__"}, "__ixor__", true}},
    {kShiftLeft, {{"bitwise_left_shift", "__lshift__"}, "__ilshift__", true}},
    {kShiftRight, {{"bitwise_right_shift", "__rshift__"}, "bitwise_right_shift_", true}},
    {kIsNan, {{"isnan"}}},
    {kEqual, {{"eq"}, "eq_", true}},
    {kNotEqual, {{"ne", "not_equal"}, "ne_", true}},
    {kLess, {{"lt", "less"}, "lt_", true}},
    {kLessEqual, {{"le", "less_equal"}, "le_", true}},
    {kGreater, {{"gt", "greater"}, "gt_", true}},
    {kGreaterEqual, {{"ge", "greater_equal"}, "ge_", true}},
    {kWhere, {{"where"}}},
    {kReal, {{"real"}}},
    {kImag, {{"imag"}}},
    {kComplex, {{"complex"}}},
  };
  // clang-format on
  return kFunctions;
}

// The arguments that follow the operands.
std::vector<Code> OptionsOf(const Emitter& e) {
  const Op op = e.node.op;
  if (op == Op::kLeakyRelu || op == Op::kElu) return {Literal(e.attributes.Real(Attr::kAlpha))};
  // The usual threshold, above which it gives x itself, is too low for f64.
  if (op == Op::kSoftplus) return {"1", e.x.dtype == DType::kF64 ? "40" : "20"};
  if (op == Op::kTruncDiv || op == Op::kFloorDiv) {
    return {Keyword("rounding_mode", Quoted(op == Op::kTruncDiv ? "trunc" : "floor"))};
  }
  if (op != Op::kGelu) return {};
  const bool tanh =
      e.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kTanh;
  return {Keyword("approximate", Quoted(tanh ? "tanh" : "none"))};
}

// Views that together cover each element once.
std::vector<Code> ViewsOf(Emitter& e, const Code& tensor) {
  const int64_t rank = e.x.rank();
  if (rank == 0 || e.synonym() == 0) return {tensor};
  if (e.synonym() == 1) return {Torch("reshape", tensor, Ints{-1})};
  if (e.synonym() == 2) {
    const Code turned = e.Let(Torch("transpose", tensor, 0, e.Axis(rank - 1)));
    return {Torch("slice", turned, 0, 0, "None", 2), Torch("slice", turned, 0, 1, "None", 2)};
  }
  return e.Unpack(Torch("chunk", tensor, 2), e.x.shape.front() == 1 ? 1 : 2);
}

// The calls' results are unused, so a reader has to track that they wrote to the copy.
Code InPlace(Emitter& e, std::string_view function, std::vector<Code> arguments) {
  Code copy = e.Let(Torch("clone", e.self, "memory_format=0"));
  for (const Code& view : e.operand_count() == 1 ? ViewsOf(e, copy) : std::vector{copy}) {
    arguments.front() = view;
    e.Let(TorchCall(function, arguments));
  }
  return copy;
}

// Whether PyTorch, given two such tensors, computes in the second's dtype and converts the first as
// a cast would.
bool PromotesTo(const TensorType& from, const TensorType& to) {
  using enum DType;
  if (!kComputed.contains(from.dtype) || !(kFloats | kSigned).contains(to.dtype)) return false;
  // Some kernels of 16-bit floats take an operand to f32 at once, so the cast must be exact.
  if (kHalves.contains(to.dtype)) return DTypeSet{kBool, kI8, kU8}.contains(from.dtype);
  const DTypeSet same_kind = kFloats.contains(to.dtype) ? kFloats : kIntegers;
  if (!same_kind.contains(from.dtype)) return (kBools | kIntegers).contains(from.dtype);
  // Within a kind, a tensor with axes outranks one without.
  return BitsOf(from.dtype) < BitsOf(to.dtype) && (to.rank() > 0 || from.rank() == 0);
}

// Leaves the cast before one of two operands to PyTorch's promotion.
void DropPromotedCast(const Emitter& e, std::vector<Code>& arguments) {
  using enum Op;
  const Op op = e.node.op;
  if (!Functions().at(op).takes_number && !OpSet{kPow, kAtan2, kMaximum, kMinimum}.contains(op))
    return;
  for (const size_t i : {0, 1}) {
    const Node* cast = e.ProducerOf(i, kCast);
    if (cast == nullptr || arguments[1 - i] != e.operand(1 - i)) continue;
    const TensorType& from = e.graph.TypeOf(cast->operands.front());
    if (!PromotesTo(from, e.TypeOf(1 - i)) || (op == kSub && from.dtype == DType::kBool)) continue;
    arguments[i] = e.NameOf(cast->operands.front());
  }
}

Code CallFunction(Emitter& e) {
  const auto& [names, in_place, takes_number] = Functions().at(e.node.op);
  std::vector<Code> arguments = {e.self};
  for (size_t i = 1; i < e.operand_count(); ++i) {
    arguments.push_back(takes_number ? e.OperandOrNumber(i) : e.operand(i));
  }
  arguments.append_range(OptionsOf(e));
  if (e.Uses(Respelling::kInPlace) && !in_place.empty() && e.x == e.y) {
    return InPlace(e, in_place, arguments);
  }
  if (e.Uses(Respelling::kInPlace) && takes_number && arguments[1] == e.operand(1)) {
    Code out = e.Filled("0");
    arguments.push_back(Keyword("out", out));
    e.Let(TorchCall(names.front(), arguments));
    return out;
  }
  if (e.Uses(Respelling::kSynonyms)) DropPromotedCast(e, arguments);
  return TorchCall(names[e.synonym() % names.size()], arguments);
}

std::optional<Code> LogicalSynonym(Op op, const Code& x, const Code& y) {
  using enum Op;
  static const std::map<Op, std::string_view> kBinary = {{kAnd, "logical_and"},
                                                         {kOr, "logical_or"},
                                                         {kXor, "logical_xor"},
                                                         {kMaximum, "add"},
                                                         {kMinimum, "mul"}};
  if (op == kNot) return Torch("logical_not", x);
  return kBinary.contains(op) ? std::optional(Torch(kBinary.at(op), x, y)) : std::nullopt;
}

// Another operator that does the same here, if there is one.
std::optional<Code> RareSynonym(Emitter& e) {
  using enum Op;
  const Op op = e.node.op;
  const Code& x = e.self;
  const Code y = e.operand(1);
  if (e.x.dtype == DType::kBool) {
    if (std::optional<Code> logical = LogicalSynonym(op, x, y)) return logical;
  }
  const bool is_signed = (kFloats | kSigned).contains(e.x.dtype);
  if (op == kSub && is_signed)
    return e.Pick<Code>({Torch("rsub", y, x), Torch("add", x, y, "alpha=-1")});
  if (op == kAdd && is_signed)
    return e.Pick<Code>(
        {Torch("addcmul", x, y, Torch("ones_like", y)), Torch("sub", x, y, "alpha=-1")});
  if (op == kMul && x == y) return Torch("square", x);
  if (op == kFloorDiv) return Torch("floor_divide", x, y);
  if (op == kRelu) return e.Pick<Code>({Torch("clamp_min", x, 0), Torch("threshold", x, 0, 0)});
  if (op == kMaximum || op == kMinimum)
    return Torch(op == kMaximum ? "clamp_min" : "clamp_max", x, y);
  if (op == kIsNan)
    return Torch("logical_not", Torch("logical_or", Torch("isfinite", x), Torch("isinf", x)));
  if (op == kWhere && e.TypeOf(1).rank() == 0) return Torch("masked_fill", e.operand(2), x, y);
  if (op == kClamp && e.OperandOrNumber(1) != y && e.OperandOrNumber(2) != e.operand(2)) {
    return Torch("clamp", x, e.OperandOrNumber(1), e.OperandOrNumber(2));
  }
  return std::nullopt;
}

Code Elementwise(Emitter& e) {
  const bool has_one_slope = e.node.op == Op::kPrelu && e.TypeOf(1).rank() == 0;
  if (has_one_slope) return Torch("prelu", e.self, e.operand(1));
  const std::optional<Code> rare =
      e.Uses(Respelling::kRareSynonyms) && !e.Uses(Respelling::kInPlace) ? RareSynonym(e)
                                                                         : std::nullopt;
  return rare ? *rare : CallFunction(e);
}

Code Conversion(Emitter& e) {
  const DType to = e.y.dtype;
  if (e.Uses(Respelling::kInPlace)) return Torch("copy_", e.Filled("0"), e.self);
  // Promotion does the cast: a float outranks an integer, whatever their sizes.
  const bool promotes = kFloats.contains(to) && (kSigned | kBools).contains(e.x.dtype);
  if (e.synonym() == 0) return Torch("to", e.self, to);
  if (e.synonym() == 1) return Torch("_to_copy", e.self, Keyword("dtype", to));
  const Code one =
      Torch("ones", Shape(e.synonym() == 3 && e.x.rank() > 0 ? 1 : 0, 1), Keyword("dtype", to));
  return Torch(promotes ? "mul" : "type_as", e.self, one);
}

Code Unchanged(Emitter& e) {
  return e.Pick<Code>({e.self, Torch("detach", e.self), Torch("dropout", e.self, 0.5, false),
                       Torch("clone", e.self)});
}

OpSet OpsWithFunctions() {
  OpSet ops;
  for (const auto& [op, function] : Functions()) ops.Insert(op);
  return ops;
}

}  // namespace

std::span<const Row> ElementwiseLowerings() {
  using enum Op;
  static const auto kLowerings = std::to_array<Row>({
      {OpsWithFunctions() - OpSet{kHardSigmoid}, kComputed, Elementwise},
      {{kHardSigmoid}, kComputed, Elementwise, CheckUsualHardSigmoid},
      {{kCast}, kAllDTypes, Conversion, CheckNoSaturation},
      {{kReinterpret}, kAllDTypes, Unchanged},
  });
  return kLowerings;
}

}  // namespace lockstep::torchscript
