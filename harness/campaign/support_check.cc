#include "harness/campaign/support_check.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "generators/shrink/subgraph.h"
#include "harness/campaign/probe_cache.h"

namespace lockstep {
namespace {

// A target that crashes or hangs on everything is not probed to the end: each node may take
// seconds.
constexpr int kMostFailuresAtFirst = 12;

std::vector<OpAndDType> PairsOf(const Support& support) {
  std::vector<OpAndDType> pairs;
  for (Op op : OpSet::All().Members()) {
    for (DType dtype : support[op].Members()) pairs.emplace_back(op, dtype);
  }
  return pairs;
}

class SupportChecker {
 public:
  SupportChecker(Runner& runner, const ProbedFormat& format, LostSupport& lost,
                 const Config& config, const ProbeProgress& progress)
      : runner_(runner), format_(format), lost_(lost), config_(config), progress_(progress) {}

  SupportCheck Run(bool is_shipped) && {
    const bool probed = runner_.info().probed;
    ProbeResult result = {runner_.info().support};
    if (probed) result = is_shipped ? ProbeOrRecall() : ProbeAll();
    check_ = {result.support, result.refused_spellings};
    FindLostSupport();
    if (probed && check_.support.dtypes().empty()) {
      check_.runs_nothing = last_refusal_;
    } else if (probed) {
      FindNamedThatNeverRun();
    }
    return std::move(check_);
  }

 private:
  const ProbedNode& Probe(OpAndDType pair) {
    const auto [entry, is_new] = probed_.try_emplace(pair);
    if (!is_new) return entry->second;
    runner_.BeginCase();
    entry->second = ProbePair(runner_, format_, pair);
    if (runner_.RestartIfDegraded()) entry->second = ProbePair(runner_, format_, pair);
    return entry->second;
  }

  ProbeResult ProbeAll() {
    const Support support = ProbeChosenPairs();
    return {support, ProbeSpellings(runner_, format_, examples_)};
  }

  // Only a shipped runtime's version tells its builds apart. A user's own may gain operators under
  // one version, and those would then go untested.
  ProbeResult ProbeOrRecall() {
    const ProbeCache cache(runner_, chosen_ & runner_.info().support);
    if (const std::optional<ProbeResult> recalled = cache.Read()) return *recalled;
    const ProbeResult result = ProbeAll();
    if (!result.support.dtypes().empty()) cache.Write(result);
    return result;
  }

  Support ProbeChosenPairs() {
    Support support;
    int failures = 0;
    const std::vector<OpAndDType> pairs = PairsOf(chosen_ & runner_.info().support);
    for (const auto& [op, dtype] : pairs) {
      progress_(runner_.target(), probed_.size(), pairs.size());
      const ProbedNode& node = Probe({op, dtype});
      if (!node.result && WasSent(node)) last_refusal_ = node.result.error().Reason();
      if (!node.IsSupported()) continue;
      if (node.result) examples_.push_back(node.test_case);
      if (examples_.empty() && ++failures == kMostFailuresAtFirst) return {};
      support[op].Insert(dtype);
    }
    return support;
  }

  void FindLostSupport() {
    for (Op op : config_.ops.Members()) {
      runner_.BeginCase();
      std::optional<Finding> finding =
          lost_.Check(op, chosen_[op] - check_.support[op], std::string(kAnyNode));
      for (Respelling respelling : check_.refused_spellings.Members()) {
        if (!finding) finding = lost_.Check(op, chosen_[op], FeatureOf(respelling));
      }
      if (!finding) continue;
      lost_ops_.Insert(op);
      check_.findings.push_back(*std::move(finding));
    }
  }

  // An operator from --ops must run on one of the chosen dtypes. An operator or dtype from the
  // target file need only run in some combination.
  void FindNamedThatNeverRun() {
    const TargetInfo& info = runner_.info();
    for (Op op :
         ((config_.required_ops | (info.claimed_ops & config_.ops)) - lost_ops_).Members()) {
      const bool by_flag = config_.required_ops.contains(op);
      if (auto node = RefusalOfAll(Support::Of({op}, by_flag ? config_.dtypes : kAllDTypes))) {
        check_.findings.push_back(NeverRunsFinding(runner_, op, *node));
      }
    }
    for (DType dtype : (info.claimed_dtypes & config_.dtypes).Members()) {
      if (auto node = RefusalOfAll(Support::Of(OpSet::All(), {dtype})); node && lost_ops_.empty()) {
        check_.findings.push_back(NeverRunsFinding(runner_, dtype, *node));
      }
    }
  }

  // A refused node, if the target was given nodes of these pairs and refused every one.
  std::optional<ProbedNode> RefusalOfAll(const Support& among) {
    if (!(among & check_.support).dtypes().empty()) return std::nullopt;
    std::optional<ProbedNode> refused;
    for (const OpAndDType& pair : PairsOf(among & runner_.info().support)) {
      const ProbedNode& node = Probe(pair);
      if (node.IsSupported()) return std::nullopt;
      if (!refused && WasSent(node)) refused = node;
    }
    return refused;
  }

  static bool WasSent(const ProbedNode& node) { return !node.test_case.graph.nodes().empty(); }

  Runner& runner_;
  const ProbedFormat& format_;
  LostSupport& lost_;
  const Config& config_;
  const ProbeProgress& progress_;
  Support chosen_ = Support::Of(config_.ops, config_.dtypes);

  SupportCheck check_;
  std::map<OpAndDType, ProbedNode> probed_;
  // A node that ran, for each pair that has one.
  std::vector<Case> examples_;
  OpSet lost_ops_;
  std::string last_refusal_ = "its format and its file allow none of those chosen";
};

std::optional<TracedCase> NodeAlone(const EvaluatedCase& evaluated, NodeId id) {
  std::vector<bool> keep(evaluated.test_case.graph.nodes().size());
  keep[id] = true;
  return Subgraph(TracedCase::Original(evaluated.test_case), keep,
                  [&](ValueId value) { return evaluated.bounds[value].Representative(); });
}

}  // namespace

SupportCheck CheckSupport(Runner& runner, const ProbedFormat& format, LostSupport& lost,
                          const Config& config, bool is_shipped, const ProbeProgress& progress) {
  return SupportChecker(runner, format, lost, config, progress).Run(is_shipped);
}

SupportRecord RecordSupport(Runner& runner, const ProbedFormat& format, const Support& support,
                            const ProbeProgress& progress) {
  SupportRecord record;
  const std::vector<OpAndDType> pairs = PairsOf(support);
  for (const auto [done, pair] : std::views::enumerate(pairs)) {
    progress(runner.target(), done, pairs.size());
    runner.BeginCase();
    Features features = SurveyFeatures(runner, format, pair);
    if (!features.empty()) record[pair] = std::move(features);
  }
  return record;
}

std::vector<Finding> LostSupportIn(const CaseResult& result, const EvaluatedCase& evaluated,
                                   LostSupport& lost, Runner* other_release) {
  const Graph& graph = evaluated.test_case.graph;
  std::vector<NodeId> refused = result.respelled_nodes;
  refused.append_range(std::views::keys(result.refused_nodes));
  std::vector<Finding> findings;
  for (NodeId id : refused) {
    const Node& node = graph.nodes()[id];
    std::optional<Finding> finding = lost.Check({node.op, graph.DTypeOf(node)});
    if (!finding && other_release != nullptr) {
      finding = NodeAlone(evaluated, id).and_then([&](const TracedCase& alone) {
        return lost.Compare(alone.test_case, *other_release);
      });
    }
    if (finding) findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace lockstep
