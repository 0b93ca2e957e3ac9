#include "reference/converters/tflite/writer.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "reference/converters/tflite/lowering.h"

namespace lockstep {
namespace tflite {
namespace {

const std::vector<Lowering>& LoweringsOf(Op op) {
  static const auto kByOp = [] {
    std::array<std::vector<Lowering>, kOpCount> by_op;
    for (auto family : {ElementwiseLowerings, IndexingLowerings, MovementLowerings,
                        ProductLowerings, ReductionLowerings, SpatialLowerings}) {
      for (const Lowering& row : family()) by_op[std::to_underlying(row.op)].push_back(row);
    }
    return by_op;
  }();
  return kByOp[std::to_underlying(op)];
}

UnsupportedReason Check(const Lowering& lowering, const Site& site) {
  if (!site.variant.Has(lowering.code)) return "it has no such operator";
  const TensorType widest =
      site.x().rank() < site.y().rank() ? site.x().WithShape(site.y().shape) : site.x();
  if (UnsupportedReason objection = CheckData(lowering.code, widest)) return objection;
  return lowering.objection ? lowering.objection(site) : std::nullopt;
}

const Lowering* FindLowering(const Site& site, Spelling spelling) {
  for (const Lowering& lowering : LoweringsOf(site.node.op)) {
    if (lowering.respelling && !spelling.contains(*lowering.respelling)) continue;
    if (!Check(lowering, site)) return &lowering;
  }
  return nullptr;
}

// What stands in the way of each plain spelling.
UnsupportedReason ObjectionsTo(const Site& site) {
  std::set<std::string> reasons;
  for (const Lowering& lowering : LoweringsOf(site.node.op)) {
    if (!lowering.respelling) reasons.insert(*Check(lowering, site));
  }
  if (reasons.empty()) return "it has no such operator";
  return std::string(std::from_range, reasons | std::views::join_with(std::string_view("; ")));
}

Dialect DialectOf(const Variant& variant) {
  return {.name = std::string(variant.name),
          .check_type =
              [](const TensorType& type) {
                return Unless(!type.quantization || !type.quantization->scales.empty(),
                              "a tensor with no scales counts as plain");
              },
          .check_node = [&variant](const Graph& graph, const Node& node) -> UnsupportedReason {
            const Site site = {variant, graph, node};
            return FindLowering(site, {}) ? std::nullopt : ObjectionsTo(site);
          },
          .rewrites = OwnRewrites(),
          .fixed_point = true,
          .dynamic_range = true};
}

bool TakesActivation(Code code) {
  using enum Code;
  return std::ranges::contains(
      std::array{ADD, SUB, MUL, DIV, FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV,
                 CONV_3D, CONV_3D_TRANSPOSE, MAX_POOL_2D, AVERAGE_POOL_2D, INSTANCE_NORM},
      code);
}

wire::Activation WireActivation(FusedActivation activation) {
  using enum wire::Activation;
  return std::array{RELU, RELU_N1_TO_1, RELU6}[std::to_underlying(activation)];
}

void WriteNodes(const Graph& graph, const Variant& variant, Spelling spelling,
                ListingBuilder& listing, std::vector<Operator>& operators) {
  std::vector<std::optional<Fusion>> fusions(graph.nodes().size());
  if (spelling.contains(Respelling::kFusedActivations)) fusions = PossibleFusions(graph);
  for (const auto& [node, possible] : std::views::zip(graph.nodes(), fusions)) {
    const bool is_fused = listing.Of(node.results.front()) != kNoTensor;
    if (is_fused) continue;
    const Site site = {variant, graph, node};
    const Lowering& lowering = *FindLowering(site, spelling);
    const bool fuses = possible && TakesActivation(lowering.code);
    const Tensors written =
        lowering.write({site, listing, operators, spelling, lowering.code,
                        fuses ? WireActivation(possible->activation) : wire::Activation::NONE});
    const Node& last = fuses ? graph.nodes()[possible->node] : node;
    for (const auto& [id, index] : std::views::zip(last.results, written)) {
      listing.Define(id, index);
    }
  }
}

// Not every runtime lets an output be an input, a constant or another output, so those are copied.
Tensors DistinctOutputs(const Graph& graph, Spelling spelling, ListingBuilder& listing,
                        std::vector<Operator>& operators) {
  std::set<TensorIndex> taken;
  for (ValueId id : graph.inputs()) taken.insert(listing.Of(id));
  Tensors outputs;
  for (ValueId id : graph.outputs()) {
    TensorIndex index = listing.Of(id);
    const bool is_shared = listing[index].constant || !taken.insert(index).second;
    if (is_shared && !spelling.contains(Respelling::kInPlace)) {
      const TensorType& type = graph.TypeOf(id);
      const TensorIndex shape = listing.AddConstant(IntegerTensor(type.shape, DType::kI32));
      operators.push_back({Code::RESHAPE});
      index = listing.AddStep(operators.size() - 1, {index, shape}, {&type, 1}).front();
    }
    outputs.push_back(index);
  }
  return outputs;
}

WrittenModel WriteVariant(const Graph& original, const Variant& variant, Spelling spelling) {
  const Graph graph = Legalize(original, DialectOf(variant), spelling);
  ListingBuilder listing(graph);
  std::vector<Operator> operators;
  WriteNodes(graph, variant, spelling, listing, operators);
  Tensors outputs = DistinctOutputs(graph, spelling, listing, operators);
  return Serialize(std::move(listing).Finish(std::move(outputs)), operators, variant, spelling);
}

}  // namespace
}  // namespace tflite

Dialect TfliteDialect() { return tflite::DialectOf(tflite::kTflite); }

Dialect CircleDialect() { return tflite::DialectOf(tflite::kCircle); }

WrittenModel WriteTflite(const Graph& graph, Spelling spelling) {
  return tflite::WriteVariant(graph, tflite::kTflite, spelling);
}

WrittenModel WriteCircle(const Graph& graph, Spelling spelling) {
  return tflite::WriteVariant(graph, tflite::kCircle, spelling);
}

}  // namespace lockstep
