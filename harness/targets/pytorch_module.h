// PyTorch lives in a module of its own, so that only its workers pay for loading LibTorch.
#pragma once

#include <memory>

#include "harness/api/target.h"

// The module's entry point. The caller owns the result.
extern "C" lockstep::Target* LockstepCreatePyTorchTarget();

namespace lockstep {

// Finds the module on the program's library path.
std::unique_ptr<Target> LoadPyTorchTarget();

}  // namespace lockstep
