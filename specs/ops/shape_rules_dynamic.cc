// The dynamic operators state their own results. GraphBuilder checks their regions.
#include "specs/ops/shape_rules.h"

namespace lockstep::shape_rules {
namespace {

Results Stated(const Attributes& attributes) {
  Require(!attributes.Results().empty(), rule::kAttributes, "results is empty");
  return attributes.Results();
}

void RequireOne(const TensorType& type, DTypeSet dtypes) {
  Require(dtypes.contains(type.dtype) && type.rank() == 0 && !type.quantization, rule::kControl,
          "it is {}", type);
}

}  // namespace

Results Selection(Operands operands, const Attributes& attributes) {
  const TensorType& x = operands[0];
  const bool has_mask = attributes.Find(Attr::kAxis) != nullptr;
  const bool has_boxes = attributes.Find(Attr::kOverlap) != nullptr;
  Require(operands.size() == (has_mask || has_boxes ? 2 : 1), rule::kArity, "{} given",
          operands.size());
  const bool takes_vector = attributes.Find(Attr::kSorted) != nullptr;
  Require(x.rank() > 0 && (!has_boxes || x.rank() == 3) && (!takes_vector || x.rank() == 1),
          rule::kRank, "the data is {}", x);
  if (has_mask) {
    const TensorType mask = {DType::kBool, {x.shape[CheckedAxis(attributes.Int(Attr::kAxis), x)]}};
    Require(operands[1] == mask, rule::kSelection, "the mask is {} for {}", operands[1], x);
  }
  if (has_boxes) {
    Require(operands[1] == x.WithShape({x.shape[0], x.shape[2], 4}), rule::kSelection,
            "the boxes are {} for the scores {}", operands[1], x);
    const double overlap = attributes.Real(Attr::kOverlap);
    Require(attributes.Int(Attr::kK) >= 0 && overlap >= 0 && overlap <= 1, rule::kAttributes,
            "k is {}, and overlap {}", attributes.Int(Attr::kK), overlap);
  }
  return Stated(attributes);
}

Results ControlFlow(Operands operands, const Attributes& attributes) {
  const int64_t count = std::ssize(operands);
  if (attributes.Find(Attr::kThen)) {
    Require(count >= 2, rule::kArity, "{} given, at least 2 needed", count);
    RequireOne(operands.back(), kBools);
    return Stated(attributes);
  }
  const int64_t carried = attributes.Int(Attr::kCarried);
  if (!attributes.Find(Attr::kScanned)) {
    Require(carried >= 1 && count >= carried + 2, rule::kArity, "{} given, of which {} are carried",
            count, carried);
    RequireOne(operands[count - 2], {DType::kI32, DType::kI64});
    RequireOne(operands.back(), kBools);
    return Stated(attributes);
  }
  const int64_t scanned = attributes.Int(Attr::kScanned);
  Require(scanned >= 1 && carried >= 0 && count >= scanned + carried, rule::kArity,
          "{} given, of which {} are scanned and {} carried", count, scanned, carried);
  const int64_t axis = attributes.Int(Attr::kAxis);
  for (const TensorType& sequence : operands.first(scanned)) {
    const int64_t length = sequence.shape[CheckedAxis(axis, sequence)];
    Require(length > 0, rule::kNotEmpty, "axis {} of {}", axis, sequence);
    Require(length == operands[0].shape[axis], rule::kRegion, "it scans {} and {}", operands[0],
            sequence);
  }
  return Stated(attributes);
}

}  // namespace lockstep::shape_rules
