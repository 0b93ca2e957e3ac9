#include "reference/evaluation/fusion.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/folded_sum.h"
#include "reference/evaluation/no_ops.h"
#include "reference/evaluation/quantized_fusion.h"
#include "reference/evaluation/requantization.h"
#include "specs/ops/operand_types.h"
#include "specs/ops/signature.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

using reference::BeforeNoOps;
using reference::FoldedSum;
using reference::QuantizationBehind;

// An optimiser sees through these to the product before them.
constexpr OpSet kRearrangements = {Op::kReshape, Op::kTranspose};

// An optimiser knows a GELU or a hard swish by these numbers. Its kernel then has them exactly, and
// not as the model's dtype rounded them.
constexpr auto kConstantsOfActivations = std::to_array<Scalar>(
    {std::numbers::sqrt2_v<Scalar>, 1 / std::numbers::sqrt2_v<Scalar>,
     std::numbers::sqrt2_v<Scalar> * std::numbers::inv_sqrtpi_v<Scalar>, 0.044715L, 1 / 6.0L});

Bounds OneNumber(const TensorType& type, Scalar value) {
  return {type, Intervals<Scalar>{Interval<Scalar>::Of(value)}};
}

Bounds HullOf(const Bounds& a, const Bounds& b) {
  return a.Visit([&]<class Real>(Intervals<Real> hull) {
    b.Visit([&]<class Other>(const Intervals<Other>& others) {
      for (auto [x, other] : std::views::zip(hull, others))
        x.Include(ConvertInterval<Real, Other>(other));
    });
    return Bounds(a.type(), std::move(hull));
  });
}

// No further than `overhang` beyond the dtype's range.
Bounds WithFurtherSteps(const Bounds& quantized, double steps, double overhang = 0) {
  return quantized.Visit([&]<class Real>(Intervals<Real> stored) {
    const auto range = Interval<Real>::Anything(quantized.type().dtype).Widened(overhang);
    for (Interval<Real>& x : stored) {
      x = {std::max(x.lo - steps, range.lo), std::min(x.hi + steps, range.hi)};
    }
    return Bounds(quantized.type(), std::move(stored));
  });
}

// NOLINTBEGIN(misc-no-recursion): a flat graph has no dynamic node.
class Fusions {
 public:
  Fusions(const Graph& graph, std::span<const Bounds> propagated, const Contract& contract)
      : graph_(graph), contract_(contract), quantized_next_(reference::NodesBeforeQuantize(graph)) {
    for (const auto& [bounds, value] : std::views::zip(propagated, graph.values())) {
      values_.push_back({.bounds = bounds, .constant = value.constant.has_value()});
      if (value.constant) AllowForExactConstant(values_.size() - 1, *value.constant);
    }
  }

  std::vector<Bounds> Evaluate() && {
    for (const Node& node : graph_.nodes()) {
      Carry(node);
      AllowForFurtherSteps(node);
      if (!kFloats.contains(graph_.DTypeOf(node))) continue;
      if (kWeightedOps.contains(node.op)) AllowForRoundedWeights(node);
      if (kWeightedOps.contains(node.op)) AllowForFoldingAhead(node);
      if (node.op == Op::kAdd && quantized_next_.contains(&node)) AllowForRoundedBias(node);
      if (CanBeFolded(node)) AllowForFoldingBehind(node);
      if (node.op == Op::kDiv) AllowForReciprocalOfRoot(node);
      if (node.op == Op::kHardSigmoid) AllowForFoldingOfRamp(node);
    }
    return {std::from_range, values_ | std::views::transform(&State::bounds)};
  }

 private:
  struct State {
    Bounds bounds;
    bool widened = false;
    // Whether it follows from constants alone.
    bool constant = false;
    // Set once its node has been folded into a matmul or a convolution.
    std::optional<FoldedSum> sum;
    // Set if its node is a product that may run on integers.
    std::optional<double> step_of_sums;
  };

  auto OperandsOf(const Node& node) const {
    return node.operands |
           std::views::transform([this](ValueId id) -> const State& { return values_[id]; });
  }

  const Node* ProducerOf(ValueId id) const {
    const std::optional<NodeId> producer = graph_.values()[id].producer;
    return producer ? &graph_.nodes()[*producer] : nullptr;
  }

  void Widen(ValueId id, Bounds bounds) {
    values_[id].bounds = std::move(bounds);
    values_[id].widened = true;
  }

  // For a node that a target may run in place of the graph's.
  Bounds ResultOf(Op op, const std::vector<const Bounds*>& operands, Attributes given = {}) const {
    return EvaluateOp(op, operands, CompleteAttributes(op, std::move(given)), contract_).front();
  }

  void AlsoAllow(ValueId id, const Bounds& other) { Widen(id, HullOf(values_[id].bounds, other)); }

