// How far the perturbed runs of a graph put one of its values from the true one. See
// docs/verdict.md#the-spread.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reference/intervals/bounds.h"
#include "reference/spread/perturbed_node.h"

namespace lockstep {

// How a tensor compares with the true values, or with another tensor.
struct Deviation {
  // In units of the spread. Infinite for a NaN, an infinity or an index that no run gives.
  double spreads = 0;
  // The most that a correct implementation has.
  double limit = 0;
  // The RMS difference, as a share of the true values' RMS.
  double relative = 0;
  // Whether it is further than a correct implementation would be.
  bool is_beyond = false;
  // Whether more runs could not change that.
  bool is_settled = false;
  // Whether it is about as near as the runs themselves.
  bool is_close = false;
  // Whether the spread is so small that a result of all zeros would have been beyond it.
  bool could_fail = false;
};

// For example "0.3% off, which is 120 times the spread of correct runs".
std::string Describe(const Deviation& deviation);

class Spread {
 public:
  // After these numbers of runs, a Deviation may be settled. After the last it always is.
  static constexpr auto kStages = std::to_array({1, 4, 16});

  // The values of a `categorical` tensor are choices, such as indices, and not amounts. `may_jump`
  // says whether it follows from a node that may.
  Spread(TensorType type, reference::Numbers truth, bool categorical, bool may_jump);

  void AddRun(std::span<const double> run);
  int runs() const { return static_cast<int>(distances_.size()); }

  // The tensors must have the value's dtype and shape.
  Deviation Of(const Tensor& actual) const;
  Deviation Between(const Tensor& a, const Tensor& b) const;

  // The RMS distance of the runs from the true values, as a share of their RMS.
  double Relative() const;
  // How far a correct result's ordinary elements may be from the true ones.
  double Margin() const;
  // For each scalar, a range that correct results stay in.
  Bounds Range() const;

 private:
  // Elements that are far larger than most are scaled down, so that they do not hide the others.
  double WeightOf(size_t i) const;
  Deviation Measure(std::span<const double> a, std::span<const double> b, double sources) const;
  double Rms() const;
  double Limit() const;

  TensorType type_;
  reference::Numbers truth_;
  bool categorical_;
  bool may_jump_;
  double outliers_from_;
  // By scalar: the furthest that a run has put it, weighted. Infinite if it may be anything.
  std::vector<double> reach_;
  // By run: its RMS distance, weighted.
  std::vector<double> distances_;
};

}  // namespace lockstep
