#include "harness/runner/support_probe.h"

#include <algorithm>
#include <ranges>

#include "generators/graphs/generator.h"
#include "harness/runner/features.h"

namespace lockstep {
namespace {

// A target may take an operator only in some ranks, or only quantised, so one node proves nothing.
constexpr int kMostDraws = 24;
constexpr int kMostRefusals = 8;

// How many nodes a survey draws, how many of those it also tries with respellings, and after how
// many refusals it gives up on a feature.
struct SurveyEffort {
  int draws;
  int respelled_draws;
  int refusals;
};
constexpr SurveyEffort kRecording = {32, 6, 3};
// A check tries every node that a recording does before it gives up on a feature. It draws more, in
// case another version of the generator made the record.
constexpr SurveyEffort kChecking = {160, 160, kRecording.draws};

// Positions in odds::kSizeClasses, by draw. Large nodes are costly to draw, so there are few.
constexpr std::array<size_t, 16> kSurveyedSizes = {0, 1, 0, 1, 2, 0, 1, 1, 0, 1, 2, 0, 1, 0, 1, 4};

// A node on constants may be folded by other means, and one on empty tensors may be left out.
bool NeedsAKernel(const Graph& graph) { return !graph.inputs().empty() && !HasEmptyTensor(graph); }

std::optional<Case> DrawNode(const ProbedFormat& format, OpAndDType pair, int draw, size_t size) {
  const GeneratorSettings settings = {.nodes = 1,
                                      .support = Support::Of({pair.first}, {pair.second}),
                                      .size_class = odds::kSizeClasses[size].value};
  Case node = GenerateCase(settings, draw).test_case;
  if (!NeedsAKernel(node.graph) || (format.dialect && !CanLegalize(node.graph, *format.dialect))) {
    return std::nullopt;
  }
  return node;
}

class Survey {
 public:
  // With `wanted`, it looks for no other feature.
  Survey(Runner& runner, const ProbedFormat& format, SurveyEffort effort,
         const Features* wanted = nullptr)
      : runner_(runner), format_(format), effort_(effort), wanted_(wanted) {}

  void Run(OpAndDType pair) {
    for (int draw = 0; draw < effort_.draws && !IsOver(); ++draw) {
      const size_t size = kSurveyedSizes[draw % kSurveyedSizes.size()];
      std::optional<Case> node = DrawNode(format_, pair, draw, size);
      if (!node) continue;
      Features features = NodeFeatures(node->graph);
      features.merge(TensorFeatures(node->graph));
      features.emplace(kAnyNode);
      Try(*node, features);
      if (draw >= effort_.respelled_draws || !format_.applies) continue;
      for (Respelling respelling : allowed_) {
        if (!IsOpen(FeatureOf(respelling)) || !format_.applies(node->graph, respelling)) continue;
        node->spelling = {respelling};
        Try(*node, {FeatureOf(respelling)});
      }
    }
  }

  Features ran;
  std::map<std::string, ProbedNode> refused;

 private:
  bool IsOpen(const std::string& feature) const {
    const auto tried = failures_.find(feature);
    return (wanted_ == nullptr || wanted_->contains(feature)) && !ran.contains(feature) &&
           (tried == failures_.end() || tried->second < effort_.refusals);
  }

  bool IsOver() const {
    const auto is_open = [&](const std::string& feature) { return IsOpen(feature); };
    return has_hung_ || (wanted_ != nullptr && std::ranges::none_of(*wanted_, is_open));
  }

  void Try(const Case& node, const Features& features) {
    const std::vector<std::string> open(
        std::from_range,
        features | std::views::filter([&](const std::string& each) { return IsOpen(each); }));
    if (open.empty() || has_hung_) return;
    RunResult result = runner_.Attempt(node);
    if (runner_.RestartIfDegraded()) result = runner_.Attempt(node);
    has_hung_ = FailedAs(result, RunFailure::Kind::kTimedOut);
    // A crash is not recorded as support, and is no loss of it either.
    if (result || (wanted_ != nullptr && !IsRefusal(result))) {
      ran.insert_range(features);
      return;
    }
    for (const std::string& feature : open) {
      ++failures_[feature];
      refused.try_emplace(feature, node, result);
    }
  }

  Runner& runner_;
  const ProbedFormat& format_;
  SurveyEffort effort_;
  const Features* wanted_;
  std::vector<Respelling> allowed_ = runner_.DescribedSpellings().Members();
  std::map<std::string, int> failures_;
  bool has_hung_ = false;
};

}  // namespace

ProbedNode ProbePair(Runner& runner, const ProbedFormat& format, OpAndDType pair) {
  ProbedNode probed = {.result = std::unexpected(RunFailure{RunFailure::Kind::kUnsupported,
                                                            "its format holds no such node"})};
  for (int draw = 0, refusals = 0; draw < kMostDraws && refusals < kMostRefusals; ++draw) {
    std::optional<Case> node = DrawNode(format, pair, draw, 0);
    if (!node) continue;
    probed.result = runner.Attempt(*node);
    probed.test_case = *std::move(node);
    if (probed.IsSupported()) break;
    ++refusals;
  }
  return probed;
}

Spelling ProbeSpellings(Runner& runner, const ProbedFormat& format,
                        std::span<const Case> supported) {
  Spelling refused;
  if (!format.applies) return refused;
  for (Respelling respelling : runner.DescribedSpellings().Members()) {
    bool changed_any = false;
    const bool runs_none = std::ranges::none_of(supported, [&](Case node) {
      if (!format.applies(node.graph, respelling)) return false;
      changed_any = true;
      node.spelling = {respelling};
      return ProbedNode{.result = runner.Attempt(node)}.IsSupported() || runner.RestartIfDegraded();
    });
    if (changed_any && runs_none) refused.Insert(respelling);
  }
  return refused;
}

Features SurveyFeatures(Runner& runner, const ProbedFormat& format, OpAndDType pair) {
  Survey survey(runner, format, kRecording);
  survey.Run(pair);
  return std::move(survey.ran);
}

std::map<std::string, ProbedNode> FindRefusedFeatures(Runner& runner, const ProbedFormat& format,
                                                      OpAndDType pair, const Features& expected) {
  Survey survey(runner, format, kChecking, &expected);
  survey.Run(pair);
  std::erase_if(survey.refused,
                [&](const auto& entry) { return survey.ran.contains(entry.first); });
  return std::move(survey.refused);
}

std::string FeatureOf(Respelling respelling) { return "spelling=" + NamesOf({respelling}).front(); }

}  // namespace lockstep
