#include "reference/converters/tflite/writer.h"

#include <algorithm>
#include <utility>

#include "reference/converters/common/rewrites/optional.h"
#include "reference/converters/tflite/emitter.h"

namespace lockstep {
namespace tflite {
namespace {

std::expected<const Row*, std::string> FindRow(const Variant& variant, const NodeView& v) {
  return FindLowering(
      std::array{CompositeLowerings(), ElementwiseLowerings(), IndexingLowerings(),
                 MovementLowerings(), ProductLowerings(), ReductionLowerings(), SpatialLowerings()},
      v, [&](Code code, const NodeView& node) { return CheckKernel(variant, code, node); });
}

std::vector<Rewrite> Rewrites() {
  using enum Op;
  using namespace rewrites;
  const OpSet preserving = QuantizationPreservingOps();
  const OpSet wrapping = {kNeg,        kAbs,      kSign,     kAdd,       kSub,
                          kMul,        kTruncDiv, kFloorDiv, kRemainder, kReduceSum,
                          kReduceProd, kCumSum,   kScatterNd};
  return {{OpSet::All(), EmptyResultsAsConstants},
          {preserving, OnStoredIntegers},
          {(preserving | wrapping) - OpSet{kMaxPool}, ThroughWiderIntegers},
          {preserving - OpSet{kMaxPool}, OnWiderStoredIntegers},
          {{kNot}, NotAsXor},
          {{kCast}, SaturateByClamping},
          {{kQuantize}, RoundBeforeQuantizing},
          {{kDequantize}, DequantizeInFloats},
          {{kGatherElements}, GatherFromRows}};
}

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

bool TakesActivation(Code code) {
  using enum Code;
  return std::ranges::contains(
      std::array{ADD, SUB, MUL, DIV, FULLY_CONNECTED, CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV,
                 CONV_3D, CONV_3D_TRANSPOSE, MAX_POOL_2D, AVERAGE_POOL_2D, INSTANCE_NORM},
      code);
}

class Builder final : public FlatModelBuilder {
 public:
  Builder(const Variant& variant, Spelling spelling) : variant_(variant), spelling_(spelling) {}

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
    if (spelling_.contains(Respelling::kInPlace)) return index;
    const TensorType type = (*this)[index].type;
    operators.push_back({Code::RESHAPE});
    return AddOperator(operators.size() - 1, {index, AddIntegers(type.shape)}, {&type, 1}).front();
  }

  std::vector<Operator> operators;

 private:
  const Variant& variant_;
  Spelling spelling_;
};

WrittenModel WriteVariant(const Graph& graph, const Variant& variant, const WriteOptions& options) {
  return WriteAndFindApplied(options, [&](const WriteOptions& given) {
    return Serialize(Lower(graph, variant, given), variant, given.spelling);
  });
}

}  // namespace

Subgraph Lower(const Graph& graph, const Variant& variant, const WriteOptions& options) {
  Builder builder(variant, options.spelling);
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

WrittenModel WriteTflite(const Graph& graph, const WriteOptions& options) {
  return tflite::WriteVariant(graph, tflite::kTflite, options);
}

WrittenModel WriteCircle(const Graph& graph, const WriteOptions& options) {
  return tflite::WriteVariant(graph, tflite::kCircle, options);
}

}  // namespace lockstep
