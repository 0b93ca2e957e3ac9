// A format can express one graph in many ways, its spellings. A writer that always chose the
// simplest would leave most of a reader untested.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specs/types/enum_set.h"

namespace lockstep {

// One departure from the simplest spelling. A writer applies each that its format has wherever it
// can, so the reducer can remove them one at a time. None changes what a graph means.
enum class Respelling : uint8_t {
  // An activation inside the operator before it.
  kFusedActivations,
  // SAME and VALID in place of amounts, where the format has both; else a separate pad.
  kOtherPadding,
  // Several simple operators in place of one.
  kDecomposed,
  kOtherLayout,
  // An earlier opset or schema. This and the next together choose a third version.
  kOlderVersion,
  kOldestVersion,
  kNegativeAxes,
  // Masks, -1, 0 or an absent operand in place of a number that follows from the shapes.
  kImpliedSizes,
  kInPlace,
  // Another operator, or operand dtype, that does the same. This and the next together choose a
  // third.
  kSynonyms,
  kRareSynonyms,
  // Shapes and axes that the model computes, in place of constants.
  kComputedShapes,
  // Sizes that the file leaves open.
  kOpenShapes,
  // Constants that are kept elsewhere, or in another encoding.
  kOtherStorage,
  // An operator that one runtime has added to the format, and that its tools write.
  kRuntimeOperators,
  // State that the model keeps, in place of an input to which its caller feeds an output.
  kVariables,
};

// Findings and baselines hold these names.
inline constexpr auto kRespellingNames = std::to_array<std::string_view>(
    {"fused_activations", "other_padding", "decomposed", "other_layout", "older_version",
     "oldest_version", "negative_axes", "implied_sizes", "in_place", "synonyms", "rare_synonyms",
     "computed_shapes", "open_shapes", "other_storage", "runtime_operators", "variables"});

using Spelling = EnumSet<Respelling, kRespellingNames.size()>;

std::vector<std::string> NamesOf(Spelling spelling);
// Throws an Error that lists the names.
Spelling ParseSpelling(std::span<const std::string> names);

}  // namespace lockstep
