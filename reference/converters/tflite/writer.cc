#include "reference/converters/tflite/writer.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "reference/converters/common/control_flow.h"
#include "reference/converters/common/rewrites/optional.h"
#include "reference/converters/tflite/emitter.h"

namespace lockstep {
namespace tflite {
namespace {

std::expected<const Row*, std::string> FindRow(const Variant& variant, const NodeView& v) {
  return FindLowering(std::array{CompositeLowerings(), ElementwiseLowerings(), IndexingLowerings(),
                                 MovementLowerings(), ProductLowerings(), ReductionLowerings(),
                                 SpatialLowerings(), RecurrentLowerings(), DynamicLowerings()},
                      v, [&](Code code, const NodeView& node) {
                        return CheckKernel(variant, code, node).or_else([&] {
                          return kControlFlowOps.contains(node.node.op)
                                     ? CheckControlFlow(variant, node)
                                     : std::nullopt;
                        });
                      });
}

std::vector<Rewrite> Rewrites() {
  using enum Op;
  using namespace rewrites;
  const OpSet preserving = QuantizationPreservingOps();
  const OpSet wrapping = {kNeg,        kAbs,      kSign,     kAdd,       kSub,
                          kMul,        kTruncDiv, kFloorDiv, kRemainder, kReduceSum,
                          kReduceProd, kCumSum,   kScatterNd};
  return {{OpSet::All() - kDynamicOps, EmptyResultsAsConstants},
          {{kScan}, ScanAsLoop},
          {preserving, OnStoredIntegers},
          {(preserving | wrapping) - OpSet{kMaxPool}, ThroughWiderIntegers},
          {preserving - OpSet{kMaxPool}, OnWiderStoredIntegers},
          {{kNot}, NotAsXor},
          {{kCast}, SaturateByClamping},
          {{kQuantize}, RoundBeforeQuantizing},
          {{kDequantize}, DequantizeInFloats},
          {{kGatherElements}, GatherFromRows}};
}

bool TakesActivation(Code code) {
  using enum Code;
  return std::ranges::contains(
      std::array{ADD, SUB, MUL, DIV, FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV,
                 CONV_3D, CONV_3D_TRANSPOSE, MAX_POOL_2D, AVERAGE_POOL_2D, INSTANCE_NORM},
      code);
}

class Builder final : public FlatModelBuilder {
 public:
  Builder(const Variant& variant, Spelling spelling, Tensors passed_through)
      : variant_(variant), spelling_(spelling), passed_through_(std::move(passed_through)) {}

  Tensors AddNode(const NodeEmitter& node) override {
    using enum wire::Activation;
    const Row& row = *ValueOrThrow(FindRow(variant_, node));
    const std::optional<FusedActivation> fused = node.FuseIf(TakesActivation(row.kernel));
    return row.write(
        {{node, *this},
         variant_,
         operators,
         row.kernel,
         fused ? std::array{RELU, RELU_N1_TO_1, RELU6}[std::to_underlying(*fused)] : NONE});
  }

  // The format allows such outputs, but converters do not write them.
  TensorIndex SeparateOutput(TensorIndex index) override {
    if (spelling_.contains(Respelling::kInPlace) || std::ranges::contains(passed_through_, index))
      return index;
    const TensorType type = (*this)[index].type;
    operators.push_back({Code::RESHAPE});
    return AddOperator(operators.size() - 1, {index, AddIntegers(type.shape)}, {&type, 1}).front();
  }

  std::vector<Operator> operators;

 private:
  const Variant& variant_;
  Spelling spelling_;
  Tensors passed_through_;
};

std::vector<WrittenModel> Write(const Model& model, const Variant& variant,
                                std::span<const Occasion> occasions) {
  std::deque<Subgraph> subgraphs;
  std::vector<Subgraph*> pointers;
  for (const auto& [graph, options] : occasions) {
    pointers.push_back(&subgraphs.emplace_back(Lower(graph, variant, options)));
  }
  if (subgraphs.size() > 1) LeaveSizesOpen(pointers, variant);
  const Spelling spelling = occasions.front().options.spelling;
  const bool needs_reloading = HasVariableTensors(subgraphs.front());
  const bool keeps_state =
      spelling.contains(Respelling::kVariables) && !model.state.empty() && !needs_reloading;
  std::vector<WrittenModel> files;
  for (Subgraph& main : subgraphs) {
    if (keeps_state) KeepState(model, main);
    files.push_back(Serialize(std::move(main), variant, spelling));
    files.back().keeps_state = keeps_state;
    files.back().needs_reloading = needs_reloading;
  }
  return files;
}

WrittenModel WriteVariant(const Model& model, const Variant& variant, const WriteOptions& options) {
  return WriteModel(model, options, [&](std::span<const Occasion> occasions) {
    return Write(model, variant, occasions);
  });
}

}  // namespace

// A node is legal only if it has a lowering that needs no respelling, or one that is a runtime's
// own.
Dialect DialectOf(const Variant& variant, const WriteOptions& options) {
  const WriteOptions plain = {options.spelling & Spelling{Respelling::kRuntimeOperators},
                              options.workarounds};
  return {.name = std::string(variant.name),
          .check_type = [](const TensorType& type) -> UnsupportedReason {
            if (kLowBit.contains(type.dtype)) return "no operator is written on it";
            return Unless(!type.quantization || !type.quantization->scales.empty(),
                          "a tensor with no scales counts as plain");
          },
          .check_node =
              [&variant, plain](const Graph& graph, const Node& node) {
                return ReasonOf(FindRow(variant, {graph, node, plain}));
              },
          .rewrites = Rewrites(),
          .fixed_point = true,
          .dynamic_range = true};
}

Subgraph Lower(const Graph& graph, const Variant& variant, const WriteOptions& options,
               Outputs outputs) {
  // The inputs of a legal graph are its first tensors.
  Tensors passed_through;
  for (size_t k = 0; outputs == Outputs::kMayPassThrough && k < graph.inputs().size(); ++k) {
    const ValueId id = graph.inputs()[k];
    if (graph.outputs()[k] == id && std::ranges::count(graph.outputs(), id) == 1) {
      passed_through.push_back(static_cast<TensorIndex>(k));
    }
  }
  Builder builder(variant, options.spelling, std::move(passed_through));
  FlatModel model =
      builder.Build(Legalize(graph, DialectOf(variant, options), options.spelling), options);
  return {std::move(model), std::move(builder.operators)};
}

}  // namespace tflite

Dialect TfliteDialect(const WriteOptions& options) {
  return tflite::DialectOf(tflite::kTflite, options);
}

Dialect CircleDialect(const WriteOptions& options) {
  return tflite::DialectOf(tflite::kCircle, options);
}

WrittenModel WriteTflite(const Model& model, const WriteOptions& options) {
  return tflite::WriteVariant(model, tflite::kTflite, options);
}

WrittenModel WriteCircle(const Model& model, const WriteOptions& options) {
  return tflite::WriteVariant(model, tflite::kCircle, options);
}

}  // namespace lockstep
