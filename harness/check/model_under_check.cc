#include "harness/check/model_under_check.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "harness/process/heap.h"
#include "harness/process/limits.h"
#include "reference/evaluation/evaluate.h"
#include "reference/spread/perturbed_runs.h"

namespace lockstep {
namespace {

// The bounds of this many elements take 150 MB and a fraction of a second.
constexpr int64_t kMostElementsOfSmall = 6'000'000;

constexpr size_t kFewNodes = 5;
constexpr size_t kLargestWithSpareMemory = size_t{256} << 20;

// The operands and the result of one node, in the true run and a perturbed one, and their errors.
constexpr int64_t kBytesPerElementOfLargest = 64;

std::vector<runtime::FileNode> NodesOfGraph(const Graph& graph) {
  std::vector<runtime::FileNode> nodes;
  for (const auto& [id, node] : std::views::enumerate(graph.nodes())) {
    nodes.push_back(
        {node.name.empty() ? StrFormat("node {}", id) : node.name, std::string(ToString(node.op))});
    for (ValueId result : node.results) nodes.back().results.push_back({"", result});
  }
  return nodes;
}

std::vector<ValueId> ResultsOfOpaque(std::span<const runtime::FileNode> nodes) {
  std::vector<ValueId> results;
  for (const runtime::FileNode& node : nodes) {
    if (!node.opaque) continue;
    for (const auto& [key, value] : node.results) results.push_back(value.value());
  }
  return results;
}

int64_t LargestResult(const Graph& graph) {
  int64_t largest = 0;
  for (const Value& value : graph.values()) {
    if (value.producer) largest = std::max(largest, value.type.element_count());
  }
  return largest;
}

}  // namespace

ModelUnderCheck::ModelUnderCheck(LoadedCase loaded)
    : path_(loaded.path),
      user_model_(std::make_shared<const UserModel>(loaded.format, std::exchange(loaded.file, {}),
                                                    loaded.test_case.graph, loaded.folder)),
      evaluated_{std::move(loaded.test_case)},
      stored_outputs_(std::move(loaded.stored_outputs)),
      nodes_(std::move(loaded.file_nodes)),
      takes_added_outputs_(!nodes_.empty()),
      earlier_steps_(std::move(loaded.earlier_steps)),
      keeps_state_(loaded.keeps_state) {
  evaluated_.test_case.graph = user_model_->graph();
  RequireMemory(kBytesPerElementOfLargest * LargestResult(graph()),
                StrFormat("checking {:?}", path_));
  // Reading has left several copies of the weights behind.
  TrimHeap();
  KeepLargeFreedBlocks();
  if (nodes_.empty()) nodes_ = NodesOfGraph(graph());
  MapNodes(std::move(loaded.earlier_inputs));
  if (opaque_.empty() && !keeps_state_ && TotalElements(graph()) <= kMostElementsOfSmall) {
    evaluated_.bounds = EvaluateGraph(graph(), test_case().inputs);
  }
}

void ModelUnderCheck::MapNodes(std::vector<ValueId> earlier_inputs) {
  opaque_ = ResultsOfOpaque(nodes_);
  earlier_inputs.append_range(opaque_);
  fixed_ = FixedValues(graph(), earlier_inputs);
  keys_.resize(fixed_.size());
  node_of_.resize(fixed_.size());
  const auto is_mapped = [&](ValueId id) { return node_of_[id].has_value(); };
  for (const auto& [position, node] : std::views::enumerate(nodes_)) {
    for (const auto& [key, value] : node.results) {
      // A node that does nothing has its operand as its result.
      if (!value || keys_[*value] || (!node.opaque && !graph().values()[*value].producer)) continue;
      if (!fixed_[*value]) keys_[*value] = key;
      if (is_mapped(*value)) continue;
      for (NodeId id : NodesBehind(graph(), {&*value, 1}, is_mapped)) {
        for (ValueId result : graph().nodes()[id].results) node_of_[result] = position;
      }
      node_of_[*value] = position;
    }
  }
}

const runtime::FileNode* ModelUnderCheck::NodeOf(ValueId id) const {
  const std::optional<size_t> position = node_of_[id];
  return position ? &nodes_[*position] : nullptr;
}

std::vector<NodeName> ModelUnderCheck::NamesOf(std::span<const NodeId> ids) const {
  std::set<const runtime::FileNode*> varying;
  std::set<const runtime::FileNode*> all;
  for (NodeId id : ids) {
    const ValueId result = graph().nodes()[id].results[0];
    if (NodeOf(result) == nullptr) continue;
    all.insert(NodeOf(result));
    if (!fixed_[result]) varying.insert(NodeOf(result));
  }
  std::vector<NodeName> names;
  for (const runtime::FileNode* node : varying.empty() || all.size() <= kFewNodes ? all : varying) {
    names.push_back({node->name, node->op});
  }
  return names;
}

Case ModelUnderCheck::CaseFor(const Runner& runner) const {
  return {graph(), test_case().inputs, test_case().spelling & runner.UsedSpellings()};
}

RunResult ModelUnderCheck::Run(Runner& runner, std::span<const ValueId> added, const Steps& steps,
                               const RunOptions& options) const {
  const bool sends_file = runner.SendsUserFile(graph());
  if (!opaque_.empty() && !sends_file) {
    return std::unexpected(RunFailure{
        RunFailure::Kind::kUnsupported,
        StrFormat("it does not read the file, and Lockstep does not know the operator {}",
                  NodeOf(opaque_.front())->op)});
  }
  Case given = CaseFor(runner);
  std::vector<FileSplice> splices;
  if (!added.empty() && sends_file && takes_added_outputs_) {
    std::vector<runtime::AddedOutput> outputs;
    outputs.reserve(added.size());
    for (ValueId id : added) outputs.push_back({keys_[id].value(), graph().TypeOf(id)});
    splices = FindFormat(user_model_->format()).add_outputs(user_model_->file(), outputs);
  } else if (!added.empty()) {
    std::vector outputs(std::from_range, graph().outputs());
    outputs.append_range(added);
    given.graph = graph().WithOutputs(std::move(outputs));
  }
  // The target needs the memory now. For a smaller model, it is worth less than clearing it again.
  if (user_model_->file().size() > kLargestWithSpareMemory) TrimHeap();
  Steps all = steps;
  if (keeps_state_ && sends_file) all.insert_range(all.begin(), earlier_steps_);
  RunResult run = runner.RunUserModel(given, all, options, splices);
  if (run) run->steps.erase(run->steps.begin(), run->steps.end() - std::ssize(steps));
  return WithOutputsCounted(std::move(run), graph().outputs().size() + added.size());
}

std::vector<Tensor> RunWithAddedOutputs(Runner& runner, const LoadedCase& only_inputs,
                                        std::span<const runtime::AddedOutput> added) {
  const auto& [graph, inputs, spelling, sequence] = only_inputs.test_case;
  const UserModel model(only_inputs.format, only_inputs.file, graph, only_inputs.folder);
  runner.BeginCase(&model);
  RunResult run = runner.RunUserModel({model.graph(), inputs}, {inputs}, {.guard_memory = false},
                                      FindFormat(model.format()).add_outputs(model.file(), added));
  runner.BeginCase();
  if (!run) {
    Fail("it has operators that Lockstep does not know, and {} does not give their results: {}",
         runner.target(), run.error().Reason());
  }
  return std::move(run->steps.front());
}

}  // namespace lockstep
