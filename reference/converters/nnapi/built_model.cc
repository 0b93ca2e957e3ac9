#include "reference/converters/nnapi/built_model.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lockstep::nnapi::client {
namespace {

uint32_t Count(const auto& list) { return static_cast<uint32_t>(list.size()); }

}  // namespace

ANeuralNetworksOperandType AbiType(const OperandSpec& operand, const Dimensions& dimensions) {
  return {std::to_underlying(operand.type), Count(dimensions),
          dimensions.empty() ? nullptr : dimensions.data(), operand.scale, operand.zero_point};
}

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
BuiltModel::BuiltModel(const Library& library, const ModelSpec& spec, bool shares_memory)
    : model_(Create(NNAPI_FUNCTION(library, ANeuralNetworksModel_free),
                    [&](auto made) { NNAPI_CALL(library, ANeuralNetworksModel_create, made); })) {
  ANeuralNetworksModel* model = model_.get();
  for (const auto& [index, operand] : std::views::enumerate(spec.operands)) {
    const ANeuralNetworksOperandType type = AbiType(operand, operand.dimensions);
    NNAPI_CALL(library, ANeuralNetworksModel_addOperand, model, &type);
    if (operand.channel_scales.empty()) continue;
    const ANeuralNetworksSymmPerChannelQuantParams channels = {
        operand.channel_axis, Count(operand.channel_scales), operand.channel_scales.data()};
    NNAPI_CALL(library, ANeuralNetworksModel_setOperandSymmPerChannelQuantParams, model,
               static_cast<int32_t>(index), &channels);
  }
  SetConstants(library, spec, shares_memory);
  for (const auto& [type, inputs, outputs] : spec.operations) {
    NNAPI_CALL(library, ANeuralNetworksModel_addOperation, model, std::to_underlying(type),
               Count(inputs), inputs.data(), Count(outputs), outputs.data());
  }
  NNAPI_CALL(library, ANeuralNetworksModel_identifyInputsAndOutputs, model, Count(spec.inputs),
             spec.inputs.data(), Count(spec.outputs), spec.outputs.data());
  NNAPI_CALL(library, ANeuralNetworksModel_finish, model);
}

void BuiltModel::SetConstants(const Library& library, const ModelSpec& spec, bool shares_memory) {
  if (shares_memory) {
    std::vector<size_t> lengths;
    lengths.reserve(spec.operands.size());
    for (const OperandSpec& operand : spec.operands) {
      lengths.push_back(operand.value ? operand.value->size() : 0);
    }
    constants_.emplace(library, lengths, true);
  }
  for (int32_t index = 0; index < std::ssize(spec.operands); ++index) {
    if (const std::shared_ptr<const ModelSpec>& inner = spec.operands[index].referenced) {
      NNAPI_CALL(library, ANeuralNetworksModel_setOperandValueFromModel, model_.get(), index,
                 referenced_.emplace_back(library, *inner, shares_memory).get());
    }
    const std::optional<std::vector<std::byte>>& value = spec.operands[index].value;
    if (!value) continue;
    if (constants_ && !value->empty()) {
      std::ranges::copy(*value, (*constants_)[index].begin());
      NNAPI_CALL(library, ANeuralNetworksModel_setOperandValueFromMemory, model_.get(), index,
                 constants_->memory(), constants_->offset(index), value->size());
    } else {
      NNAPI_CALL(library, ANeuralNetworksModel_setOperandValue, model_.get(), index,
                 value->empty() ? nullptr : value->data(), value->size());
    }
  }
}
// NOLINTEND(misc-no-recursion)

}  // namespace lockstep::nnapi::client
