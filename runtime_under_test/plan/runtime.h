// The runtime under test: plans a graph once, and runs it with SIMD kernels.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep::runtime {

// The instruction sets that are compiled in and that this CPU has, best first.
std::vector<std::string> InstructionSets();

// The optimisation passes, in order. Each can be switched off.
std::vector<std::string> PassNames();

struct Options {
  // Empty for the best.
  std::string instruction_set;
  std::vector<std::string> disabled_passes;
  int threads = 1;
};

struct StepTime {
  // For example "conv+add+relu".
  std::string name;
  // Those of its first operand and result, in the layout that it works in.
  std::string types;
  double seconds = 0;
};

class Executable;  // In plan/executable.h.
struct Pipeline;   // In plan/passes.h.

// Keeps no reference to what it was built from. It owns its memory, so one thread runs it at a
// time.
class Plan {
 public:
  // Throws an Error if the options hold an unknown name.
  explicit Plan(const Graph& graph, const Options& options = {});
  // With the caller's passes and kernels in place of the standard ones.
  Plan(const Graph& graph, const Options& options, const Pipeline& pipeline);
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan&& other) noexcept;
  ~Plan();

  // Throws an Error unless the inputs match the graph's.
  std::vector<Tensor> Run(std::span<const Tensor> inputs);
  // Allocates nothing. The outputs are tensors that an earlier run returned.
  void Run(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  // The mean time of each step over so many runs.
  std::vector<StepTime> Profile(std::span<const Tensor> inputs, int runs);

  // Each pass that ran, and whether it changed anything.
  const std::map<std::string, bool>& passes() const { return passes_; }
  const Executable& executable() const { return *executable_; }

 private:
  // The graph's inputs alone, to check tensors against.
  GraphBuilder signature_;
  std::map<std::string, bool> passes_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace lockstep::runtime
