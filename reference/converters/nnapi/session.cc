#include "reference/converters/nnapi/session.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace lockstep::nnapi::client {
namespace {

size_t LengthOf(OperandCode type, const Dimensions& dimensions) {
  // In the order of OperandCode.
  constexpr auto kElementBytes = std::to_array({4, 4, 4, 4, 4, 1, 1, 2, 2, 1, 2, 1, 2, 1, 1, 0});
  const Shape shape(std::from_range, dimensions);
  ValidateShape(shape);
  return ElementCount(shape) * kElementBytes[std::to_underlying(type)];
}

// Whether it is NO_ERROR, and not OUTPUT_INSUFFICIENT_SIZE. Any other code is thrown.
bool Fitted(const char* function, int code) {
  if (code == std::to_underlying(ResultCode::kOutputInsufficientSize)) return false;
  CheckResult(function, code);
  return true;
}

#define NNAPI_FITTED(name, ...) Fitted(#name, NNAPI_FUNCTION(library_, name)(__VA_ARGS__))

}  // namespace

Session::Session(const Library& library, const Device& device, ModelSpec model, CallStyle style)
    : library_(library),
      spec_(std::move(model)),
      style_(style),
      model_(library, spec_, style.shares_memory) {
  compilation_ = Create(NNAPI_FUNCTION(library_, ANeuralNetworksCompilation_free), [&](auto made) {
    if (device.handle) {
      NNAPI_CALL(library_, ANeuralNetworksCompilation_createForDevices, model_.get(),
                 &device.handle, 1, made);
    } else {
      NNAPI_CALL(library_, ANeuralNetworksCompilation_create, model_.get(), made);
    }
  });
  NNAPI_CALL(library_, ANeuralNetworksCompilation_finish, compilation_.get());
}

void Session::SetInput(ANeuralNetworksExecution* execution, int32_t k, const Buffer& input,
                       const Pool& pool) const {
  const OperandSpec& operand = spec_.operands[spec_.inputs[k]];
  const ANeuralNetworksOperandType whole = AbiType(operand, input.dimensions);
  const size_t length = input.bytes.size();
  const ANeuralNetworksOperandType* type =
      length == 0 || input.dimensions == operand.dimensions ? nullptr : &whole;
  std::ranges::copy(input.bytes, pool[k].begin());
  if (pool.memory() && length > 0) {
    NNAPI_CALL(library_, ANeuralNetworksExecution_setInputFromMemory, execution, k, type,
               pool.memory(), pool.offset(k), length);
  } else {
    NNAPI_CALL(library_, ANeuralNetworksExecution_setInput, execution, k, type,
               length > 0 ? pool[k].data() : nullptr, length);
  }
}

bool Session::Compute(ANeuralNetworksExecution* execution) const {
  if (style_.compute == CallStyle::Compute::kBlocking) {
    return NNAPI_FITTED(ANeuralNetworksExecution_compute, execution);
  }
  if (style_.compute == CallStyle::Compute::kInBurst) {
    const auto burst = Create(NNAPI_FUNCTION(library_, ANeuralNetworksBurst_free), [&](auto made) {
      NNAPI_CALL(library_, ANeuralNetworksBurst_create, compilation_.get(), made);
    });
    return NNAPI_FITTED(ANeuralNetworksExecution_burstCompute, execution, burst.get());
  }
  const auto event = Create(NNAPI_FUNCTION(library_, ANeuralNetworksEvent_free), [&](auto made) {
    NNAPI_CALL(library_, ANeuralNetworksExecution_startCompute, execution, made);
  });
  return NNAPI_FITTED(ANeuralNetworksEvent_wait, event.get());
}

Dimensions Session::OutputDimensions(ANeuralNetworksExecution* execution, int32_t k) const {
  uint32_t rank = 0;
  NNAPI_FITTED(ANeuralNetworksExecution_getOutputOperandRank, execution, k, &rank);
  if (rank > kMaxRank) Fail("output {} is said to have rank {}", k, rank);
  Dimensions dimensions(rank);
  if (rank > 0) {
    NNAPI_FITTED(ANeuralNetworksExecution_getOutputOperandDimensions, execution, k,
                 dimensions.data());
  }
  return dimensions;
}

std::optional<std::vector<Buffer>> Session::TryRun(std::span<const Buffer> inputs,
                                                   std::vector<size_t>& lengths) const {
  std::vector<size_t> all_lengths;
  for (const Buffer& input : inputs) all_lengths.push_back(input.bytes.size());
  all_lengths.append_range(lengths);
  const Pool pool(library_, all_lengths, style_.shares_memory);
  const auto execution =
      Create(NNAPI_FUNCTION(library_, ANeuralNetworksExecution_free), [&](auto made) {
        NNAPI_CALL(library_, ANeuralNetworksExecution_create, compilation_.get(), made);
      });
  for (int32_t k = 0; k < std::ssize(inputs); ++k) SetInput(execution.get(), k, inputs[k], pool);
  for (int32_t k = 0; k < std::ssize(lengths); ++k) {
    const size_t place = inputs.size() + k;
    if (pool.memory()) {
      NNAPI_CALL(library_, ANeuralNetworksExecution_setOutputFromMemory, execution.get(), k,
                 nullptr, pool.memory(), pool.offset(place), lengths[k]);
    } else {
      NNAPI_CALL(library_, ANeuralNetworksExecution_setOutput, execution.get(), k, nullptr,
                 pool[place].data(), lengths[k]);
    }
  }

  const bool fitted = Compute(execution.get());
  std::vector<Buffer> outputs;
  for (int32_t k = 0; k < std::ssize(lengths); ++k) {
    const Dimensions dimensions = OutputDimensions(execution.get(), k);
    const size_t length = LengthOf(spec_.operands[spec_.outputs[k]].type, dimensions);
    if (fitted && length > lengths[k]) {
      Fail("output {} is said to be {}, which its {} bytes cannot hold", k, dimensions, lengths[k]);
    }
    lengths[k] = std::max(lengths[k], length);
    if (fitted) {
      outputs.push_back({dimensions, {std::from_range, pool[inputs.size() + k].first(length)}});
    }
  }
  return fitted ? std::optional(std::move(outputs)) : std::nullopt;
}

std::vector<Buffer> Session::Run(std::span<const Buffer> inputs,
                                 std::vector<size_t> output_lengths) const {
  if (inputs.size() != spec_.inputs.size() || output_lengths.size() != spec_.outputs.size()) {
    Fail("the model has {} inputs and {} outputs", spec_.inputs.size(), spec_.outputs.size());
  }
  // A library may stop at the first output that does not fit.
  for (size_t retries = 0; retries <= output_lengths.size(); ++retries) {
    if (auto outputs = TryRun(inputs, output_lengths)) return *std::move(outputs);
  }
  Fail("the outputs do not fit buffers of the sizes that the library asks for");
}

}  // namespace lockstep::nnapi::client
