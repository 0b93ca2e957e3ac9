// An ONNX graph, before it is encoded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep::onnx_writer {

// A position in Program::slots.
using Wire = size_t;
using Wires = std::vector<Wire>;
// An optional input that is left out.
inline constexpr Wire kNoWire = ~Wire{0};

// Names and texts are literals. A dtype is written as ONNX's code for it.
using Setting = std::variant<int64_t, float, std::string_view, Ints, DType>;
using Settings = std::vector<std::pair<std::string_view, Setting>>;

struct Slot {
  DType dtype;
  // Of those that stand for the graph's own values.
  std::optional<Shape> shape;
  std::optional<Tensor> constant;
  std::string name;
};

struct Step {
  std::string_view op_type;
  Wires inputs;
  Wires outputs;
  Settings settings;
  std::string name;
  // A bool that is `expected` at run time. The step then goes into that branch of an If, and the
  // other passes its first input on.
  Wire guard = kNoWire;
  bool expected = true;
};

struct Program {
  int64_t opset;
  std::vector<Slot> slots;
  std::vector<Step> steps;
  Wires inputs;
  Wires outputs;

  Wire Add(Slot slot) {
    slots.push_back(std::move(slot));
    return slots.size() - 1;
  }
};

// The opsets that are written. ONNX Runtime 1.24 loads them all.
inline constexpr int64_t kPlainOpset = 23;
int64_t OpsetFor(Spelling spelling);

// Whether one of those opsets has the operator, for data of this dtype.
bool Admits(int64_t opset, std::string_view op_type, DType dtype);

// Appends the operator of each node to `operators`.
Bytes Encode(Program program, Spelling spelling, std::vector<std::string>& operators);

}  // namespace lockstep::onnx_writer
