// How far the roundings of a correct model may move its results.
#pragma once

#include <optional>
#include <vector>

#include "harness/diff/network.h"
#include "harness/diff/pair.h"
#include "reference/spread/perturbed_runs.h"

namespace lockstep::diff {

// A sum of many rounding errors is normal, and even a single element passes four standard
// deviations only once in 16,000 times. The RMS of several does so far more seldom.
inline constexpr double kDeviations = 4;

// For some values of one model, when they are computed from those that are given. Each result is
// the most RMS error that is not a fault. The network and the contract must outlive it.
class ExpectedError {
 public:
  ExpectedError(const Network& network, std::vector<ValueId> ids, Evaluation::Given given,
                const Contract& contract);

  const Network& network() const { return network_; }

  // From storing weights and results as integers, and weights as 16-bit floats.
  double OfQuantization(ValueId id);
  // From arithmetic in floats, for the difference between two tensors of the value's real type.
  // Nothing if that may be as large as the value itself.
  std::optional<double> OfRounding(ValueId id, const Tensor& own, const Tensor& other);

 private:
  const Network& network_;
  std::vector<ValueId> ids_;
  Evaluation::Given given_;
  const Contract& contract_;
  std::optional<std::vector<double>> quantization_;
  std::optional<PerturbedRuns> runs_;
};

struct Allowance {
  double quantization = 0;
  // 0 if quantisation alone explains the error.
  double rounding = 0;
  // Whether the original's own roundings could explain any error.
  bool is_vacuous = false;

  double total() const { return quantization + rounding; }
};

// For a pair whose tensors, `expected` and `got`, are `error` apart.
Allowance AllowanceOf(const Pair& pair, ExpectedError& original, const Tensor& expected,
                      ExpectedError& converted, const Tensor& got, double error);

}  // namespace lockstep::diff
