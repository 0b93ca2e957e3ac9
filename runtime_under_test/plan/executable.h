#pragma once

#include <span>
#include <vector>

#include "runtime_under_test/plan/program.h"

namespace lockstep::runtime {

// A finished program, with its kernels and its memory.
class Executable {
 public:
  Executable(Program program, const Backend& backend);

  // The inputs must have the types of the graph's.
  std::vector<Tensor> Run(std::span<const Tensor> inputs);

  const Program& program() const { return program_; }
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  Program program_;
  std::vector<Kernel> kernels_;
  int64_t arena_bytes_;
  // The arena, and after it the scratch memory that all kernels share.
  AlignedBytes memory_;
  // Where each slot is. Inputs are read where the caller has them.
  std::vector<const std::byte*> addresses_;
  // The current step's buffers, kept so that later runs allocate nothing for them.
  std::vector<const std::byte*> operands_;
  std::vector<std::byte*> results_;
};

}  // namespace lockstep::runtime