  void AllowForExactConstant(ValueId id, const Tensor& constant) {
    if (!kFloats.contains(constant.dtype()) || constant.type().element_count() != 1) return;
    const Scalar stored = ReadScalars(constant).front();
    for (const Scalar exact : kConstantsOfActivations) {
      if (RoundToFloat(exact, constant.dtype()) == stored)
        AlsoAllow(id, OneNumber(constant.type(), exact));
    }
  }

  // A fused norm takes the reciprocal of its root once for each row, and multiplies by that.
  void AllowForReciprocalOfRoot(const Node& div) {
    const Node* root = ProducerOf(div.operands[1]);
    if (root == nullptr || root->op != Op::kSqrt) return;
    const Bounds reciprocal = ResultOf(Op::kRsqrt, {&values_[root->operands[0]].bounds});
    AlsoAllow(div.results[0], ResultOf(Op::kMul, {&values_[div.operands[0]].bounds, &reciprocal}));
  }

  void Carry(const Node& node) {
    const auto operands = OperandsOf(node);
    for (ValueId id : node.results) {
      values_[id].constant = std::ranges::all_of(operands, &State::constant);
    }
    if (std::ranges::none_of(operands, &State::widened)) return;
    const std::vector bounds(std::from_range,
                             operands | std::views::transform([](auto& x) { return &x.bounds; }));
    std::vector<Bounds> results = EvaluateOp(node.op, bounds, node.attributes, contract_);
    for (const auto& [id, result] : std::views::zip(node.results, results)) {
      Widen(id, std::move(result));
    }
  }

  void AllowForFurtherSteps(const Node& node) {
    const ValueId result = node.results[0];
    if (const double steps = reference::StepsOfQuantizedOperator(graph_, node, contract_);
        steps > 0) {
      Widen(result, WithFurtherSteps(values_[result].bounds, steps));
    }
    // The merged zero point is rounded, which shifts the range by up to half a step.
    if (const double steps = reference::StepsOfMergedQuantization(graph_, node, contract_);
        steps > 0) {
      Widen(result, WithFurtherSteps(values_[result].bounds, steps, 1));
    }
  }

  // Float weights go into 8 bits, and a float bias into the steps of the products.
  void AllowForRoundedWeights(const Node& product) {
    if (!quantized_next_.contains(&product) ||
        !reference::MayRoundWeights(graph_, product, contract_)) {
      return;
    }
    const Quantization* of_data = QuantizationBehind(graph_, product.operands[0]);
    std::vector operands(std::from_range,
                         OperandsOf(product) | std::views::transform(&State::bounds));
    std::optional<double> step;
    if (const Quantization* of_weights = QuantizationBehind(graph_, product.operands[1])) {
      step = std::ranges::max(of_weights->scales);
    } else if (values_[product.operands[1]].constant) {
      step = reference::StepOfEightBits(operands[1]);
      if (step) operands[1] = reference::WithinHalfAStep(operands[1], *step);
    }
    if (!step) return;
    const double step_of_sums = *step * std::ranges::max(of_data->scales);
    values_[product.results[0]].step_of_sums = step_of_sums;
    if (operands.size() == 3 && values_[product.operands[2]].constant &&
        QuantizationBehind(graph_, product.operands[2]) == nullptr) {
      operands[2] = reference::WithinHalfAStep(operands[2], step_of_sums);
    }
    const std::vector pointers(std::from_range,
                               operands | std::views::transform([](const auto& x) { return &x; }));
    Widen(product.results[0], EvaluateOp(product.op, pointers, product.attributes, contract_)[0]);
  }

  // The same for a bias that is added apart.
  void AllowForRoundedBias(const Node& add) {
    for (size_t k = 0; k < 2; ++k) {
      const State& product = values_[add.operands[k]];
      const State& bias = values_[add.operands[1 - k]];
      if (!product.step_of_sums || !bias.constant) continue;
      const Bounds rounded = reference::WithinHalfAStep(bias.bounds, *product.step_of_sums);
      AlsoAllow(add.results[0], ResultOf(Op::kAdd, {&product.bounds, &rounded}));
    }
  }

  // The value before any rearrangements and no-ops, and those rearrangements, from the last.
  std::pair<ValueId, std::vector<const Node*>> OriginOf(ValueId id) const {
    std::vector<const Node*> rearrangements;
    while (true) {
      id = BeforeNoOps(graph_, id);
      const Node* node = ProducerOf(id);
      if (node == nullptr || !kRearrangements.contains(node->op)) return {id, rearrangements};
      rearrangements.push_back(node);
      id = node->operands[0];
    }
  }

  bool IsSum(ValueId id) const {
    const ValueId origin = OriginOf(id).first;
    const Node* producer = ProducerOf(origin);
    return values_[origin].sum || (producer != nullptr && kWeightedOps.contains(producer->op));
  }

