// Both load LibTorch on first use, and throw an Error that names the cause.
#pragma once

#include <span>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// What torch.jit.save wrote, traced or scripted.
Model ReadTorchScript(std::span<const std::byte> file, const ReadOptions& options);
// What torch.export.save wrote.
Model ReadExportedProgram(std::span<const std::byte> file, const ReadOptions& options);

}  // namespace lockstep::runtime
