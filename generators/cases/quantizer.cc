#include "generators/cases/quantizer.h"

#include <algorithm>
#include <array>

#include "generators/graphs/profile.h"
#include "generators/random/scales.h"
#include "reference/evaluation/evaluate.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

class Quantizer {
 public:
  Quantizer(const EvaluatedCase& evaluated, DTypeSet dtypes, Random& random)
      : graph_(evaluated.test_case.graph),
        bounds_(evaluated.bounds),
        random_(random),
        activations_(RandomActivationDType(random, dtypes & kActivations)),
        weights_(RandomWeightDType(random, (dtypes & kQuantizedWeights) | DTypeSet{activations_})),
        stores_bias_(dtypes.contains(DType::kI32) && random.Chance(0.8)),
        values_(graph_.values().size()) {}

  Graph Run() && {
    for (ValueId id : graph_.inputs()) Define(id, builder_.AddInput(graph_.TypeOf(id)), nullptr);
    for (const Node& node : graph_.nodes()) AddNode(node);
    std::vector<ValueId> outputs;
    for (ValueId id : graph_.outputs()) outputs.push_back(Read(id));
    return Pruned(std::move(builder_).Build(std::move(outputs)));
  }

 private:
  struct Copy {
    std::optional<ValueId> real;
    // The integers, if the value is quantised.
    std::optional<ValueId> stored;
  };

  bool IsFloatConstant(ValueId id) const {
    return graph_.values()[id].constant && graph_.TypeOf(id).dtype == DType::kF32;
  }

  const Quantization* QuantizationOf(ValueId id) const {
    const std::optional<ValueId> stored = values_[id].stored;
    return stored ? &*builder_.graph().TypeOf(*stored).quantization : nullptr;
  }

  Attributes Fitted(ValueId id, DType dtype, const ScaleStyle& style) {
    const Fit fit = random_.Chance(0.1) ? Fit::kSaturating : Fit::kTight;
    return {{Attr::kTo, dtype},
            {Attr::kQuantization, FittedQuantization(random_, bounds_[id], dtype, fit, style)}};
  }

  // A quantiser leaves nothing between a layer and the activation that it can absorb.
  bool FeedsOnlyRectifiers(ValueId id) const {
    return !std::ranges::contains(graph_.outputs(), id) &&
           std::ranges::all_of(graph_.nodes(), [&](const Node& user) {
             return user.op == Op::kRelu || user.op == Op::kClamp ||
                    !std::ranges::contains(user.operands, id);
           });
  }

  void Define(ValueId id, ValueId real, const Quantization* shared) {
    values_[id] = {real};
    if (graph_.TypeOf(id).dtype != DType::kF32 || random_.Chance(odds::kLeftInFloat) ||
        (FeedsOnlyRectifiers(id) && random_.Chance(0.7))) {
      return;
    }
    Attributes attributes = Fitted(id, activations_, {});
    if (shared != nullptr) attributes.Set(Attr::kQuantization, *shared);
    values_[id] = {std::nullopt, builder_.Add(Op::kQuantize, {real}, attributes)};
  }

  // As integers, or as in training: as floats that the model quantises.
  void Store(ValueId id, const Attributes& attributes) {
    if (keeps_float_weights_ && attributes.Type(Attr::kTo) != DType::kI32) {
      const ValueId real = builder_.AddConstant(*graph_.values()[id].constant);
      values_[id] = {std::nullopt, builder_.Add(Op::kQuantize, {real}, attributes)};
      return;
    }
    const std::vector<Bounds> stored = EvaluateOp(Op::kQuantize, std::array{&bounds_[id]},
                                                  CompleteAttributes(Op::kQuantize, attributes));
    values_[id] = {std::nullopt, builder_.AddConstant(stored[0].Representative())};
  }

  // A bias is in steps of the products that it is added to.
  void StoreWeights(const Node& node) {
    const ValueId weights = node.operands[1];
    if (!IsFloatConstant(weights)) return;
    ScaleStyle style = {.symmetric_chance = odds::kSymmetricWeights};
    if (per_axis_) style.axis = FilterAxis(node.op, graph_.TypeOf(weights).rank());
    Store(weights, Fitted(weights, weights_, style));
    const Quantization* of_data = QuantizationOf(node.operands[0]);
    if (node.operands.size() < 3 || !IsFloatConstant(node.operands[2]) || !stores_bias_ ||
        of_data == nullptr || of_data->axis) {
      return;
    }
    Quantization steps = *QuantizationOf(weights);
    for (float& scale : steps.scales) scale *= of_data->scales[0];
    std::ranges::fill(steps.zero_points, 0);
    if (steps.axis) steps.axis = 0;
    Store(node.operands[2], {{Attr::kTo, DType::kI32}, {Attr::kQuantization, steps}});
  }

  ValueId Read(ValueId id) {
    Copy& copy = values_[id];
    if (copy.stored && (!copy.real || dequantizes_for_each_user_))
      copy.real = builder_.Add(Op::kDequantize, {*copy.stored});
    if (!copy.real) copy.real = builder_.AddConstant(*graph_.values()[id].constant);
    return *copy.real;
  }

  void AddNode(const Node& node) {
    if (kWeightedOps.contains(node.op)) StoreWeights(node);
    std::vector<ValueId> operands;
    for (ValueId id : node.operands) {
      const bool is_data =
          SpecOf(node.op).form == Form::kBinary || node.op == Op::kConcat || id == node.operands[0];
      if (is_data && IsFloatConstant(id) && !values_[id].stored && random_.Chance(0.8))
        Store(id, Fitted(id, activations_, {}));
      operands.push_back(Read(id));
    }
    const std::vector<ValueId> results = builder_.AddNode(node.op, operands, node.attributes);
    // An operator that only moves values mostly keeps their scale.
    std::optional<Quantization> shared;
    const Quantization* of_data = QuantizationOf(node.operands[DataOperand(node.op)]);
    if (SpecOf(node.op).quantized == Quantized::kCarried && of_data != nullptr && !of_data->axis &&
        random_.Chance(odds::kSharedScale)) {
      shared = *of_data;
    }
    for (size_t k = 0; k < results.size(); ++k)
      Define(node.results[k], results[k], shared ? &*shared : nullptr);
  }

  const Graph& graph_;
  std::span<const Bounds> bounds_;
  Random& random_;
  DType activations_;
  DType weights_;
  bool stores_bias_;
  bool per_axis_ = random_.Chance(0.5);
  bool keeps_float_weights_ = random_.Chance(0.15);
  bool dequantizes_for_each_user_ = random_.Chance(0.3);
  GraphBuilder builder_;
  // By the ids of the given graph.
  std::vector<Copy> values_;
};

}  // namespace

Case WithQuantizers(const EvaluatedCase& evaluated, DTypeSet dtypes, Random& random) {
  const Case& given = evaluated.test_case;
  return {Quantizer(evaluated, dtypes, random).Run(), given.inputs, given.spelling};
}

}  // namespace lockstep
