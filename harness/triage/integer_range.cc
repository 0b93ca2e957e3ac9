#include "harness/triage/integer_range.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "generators/shrink/variants.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

// Up to here, f32 holds every integer.
constexpr Scalar kLargestExact = 0x1p24;
constexpr OpSet kMayOverflow = {Op::kAdd,       Op::kSub,        Op::kMul,    Op::kNeg,
                                Op::kAbs,       Op::kPow,        Op::kMatMul, Op::kShiftLeft,
                                Op::kReduceSum, Op::kReduceProd, Op::kCumSum, Op::kCast};
constexpr DTypeSet kNarrowerThanI32 = {DType::kI8, DType::kU8, DType::kI16, DType::kU16};

bool IsPlainInteger(const TensorType& type) {
  return kIntegers.contains(type.dtype) && !type.quantization;
}

bool IsWide(const Bounds& bounds) {
  const auto is_wide = [](Scalar x) { return std::abs(x) > kLargestExact; };
  return IsPlainInteger(bounds.type()) &&
         std::ranges::any_of(ReadScalars(bounds.Representative()), is_wide);
}

// Whether it gives other numbers than it would in i64.
bool Overflows(const Node& node, std::span<const Bounds> bounds) {
  const Bounds& result = bounds[node.results.front()];
  if (!kMayOverflow.contains(node.op) || !IsPlainInteger(result.type()) ||
      BitsOf(result.type().dtype) == 64) {
    return false;
  }
  std::vector<Bounds> wide;
  for (ValueId id : node.operands) {
    const Tensor operand = bounds[id].Representative();
    const DType dtype = IsPlainInteger(operand.type()) ? DType::kI64 : operand.dtype();
    wide.emplace_back(MakeTensor({dtype, operand.shape()}, ReadScalars(operand)));
  }
  Attributes attributes = node.attributes;
  if (node.op == Op::kCast) attributes.Set(Attr::kTo, DType::kI64);
  const auto address = [](const Bounds& each) { return &each; };
  const std::vector operands(std::from_range, wide | std::views::transform(address));
  return ReadScalars(EvaluateOp(node.op, operands, attributes).front().Representative()) !=
         ReadScalars(result.Representative());
}

Variants SmallerIntegers(const TracedCase& source) {
  constexpr int kDraws = 4;
  co_yield WithSmallMagnitudes(source);
  for (int draw = 0; draw < kDraws; ++draw) co_yield WithSmallIntegers(source, draw);
  // Unsigned numbers overflow however small they are. Another dtype would say nothing of one node's
  // kernel. But where a fault needs several nodes, each has been seen to pass alone.
  if (source.graph().nodes().size() < 2) co_return;
  std::map<DType, DType> widened;
  for (DType dtype : kNarrowerThanI32.Members()) widened[dtype] = DType::kI32;
  co_yield Retyped(WithSmallIntegers(source, 0), widened);
}

}  // namespace

Conditions IntegerConditionsOf(const Case& test_case) {
  const Graph& graph = test_case.graph;
  // The sums and biases of quantised operators are wide by design.
  const auto is_quantized = [](const TensorType& type) { return type.quantization.has_value(); };
  if (HasDynamicNode(graph) || std::ranges::any_of(graph.values(), is_quantized, &Value::type) ||
      std::ranges::none_of(graph.values(), IsPlainInteger, &Value::type)) {
    return {};
  }
  const std::vector<Bounds> bounds = EvaluateGraph(graph, test_case.inputs);
  Conditions found;
  if (std::ranges::any_of(bounds, IsWide)) found.Insert(Condition::kWideInteger);
  if (std::ranges::any_of(graph.nodes(), [&](const Node& node) { return Overflows(node, bounds); }))
    found.Insert(Condition::kOverflow);
  return found;
}

std::optional<TracedCase> WithinRange(Condition condition, const TracedCase& source) {
  for (std::optional<TracedCase> edited : SmallerIntegers(source)) {
    if (edited && !IntegerConditionsOf(edited->test_case).contains(condition)) return edited;
  }
  return std::nullopt;
}

}  // namespace lockstep
