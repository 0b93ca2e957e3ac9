// The operations that the reader knows: what each one takes, and how it becomes nodes.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime_under_test/nnapi/reader/call.h"

namespace lockstep::runtime::nnapi {

inline constexpr OperandCodes kReals = {OperandCode::kTensorFloat16, OperandCode::kTensorFloat32};
inline constexpr OperandCodes kQuant8 = {OperandCode::kTensorQuant8Asymm,
                                         OperandCode::kTensorQuant8AsymmSigned};
inline constexpr OperandCodes kInt32s = {OperandCode::kTensorInt32};
inline constexpr OperandCodes kTruths = {OperandCode::kTensorBool8};
inline constexpr OperandCodes kRealsOrQuant8 = kReals | kQuant8;
inline constexpr OperandCodes kNumbers = kRealsOrQuant8 | kInt32s;
inline constexpr OperandCodes kData = OperandCodes::All() - OperandCodes{OperandCode::kModel};

struct Ranks {
  int64_t least = 1;
  int64_t most = kMaxRank;
};
inline constexpr Ranks kAnyRank = {};
inline constexpr Ranks kUpTo4d = {1, 4};
inline constexpr Ranks kOnly4d = {4, 4};

// What the scale and zero point of a quantised result must be.
enum class ResultScale : uint8_t { kFree, kAsData, kZeroToOne, kMinusOneToOne };

// A form has a letter for the role of each operand, and lists inputs, then '>', then outputs.
//
//   x  the data: one of `types`, the same for each x    m  TENSOR_BOOL8
//   w  weights: as x, or per channel if x is quantised  j  TENSOR_INT32
//   b  a bias: as x, or TENSOR_INT32 if x is quantised  r  a tensor of floats
//   v  a scalar that can fill x                         q  a tensor of 8 bits, asymmetric
//   c  what CAST can make of x                          a  anything but a model
//
// Capitals are parameters, whose values shape the graph.
//
//   I  INT32    B  BOOL    F  FLOAT16 if x is so, else FLOAT32    L  TENSOR_INT32
//   M  MODEL, which makes parameters of all the other inputs
//
// The inputs may end at any '['. A '+' repeats the letter before it, and '|' parts alternatives.
struct Operator {
  OperationCode code;
  OperandCodes types;
  // Of the data.
  Ranks ranks;
  std::string_view forms;
  std::vector<ValueId> (*read)(Call& call);
  ResultScale result_scale = ResultScale::kFree;
};

// Null for an operation that is not supported.
const Operator* FindOperator(OperationCode code);

// A letter for each input and then each output. Throws an Error unless they fit one of the forms.
std::string RolesOf(const Operator& op, const ModelSpec& model, const OperationSpec& operation);
constexpr bool IsParameter(char role) { return role >= 'A' && role <= 'Z'; }

void CheckRank(const Operator& op, int64_t rank);

std::span<const Operator> ControlFlowOperators();
std::span<const Operator> ElementwiseOperators();
std::span<const Operator> MovementOperators();
std::span<const Operator> ProductOperators();
std::span<const Operator> RecurrentOperators();
std::span<const Operator> ReductionOperators();
std::span<const Operator> WindowOperators();

}  // namespace lockstep::runtime::nnapi
