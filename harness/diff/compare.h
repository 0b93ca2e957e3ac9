// Compares a model with its conversion, layer by layer. docs/diff.md describes the method.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "reports/writers/diff_report.h"
#include "specs/ops/contract.h"

namespace lockstep::diff {

// A model, and what a runtime made of its file.
struct ModelRun {
  Case test_case;
  std::vector<Tensor> outputs;
  Contract contract;
  // False for a format in which a tensor may have no name.
  bool names_every_tensor = true;
};

// Shows the converted model's values as its runtime computes them.
struct Observer {
  std::function<bool(ValueId)> can_show;
  // Gives the model's outputs and then these values, or nothing if the runtime cannot.
  std::function<std::optional<std::vector<Tensor>>(std::span<const ValueId> added)> run;
};

struct Settings {
  std::optional<double> min_sqnr_db;
  // Random inputs need not be in the range that a quantiser was calibrated for.
  bool random_inputs = false;
  // Without one, the converted model's layers are computed by `simd`.
  std::optional<Observer> observer;
};

// It leaves the paths and the targets of the report to the caller.
DiffReport Compare(const ModelRun& original, const ModelRun& converted, const Settings& settings);

}  // namespace lockstep::diff
