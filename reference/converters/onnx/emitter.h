// Spells one node as ONNX operators. Whatever ONNX cannot hold throws ExportError, so the same code
// that writes a node also answers the dialect's question of whether it could be written.
#pragma once

#include <span>

#include "reference/converters/common/legalize.h"
#include "reference/converters/onnx/program.h"

namespace lockstep::onnx_writer {

class Emitter {
 public:
  Emitter(Program& program, const Graph& graph, const Node& original, Wires wires,
          Spelling spelling);

  const Node& node;
  const Attributes& attributes;
  // Of the data operand, and of the first result.
  const TensorType& x;
  const TensorType& y;
  Wires operands;
  int64_t opset;

  const TensorType& TypeOf(size_t operand) const { return graph_.TypeOf(node.operands[operand]); }
  const Graph& graph() const { return graph_; }
  bool Spells(Respelling respelling) const { return spelling_.contains(respelling); }
  bool synonyms() const { return Spells(Respelling::kSynonyms); }
  bool rare() const { return Spells(Respelling::kRareSynonyms); }
  bool implied() const { return Spells(Respelling::kImpliedSizes); }

  // A result has the data's dtype unless one is given. Integers that are too narrow for the
  // operator go through i32.
  Wire Emit(std::string_view op_type, Wires inputs, Settings settings = {},
            std::optional<DType> result = {});
  Wires EmitMany(std::string_view op_type, Wires inputs, Settings settings,
                 const std::vector<std::optional<DType>>& results);
  // For an operator that took its list as an attribute before opset `since`.
  Wire EmitWithAxes(std::string_view op_type, int64_t since, Wire data, const Ints& axes,
                    Settings settings = {});
  // Puts the last step, whose result has its first input's type, into a branch of an If.
  void Guard();

  Wire Constant(Tensor tensor);
  Wire Filled(DType dtype, const Shape& shape, double value);
  Wire Scalar(int64_t value);
  Wire List(const Ints& values);
  // Computed from the data operand's shape, if the spelling says so.
  Wire Sizes(const Ints& sizes);

  Wire Cast(Wire wire, DType dtype);
  Wire Reshape(Wire wire, const Shape& shape);
  Wire Reverse(Wire wire, int64_t axis);

  // An axis of the data operand, as the spelling has it.
  int64_t Axis(int64_t axis) const;
  Ints Axes(Ints axes) const;
  // ONNX's attributes are f32.
  float Real(Attr attr) const;

 private:
  Wires Append(std::string_view op_type, Wires inputs, Settings settings,
               const std::vector<DType>& results);
  Wire ComputedSize(int64_t size);

  Program& program_;
  const Graph& graph_;
  Spelling spelling_;
  // The data operand as it was given, for rules may replace `operands`.
  Wire data_;
};

inline void Need(bool holds, const char* objection) {
  if (!holds) throw ExportError(objection);
}

struct Rule {
  Op op;
  // Gives a wire for each of the node's results.
  Wires (*write)(Emitter& e, std::string_view op_type);
  std::string_view op_type;
};

// Each is defined in the file of that name.
std::span<const Rule> ElementwiseRules();
std::span<const Rule> MovementRules();
std::span<const Rule> QuantizedRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> WindowRules();
// For an operator that rescales quantised data.
Wire WriteRescaled(Emitter& e);
// The attributes that place a convolution's windows.
Settings ConvolutionSettings(Emitter& e);

std::vector<Rewrite> OwnRewrites();

}  // namespace lockstep::onnx_writer
