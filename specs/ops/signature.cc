#include "specs/ops/signature.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "specs/ops/decomposition.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/rules.h"
#include "specs/ops/shape_rules.h"

namespace lockstep {
namespace {

constexpr size_t kMany = std::numeric_limits<size_t>::max();

struct Signature {
  size_t min_operands;
  size_t max_operands;
  shape_rules::ShapeRule* infer;
};

const Signature& SignatureOf(Form form) {
  using namespace shape_rules;
  // In the order of Form.
  // clang-format off
  static constexpr auto kTable = std::to_array<Signature>({
      {1, 1, Elementwise}, {2, 2, Elementwise}, {3, 3, Elementwise},
      {1, 1, Predicate}, {2, 2, Predicate}, {3, 3, Where},
      {1, 1, Cast}, {1, 1, Reinterpret}, {1, 1, Quantize}, {1, 1, Dequantize},
      {1, 1, ComplexPart}, {2, 2, Complex},
      {1, 1, Accumulation}, {1, 1, Extremum}, {1, 1, ArgExtremum}, {1, 1, TopK}, {1, 1, AlongAxis},
      {1, 3, LayerNorm}, {1, 2, LayerNorm}, {1, 3, GroupNorm}, {5, 5, BatchNorm},
      {1, 1, LocalResponseNorm},
      {2, 3, MatMul}, {2, 3, Conv}, {2, 3, Conv}, {1, 1, Pool}, {1, 1, Resize},
      {1, 1, Reshape}, {1, 1, Transpose}, {1, 1, Broadcast}, {1, 1, Slice},
      {1, kMany, Concat}, {1, 1, Split}, {1, 2, Pad},
      {1, 1, SpaceToDepth}, {1, 1, DepthToSpace}, {1, 1, SpaceToBatch}, {1, 1, BatchToSpace},
      {2, 2, Gather}, {2, 2, GatherElements}, {2, 2, GatherNd},
      {3, 3, ScatterElements}, {3, 3, ScatterNd},
      {1, 2, Selection}, {1, kMany, ControlFlow}, {1, kMany, nullptr},
  });
  // clang-format on
  static_assert(kTable.size() == kFormCount);
  return kTable[static_cast<size_t>(form)];
}

// Integers are bounded so that the shape rules can multiply two of them without overflow.
bool InRange(const Attribute& attribute) {
  const auto small = [](int64_t value) { return -kMaxElements <= value && value <= kMaxElements; };
  if (const auto* value = std::get_if<int64_t>(&attribute.value)) return small(*value);
  if (const auto* list = std::get_if<Ints>(&attribute.value)) {
    return std::ranges::all_of(*list, small);
  }
  if (const auto* real = std::get_if<double>(&attribute.value)) return std::isfinite(*real);
  const auto* choice = std::get_if<Choice>(&attribute.value);
  return choice == nullptr || choice->index < SpecOf(attribute.attr).choices.size();
}

}  // namespace

Attributes CompleteAttributes(Op op, Attributes attributes) {
  const std::vector<AttributeUse>& uses = SpecOf(op).attributes;
  for (const Attribute& attribute : attributes) {
    const AttributeSpec& spec = SpecOf(attribute.attr);
    Require(std::ranges::contains(uses, attribute.attr, &AttributeUse::attr), rule::kAttributes,
            "{} has no {}", op, spec.name);
    Require(attribute.value.index() == static_cast<size_t>(spec.kind), rule::kAttributes,
            "{} has the wrong kind of value", spec.name);
    if (!InRange(attribute)) {
      Require(false, rule::kAttributes, "{} is out of range", ToString(attribute));
    }
  }
  for (const auto& [attr, default_value] : uses) {
    if (attributes.Find(attr)) continue;
    Require(default_value.has_value(), rule::kAttributes, "{} is missing", SpecOf(attr).name);
    attributes.Set(attr, *default_value);
  }
  return attributes;
}

// NOLINTNEXTLINE(misc-no-recursion): a decomposition has only primitives.
std::vector<TensorType> InferResults(Op op, std::span<const TensorType> operands,
                                     const Attributes& attributes) {
  const OpSpec& spec = SpecOf(op);
  if (IsComposite(op)) return Decomposition(op, operands, attributes).ResultTypes();
  const Signature& signature = SignatureOf(spec.form);
  Require(operands.size() >= signature.min_operands, rule::kArity, "{} given, at least {} needed",
          operands.size(), signature.min_operands);
  Require(operands.size() <= signature.max_operands, rule::kArity, "{} given, at most {} allowed",
          operands.size(), signature.max_operands);
  CheckOperandTypes(spec, IsDynamic(op) ? operands.first(1) : operands, attributes);
  std::vector<TensorType> results = signature.infer(operands, attributes);
  if (spec.quantized == Quantized::kRescaled) {
    results[0].quantization = attributes.ResultQuantization();
  }
  std::ranges::for_each(results, ValidateType);
  return results;
}

bool CastMayName(Overflow overflow, DType from, DType to) {
  if (overflow == Overflow::kWrap) return kIntegers.contains(to) && !HasFloatScalars(from);
  return overflow == Overflow::kUnspecified || (kIntegers | kMinifloats).contains(to);
}

int64_t LongestPad(PadMode mode, int64_t length) {
  if (mode == PadMode::kConstant) return kMaxElements;
  if (length == 0) return 0;
  if (mode == PadMode::kEdge) return kMaxElements;
  return mode == PadMode::kReflect ? length - 1 : length;
}

size_t FewestOperands(Form form) { return SignatureOf(form).min_operands; }

size_t MostOperands(Form form) { return SignatureOf(form).max_operands; }

}  // namespace lockstep
