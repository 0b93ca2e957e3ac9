#include "runtime_under_test/converters/tflite/rules.h"

#include <algorithm>

namespace lockstep::runtime::tflite {
namespace {

void CheckCount(std::string_view what, size_t count, size_t fewest, size_t most) {
  if (count < fewest) Fail("it has {} {}, but needs at least {}", count, what, fewest);
  if (count > most) Fail("it has {} {}, but takes at most {}", count, what, most);
}

DTypeSet ResultDTypes(Outputs outputs, size_t position, DType data) {
  using enum Outputs;
  if (outputs == kAnyDType || outputs == kManyOfAnyDType) return kAllDTypes;
  if (outputs == kBool) return kBools;
  if (outputs == kIndex) return kIndices;
  if (outputs == kValuesAndIndices && position == 1) return kIndices | DTypeSet{DType::kI16};
  if (outputs == kAlikeOrWider && kNarrow.contains(data)) return {data, DType::kI16};
  if (outputs == kAlikeOrSums && data == DType::kI8) return {data, DType::kI32};
  return {data};
}

}  // namespace

const Rule* FindRule(Code code) {
  for (auto family : {ElementwiseRules, IndexingRules, MovementRules, ProductRules, RecurrentRules,
                      ReductionRules, SelectionRules, SpatialRules}) {
    const std::span<const Rule> rules = family();
    const auto rule = std::ranges::find(rules, code, &Rule::code);
    if (rule != rules.end()) return &*rule;
  }
  return nullptr;
}

const Rule* FindCustomRule(std::string_view name) {
  if (name == "CUSTOM/BroadcastTo") return FindRule(Code::BROADCAST_TO);
  return name == "CUSTOM/BatchMatMulV2" ? FindRule(Code::BATCH_MATMUL) : nullptr;
}

void Validate(const Rule& rule, const Call& call) {
  const auto [fewest, most, position, alike] = rule.inputs;
  CheckCount("inputs", call.inputs.size(), fewest, most);
  const size_t results = rule.outputs == Outputs::kValuesAndIndices ? 2 : 1;
  const bool has_many =
      rule.outputs == Outputs::kManyAlike || rule.outputs == Outputs::kManyOfAnyDType;
  CheckCount("outputs", call.results.size(), results, has_many ? kAnyCount : results);

  const DType data = call.to.DTypeOf(call.In(position));
  if (!rule.dtypes.contains(data)) {
    Fail("input {} is {}, which is not one of {}", position, data, rule.dtypes);
  }
  for (size_t k = position + 1; k < call.inputs.size() && k - position < alike; ++k) {
    const DType other = call.to.DTypeOf(call.In(k));
    if (other != data) Fail("input {} is {}, but input {} is {}", k, other, position, data);
  }
  for (size_t k = 0; k < call.results.size(); ++k) {
    const DTypeSet due = ResultDTypes(rule.outputs, k, data);
    if (const DType declared = *call.results[k].dtype; !due.contains(declared)) {
      Fail("output {} is {}, but an input of {} gives {}", k, declared, data, due);
    }
  }
}

}  // namespace lockstep::runtime::tflite