  // The weights of a dynamic-range product count as the numbers that they stand for.
  FoldedSum AsTerm(ValueId id) const {
    const Bounds& bounds = values_[id].bounds;
    if (!bounds.type().quantization) return FoldedSum(bounds);
    return FoldedSum(EvaluateOp(Op::kDequantize, std::array{&bounds}, {}).front());
  }

  FoldedSum AsSum(ValueId id) const {
    if (!IsSum(id)) return AsTerm(id);
    const auto [origin, rearrangements] = OriginOf(id);
    const std::optional<FoldedSum>& folded = values_[origin].sum;
    FoldedSum sum = folded ? *folded : SumOfProduct(*ProducerOf(origin));
    for (const Node* node : rearrangements | std::views::reverse) sum = sum.Rearranged(*node);
    return sum;
  }

  FoldedSum SumOfProduct(const Node& product) const {
    std::vector<FoldedSum> operands;
    operands.reserve(product.operands.size());
    for (ValueId id : product.operands) {
      const Node* before = AffineProducerOf(id);
      operands.push_back(before ? Joined(*before, &Fusions::AsTerm) : AsTerm(id));
    }
    return {product, operands, values_[product.operands[0]].constant};
  }

  FoldedSum Joined(const Node& node, FoldedSum (Fusions::*view)(ValueId) const) const {
    const std::vector operands(std::from_range,
                               node.operands | std::views::transform(std::bind_front(view, this)));
    return {node, operands};
  }

  // Null unless the value is another one, scaled or shifted by constants.
  const Node* AffineProducerOf(ValueId id) const {
    const Node* node = ProducerOf(BeforeNoOps(graph_, id));
    if (node == nullptr || !FoldedSum::Folds(node->op) || ComputesQuantized(*node)) return nullptr;
    const auto operands = OperandsOf(*node);
    const bool is_affine =
        std::ranges::count(operands, false, &State::constant) == 1 &&
        (!operands[0].constant || (node->op != Op::kDiv && node->op != Op::kBatchNorm));
    return is_affine ? node : nullptr;
  }

  void AllowForFoldingAhead(const Node& product) {
    const ValueId result = product.results[0];
    for (ValueId operand : product.operands) {
      const Node* before = AffineProducerOf(operand);
      if (before == nullptr) continue;
      Widen(result,
            SumOfProduct(product).Widen(values_[result].bounds, before->op, true,
                                        contract_.For(product.op, graph_.DTypeOf(product))));
    }
  }

  // Any tensor can be added to a sum, but only constants can be folded into its weights.
  bool CanBeFolded(const Node& node) const {
    if (!FoldedSum::Folds(node.op)) return false;
    const ValueId left = node.operands[0];
    const ValueId right = node.operands[1];
    if (node.op == Op::kAdd || node.op == Op::kSub) return IsSum(left) || IsSum(right);
    if (node.op == Op::kMul && values_[left].constant && IsSum(right)) return true;
    return IsSum(left) &&
           std::ranges::all_of(OperandsOf(node) | std::views::drop(1), &State::constant);
  }

  void AllowForFoldingBehind(const Node& node) {
    const ValueId result = node.results[0];
    const FoldedSum& sum = values_[result].sum.emplace(Joined(node, &Fusions::AsSum));
    Widen(result, sum.Widen(values_[result].bounds, node.op,
                            std::ranges::any_of(OperandsOf(node), &State::constant),
                            contract_.For(node.op, graph_.DTypeOf(node))));
  }

  // In f32 and f64, a hard sigmoid may be written as a multiplication, an addition and a clamp.
  void AllowForFoldingOfRamp(const Node& node) {
    const DType dtype = graph_.DTypeOf(node);
    if (kHalves.contains(dtype) || !IsSum(node.operands[0])) return;
    FoldedSum sum = AsSum(node.operands[0]);
    Bounds line = values_[node.operands[0]].bounds;
    for (const auto& [op, attr] : {std::pair(Op::kMul, Attr::kAlpha), {Op::kAdd, Attr::kBeta}}) {
      const Bounds constant = OneNumber({dtype}, node.attributes.Real(attr));
      sum =
          FoldedSum(Node{op, {}, CompleteAttributes(op, {})}, std::array{sum, FoldedSum(constant)});
      line = sum.Widen(ResultOf(op, {&line, &constant}), op, true, contract_.For(op, dtype));
    }
    AlsoAllow(node.results[0],
              ResultOf(node.op, {&line}, {{Attr::kAlpha, 1.0}, {Attr::kBeta, 0.0}}));
  }

  const Graph& graph_;
  const Contract& contract_;
  // By ValueId.
  std::vector<State> values_;
  std::set<const Node*> quantized_next_;
};

}  // namespace

std::vector<Bounds> AllowForFusion(const Graph& graph, std::span<const Bounds> propagated,
                                   const Contract& contract) {
  return Fusions(graph, propagated, contract).Evaluate();
}
// NOLINTEND(misc-no-recursion)

}  // namespace lockstep
