#include "harness/triage/conditions.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "generators/shrink/variants.h"
#include "harness/triage/integer_range.h"
#include "harness/triage/severity.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

struct ValueClass {
  Condition condition;
  bool (*contains)(Scalar x);
};

constexpr auto kValueClasses = std::to_array<ValueClass>({
    {Condition::kNaN, [](Scalar x) { return std::isnan(x); }},
    {Condition::kInfinity, [](Scalar x) { return std::isinf(x); }},
    {Condition::kExtremeValues,
     [](Scalar x) {
       return std::isnan(x) || std::abs(x) > 64 || (x != 0 && std::abs(x) < 0x1p-16);
     }},
    {Condition::kOtherValues, [](Scalar x) { return std::rint(x) != x || std::abs(x) > 16; }},
});

struct TypeClass {
  Condition condition;
  bool (*contains)(const TensorType& type);
};

constexpr auto kTypeClasses = std::to_array<TypeClass>({
    {Condition::kEmptyTensor, [](const TensorType& type) { return type.element_count() == 0; }},
    {Condition::kScalar, [](const TensorType& type) { return type.rank() == 0; }},
    {Condition::kRankAbove4, [](const TensorType& type) { return type.rank() > 4; }},
    {Condition::kRankAbove6, [](const TensorType& type) { return type.rank() > 6; }},
    {Condition::kSizeAbove256, [](const TensorType& type) { return type.element_count() > 256; }},
    {Condition::kSizeAbove4096, [](const TensorType& type) { return type.element_count() > 4096; }},
});

// The stored integers of a quantised tensor say nothing without its scale.
bool HasPlainValues(const Tensor& tensor) { return !tensor.type().quantization; }

void AddValueClasses(const Tensor& tensor, Conditions& found) {
  if (!HasPlainValues(tensor)) return;
  const std::vector<Scalar> scalars = ReadScalars(tensor);
  for (const auto& [condition, contains] : kValueClasses) {
    if (std::ranges::any_of(scalars, contains)) found.Insert(condition);
  }
}

// A bias is left out, since its scale is the product of two others.
bool HasExtremeScales(const Graph& graph) {
  std::vector<float> scales;
  for (const Value& value : graph.values()) {
    if (value.type.quantization && BitsOf(value.type.dtype) <= 16) {
      scales.append_range(value.type.quantization->scales);
    }
  }
  if (scales.empty()) return false;
  const auto [least, most] = std::ranges::minmax(scales);
  return least < 0x1p-20F || most > 0x1p8F || most > 0x1p8F * least;
}

bool Broadcasts(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const auto count = [&](ValueId id) { return graph.TypeOf(id).element_count(); };
    return SpecOf(node.op).form == Form::kBinary &&
           count(node.operands[0]) != count(node.operands[1]);
  });
}

void AddConditionsOfResult(const WrongValues& wrong, Conditions& found) {
  const DType dtype = wrong.actual.dtype();
  const std::vector<Scalar> actual = ReadScalars(wrong.actual);
  const auto is_saturated = [&](int64_t at) {
    const Interval<Scalar> allowed = wrong.allowed.At(at);
    const auto range = Interval<Scalar>::Anything(dtype);
    return allowed.lo <= range.lo || allowed.hi >= range.hi;
  };
  const auto is_non_finite = [&](int64_t at) {
    return !std::isfinite(actual[at]) || !wrong.allowed.At(at).IsFinite();
  };
  if (SizeOfError(wrong) < kLargestSlightError) found.Insert(Condition::kSlightError);
  if (kIntegers.contains(dtype) && std::ranges::all_of(wrong.positions, is_saturated)) {
    found.Insert(Condition::kSaturatedResult);
  }
  if (std::ranges::all_of(wrong.positions, is_non_finite))
    found.Insert(Condition::kNonFiniteResult);
}

// Nothing if an operator of the graph takes or gives a scalar whatever its data are.
std::optional<TracedCase> WithoutScalars(const TracedCase& source) {
  EditableCase editable(source);
  for (std::optional<Leaf>& leaf : editable.leaves) {
    if (!leaf || leaf->tensor.type().rank() > 0) continue;
    leaf->tensor = Tensor(leaf->tensor.type().WithShape({1}), leaf->tensor.bytes());
  }
  std::optional<TracedCase> edited = editable.Build();
  return edited && !ConditionsOf(edited->test_case).contains(Condition::kScalar) ? edited
                                                                                 : std::nullopt;
}

void AddTypeClasses(const TensorType& type, Conditions& found) {
  for (const auto& [condition, contains] : kTypeClasses) {
    if (contains(type)) found.Insert(condition);
  }
}

// Its graph's other values are not in its file, and its data are always plain.
Conditions ConditionsOfNative(const Graph& graph) {
  Conditions found;
  for (ValueId id : graph.inputs() | std::views::take(1)) AddTypeClasses(graph.TypeOf(id), found);
  for (ValueId id : graph.outputs()) AddTypeClasses(graph.TypeOf(id), found);
  return found;
}

}  // namespace

Conditions ConditionsOf(const Case& test_case) {
  const Graph& graph = test_case.graph;
  if (graph.native_file()) return ConditionsOfNative(graph);
  Conditions found = IntegerConditionsOf(test_case);
  for (const Tensor& input : test_case.inputs) AddValueClasses(input, found);
  for (const Value& value : graph.values()) {
    if (value.constant) AddValueClasses(*value.constant, found);
    AddTypeClasses(value.type, found);
  }
  if (HasExtremeScales(graph)) found.Insert(Condition::kExtremeScales);
  if (Broadcasts(graph)) found.Insert(Condition::kBroadcasting);
  return found;
}

Conditions ConditionsOf(const FailingCase& failing) {
  Conditions found = ConditionsOf(failing.traced.test_case);
  if (failing.fault.wrong) AddConditionsOfResult(*failing.fault.wrong, found);
  return found;
}

std::optional<TracedCase> Without(Condition condition, const TracedCase& source) {
  if (condition == Condition::kEmptyTensor) {
    return WithoutEmptyAxes(source).transform(std::bind_back(WithSmallIntegers, 0));
  }
  if (condition == Condition::kScalar) return WithoutScalars(source);
  if (kConditionsOfIntegers.contains(condition)) return WithinRange(condition, source);
  const auto* values = std::ranges::find(kValueClasses, condition, &ValueClass::condition);
  if (values == kValueClasses.end()) return std::nullopt;
  EditableCase editable(source);
  for (std::optional<Leaf>& leaf : editable.leaves) {
    if (!leaf || !HasPlainValues(leaf->tensor)) continue;
    std::vector<Scalar> scalars = ReadScalars(leaf->tensor);
    // Not 0 or 1, on which a broken operator is often right.
    std::ranges::replace_if(scalars, values->contains, 3);
    leaf->tensor = MakeTensor(leaf->tensor.type(), scalars);
  }
  return editable.Build();
}

}  // namespace lockstep
