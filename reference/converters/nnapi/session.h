// Builds, compiles and runs a model on a library, through the documented calls alone.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "reference/converters/nnapi/built_model.h"
#include "reference/converters/nnapi/device.h"
#include "reference/converters/nnapi/pool.h"
#include "specs/schemas/nnapi_model.h"
#include "specs/types/tensor.h"

namespace lockstep::nnapi::client {

// The ABI has several ways to do the same.
struct CallStyle {
  enum class Compute : uint8_t { kBlocking, kWithEvent, kInBurst };

  Compute compute = Compute::kBlocking;
  // Constants, inputs and outputs lie in memory objects, and not in the caller's buffers.
  bool shares_memory = false;
};

// The value of an input or output. An input with no bytes is left out.
struct Buffer {
  Dimensions dimensions;
  Bytes bytes;

  bool operator==(const Buffer&) const = default;
};

// Every method throws an Error that names the call which failed.
class Session {
 public:
  // The library must outlive it. The model is compiled for that device alone, so that what the
  // device lacks is refused and does not fall back to another.
  Session(const Library& library, const Device& device, ModelSpec model, CallStyle style);

  // The lengths are a first guess. An output has the dimensions that the library reports for it.
  std::vector<Buffer> Run(std::span<const Buffer> inputs, std::vector<size_t> output_lengths) const;

 private:
  // Nothing if an output did not fit; then the lengths are those that the library asks for.
  std::optional<std::vector<Buffer>> TryRun(std::span<const Buffer> inputs,
                                            std::vector<size_t>& lengths) const;
  void SetInput(ANeuralNetworksExecution* execution, int32_t k, const Buffer& input,
                const Pool& pool) const;
  // Both allow OUTPUT_INSUFFICIENT_SIZE. Compute returns whether every output fitted.
  bool Compute(ANeuralNetworksExecution* execution) const;
  Dimensions OutputDimensions(ANeuralNetworksExecution* execution, int32_t k) const;

  const Library& library_;
  ModelSpec spec_;
  CallStyle style_;
  // Each may refer to those before it.
  BuiltModel model_;
  Handle<ANeuralNetworksCompilation> compilation_ = {nullptr, nullptr};
};

}  // namespace lockstep::nnapi::client
