// The operators that NNAPI has: what it takes of each, and how that is written.
#pragma once

#include <span>

#include "reference/converters/common/legalize.h"
#include "reference/converters/nnapi/emitter.h"

namespace lockstep::nnapi::client {

// The data that an operation takes, by dtype.
struct DataTypes {
  DTypeSet plain;
  DTypeSet quantized;
};

inline constexpr DTypeSet kHalfAndSingle = {DType::kF16, DType::kF32};
inline constexpr DTypeSet kBytes = {DType::kU8, DType::kI8};
inline constexpr DTypeSet kWords = {DType::kI32};

inline constexpr DataTypes kReals = {kHalfAndSingle};
inline constexpr DataTypes kRealsOrWords = {kHalfAndSingle | kWords};
inline constexpr DataTypes kRealsOrQuantized = {kHalfAndSingle, kBytes};
inline constexpr DataTypes kArithmetic = {kHalfAndSingle | kWords, kBytes};
// An operation that only picks or compares elements can take plain bytes as quantised ones.
inline constexpr DataTypes kMovable = {kHalfAndSingle | kBytes, kBytes};
inline constexpr DataTypes kMovableOrWords = {kMovable.plain | kWords, kBytes};

using Results = std::vector<TensorIndex>;

struct Operator {
  OpSet ops;
  DataTypes types;
  // The least is for the data operand, and the most for every operand and result.
  int64_t least_rank;
  int64_t most_rank;
  Results (*write)(Emitter& e);
  // Null if there is nothing more to ask.
  UnsupportedReason (*objection)(const Site& site) = nullptr;
};

// Null if NNAPI has nothing like it.
const Operator* FindOperator(Op op);

// Unless a quantised result has the scale and zero point of the data.
UnsupportedReason CheckRescaling(const Site& site);
// Unless a quantised result has this scale, and its zero point is `zero` steps above the lowest.
UnsupportedReason CheckResultScale(const Site& site, float scale, int64_t zero);
// Unless the scalars that go with the data can hold these numbers.
UnsupportedReason CheckScalars(const Site& site, std::initializer_list<double> numbers);

std::span<const Operator> ElementwiseOperators();
std::span<const Operator> MovementOperators();
std::span<const Operator> ProductOperators();
std::span<const Operator> ReductionOperators();
std::span<const Operator> WindowOperators();

}  // namespace lockstep::nnapi::client
