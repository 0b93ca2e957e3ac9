// What each operator takes and gives, and how it becomes nodes.
#pragma once

#include <limits>
#include <span>

#include "runtime_under_test/converters/tflite/call.h"

namespace lockstep::runtime::tflite {

inline constexpr size_t kAnyCount = std::numeric_limits<size_t>::max();

// The dtypes that any of the formats' runtimes or importers admits, by kind of operator.
inline constexpr DTypeSet kNarrow = {DType::kI8, DType::kU8, DType::kI16};
inline constexpr DTypeSet kIndices = {DType::kI32, DType::kI64};
inline constexpr DTypeSet kReals = kFloats | kNarrow;
inline constexpr DTypeSet kArithmetic = kReals | kIndices | DTypeSet{DType::kU32};

struct Inputs {
  size_t fewest = 1;
  size_t most = fewest;
  // The position of the data, and how many inputs from there on share its dtype.
  size_t data = 0;
  size_t alike = 1;
};

inline constexpr Inputs kOne = {1};
inline constexpr Inputs kPair = {.fewest = 2, .alike = 2};
inline constexpr Inputs kMany = {.most = kAnyCount, .alike = kAnyCount};

enum class Outputs : uint8_t {
  // Of the data's dtype.
  kOneAlike,
  kManyAlike,
  kValuesAndIndices,
  // Quantised data may also give i16.
  kAlikeOrWider,
  // i8 data may also give its exact sums, in i32.
  kAlikeOrSums,
  kBool,
  kIndex,
  kAnyDType,
  kManyOfAnyDType,
};

struct Rule {
  Code code;
  Inputs inputs;
  DTypeSet dtypes;
  // The results then take the quantisation that the file declares for them.
  Values (*read)(const Call& call);
  Outputs outputs = Outputs::kOneAlike;
};

// Null for an operator that is unsupported.
const Rule* FindRule(Code code);
// For the custom operators of ONE's tools, by names such as "CUSTOM/BroadcastTo".
const Rule* FindCustomRule(std::string_view name);

// Throws unless the call has the rule's numbers of inputs and outputs, and its dtypes.
void Validate(const Rule& rule, const Call& call);

std::span<const Rule> ElementwiseRules();
std::span<const Rule> IndexingRules();
std::span<const Rule> MovementRules();
std::span<const Rule> ProductRules();
std::span<const Rule> RecurrentRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> SelectionRules();
std::span<const Rule> SpatialRules();

}  // namespace lockstep::runtime::tflite
