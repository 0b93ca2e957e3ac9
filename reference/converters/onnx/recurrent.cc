#include <algorithm>

#include "reference/converters/onnx/emitter.h"
#include "specs/ops/composite.h"

namespace lockstep::onnx_writer {
namespace {

// With the axes 1 and 2 as one. Runtimes pack weights only if they are constants.
TensorIndex WithGatesJoined(Emitter& e, std::string_view name) {
  const std::optional<size_t> k = FindOperand(e.node.op, e.attributes, name);
  if (!k) return kNoTensor;
  Shape shape = e.TypeOf(*k).shape;
  shape[1] *= shape[2];
  shape.erase(shape.begin() + 2);
  const Tensor* constant = e.ConstantOf(*k);
  return constant ? e.Constant({constant->type().WithShape(shape), constant->bytes()})
                  : e.Reshape(e.In(*k), shape);
}

OnnxAttributes AttributesOfLayer(Emitter& e) {
  static constexpr auto kDirections =
      std::to_array<std::string_view>({"forward", "reverse", "bidirectional"});
  const Attributes& attributes = e.attributes;
  OnnxAttributes attrs = {
      {"hidden_size", e.TypeOf(1).shape[2]},
      {"direction", std::string(kDirections[attributes.Chosen<size_t>(Attr::kDirection)])}};
  if (attributes.Real(Attr::kClip) != 0) attrs.emplace_back("clip", e.Real(Attr::kClip));
  if (e.node.op == Op::kRnn && attributes.Flag(Attr::kRelu)) {
    attrs.emplace_back("activations", std::vector<std::string>(e.y.shape[1], "Relu"));
  }
  if (e.node.op == Op::kGru && attributes.Flag(Attr::kResetsAfter)) {
    attrs.emplace_back("linear_before_reset", 1);
  }
  if (e.node.op != Op::kLstm) return attrs;
  const auto coupling = attributes.Chosen<Coupling>(Attr::kCoupling);
  e.Require(!attributes.Flag(Attr::kProjected) && attributes.Real(Attr::kCellClip) == 0 &&
                coupling != Coupling::kInput,
            "LSTM neither projects nor clips its cell, and couples only the forget gate");
  if (coupling == Coupling::kForget) attrs.emplace_back("input_forget", 1);
  return attrs;
}

Tensors Layer(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = AttributesOfLayer(e);
  const bool batch_first = e.Uses(Respelling::kOtherLayout) && e.opset >= 14;
  if (batch_first) attrs.emplace_back("layout", 1);
  const auto laid_out = [&](TensorIndex x, const Ints& order = {1, 0, 2}) {
    return batch_first && x != kNoTensor ? e.Emit("Transpose", {x}, {{"perm", order}}) : x;
  };
  TensorIndex bias = WithGatesJoined(e, "bias");
  if (bias != kNoTensor) {
    bias = e.Emit("Concat", {bias, WithGatesJoined(e, "recurrent_bias")}, {{"axis", 1}});
  }
  Tensors results =
      e.EmitMany(op_type,
                 {laid_out(e["x"]), WithGatesJoined(e, "weights"), WithGatesJoined(e, "recurrent"),
                  bias, e.Cast(e["lengths"], DType::kI32), laid_out(e["state"]),
                  laid_out(e["cell"]), WithGatesJoined(e, "peepholes")},
                 attrs, std::vector<std::optional<DType>>(e.node.results.size()));
  for (size_t k = 0; k < results.size(); ++k) {
    results[k] = k == 0 ? laid_out(results[k], {1, 2, 0, 3}) : laid_out(results[k]);
  }
  return results;
}

}  // namespace

std::span<const Row> RecurrentLowerings() {
  static constexpr auto kLowerings = std::to_array<Row>({
      {{Op::kRnn}, "RNN", Layer},
      {{Op::kGru}, "GRU", Layer},
      {{Op::kLstm}, "LSTM", Layer},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
