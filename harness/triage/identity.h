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

// It makes an id only if the case is a result of IsolateAttributes.
Signature SignatureOf(const Case& isolated);
// For a fault of a pass that can affect any operator.
Signature SignatureOf(const PassInfo& pass);

// The name of the dtypes that usually share their kernels with this one, such as "half".
std::string_view ClassOf(DType dtype);

// A finding with its id, its target and the fields that the id is hashed from.
Finding Identify(const Runner& runner, FindingKind kind, Signature signature);

// For a finding that the entry with its id does not explain.
void GiveFreeId(const std::function<bool(const std::string& id)>& is_taken, Finding& finding);

// Equal for cases that ask the same of a target. It is not for storing.
uint64_t Fingerprint(const Case& test_case);

}  // namespace lockstep
