// Decides what each case of a campaign is: a random graph, an exporter's block or a near miss of
// one, a layer of real size, or a piece of the user's model.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "generators/cases/pieces.h"
#include "generators/graphs/generator.h"

namespace lockstep {

struct CaseSettings {
  uint64_t seed = 0;
  // Of a random graph. A block may have more, unless this is below the default.
  int64_t nodes = GeneratorSettings().nodes;
  // Must not be empty.
  Support support = Support::Of();
  // Those of the targets' formats, under a case's spelling.
  std::function<std::vector<Dialect>(Spelling)> dialects = [](Spelling) {
    return std::vector<Dialect>();
  };
  // If there are any, the cases are pieces of these.
  std::span<const SourceModel> models;
  // It is drawn for each case, unless it is set.
  std::optional<Origin> origin;
  // Set if a target's format has native nodes.
  std::function<std::optional<Case>(Random&)> draw_native;
  bool only_native = false;
};

// A valid case, with its spelling and its other steps. It depends on nothing but the arguments. If
// the targets can take none of what was drawn, it is a random graph.
EvaluatedCase CampaignCase(const CaseSettings& settings, int64_t index);

}  // namespace lockstep
