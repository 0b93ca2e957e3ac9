// What every writer takes and returns.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specs/ir/model.h"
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
  // Set by WriteModel. A loop's body is written with the sizes that it has in this trip.
  int trip = 0;
  // Set by WriteModel: the file must be right at several sizes.
  bool is_open = false;
};

struct WrittenModel {
  Bytes bytes;
  // The format's own name for each operator in the file.
  std::vector<std::string> operators;
  // The requested respellings that changed the file. Writing with these alone gives the same bytes.
  Spelling applied;
  // Whether the file keeps the model's state. It then lacks the inputs that are state.
  bool keeps_state = false;
  // Whether a run leaves something behind that the model does not have, as TFLite's recurrent
  // layers do. The file is then right only in the first run after it is loaded.
  bool needs_reloading = false;
};

// One way in which a model runs: an instance, with its loops in one trip.
struct Occasion {
  const Graph& graph;
  WriteOptions options;
};

// Gives a file for each, after it has made them as alike as it can (open_sizes.h). It sets
// `applied` to the respellings that it did not drop outright.
using WriteEach = std::function<std::vector<WrittenModel>(std::span<const Occasion> occasions)>;

// A file that came out the same on each occasion is right on all. Throws ExportError if none does.
WrittenModel WriteModel(const Model& model, const WriteOptions& options, const WriteEach& write);

// The same, for a caller that compares what is no file.
std::vector<Occasion> OccasionsOf(const Model& model, WriteOptions options);

}  // namespace lockstep
