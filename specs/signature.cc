#include "specs/signature.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "specs/rules.h"
#include "specs/shape_rules.h"

namespace lockstep {
namespace {

constexpr size_t kMany = std::numeric_limits<size_t>::max();

enum class Quantized : uint8_t { kNever, kPerTensor, kAnyhow };

struct Signature {
  size_t min_operands;
  size_t max_operands;
  shape_rules::ShapeRule* infer;
  Quantized quantized = Quantized::kNever;
  // This many operands, from the data operand on, must share its dtype.
  size_t shared_dtype = kMany;
};

const Signature& SignatureOf(Form form) {
  using namespace shape_rules;
  using enum Quantized;
  // In the order of Form.
  static constexpr auto kTable = std::to_array<Signature>({
      {1, 1, Elementwise},
      {2, 2, Elementwise},
      {3, 3, Elementwise},
      {1, 1, Predicate},
      {2, 2, Predicate},
      {3, 3, Where},
      {1, 1, Cast},
      {1, 1, Reinterpret, kAnyhow},
      {1, 1, ComplexPart},
      {2, 2, Complex},
      {1, 1, Accumulation},
      {1, 1, Extremum},
      {1, 1, ArgExtremum},
      {1, 1, TopK},
      {1, 1, Softmax},
      {1, 3, LayerNorm},
      {2, 2, MatMul},
      {2, 3, Conv},
      {1, 1, Pool},
      {1, 1, Reshape, kPerTensor},
      {1, 1, Transpose, kPerTensor},
      {1, 1, Broadcast, kPerTensor},
      {1, 1, Slice, kPerTensor},
      {1, kMany, Concat, kPerTensor},
      {1, 1, Split, kPerTensor},
      {1, 2, Pad, kPerTensor},
      {2, 2, Gather, kPerTensor, 1},
  });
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

void CheckDTypes(const OpSpec& spec, std::span<const TensorType> operands) {
  const Signature& signature = SignatureOf(spec.form);
  const std::span<const TensorType> data = operands.subspan(DataOperand(spec.op));
  const TensorType& first = data.front();
  Require(spec.dtypes.contains(first.dtype), rule::kDType, "{} is not one of {}", first.dtype,
          spec.dtypes);
  for (const TensorType& other : data.first(std::min(data.size(), signature.shared_dtype))) {
    Require(other.dtype == first.dtype && other.quantization == first.quantization,
            rule::kSameDType, "{} and {}", first, other);
  }
  if (!first.quantization) return;
  const Quantized needed = first.quantization->axis ? Quantized::kAnyhow : Quantized::kPerTensor;
  Require(signature.quantized >= needed, rule::kPlain, "the operand is {}", first);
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
    Require(InRange(attribute), rule::kAttributes, "{} is out of range", spec.name);
  }
  for (const auto& [attr, default_value] : uses) {
    if (attributes.Find(attr)) continue;
    Require(default_value.has_value(), rule::kAttributes, "{} is missing", SpecOf(attr).name);
    attributes.Set(attr, *default_value);
  }
  return attributes;
}

std::vector<TensorType> InferResults(Op op, std::span<const TensorType> operands,
                                     const Attributes& attributes) {
  const OpSpec& spec = SpecOf(op);
  const Signature& signature = SignatureOf(spec.form);
  Require(operands.size() >= signature.min_operands, rule::kArity, "{} given, at least {} needed",
          operands.size(), signature.min_operands);
  Require(operands.size() <= signature.max_operands, rule::kArity, "{} given, at most {} allowed",
          operands.size(), signature.max_operands);
  CheckDTypes(spec, operands);
  std::vector<TensorType> results = signature.infer(operands, attributes);
  std::ranges::for_each(results, ValidateType);
  return results;
}

size_t FewestOperands(Form form) { return SignatureOf(form).min_operands; }

bool AcceptsQuantized(Form form) { return SignatureOf(form).quantized != Quantized::kNever; }

}  // namespace lockstep
