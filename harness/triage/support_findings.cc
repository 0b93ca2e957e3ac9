#include "harness/triage/support_findings.h"

#include <ranges>
#include <utility>

#include "harness/triage/identity.h"
#include "reports/model/text.h"

namespace lockstep {
namespace {

constexpr auto kNeverRuns = "no node that runs";

Finding RefusalFinding(const Runner& runner, Signature signature, std::string_view complaint,
                       const ProbedNode& refused) {
  Finding finding = Identify(runner, FindingKind::kRefused, std::move(signature));
  finding.message = StrFormat("{}: {}", complaint, refused.result.error().message);
  finding.reproducer = refused.test_case;
  finding.evidence = {.guilty_nodes = {0}, .output = refused.result.error().output};
  return finding;
}

}  // namespace

std::string SupportKey(const TargetInfo& info) {
  return info.variant.empty() ? info.family : info.family + ":" + info.variant;
}

const Features& LostSupport::Recorded(OpAndDType pair) {
  const auto [entry, is_new] = recorded_.try_emplace(pair);
  if (is_new) entry->second = record_(pair);
  return entry->second;
}

std::optional<Finding> LostSupport::Check(OpAndDType pair) {
  const Features& expected = Recorded(pair);
  if (expected.empty()) return std::nullopt;
  const auto [answer, is_new] = checked_.try_emplace(pair);
  if (!is_new) return answer->second;
  const auto refused = FindRefusedFeatures(runner_, format_, pair, expected);
  if (refused.empty()) return std::nullopt;
  const std::vector<std::string> lost(std::from_range, std::views::keys(refused));
  const bool lost_all = refused.contains(std::string(kAnyNode));
  const std::string what =
      StrFormat("{}{}", pair.second, lost_all ? "" : " with " + Join(lost, ", or "));
  return answer->second = FindingOf(pair.first, what, refused.begin()->second);
}

std::optional<Finding> LostSupport::Check(Op op, DTypeSet dtypes, const std::string& feature) {
  DTypeSet lost;
  std::optional<ProbedNode> example;
  for (DType dtype : dtypes.Members()) {
    if (!Recorded({op, dtype}).contains(feature)) continue;
    const auto refused = FindRefusedFeatures(runner_, format_, {op, dtype}, {feature});
    if (refused.empty()) continue;
    lost.Insert(dtype);
    if (!example) example = refused.begin()->second;
  }
  if (!example) return std::nullopt;
  const std::string with = feature == kAnyNode ? "" : " with " + feature;
  return FindingOf(op, StrFormat("{:n:s}{}", lost.Members(), with), *example);
}

std::optional<Finding> LostSupport::Compare(const Case& node, Runner& other) {
  const ProbedNode ours = {node, runner_.Attempt(node)};
  if (!IsRefusal(ours.result) || !other.Attempt(node)) return std::nullopt;
  const Node& only = node.graph.nodes().front();
  return FindingOf(only.op, ToString(node.graph.TypeOf(only.operands[DataOperand(only.op)])), ours);
}

Finding LostSupport::FindingOf(Op op, const std::string& what, const ProbedNode& refused) const {
  return RefusalFinding(runner_, {{std::string(ToString(op))}, "", {std::string(kLostSupport)}},
                        StrFormat("it no longer runs {} on {}", op, what), refused);
}

Finding NeverRunsFinding(const Runner& runner, Op op, const ProbedNode& refused) {
  return RefusalFinding(runner, {{std::string(ToString(op))}, "", {kNeverRuns}},
                        StrFormat("{} is named, but never runs", op), refused);
}

Finding NeverRunsFinding(const Runner& runner, DType dtype, const ProbedNode& refused) {
  return RefusalFinding(runner, {{}, std::string(ToString(dtype)), {kNeverRuns}},
                        StrFormat("{} is named, but never runs", dtype), refused);
}

}  // namespace lockstep
