// A user's model as `check` sees it: the file, its nodes, and the graph that they were read as.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generators/graphs/partial_graph.h"
#include "harness/formats/loaded_case.h"
#include "harness/runner/runner.h"
#include "reports/model/finding.h"

namespace lockstep {

class ModelUnderCheck {
 public:
  // Throws if checking it would take more memory than the machine has.
  explicit ModelUnderCheck(LoadedCase loaded);

  const std::string& path() const { return path_; }
  const std::shared_ptr<const UserModel>& user_model() const { return user_model_; }
  const Case& test_case() const { return evaluated_.test_case; }
  const Graph& graph() const { return evaluated_.test_case.graph; }
  std::span<const StoredOutput> stored_outputs() const { return stored_outputs_; }

  // As in LoadedCase.
  std::span<const std::vector<Tensor>> earlier_steps() const { return earlier_steps_; }
  bool keeps_state() const { return keeps_state_; }

  // A small model also has its propagated bounds, and can be reduced as a whole.
  bool is_small() const { return !evaluated_.bounds.empty(); }
  const EvaluatedCase& evaluated() const { return evaluated_; }

  // The file's nodes, or for a format that does not list them, the graph's.
  std::span<const runtime::FileNode> nodes() const { return nodes_; }
  // The one that a value of the graph belongs to. Null for an input or a constant.
  const runtime::FileNode* NodeOf(ValueId id) const;
  // Those of the graph's nodes, in order. Nodes that only compute constants are left out, unless
  // there are no others, or only a few in all.
  std::vector<NodeName> NamesOf(std::span<const NodeId> ids) const;

  // Whether it is the result of one of those nodes, and depends on the inputs.
  bool CanExpose(ValueId id) const { return keys_[id].has_value(); }
  bool IsFixed(ValueId id) const { return fixed_[id]; }
  // The results of the nodes that Lockstep does not know.
  std::span<const ValueId> opaque() const { return opaque_; }

  // The case in the spelling that the target takes.
  Case CaseFor(const Runner& runner) const;
  // Runs the model with these further outputs. A target that reads its format gets the user's file,
  // and if that keeps state, runs the earlier steps first.
  RunResult Run(Runner& runner, std::span<const ValueId> added, const Steps& steps,
                const RunOptions& options) const;

 private:
  void MapNodes(std::vector<ValueId> earlier_inputs);

  std::string path_;
  std::shared_ptr<const UserModel> user_model_;
  EvaluatedCase evaluated_;
  std::vector<StoredOutput> stored_outputs_;
  std::vector<runtime::FileNode> nodes_;
  bool takes_added_outputs_;
  std::vector<std::vector<Tensor>> earlier_steps_;
  bool keeps_state_;
  std::vector<ValueId> opaque_;
  // By ValueId.
  std::vector<bool> fixed_;
  std::vector<std::optional<std::string>> keys_;
  std::vector<std::optional<size_t>> node_of_;
};

// All the outputs of a file that has been read only for its inputs, with these further ones. Throws
// if the target does not give them.
std::vector<Tensor> RunWithAddedOutputs(Runner& runner, const LoadedCase& only_inputs,
                                        std::span<const runtime::AddedOutput> added);

}  // namespace lockstep
