#include "reference/converters/mslite/writer.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "reference/converters/mslite/operators.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace mslite {
namespace {

constexpr std::string_view kName = "MindSpore Lite";

UnsupportedReason CheckType(const TensorType& type) {
  if (type.element_count() == 0) return "it has no empty tensors";
  if (type.quantization) {
    return Unless((kQuantized | kByte).contains(type.dtype), "it quantises to i8 and u8 only");
  }
  return Unless((kFloatOrInt | kBools | kLong | kByte | DTypeSet{DType::kF16}).contains(type.dtype),
                "it has no kernels for this dtype");
}

UnsupportedReason CheckKernel(DTypeSet dtypes, const NodeView& v) {
  const bool dequantizes = v.node.op == Op::kDequantize;
  if (!dtypes.contains(v.x.dtype) ||
      (v.x.quantization && v.x.dtype != DType::kI8 && !dequantizes)) {
    return "it has no kernel for this dtype";
  }
  if (IsPerAxis(v.y) || (IsPerAxis(v.x) && !(dequantizes && v.ConstantOf(0)))) {
    return "only weights are quantised per channel";
  }
  if (v.Avoids(Workaround::kHighRanks) && std::max(v.x.rank(), v.y.rank()) == kMaxRank &&
      v.node.op != Op::kReshape) {
    return "it takes at most rank 7";
  }
  if (kWeightedOps.contains(v.node.op)) {
    if (v.operand_count() == 3 && !v.ConstantOf(2)) return "its bias is a constant";
    if (v.x.quantization && (!v.ConstantOf(1) || v.TypeOf(1).dtype != DType::kI8))
      return "its integer kernels take constant i8 weights";
  }
  return std::nullopt;
}

std::array<std::span<const Row>, 7> Tables() {
  return {ElementwiseLowerings(), IndexingLowerings(), LinearLowerings(), NormalizationLowerings(),
          RecurrentLowerings(),   ShapeLowerings(),    SpatialLowerings()};
}

void CheckInterface(const Graph& graph) {
  if (graph.inputs().empty() || graph.outputs().empty()) {
    throw ExportError(StrFormat("{} cannot hold a model without inputs or outputs", kName));
  }
  for (ValueId id : std::array{graph.inputs(), graph.outputs()} | std::views::join) {
    if (IsPerAxis(graph.TypeOf(id))) {
      throw ExportError(StrFormat("{} cannot hold {} (only weights are quantised per channel)",
                                  kName, graph.TypeOf(id)));
    }
  }
}

// Release 2.0 cannot prepare these kernels before their shapes are known.
bool NeedsShapesAtLoading(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const NodeView v(graph, node);
    const bool convolves = node.op == Op::kConv || node.op == Op::kConvTranspose;
    return (convolves && !v.ConstantOf(1)) || (node.op == Op::kPad && v.x.quantization);
  });
}

class Builder final : public FlatModelBuilder {
 public:
  Tensors AddNode(const NodeEmitter& node) override {
    return OnlyLowering(Tables(), node.node.op).write({{node, *this}, file, primitives});
  }

  // The loader needs a node to compute each output, and users look outputs up by name.
  TensorIndex SeparateOutput(TensorIndex index) override {
    const TensorType type = (*this)[index].type;
    const bool reshapes = kReshaped.contains(type.dtype) && type.rank() > 0;
    const Ints argument = reshapes ? type.shape : Ints{std::to_underlying(TypeIdOf(type.dtype))};
    primitives.emplace_back(reshapes ? msl::Operator::Reshape : msl::Operator::Cast);
    return AddOperator(primitives.size() - 1, {index, AddIntegers(argument)}, {&type, 1}).front();
  }

  flatbuffers::FlatBufferBuilder file;
  std::vector<Primitive> primitives;
};

// It computes no sizes, so only a model that needs none can have open ones.
WrittenModel Write(const Graph& graph, WriteOptions options, const DimensionNames& names) {
  const Graph legal = Legalize(graph, MindSporeLiteDialect(options), options.spelling);
  CheckInterface(legal);
  if (options.workarounds.contains(Workaround::kLateShapes) && NeedsShapesAtLoading(legal)) {
    if (!names.empty()) throw ExportError("a kernel needs its shapes when the model is loaded");
    options.spelling = options.spelling - kDeferredShapes;
  }
  Builder builder;
  WriteOptions of_kernels = options;
  if (!names.empty()) of_kernels.spelling.Insert(Respelling::kOpenShapes);
  FlatModel model = builder.Build(legal, of_kernels);
  for (const auto& [input, of_axes] : std::views::zip(model.inputs, names)) {
    for (const std::string& name : of_axes) model.tensors[input].open.push_back(!name.empty());
  }
  return Serialize(builder.file, std::move(model), builder.primitives, options.spelling);
}

}  // namespace
}  // namespace mslite

Dialect MindSporeLiteDialect(const WriteOptions& options) {
  const auto check_node = [options](const Graph& graph, const Node& node) {
    return ReasonOf(FindLowering(mslite::Tables(), {graph, node, options}, mslite::CheckKernel));
  };
  return {std::string(mslite::kName), mslite::CheckType, check_node, mslite::OwnRewrites()};
}

WrittenModel WriteMindSporeLite(const Model& model, const WriteOptions& options) {
  return WriteModel(model, options, [&](std::span<const Occasion> occasions) {
    std::vector<WrittenModel> files;
    for (const auto& [graph, given] : occasions) {
      files.push_back(mslite::Write(graph, given, model.dimensions));
    }
    return files;
  });
}

}  // namespace lockstep
