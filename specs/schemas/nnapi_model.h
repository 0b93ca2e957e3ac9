// NNAPI has no file format. This is what the calls that build a model say, as plain data.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "specs/schemas/nnapi.h"

namespace lockstep::nnapi {

using Dimensions = std::vector<uint32_t>;
using OperandIndices = std::vector<uint32_t>;

struct ModelSpec;

struct OperandSpec {
  OperandCode type = OperandCode::kTensorFloat32;
  // A size of 0 is unknown. A tensor with no sizes has an unknown rank.
  Dimensions dimensions;
  float scale = 0;
  int32_t zero_point = 0;
  uint32_t channel_axis = 0;
  std::vector<float> channel_scales;
  // For a constant. One of no bytes is an optional operand that is left out.
  std::optional<std::vector<std::byte>> value;
  // Only test vectors have names.
  std::string name;
  // For a MODEL that has been set.
  std::shared_ptr<const ModelSpec> referenced;

  bool operator==(const OperandSpec&) const = default;
};

struct OperationSpec {
  OperationCode type = OperationCode::kAdd;
  OperandIndices inputs;
  OperandIndices outputs;

  bool operator==(const OperationSpec&) const = default;
};

struct ModelSpec {
  std::vector<OperandSpec> operands;
  // In any order.
  std::vector<OperationSpec> operations;
  OperandIndices inputs;
  OperandIndices outputs;

  bool operator==(const ModelSpec&) const = default;
};

// The code must be one of the enumerators.
inline std::string_view NameOf(OperandCode code) {
  return kOperandNames[static_cast<size_t>(code)];
}
inline std::string_view NameOf(OperationCode code) {
  return kOperationNames[static_cast<size_t>(code)];
}

}  // namespace lockstep::nnapi
