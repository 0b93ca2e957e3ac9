#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/condition.h"
#include "specs/ir/graph.h"
#include "specs/ops/contract.h"

namespace lockstep {

enum class FindingKind : uint8_t { kValue, kShape, kDType, kCrash, kTimeout, kMemory, kRefused };
inline constexpr auto kFindingKindNames = std::to_array<std::string_view>(
    {"value", "shape", "dtype", "crash", "timeout", "memory", "refused"});
constexpr std::string_view ToString(FindingKind kind) {
  return kFindingKindNames[static_cast<size_t>(kind)];
}

// From most to least urgent.
enum class Severity : uint8_t { kCrash, kGross, kRejected, kSlight };

inline constexpr auto kSeverityNames =
    std::to_array<std::string_view>({"crash", "gross", "rejected", "slight"});

constexpr std::string_view ToString(Severity severity) {
  return kSeverityNames[static_cast<size_t>(severity)];
}

// Wrong values count as gross until their error has been measured.
Severity SeverityOf(FindingKind kind);

// Which of --target and --against has the fault: the first, both, or the second.
enum class Change : uint8_t { kRegression, kUnchanged, kFixed };

inline constexpr auto kChangeNames =
    std::to_array<std::string_view>({"regression", "unchanged", "fixed"});

// One scalar of the wrong tensor. Numbers are text, which keeps NaN and 64-bit integers exact.
struct Sample {
  // For example "[0, 3]".
  std::string position;
  // For example "2", "[0.99, 1.01] or nan", "anything".
  std::string allowed;
  // Empty where PyTorch gave no answer.
  std::string pytorch;
  std::string actual;
  bool wrong = false;

  bool operator==(const Sample&) const = default;
};

// The wrong tensor as a matrix (its last axis across, all others down), in at most 32 x 64 cells.
struct HeatMap {
  int64_t rows = 0;
  int64_t columns = 0;
  // For each cell, row by row: the share of its scalars that are wrong.
  std::vector<double> wrong_share;

  bool operator==(const HeatMap&) const = default;
};

// What went wrong when the reproducer ran.
struct Evidence {
  // Of the reproducer's nodes: those that the fault needs.
  std::vector<NodeId> guilty_nodes;
  // For a value finding: the wrong tensor, and some of its scalars, wrong ones first.
  std::optional<ValueId> wrong_value;
  int64_t wrong_scalars = 0;
  std::vector<Sample> samples;
  HeatMap heat_map;
  // The start and the end of what the target printed before it died. Any bytes.
  std::string output;
  Conditions conditions;

  bool operator==(const Evidence&) const = default;
};

// Attributes that say how a finding came about, and not what its nodes are like.
inline constexpr std::string_view kNoReproducer = "no reproducer";
inline constexpr std::string_view kLostSupport = "lost support";
inline constexpr std::string_view kAnotherCause = "another cause";
inline constexpr std::string_view kOnlyInModel = "no smaller case";

// A node of a user's model, as the file names it.
struct NodeName {
  std::string name;
  std::string op;

  bool operator==(const NodeName&) const = default;
};

// Where `check` saw a fault.
struct Place {
  std::string path;
  // None if it could not be located.
  std::vector<NodeName> nodes;
  // What went wrong there, before any reduction.
  std::string message;

  bool operator==(const Place&) const = default;
};

// For example `"/fc/Gemm" (Gemm), "/act/Erf" (Erf)`.
std::string NodeList(std::span<const NodeName> nodes);
// One line, with the path, the nodes and the message.
std::string ToString(const Place& place);

// One way in which a cause has shown.
struct Symptom {
  std::string id;
  std::string title;
  // Each of its cases, once it was isolated, met all of one of these sets. None includes another.
  // There may be several because two faults share the id.
  std::vector<Conditions> conditions;

  bool operator==(const Symptom&) const = default;
};

// A fault that many operators have, on these dtypes and under this one condition.
struct SharedFault {
  Conditions conditions;
  DTypeSet dtypes;

  bool operator==(const SharedFault&) const = default;
};

// The failures that reduce to one id, or that one entry explains.
struct Finding {
  // Twelve hexadecimal digits, hashed from the next five fields. If a baseline's entry excuses it,
  // that entry's id.
  std::string id;
  // The target without its instruction set or version: "simd" for "simd:avx2".
  std::string family;
  FindingKind kind = FindingKind::kValue;
  std::vector<std::string> ops;
  // For example "f32", "int64" or "f32 to int".
  std::string dtype_class;
  // Those that reduction could not reset, by name: "dilations", "mode=edge".
  std::vector<std::string> attributes;

