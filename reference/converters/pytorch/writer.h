// Writes TorchScript, whose files hold source text that LibTorch compiles when it loads them. See
// docs/formats/pytorch.md.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "reference/converters/common/legalize.h"

namespace lockstep::torchscript {

// What goes into the archive. Quantised tensors are plain integers there.
struct Script {
  // The class `__torch__.Model`.
  std::string code;
  std::vector<std::pair<std::string, Tensor>> attributes;
  // The code calls them CONSTANTS.c0 and so on.
  std::vector<Tensor> constants;
  // Empty if the file leaves the inputs' types open.
  std::vector<TensorType> traced_inputs;
  std::vector<std::string> operators;
};

Dialect TorchScriptDialect();

// For a dialect that holds no more than TorchScript's. Throws ExportError.
Script ScriptFor(const Occasion& occasion, const Dialect& dialect);

// One that is right on each occasion. Throws ExportError.
Script WriteScript(std::span<const Occasion> occasions);

// The code of the occasions' scripts, in which each number that differs is computed.
std::string WithSizesOpen(std::span<const Script> scripts, std::span<const Occasion> occasions);

}  // namespace lockstep::torchscript
