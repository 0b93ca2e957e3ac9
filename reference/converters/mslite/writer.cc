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

// Null if it has no such operator.
const OperatorWriter* WriterOf(Op op) {
  static const auto kByOp = [] {
    std::array<const OperatorWriter*, kOpCount> writers = {};
    for (auto table : {ElementwiseWriters, IndexingWriters, LinearWriters, NormalizationWriters,
                       ShapeWriters, SpatialWriters}) {
      for (const OperatorWriter& writer : table()) {
        for (Op member : writer.ops.Members()) writers[std::to_underlying(member)] = &writer;
      }
    }
    return writers;
  }();
  return kByOp[std::to_underlying(op)];
}

UnsupportedReason CheckType(const TensorType& type) {
  if (type.element_count() == 0) return "it has no empty tensors";
  if (type.quantization) {
    return Unless((kQuantized | kByte).contains(type.dtype), "it quantises to i8 and u8 only");
  }
  return Unless((kFloatOrInt | kBools | kLong | kByte | DTypeSet{DType::kF16}).contains(type.dtype),
                "it has no kernels for this dtype");
}

bool IsPerChannel(const TensorType& type) { return type.quantization && type.quantization->axis; }

UnsupportedReason CheckNode(const Graph& graph, const Node& node) {
  const OperatorWriter* writer = WriterOf(node.op);
  if (!writer) return "it has no such operator";
  const Site s(graph, node);
  const bool dequantizes = node.op == Op::kDequantize;
  if (!writer->dtypes.contains(s.x.dtype) ||
      (s.x.quantization && s.x.dtype != DType::kI8 && !dequantizes)) {
    return "it has no kernel for this dtype";
  }
  if (IsPerChannel(s.y) || (IsPerChannel(s.x) && !(dequantizes && s.ConstantOf(0)))) {
    return "only weights are quantised per channel";
  }
  if (std::max(s.x.rank(), s.y.rank()) == kMaxRank && node.op != Op::kReshape) {
    return "it takes at most rank 7";
  }
  if (kWeightedOps.contains(node.op)) {
    if (s.operand_count() == 3 && !s.ConstantOf(2)) return "its bias is a constant";
    if (s.x.quantization && (!s.ConstantOf(1) || s.TypeOf(1).dtype != DType::kI8))
      return "its integer kernels take constant i8 weights";
  }
  return writer->objection ? writer->objection(s) : UnsupportedReason();
}

void CheckInterface(const Graph& graph) {
  if (graph.inputs().empty() || graph.outputs().empty()) {
    throw ExportError(StrFormat("{} cannot hold a model without inputs or outputs", kName));
  }
  for (ValueId id : std::array{graph.inputs(), graph.outputs()} | std::views::join) {
    if (IsPerChannel(graph.TypeOf(id))) {
      throw ExportError(StrFormat("{} cannot hold {} (only weights are quantised per channel)",
                                  kName, graph.TypeOf(id)));
    }
  }
}

// These kernels cannot be prepared without their shapes.
bool NeedsShapesAtLoading(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
    const Site s(graph, node);
    const bool convolves = node.op == Op::kConv || node.op == Op::kConvTranspose;
    return (convolves && !s.ConstantOf(1)) || (node.op == Op::kPad && s.x.quantization);
  });
}

void WriteNodes(const Graph& graph, Draft& draft) {
  const std::vector<std::optional<Fusion>> fusions = PossibleFusions(graph);
  std::vector<bool> absorbed(graph.nodes().size());
  for (const auto& [id, node] : std::views::enumerate(graph.nodes())) {
    Emitter e(Site(graph, node), draft,
              fusions[id].transform([](Fusion f) { return f.activation; }));
    const Tensors results = absorbed[id] ? Tensors{e.Operand(0)} : WriterOf(node.op)->write(e);
    if (e.fused()) absorbed[fusions[id]->node] = true;
    for (const auto& [value, result] : std::views::zip(node.results, results)) {
      draft.listing.Define(value, result);
    }
  }
}

TensorIndex Copied(Draft& draft, TensorIndex index) {
  const std::array type = {draft.listing[index].type};
  const bool reshapes = kReshaped.contains(type[0].dtype) && type[0].rank() > 0;
  const Ints argument =
      reshapes ? type[0].shape : Ints{std::to_underlying(TypeIdOf(type[0].dtype))};
  return draft
      .Add(reshapes ? msl::Operator::Reshape : msl::Operator::Cast,
           {index, draft.listing.AddConstant(IntegerTensor(argument, DType::kI32))}, type)
      .front();
}

// The loader wants outputs that nodes compute, and its users find each by its name.
Tensors DistinctOutputs(const Graph& graph, Draft& draft) {
  Tensors taken;
  for (ValueId id : graph.inputs()) taken.push_back(draft.listing.Of(id));
  for (ValueId id : graph.outputs()) {
    const TensorIndex index = draft.listing.Of(id);
    const bool copies = draft.listing[index].constant || std::ranges::contains(taken, index);
    taken.push_back(copies ? Copied(draft, index) : index);
  }
  return {taken.begin() + std::ssize(graph.inputs()), taken.end()};
}

}  // namespace
}  // namespace mslite

Dialect MindSporeLiteDialect(Spelling /*spelling*/) {
  return {std::string(mslite::kName), mslite::CheckType, mslite::CheckNode, mslite::OwnRewrites()};
}

WrittenModel WriteMindSporeLite(const Graph& graph, Spelling spelling) {
  const Graph legal = Legalize(graph, MindSporeLiteDialect(spelling), spelling);
  mslite::CheckInterface(legal);
  if (mslite::NeedsShapesAtLoading(legal)) spelling = spelling - mslite::kDeferredShapes;
  mslite::Draft draft = {ListingBuilder(legal), spelling, flatbuffers::FlatBufferBuilder()};
  mslite::WriteNodes(legal, draft);
  mslite::Tensors outputs = mslite::DistinctOutputs(legal, draft);
  return Serialize(draft.file, std::move(draft.listing).Finish(std::move(outputs)),
                   draft.primitives, spelling);
}

}  // namespace lockstep
