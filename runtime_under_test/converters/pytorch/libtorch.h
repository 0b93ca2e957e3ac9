// All that the converters need of LibTorch. It is large and slow to load, so it lives in a module
// that is opened on first use. Each method throws an Error that names the cause.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime_under_test/converters/pytorch/program.h"
#include "specs/schemas/aten_trace.h"

namespace lockstep::runtime::pytorch {

using FileBytes = std::span<const std::byte>;

// Of an operator's schema.
struct Parameter {
  std::string name;
  std::optional<Datum> default_value;
  bool is_written = false;
};

// A TorchScript module of the one class `__torch__.Model`.
struct ModuleParts {
  std::string_view code;
  std::span<const std::pair<std::string, Tensor>> attributes;
  std::span<const Tensor> constants;
  // Stored as tensors of zeros.
  std::span<const TensorType> traced_inputs;
};

class LibTorch {
 public:
  virtual ~LibTorch() = default;

  // A TorchScript file's `forward`, in evaluation mode and with its calls inlined.
  virtual Program Describe(FileBytes file) const = 0;
  // Runs the same, and gives its results in the order in which a reader lists them.
  virtual std::vector<Tensor> Run(FileBytes file, std::span<const Tensor> inputs) const = 0;
  virtual Bytes Archive(const ModuleParts& parts) const = 0;
  // What such a module calls on inputs of these types. It must have no branch or loop.
  virtual aten::Trace Trace(const ModuleParts& parts, std::span<const TensorType> inputs) const = 0;

  // By their paths below the archive's one top folder.
  virtual std::map<std::string, Bytes> Unzip(FileBytes file) const = 0;
  virtual Bytes Zip(const std::map<std::string, Bytes>& records) const = 0;
  // Those in what torch.save wrote, in order.
  virtual std::vector<Tensor> SavedTensors(FileBytes file) const = 0;
  virtual Datum WeightIn(FileBytes storage, const aten::StridedLayout& layout,
                         const std::string& name) const = 0;
  // Nothing for an operator that LibTorch does not know.
  virtual std::optional<std::vector<Parameter>> ParametersOf(const std::string& kind,
                                                             const std::string& overload) const = 0;
};

// Finds the module on the program's library path.
const LibTorch& LoadLibTorch();

}  // namespace lockstep::runtime::pytorch

// The module's entry point.
extern "C" const lockstep::runtime::pytorch::LibTorch* LockstepLibTorch();
