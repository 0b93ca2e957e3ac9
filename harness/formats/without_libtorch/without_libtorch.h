// For the wheel, which has no LibTorch: all that reading a .pt2 file and writing TorchScript need.
// It refuses to read TorchScript, which only LibTorch can compile.
#pragma once

#include "runtime_under_test/converters/pytorch/libtorch.h"

namespace lockstep::runtime::pytorch {

const LibTorch& WithoutLibTorch();

}  // namespace lockstep::runtime::pytorch
