#include "harness/verdict/fault.h"

#include <utility>

namespace lockstep {

std::optional<Fault> Compare(ValueId value, const Bounds& allowed, const Tensor& actual) {
  const TensorType& type = allowed.type();
  if (actual.dtype() != type.dtype || actual.shape() != type.shape) {
    return Fault{.kind = actual.dtype() != type.dtype ? FindingKind::kDType : FindingKind::kShape,
                 .message = StrFormat("gave {} where {} is expected", actual.type(), type),
                 .value = value};
  }
  std::vector<int64_t> positions = allowed.Violations(actual);
  if (positions.empty()) return std::nullopt;
  return Fault{
      .kind = FindingKind::kValue,
      .message = StrFormat("{} of {} values {} outside the allowed range", positions.size(),
                           type.scalar_count(), positions.size() == 1 ? "is" : "are"),
      .value = value,
      .wrong = WrongValues{allowed.FittedTo(actual), actual, std::move(positions)}};
}

}  // namespace lockstep
