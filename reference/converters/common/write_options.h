// What every writer takes and returns.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specs/ir/graph.h"
#include "specs/ir/spelling.h"

namespace lockstep {

// Something that a format can express, but that one of its runtimes lacks or gets wrong. A writer
// avoids it only for a target that names the workaround. docs/formats/ describes each one.
enum class Workaround : uint8_t {
  // TFLite, Circle and MindSpore Lite.
  kHighRanks,
  // TFLite and Circle.
  kFineResultScales,
  kFloatFloorDivByZero,
  kInexactNearestResize,
  kScalarTranspose,
  // Circle.
  kTfliteOnlyOperators,
  kZeroEpsilon,
  // MindSpore Lite.
  kAlignCornersToOne,
  kIntegerDivisorTensors,
  kLateShapes,
  kNegativeGatherAndSoftmaxAxes,
};

// Target files and reports hold these names.
inline constexpr auto kWorkaroundNames = std::to_array<std::string_view>(
    {"high_ranks", "fine_result_scales", "float_floor_div_by_zero", "inexact_nearest_resize",
     "scalar_transpose", "tflite_only_operators", "zero_epsilon", "align_corners_to_one",
     "integer_divisor_tensors", "late_shapes", "negative_gather_and_softmax_axes"});

using Workarounds = EnumSet<Workaround, kWorkaroundNames.size()>;

// Throws an Error that lists the names.
Workarounds ParseWorkarounds(std::span<const std::string> names);

struct WriteOptions {
  WriteOptions(Spelling wanted = {}, Workarounds needed = {})
      : spelling(wanted), workarounds(needed) {}

  Spelling spelling;
  // A writer ignores those that are for other formats.
  Workarounds workarounds;
  // If false, WrittenModel::applied may also list respellings that changed nothing. That saves
  // writing the model once more for each respelling.
  bool exact_applied = true;
};

struct WrittenModel {
  Bytes bytes;
  // The format's own name for each operator in the file.
  std::vector<std::string> operators;
  // The requested respellings that changed the file. Writing with these alone gives the same bytes.
  Spelling applied;
};

// Calls `write`, which sets `applied` to the respellings that it did not drop outright. Then
// removes from `applied` each respelling without which the file is the same.
WrittenModel WriteAndFindApplied(const WriteOptions& options,
                                 const std::function<WrittenModel(const WriteOptions&)>& write);

}  // namespace lockstep
