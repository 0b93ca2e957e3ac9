#include "reference/converters/onnx/writer.h"

#include <utility>

#include "reference/converters/onnx/emitter.h"

namespace lockstep {
namespace onnx_writer {
namespace {

// Of the operators that rescale quantised data, ONNX has only those named for it.
UnsupportedReason CheckKernel(std::string_view op_type, const NodeView& v) {
  const bool rescales = v.x.quantization && SpecOf(v.node.op).quantized == Quantized::kRescaled;
  const bool is_quantized = op_type.contains("QLinear") || op_type.ends_with("QGemm");
  return Unless(!rescales || is_quantized, "it computes on real numbers");
}

// Leaves the model as it was if it fails.
std::expected<Tensors, std::string> TryNode(const NodeEmitter& node, Model& model) {
  const auto row =
      FindLowering(std::array{RuntimeLowerings(), RuntimeQuantizedLowerings(), CompositeLowerings(),
                              ElementwiseLowerings(), MovementLowerings(), ReductionLowerings(),
                              WindowLowerings(), QuantizedLowerings()},
                   node, CheckKernel);
  if (!row) return std::unexpected(row.error());
  const size_t tensors = model.tensors.size();
  const size_t operators = model.operators.size();
  Emitter e(node, model);
  Tensors results = (*row)->write(e, (*row)->kernel);
  if (!e.unsupported()) return results;
  model.tensors.resize(tensors);
  model.operators.resize(operators);
  return std::unexpected(*e.unsupported());
}

// If a respelling needs operators that do not take the node's dtype, the node is written without
// any.
std::expected<Tensors, std::string> WriteNode(NodeEmitter node, Model& model) {
  std::expected<Tensors, std::string> results = TryNode(node, model);
  if (results || node.options.spelling.empty()) return results;
  node.options.spelling = {};
  return TryNode(node, model);
}

// An older opset is kept as it is. From the default on, it rises as far as a node needs.
int64_t Raised(int64_t opset, int64_t needed) {
  return opset < kDefaultOpset ? opset : std::max(opset, needed);
}

Dialect DialectOf(int64_t opset, const WriteOptions& options) {
  const auto check_type = [=](const TensorType& type) -> UnsupportedReason {
    if (OpsetHas(Raised(opset, OpsetNeeded(type.dtype)), "Identity", type.dtype))
      return std::nullopt;
    return StrFormat("opset {} lacks it", opset);
  };
  const auto check_node = [=](const Graph& graph, const Node& node) {
    Model scratch = {Raised(opset, OpsetNeeded(graph, node))};
    Tensors operands;
    for (ValueId id : node.operands) operands.push_back(scratch.Add({graph.TypeOf(id).dtype}));
    return ReasonOf(WriteNode({{graph, node, options}, std::move(operands)}, scratch));
  };
  return {"ONNX", check_type, check_node, OwnRewrites()};
}

class Builder final : public ModelBuilder {
 public:
  explicit Builder(Model& model) : model_(model) {}

  TensorIndex AddLeaf(const Value& value) override {
    return model_.Add({value.type.dtype, value.type.shape, value.constant, value.name});
  }

  Tensors AddNode(const NodeEmitter& node) override {
    return ValueOrThrow(WriteNode(node, model_));
  }

  void NameResult(TensorIndex index, const Value& value) override {
    model_.tensors[index].shape = value.type.shape;
    model_.tensors[index].name = value.name;
  }

  bool IsConstant(TensorIndex index) const override {
    return model_.tensors[index].constant.has_value();
  }

  // Each output needs a name of its own.
  TensorIndex SeparateOutput(TensorIndex index) override {
    const TensorIndex copy = model_.Add({model_.tensors[index].dtype, model_.tensors[index].shape});
    model_.operators.push_back({"Identity", {index}, {copy}});
    return copy;
  }

 private:
  Model& model_;
};

WrittenModel Write(const Graph& graph, WriteOptions options) {
  Model model = {OpsetFor(options.spelling)};
  if (model.opset != kDefaultOpset && !CanLegalize(graph, DialectOf(model.opset, options))) {
    model.opset = kDefaultOpset;
    options.spelling =
        options.spelling - Spelling{Respelling::kOlderVersion, Respelling::kOldestVersion};
  }
  const Graph legal = Legalize(graph, DialectOf(model.opset, options), options.spelling);
  for (const Value& value : legal.values()) {
    model.opset =
        Raised(model.opset, value.producer ? OpsetNeeded(legal, legal.nodes()[*value.producer])
                                           : OpsetNeeded(value.type.dtype));
  }
  Builder builder(model);
  ModelInterface lowered = LowerGraph(legal, options, builder);
  model.inputs = std::move(lowered.inputs);
  model.outputs = std::move(lowered.outputs);
  return Encode(std::move(model), options.spelling);
}

}  // namespace
}  // namespace onnx_writer

Dialect OnnxDialect(const WriteOptions& options) {
  return onnx_writer::DialectOf(onnx_writer::kDefaultOpset, options);
}

WrittenModel WriteOnnx(const Graph& graph, const WriteOptions& options) {
  return WriteAndFindApplied(
      options, [&](const WriteOptions& given) { return onnx_writer::Write(graph, given); });
}

}  // namespace lockstep