  // The target on which the reproducer was made, and every target that showed the fault, sorted.
  std::string target;
  std::vector<std::string> targets;
  // If `target` is a path, the same as an absolute one, for commands that run in another folder.
  std::string target_path;
  // The cases that showed it, and the index of the first, from which the reproducer comes.
  int64_t count = 1;
  int64_t first_case = 0;

  // Whether a baseline, or --against, excuses it.
  bool known = false;
  // Whether this run's --update-baseline made it known.
  bool accepted = false;
  // Only with --against.
  std::optional<Change> change;
  // The id and the note of the entry that lists it. A shipped entry does not always excuse it.
  std::string entry;
  std::string note;
  // If it is a symptom of the same cause as another new finding: that finding's id.
  std::string cause;

  // One line, for example "3 of 8 values are outside the allowed range".
  std::string message;
  // The worst of its cases. For wrong values, `error` is a share of their size, up to 1.
  Severity severity = Severity::kGross;
  double error = 0;
  // In order of id. Cases that an entry explained before they were isolated add none.
  std::vector<Symptom> symptoms;
  // Whether the reproducer passed on some reruns.
  bool flaky = false;
  // The target's passes that the fault needs: switching off any one of them removes it.
  std::vector<std::string> passes;
  // For check: those of `passes` for which switching off that one makes the user's whole model
  // pass.
  std::vector<std::string> avoided_by;
  // The format's own operators in the file that is written for the reproducer.
  std::vector<std::string> written_as;
  // Each of these alone would allow the wrong values of all its cases. The likeliest is first.
  std::vector<Relaxation> cleared_by;
  std::optional<SharedFault> shared;
  // For check: the first few places where it showed.
  std::vector<Place> places;
  Case reproducer;
  Evidence evidence;
  // For a baseline's entry: what the reproducer gives, if that is the same on every run, and
  // similar cases that pass.
  std::vector<Tensor> wrong_outputs;
  std::vector<Case> near_misses;
  // For a fault of fusion: a block that the same passes fuse rightly.
  std::optional<Case> fused_near_miss;

  bool operator==(const Finding&) const = default;
};

// One short line, such as "wrong values from conv + relu on f32 with dilations".
std::string Title(const Finding& finding);

// Whether `a` should be read before `b`: by severity, then by the size of the error.
bool IsWorse(const Finding& a, const Finding& b);

// If findings share an id, the report shows the one for which this is least: a new one before a
// known one, and that before one that is fixed.
int PrecedenceOf(const Finding& finding);

// Whether it did not happen again. Its graph is then the whole case in which it did.
bool HasNoReproducer(const Finding& finding);

// Whether, on top of that, nothing ties it to an operator. All such faults of one kind share an id,
// so an entry with that id would hide them all.
bool IsUnattributed(const Finding& finding);

// Whether its reproducer is a user's whole model, which only `check` can judge. A baseline could
// not replay it.
bool IsOnlyInModel(const Finding& finding);

// One line for each input, with its first elements.
std::vector<std::string> InputLines(const Case& reproducer);

// Whether the text is twelve lower-case hexadecimal digits, and so also a safe name for a folder.
bool IsFindingId(std::string_view text);

// The finding's case folder, relative to the report.
inline std::string DirectoryOf(const Finding& finding) { return "findings/" + finding.id; }

// The attributes of a finding that needs more than one run of a loaded model.
inline constexpr std::string_view kLaterRunAttribute = "a later run";
inline constexpr std::string_view kVariesAttribute = "results that vary between runs";
inline constexpr std::string_view kSeveralSizesAttribute = "several sizes";
inline constexpr std::string_view kStateAttribute = "state";

// The attributes of a finding that needs more than the simplest way to load a model.
inline constexpr std::string_view kSeveralThreadsAttribute = "several threads";
inline constexpr std::string_view kArenaAttribute = "a memory arena";
inline constexpr std::string_view kReloadedAttribute = "the saved optimised model";
inline constexpr std::array kAttributesOfRunPlan = {kSeveralThreadsAttribute, kArenaAttribute,
                                                    kReloadedAttribute};

}  // namespace lockstep
