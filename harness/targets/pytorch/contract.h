#pragma once

#include "specs/ops/contract.h"

namespace lockstep::pytorch {

// PyTorch's deliberate approximations. Its faults are in the shipped baseline instead.
Contract PyTorchContract();

}  // namespace lockstep::pytorch
