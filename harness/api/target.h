// What a runtime implements to be tested. All of it runs in a worker process, so it may crash, hang
// or print without harm to the campaign.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/api/stopwatch.h"
#include "specs/ir/model.h"
#include "specs/ir/support.h"
#include "specs/ops/contract.h"

namespace lockstep {

// An optimisation that a target can run without.
struct PassInfo {
  std::string name;
  // False for a pass such as memory planning, whose faults can affect any operator. Findings that
  // need such a pass are grouped by the pass, and not by their operators.
  bool concerns_operators = true;
};

struct TargetInfo {
  std::string version;
  Support support = Support::Of();
  Contract contract;
  std::vector<PassInfo> passes;
  // Shown in the report.
  std::vector<std::string> notes;
  // True if it runs one node at a time, so that one run can serve both verdicts.
  bool eager = false;
  // The foreign format in which it takes graphs, if any. Campaigns stay within what that can hold.
  std::string format;
  // True if `support` is only an upper limit. The real support is then probed, and a graph counts
  // as unsupported if the target also refuses one of its nodes alone.
  bool probed = false;
  // What its findings' ids are made from, if that is not its name up to the colon.
  std::string family;
  // The respellings that it is never given.
  Spelling unknown_spellings;
  // What tells it from the other targets of its family, if that is not its name after the colon.
  std::string variant;
  // The operators and dtypes that its target file lists. It is a finding if one of them never runs.
  OpSet claimed_ops;
  DTypeSet claimed_dtypes;
  // False if identical runs may give different results, each within the bounds.
  bool deterministic = true;
  // True if it cannot keep a model loaded from one run to the next.
  bool loads_for_each_run = false;
  // True if it has no use for the graph when it is given `original_file`.
  bool needs_only_file = false;
  // The names of the workarounds with which files are written for it.
  std::vector<std::string> workarounds;
  // For a target without a format: whether it takes products with the attribute dynamic_range. If
  // not, it gets their weights through dequantize.
  bool takes_dynamic_range = false;
  // Whether it takes composites, such as attention. If not, it gets their decompositions.
  bool takes_composites = false;
  // Whether `support` may hold the dtypes of kLowBit. If not, they are taken out of it.
  bool takes_low_bit = false;
  // Whether it takes dynamic operators and PrepareOptions::model. If not, it gets neither.
  bool takes_models = false;
};

struct PrepareOptions {
  std::vector<std::string> disabled_passes;
  Spelling spelling;
  // The user's own file of this graph, if that is in the target's format.
  std::span<const std::byte> original_file;
  // Set only under `bench`. It outlives the executable.
  Stopwatch* stopwatch = nullptr;
  int threads = 1;
  // True asks for memory in which overruns and reads of unset bytes show, if the runtime can be
  // given any. False asks for its arenas and memory planning, as it is deployed.
  bool guard_memory = false;
  // How often Run will be called, except under `bench`.
  int runs = 1;
  // If `original_file` keeps its weights in other files, as one past 2 GiB must: their folder.
  std::string original_folder;
  // Set for a case of several steps, whose inputs may have other sizes than the graph's. An input
  // that is state gets the output of the run before, which a target may as well keep itself. It
  // outlives the executable.
  const Model* model = nullptr;
  // Asks a runtime that can save its optimised model to do so, and to run what it then loads.
  bool reload_optimized = false;
  // An earlier model has failed, and may have damaged the runtime. A target that can quickly start
  // it afresh should do so.
  bool follows_fault = false;

  Model ModelOr(const Graph& graph) const { return model != nullptr ? *model : graph; }
};

// Throw this for a graph that the target does not claim to run. Any other exception is a finding.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throw this if a process that the target relies on has died or talks nonsense. It counts as a
// crash. The worker lives on, so the target must be able to start that process again.
class TargetBroken : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// By name, each pass or delegate that looked at a graph, and whether it changed that.
using PassResults = std::map<std::string, bool>;

// A loaded model. It is run several times, on different inputs.
class Executable {
 public:
  virtual ~Executable() = default;

  // One tensor for each of the graph's outputs, with the dtype and shape that the runtime gave it.
  virtual std::vector<Tensor> Run(std::span<const Tensor> inputs) = 0;

  // For the report's coverage: the operators of the foreign format that the graph became.
  virtual std::vector<std::string> ForeignOperators() const { return {}; }

  // For the same. It is called after Run.
  virtual PassResults Passes() const { return {}; }

  // The position of an input that the last run wrote to. Lockstep checks the tensors that it gave
  // to Run, so only a target that hands its runtime copies of them needs this.
  virtual std::optional<size_t> OverwrittenInput() const { return std::nullopt; }
};

class Target {
 public:
  virtual ~Target() = default;

  virtual TargetInfo Describe() const = 0;
  // The graph and the target outlive the executable.
  virtual std::unique_ptr<Executable> Prepare(const Graph& graph,
                                              const PrepareOptions& options) = 0;
};

}  // namespace lockstep
