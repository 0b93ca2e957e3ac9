#include "harness/diff/expected_error.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/diff/dither.h"

namespace lockstep::diff {

ExpectedError::ExpectedError(const Network& network, std::vector<ValueId> ids,
                             Evaluation::Given given, const Contract& contract)
    : network_(network), ids_(std::move(ids)), given_(std::move(given)), contract_(contract) {}

double ExpectedError::OfQuantization(ValueId id) {
  if (given_(id)) return 0;
  if (!quantization_) quantization_ = QuantizationErrors(network_, ids_, given_);
  return kDeviations * (*quantization_)[std::ranges::find(ids_, id) - ids_.begin()];
}

std::optional<double> ExpectedError::OfRounding(ValueId id, const Tensor& own,
                                                const Tensor& other) {
  if (given_(id)) return 0;
  if (!runs_) {
    TensorsByValue known;
    NodesBehind(network_.graph(), ids_, [&](ValueId operand) {
      if (std::optional<Tensor> tensor = given_(operand))
        known.emplace(operand, *std::move(tensor));
      return known.contains(operand);
    });
    runs_.emplace(network_.graph(), contract_, std::move(known));
    // One run for all the values settles most of them.
    TensorsByValue results;
    Evaluation plain(network_, given_);
    for (ValueId each : ids_) {
      if (ids_.size() > 1 && !given_(each)) results.emplace(each, plain[each]);
    }
    runs_->Compare(results);
  }
  const Deviation deviation =
      runs_->CompareTwo(id, network_.AsStored(id, own), network_.AsStored(id, other));
  if (!deviation.could_fail) return std::nullopt;
  const Distance distance = Between(NumbersOf(own), NumbersOf(other));
  if (deviation.spreads > 0) return distance.error / deviation.spreads * deviation.limit;
  return std::max(distance.error,
                  deviation.limit * runs_->SpreadOf(id, 1).Relative() * distance.signal);
}

Allowance AllowanceOf(const Pair& pair, ExpectedError& original, const Tensor& expected,
                      ExpectedError& converted, const Tensor& got, double error) {
  if (!std::isfinite(error)) return {};
  Allowance allowance = {
      std::hypot(original.OfQuantization(pair.original), converted.OfQuantization(pair.converted))};
  if (allowance.quantization > 0 && error <= allowance.quantization) return allowance;
  // Each spread counts both tensors' errors as its own model's, so the larger covers the two. If
  // only the converted model's is vacuous, the conversion is what made it so.
  allowance.rounding =
      converted
          .OfRounding(pair.converted, got, Converted(expected, Inverse(pair.layout), got.type()))
          .value_or(0);
  if (allowance.rounding > 0 && error <= allowance.total()) return allowance;
  const std::optional<double> own =
      original.OfRounding(pair.original, expected, Converted(got, pair.layout, expected.type()));
  allowance.is_vacuous = !own;
  allowance.rounding = std::max(allowance.rounding, own.value_or(error));
  return allowance;
}

}  // namespace lockstep::diff
