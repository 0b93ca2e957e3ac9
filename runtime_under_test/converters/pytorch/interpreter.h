#pragma once

#include "runtime_under_test/converters/common/model.h"
#include "runtime_under_test/converters/pytorch/program.h"

namespace lockstep::runtime::pytorch {

// Runs a program on tensors of known shapes and unknown contents. Its branches, loops, lists and
// numbers are worked out on the way, and what it does to tensors becomes the graph.
Model Interpret(const Program& program, const ReadOptions& options);

}  // namespace lockstep::runtime::pytorch
