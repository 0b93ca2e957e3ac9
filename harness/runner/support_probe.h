// Finds out what a target runs, by giving it single nodes. The nodes are the same on every run.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "harness/runner/runner.h"
#include "reference/converters/common/legalize.h"
#include "reports/model/support_record.h"

namespace lockstep {

// What probing and triage must know of a target's format. Empty for a target that has none.
struct ProbedFormat {
  std::optional<Dialect> dialect;
  // Whether the respelling changes the file that is written for the graph.
  std::function<bool(const Graph& graph, Respelling respelling)> applies;
  // The format's own operators in the file that is written for the case. None if there is no file.
  std::function<std::vector<std::string>(const Case& test_case)> operators;
  // That file, read again: the same computation, with a node for each of those operators.
  std::function<std::optional<Case>(const Case& test_case)> read_back;
  // As Format::similar_native.
  std::function<std::vector<Case>(const Case& native)> similar_native;
};

struct ProbedNode {
  // No graph if the format holds no node of the pair.
  Case test_case;
  RunResult result;

  // A node that crashes counts, so that a campaign goes on to report the crash.
  bool IsSupported() const { return !IsRefusal(result) || IsFailedAssertion(result.error()); }
};

// The first of a few small nodes that the target supports, or else the last that it refused.
ProbedNode ProbePair(Runner& runner, const ProbedFormat& format, OpAndDType pair);

// Those respellings in which the target refuses every one of these cases that they change.
Spelling ProbeSpellings(Runner& runner, const ProbedFormat& format,
                        std::span<const Case> supported);

// The features of the pair's nodes that the target runs, from a few dozen nodes.
Features SurveyFeatures(Runner& runner, const ProbedFormat& format, OpAndDType pair);

// A feature that every node has.
inline constexpr std::string_view kAnyNode = "any node";

// For each expected feature of which the target refuses every node: one such node. It tries all
// that SurveyFeatures does and more, so an unchanged target never seems to have lost a feature.
std::map<std::string, ProbedNode> FindRefusedFeatures(Runner& runner, const ProbedFormat& format,
                                                      OpAndDType pair, const Features& expected);

// The feature of a node that is written with this respelling.
std::string FeatureOf(Respelling respelling);

}  // namespace lockstep
