#include "harness/triage/severity.h"

#include <algorithm>
#include <cmath>

#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr Scalar kQuantizedRange = 255;

Scalar RmsOfFinite(const std::vector<Scalar>& scalars) {
  Scalar sum = 0;
  for (Scalar x : scalars) sum += std::isfinite(x) ? x * x : 0;
  return std::sqrt(sum / static_cast<Scalar>(scalars.size()));
}

}  // namespace

double SizeOfError(const WrongValues& wrong) {
  const TensorType& type = wrong.allowed.type();
  const std::vector<Scalar> actual = ReadScalars(wrong.actual);
  const Scalar least_size =
      HasFloatScalars(type.dtype) ? RmsOfFinite(ReadScalars(wrong.allowed.Representative())) : 0;
  Scalar worst = 0;
  for (int64_t at : wrong.positions) {
    const Interval<Scalar> allowed = wrong.allowed.At(at);
    if (!allowed.HasNumbers()) return 1;
    const Scalar nearest = std::clamp(actual[at], allowed.lo, allowed.hi);
    const Scalar size =
        type.quantization ? kQuantizedRange : std::max(std::abs(nearest), least_size);
    const Scalar error = std::abs(actual[at] - nearest) / size;
    if (!(error < 1)) return 1;
    worst = std::max(worst, error);
  }
  return static_cast<double>(worst);
}

Severity SeverityOf(const Fault& fault) {
  Finding rated;
  Rate(fault, rated);
  return rated.severity;
}

void Rate(const Fault& fault, Finding& finding) {
  finding.error = fault.wrong ? SizeOfError(*fault.wrong) : 0;
  const bool is_slight = fault.wrong && finding.error < kLargestSlightError;
  finding.severity = is_slight ? Severity::kSlight : SeverityOf(fault.kind);
}

}  // namespace lockstep
