#include <algorithm>

#include "specs/ops/shape_rules.h"

namespace lockstep::shape_rules {
namespace {

// The operands after the first are parameters of this shape.
Results Normalised(Operands operands, const Attributes& attributes,
                   std::span<const int64_t> shape) {
  const double epsilon = attributes.Real(Attr::kEpsilon);
  Require(epsilon >= 0, rule::kEpsilon, "it is {}", epsilon);
  for (const TensorType& parameter : operands.subspan(1)) {
    Require(std::ranges::equal(parameter.shape, shape), rule::kAffine, "{} should be {}",
            parameter.shape, shape);
  }
  return {operands[0]};
}

int64_t Channels(const TensorType& x) {
  Require(x.rank() >= 2, rule::kRank, "input {} has no channels", x.shape);
  return x.shape[1];
}

}  // namespace

Results AlongAxis(Operands operands, const Attributes& attributes) {
  CheckedAxis(attributes.Int(Attr::kAxis), operands[0]);
  if (attributes.Find(Attr::kEpsilon)) return Normalised(operands, attributes, {});
  return {operands[0]};
}

Results LayerNorm(Operands operands, const Attributes& attributes) {
  const int64_t axis = CheckedAxis(attributes.Int(Attr::kAxis), operands[0]);
  return Normalised(operands, attributes, std::span(operands[0].shape).subspan(axis));
}

Results GroupNorm(Operands operands, const Attributes& attributes) {
  const int64_t channels = Channels(operands[0]);
  if (attributes.Find(Attr::kGroups)) {
    const int64_t groups = attributes.Int(Attr::kGroups);
    Require(groups > 0 && channels % groups == 0, rule::kGroups, "{} groups, input {}", groups,
            operands[0].shape);
  }
  return Normalised(operands, attributes, Shape{channels});
}

Results BatchNorm(Operands operands, const Attributes& attributes) {
  return Normalised(operands, attributes, Shape{Channels(operands[0])});
}

Results LocalResponseNorm(Operands operands, const Attributes& attributes) {
  Channels(operands[0]);
  const int64_t size = attributes.Int(Attr::kSize);
  const double alpha = attributes.Real(Attr::kAlpha);
  const double beta = attributes.Real(Attr::kBeta);
  const double bias = attributes.Real(Attr::kBias);
  Require(size > 0 && bias > 0 && alpha >= 0 && beta >= 0, rule::kResponse,
          "size {}, bias {}, alpha {}, beta {}", size, bias, alpha, beta);
  return {operands[0]};
}

}  // namespace lockstep::shape_rules
