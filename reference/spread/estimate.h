// A node's true result on plain numbers, and the size of the error that a correct implementation
// usually makes. These kernels cover the operators that take most of a network's time, on ordinary
// values. The interval kernels serve for all else, and are what these are tested against.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep::reference {

struct EstimateCall {
  struct Operand {
    const TensorType& type;
    // For quantised values, the stored integers.
    std::span<const double> values;
  };

  const Node& node;
  const TensorType& result;
  const Accuracy& accuracy;
  std::vector<Operand> operands;
  bool wants_errors = false;
  // For a product: whether its float weights and bias may be rounded, and the step of its data.
  std::optional<double> quantized_data_step;
  // The step of its weights, if those are quantised already.
  std::optional<double> quantized_weights_step;

  const Operand& x() const { return operands[0]; }
  // The unit roundoff of the arithmetic that the target works in.
  double Roundoff() const;
};

// Errors are standard deviations, and leave out the rounding of the result to its dtype.
struct Estimate {
  std::vector<double> values;
  // Empty, or one for each value.
  std::vector<double> errors;
  // A further error of each value, as a share of it.
  double relative_error = 0;
};

// Nothing for other operators, and for values that are not ordinary.
std::optional<Estimate> EstimateResult(const EstimateCall& call);

// Each is defined in the file of that name.
std::optional<Estimate> EstimateElementwise(const EstimateCall& call);
std::optional<Estimate> EstimateProducts(const EstimateCall& call);
std::optional<Estimate> EstimateRows(const EstimateCall& call);

// The unit roundoff of a float dtype. These kernels work in f64 themselves, so for that dtype it is
// large enough to cover their own errors.
double RoundoffOf(DType dtype);

// The usual error of a sum of `count` terms, in any order that does not depend on their values.
//
// Each addition rounds a partial sum S by a share of it whose standard deviation is below u / 2.
// The partial sums are largest when the terms are added one by one. After k of n terms, S^2 then
// averages under (k / n) * squares + (k / n)^2 * sum^2. Adding up over k gives this.
double UsualErrorOfSum(double count, double squares, double sum, double roundoff);

// The furthest that the f32 sum of the terms, in order, gets from the true one. On terms that are
// alike the roundings all go one way, and this is far more than the usual error.
double ErrorOfPlainSum(std::span<const double> terms);

}  // namespace lockstep::reference
