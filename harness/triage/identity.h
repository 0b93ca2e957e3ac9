#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/runner/runner.h"
#include "reports/model/finding.h"

namespace lockstep {

// What a finding's id is made from, beside the target's family and the kind. Shapes, values,
// versions and the target's variant play no part.
struct Signature {
  std::vector<std::string> ops;
  std::string dtype_class;
  std::vector<std::string> attributes;

  bool operator==(const Signature&) const = default;
};

// The case must be a result of Isolate.
Signature SignatureOf(const Case& isolated);

// The name of the dtypes that usually share their kernels with this one, such as "half".
std::string_view ClassOf(DType dtype);

// A finding with its id, its target and the fields that the id is hashed from.
Finding Identify(const Runner& runner, FindingKind kind, Signature signature);

// Equal for cases that ask the same of a target. It is not for storing.
uint64_t Fingerprint(const Case& test_case);

}  // namespace lockstep
