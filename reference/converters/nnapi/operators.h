// The tables of lowerings to NNAPI.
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

// What an operation accepts.
struct Signature {
  DataTypes types;
  // The least is for the data operand, and the most for every operand and result.
  int64_t least_rank;
  int64_t most_rank;
};

using Row = Lowering<Signature, Tensors(const Emitter&)>;

std::array<std::span<const Row>, 7> Tables();

// A quantised result must have the scale and zero point of the data.
UnsupportedReason CheckRescaling(const NodeView& v);
// A quantised result must have this scale, and a zero point `zero` steps above the lowest value.
UnsupportedReason CheckResultScale(const NodeView& v, float scale, int64_t zero);
// These numbers must fit in scalar parameters of the data's float dtype.
UnsupportedReason CheckScalars(const NodeView& v, std::initializer_list<double> numbers);

std::span<const Row> ControlFlowLowerings();
std::span<const Row> ElementwiseLowerings();
std::span<const Row> MovementLowerings();
std::span<const Row> ProductLowerings();
std::span<const Row> RecurrentLowerings();
std::span<const Row> ReductionLowerings();
std::span<const Row> WindowLowerings();

}  // namespace lockstep::nnapi::client
