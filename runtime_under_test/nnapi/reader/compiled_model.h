#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime_under_test/nnapi/reader/operands.h"
#include "runtime_under_test/plan/runtime.h"

namespace lockstep::runtime::nnapi {

// A valid model, with the order that ValidateModel gave.
struct FinishedModel {
  ModelSpec spec;
  std::vector<size_t> order;
};

// Runs a model. It keeps one plan, and makes another only when the shape of an input or the value
// of a parameter changes. Threads may share it, and then take turns. Every method throws an Error.
class CompiledModel {
 public:
  // Refuses unsupported operations.
  explicit CompiledModel(std::shared_ptr<const FinishedModel> model);

  // Plans now, if the model leaves nothing open.
  void PlanAhead();

  // None stands for an input that is left out.
  std::vector<Tensor> Run(std::vector<std::optional<Tensor>> inputs);

  int64_t plans_made() const { return plans_made_; }

 private:
  using Specialization = std::vector<std::optional<GivenInput>>;

  void PlanFor(Specialization inputs);

  std::shared_ptr<const FinishedModel> model_;
  // By input.
  std::vector<bool> is_parameter_;

  std::mutex mutex_;
  Specialization planned_for_;
  std::optional<Plan> plan_;
  Ints index_limits_;
  int64_t plans_made_ = 0;
};

}  // namespace lockstep::runtime::nnapi
