#include <utility>

#include "runtime_under_test/nnapi/library/handles.h"
#include "runtime_under_test/nnapi/reader/validate.h"

namespace lockstep::runtime::nnapi {
namespace {

ModelSpec& DraftOf(ANeuralNetworksModel* model) {
  RequireNotNull(model);
  RequireState(!model->closed, "the model is finished or invalid");
  return model->draft;
}

OperandSpec& OperandAt(ANeuralNetworksModel* model, int32_t index) {
  std::vector<OperandSpec>& operands = DraftOf(model).operands;
  if (index < 0 || index >= std::ssize(operands)) Fail("there is no operand {}", index);
  return operands[index];
}

// The caller may not change a value once it is set, so one of any length can be copied at once.
void SetValue(OperandSpec& operand, std::span<const std::byte> bytes) {
  ValidateLength(operand, bytes.size());
  operand.value.emplace(std::from_range, bytes);
}

OperandIndices IndicesAt(const uint32_t* indices, uint32_t count) {
  return {std::from_range, ListAt(indices, count)};
}

}  // namespace
}  // namespace lockstep::runtime::nnapi

using namespace lockstep::runtime::nnapi;

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return Created(model, [] { return ANeuralNetworksModel(); });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { delete model; }

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return Guarded([&] {
    RequireNotNull(type);
    DraftOf(model).operands.push_back(OperandOf(*type));
  });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length) {
  return Guarded([&] {
    const std::span bytes = ListAt(static_cast<const std::byte*>(buffer), length);
    OperandSpec& operand = OperandAt(model, index);
    if (buffer) {
      SetValue(operand, bytes);
    } else {
      operand.value.emplace();
    }
  });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length) {
  return Guarded([&] {
    RequireNotNull(memory);
    OperandSpec& operand = OperandAt(model, index);
    if (memory->state->operand) lockstep::Fail("memory from a descriptor cannot hold a constant");
    SetValue(operand, memory->state->Range(Direction::kInput, offset, length));
  });
}

int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value) {
  return Guarded([&] {
    RequireNotNull(value);
    OperandSpec& operand = OperandAt(model, index);
    RequireState(value->finished != nullptr, "the model to refer to is not finished");
    if (operand.type != OperandCode::kModel) lockstep::Fail("operand {} is not a MODEL", index);
    operand.value.emplace();
    operand.referenced = {value->finished, &value->finished->spec};
  });
}

int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* channel_quant) {
  return Guarded([&] {
    RequireNotNull(channel_quant);
    OperandSpec& operand = OperandAt(model, index);
    OperandSpec changed = operand;
    changed.channel_axis = channel_quant->channel_dim;
    changed.channel_scales.assign_range(ListAt(channel_quant->scales, channel_quant->scale_count));
    ValidateChannels(changed);
    operand = std::move(changed);
  });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model, int32_t type,
                                      uint32_t input_count, const uint32_t* inputs,
                                      uint32_t output_count, const uint32_t* outputs) {
  return Guarded([&] {
    OperationSpec operation = {static_cast<OperationCode>(type), IndicesAt(inputs, input_count),
                               IndicesAt(outputs, output_count)};
    ModelSpec& draft = DraftOf(model);
    ValidateOperation(draft, operation);
    draft.operations.push_back(std::move(operation));
  });
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs) {
  return Guarded([&] {
    OperandIndices taken = IndicesAt(inputs, input_count);
    OperandIndices given = IndicesAt(outputs, output_count);
    ModelSpec& draft = DraftOf(model);
    ValidateInterface(draft, taken, given);
    draft.inputs = std::move(taken);
    draft.outputs = std::move(given);
  });
}

// It permits less precision, and does not ask for it.
int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model,
                                                          bool /*allow*/) {
  return Guarded([&] { DraftOf(model); });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return Guarded([&] {
    ModelSpec& draft = DraftOf(model);
    model->closed = true;
    std::vector<size_t> order = ValidateModel(draft);
    model->finished = std::make_shared<FinishedModel>(std::move(draft), std::move(order));
  });
}
