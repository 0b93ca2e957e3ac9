#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "runtime_under_test/plan/program.h"

namespace lockstep::runtime {

// A finished program, with its kernels and its memory.
class Executable {
 public:
  Executable(Program program, const Backend& backend);

  // The tensors must have the types of the graph's. Each step's time is added to `times`, unless
  // that is empty.
  void Run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<std::chrono::duration<double>> times = {});

  const Program& program() const { return program_; }
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  void RunStep(size_t index);

  Program program_;
  AlignedBytes constants_;
  std::vector<Kernel> kernels_;
  int64_t arena_bytes_;
  // The arena, and after it the scratch memory that all kernels share.
  AlignedBytes memory_;
  // Where each slot is. Inputs are read where the caller has them.
  std::vector<const std::byte*> addresses_;
  // The current step's buffers, with room for any step's.
  std::vector<const std::byte*> operands_;
  std::vector<std::byte*> results_;
  // Null unless a step has several parts.
  std::unique_ptr<ThreadPool> pool_;
};

}  // namespace lockstep::runtime
