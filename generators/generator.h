#pragma once

#include <cstdint>

#include "generators/draft.h"
#include "specs/support.h"

namespace lockstep {

// Changes whenever a seed would give other cases, so that resume and merge can refuse to mix them.
inline constexpr int kGeneratorVersion = 1;

struct GeneratorSettings {
  uint64_t seed = 0;
  // At least 1.
  int64_t nodes = 10;
  // Must not be empty.
  Support support = Support::Of();
};

// A valid case with exactly that many nodes, all live. It depends on nothing but the arguments.
EvaluatedCase GenerateCase(const GeneratorSettings& settings, int64_t index);

}  // namespace lockstep
