// Findings for what a target ought to run and refuses: what it once ran, or what the user names.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "harness/runner/support_probe.h"
#include "reports/model/finding.h"

namespace lockstep {

// Under which baselines record the target's support, as in "litert:builtin".
std::string SupportKey(const TargetInfo& info);

// Compares a target with the record of what it supported. Each pair is probed at most once.
class LostSupport {
 public:
  // Gives the features that the target ought to run. It is asked once for each pair at most.
  using Record = std::function<Features(OpAndDType pair)>;

  LostSupport(Runner& runner, const ProbedFormat& format, Record record)
      : runner_(runner), format_(format), record_(std::move(record)) {}

  // The operator's finding, if the target has lost any recorded feature of this pair.
  std::optional<Finding> Check(OpAndDType pair);
  // The same for one feature alone, on any of these dtypes.
  std::optional<Finding> Check(Op op, DTypeSet dtypes, const std::string& feature);
  // The same for one node, if the target refuses it and `other` runs it.
  std::optional<Finding> Compare(const Case& node, Runner& other);

 private:
  const Features& Recorded(OpAndDType pair);
  Finding FindingOf(Op op, const std::string& what, const ProbedNode& refused) const;

  Runner& runner_;
  const ProbedFormat& format_;
  Record record_;
  SupportRecord recorded_;
  std::map<OpAndDType, std::optional<Finding>> checked_;
};

// For an operator or a dtype that the user has named, and of which the target runs no node.
Finding NeverRunsFinding(const Runner& runner, Op op, const ProbedNode& refused);
Finding NeverRunsFinding(const Runner& runner, DType dtype, const ProbedNode& refused);

}  // namespace lockstep
