#include "reference/converters/onnx/writer.h"

#include <deque>
#include <ranges>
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
  const auto row = FindLowering(
      std::array{RuntimeLowerings(), RuntimeQuantizedLowerings(), CompositeLowerings(),
                 MovementLowerings(), ElementwiseLowerings(), ReductionLowerings(),
                 WindowLowerings(), QuantizedLowerings(), RecurrentLowerings(), DynamicLowerings()},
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

  bool HasOperatorFor(const Graph& graph, const FormulaUse& use) const override {
    return onnx_writer::HasOperatorFor(model_.opset, graph, use);
  }

  TensorIndex AddFormula(const NodeEmitter& last, const FormulaUse& use) override {
    Emitter e(last, model_);
    return WriteFormula(e, use);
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

Model Lowered(const Graph& legal, int64_t opset, const WriteOptions& options) {
  Model model = {opset};
  Builder builder(model);
  ModelInterface lowered = LowerGraph(legal, options, builder);
  model.inputs = std::move(lowered.inputs);
  model.outputs = std::move(lowered.outputs);
  return model;
}

// It may drop the older opsets from the spelling.
Model LowerMain(const Graph& graph, WriteOptions& options) {
  int64_t opset = OpsetFor(options.spelling);
  if (opset != kDefaultOpset && !CanLegalize(graph, DialectOf(opset, options))) {
    opset = kDefaultOpset;
    options.spelling =
        options.spelling - Spelling{Respelling::kOlderVersion, Respelling::kOldestVersion};
  }
  const Graph legal = Legalize(graph, DialectOf(opset, options), options.spelling);
  for (const Value& value : legal.values()) {
    opset = Raised(opset, value.producer ? OpsetNeeded(legal, legal.nodes()[*value.producer])
                                         : OpsetNeeded(value.type.dtype));
  }
  return Lowered(legal, opset, options);
}

std::vector<WrittenModel> Write(const DimensionNames& names, std::span<const Occasion> occasions) {
  std::deque<Model> models;
  std::vector<Model*> pointers;
  std::vector<Spelling> spellings;
  for (auto [graph, options] : occasions) {
    pointers.push_back(&models.emplace_back(LowerMain(graph, options)));
    spellings.push_back(options.spelling);
  }
  if (models.size() > 1) LeaveSizesOpen(pointers, names);
  std::vector<WrittenModel> files;
  for (auto [model, spelling] : std::views::zip(models, spellings)) {
    files.push_back(Encode(model, spelling));
  }
  return files;
}

}  // namespace

Model Lower(const Graph& graph, int64_t opset, const WriteOptions& options) {
  return Lowered(Legalize(graph, DialectOf(opset, options), options.spelling), opset, options);
}

}  // namespace onnx_writer

Dialect OnnxDialect(const WriteOptions& options) {
  return onnx_writer::DialectOf(onnx_writer::kDefaultOpset, options);
}

WrittenModel WriteOnnx(const Model& model, const WriteOptions& options) {
  if (const std::optional<NativeFile>& file = model.graph().native_file();
      file && file->format == "onnx") {
    return {file->bytes, {file->op}};
  }
  return WriteModel(model, options, std::bind_front(onnx_writer::Write, model.dimensions));
}

}  // namespace lockstep
