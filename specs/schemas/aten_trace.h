// The calls of ATen operators that a PyTorch model makes, which is what torch.export records.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "specs/types/tensor.h"

namespace lockstep::aten {

// A position in Trace::layouts.
enum class TensorId : uint32_t {};
// In the order of c10::MemoryFormat.
enum class MemoryFormat : uint8_t { kContiguous, kPreserve, kChannelsLast, kChannelsLast3d };

using TensorIds = std::vector<TensorId>;
using OptionalTensorIds = std::vector<std::optional<TensorId>>;

struct Argument {
  // As in the operator's schema.
  std::string name;
  bool is_keyword_only = false;
  std::variant<std::monostate, bool, int64_t, double, std::string, DType, MemoryFormat, Ints,
               std::vector<double>, TensorId, TensorIds, OptionalTensorIds>
      value;

  bool operator==(const Argument&) const = default;
};

struct Call {
  // Such as "aten::add" and "Tensor". The default overload's name is empty.
  std::string op;
  std::string overload;
  std::vector<Argument> arguments;
  TensorIds results;
  // Whether the results are one list, as opposed to a tuple.
  bool gives_list = false;

  bool operator==(const Call&) const = default;
};

struct StridedLayout {
  DType dtype = DType::kF32;
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  bool operator==(const StridedLayout&) const = default;
};

struct Weight {
  TensorId id;
  Tensor value;
  // Whether the module holds it, as opposed to its code.
  bool is_buffer = false;

  bool operator==(const Weight&) const = default;
};

struct Trace {
  std::vector<StridedLayout> layouts;
  std::vector<Weight> weights;
  TensorIds inputs;
  std::vector<Call> calls;
  TensorIds outputs;

  bool operator==(const Trace&) const = default;
};

}  // namespace lockstep::aten
