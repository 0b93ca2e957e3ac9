#pragma once

#include <cstdint>
#include <span>

#include "generators/graphs/partial_graph.h"
#include "generators/random/odds.h"
#include "reference/converters/common/legalize.h"
#include "specs/ir/support.h"

namespace lockstep {

// Changes whenever a seed would give other cases, so that resume and merge can refuse to mix them.
inline constexpr int kGeneratorVersion = 10;

struct GeneratorSettings {
  uint64_t seed = 0;
  // At least 1.
  int64_t nodes = 10;
  // Must not be empty.
  Support support = Support::Of();
  // Those of the targets' formats. A node that one cannot hold is drawn again, unless no other
  // comes up for a very long time.
  std::span<const Dialect> dialects;
  // These are drawn for each case, unless they are set.
  std::optional<SizeClass> size_class;
  std::optional<InputMode> mode;
  std::optional<double> share_of_patterns;
};

// From a stream of its own, so that a case is the same with and without one.
Spelling RandomSpelling(uint64_t seed, int64_t index);

// A valid case with exactly that many nodes, all live. It depends on nothing but the arguments.
EvaluatedCase GenerateCase(const GeneratorSettings& settings, int64_t index);

// The same, with `start` as its first nodes. That keeps its outputs, and gets few others.
EvaluatedCase ExtendCase(EvaluatedCase start, const GeneratorSettings& settings, int64_t index);

}  // namespace lockstep
