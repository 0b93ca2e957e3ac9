#include "reference/fusion.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "reference/evaluate.h"
#include "reference/kernels/arithmetic.h"
#include "reference/kernels/rounding.h"
#include "specs/operand_types.h"

namespace lockstep {
namespace {

// The operators that a product may take in, with the most roundings that each then adds to a weight
// or to the bias. A batch norm's are the three of scale / sqrt(variance + epsilon), and the three
// of (bias - mean) * factor + shift.
constexpr auto kFoldingRoundings = std::to_array<std::pair<Op, int64_t>>(
    {{Op::kAdd, 1}, {Op::kSub, 1}, {Op::kMul, 1}, {Op::kDiv, 2}, {Op::kBatchNorm, 6}});
constexpr OpSet kSums = {Op::kAdd, Op::kSub};
// An optimiser sees through these.
constexpr OpSet kRearrangements = {Op::kReshape, Op::kTranspose};

Intervals<Scalar> IntervalsOf(const Bounds& bounds) {
  return bounds.Visit([]<class Real>(const Intervals<Real>& intervals) {
    return Intervals<Scalar>(std::from_range,
                             intervals | std::views::transform(ConvertInterval<Scalar, Real>));
  });
}

Bounds Exactly(Op op, const std::vector<Bounds>& operands, const Attributes& attributes = {}) {
  const std::vector pointers(std::from_range,
                             operands | std::views::transform([](auto& x) { return &x; }));
  return EvaluateWithoutErrors(op, pointers, attributes)[0];
}

Bounds Magnitudes(const Bounds& x) { return Exactly(Op::kAbs, {x}); }

bool HasOnlyWholeNumbers(const Bounds& x) {
  return std::ranges::all_of(IntervalsOf(x), &Interval<Scalar>::IsWholeNumber);
}

Scalar LargestFinite(const Bounds& x) {
  Scalar largest = 0;
  for (const Interval<Scalar>& element : IntervalsOf(x)) {
    if (element.IsFinite()) largest = std::max(largest, element.Magnitude());
  }
  return largest;
}

// A value seen as one sum for each element: that of a product, with what it has taken in.
struct FoldedSum {
  // The sums of the terms' magnitudes.
  Bounds magnitudes;
  int64_t terms = 1;
  // The most that the sum can move if each weight, and the bias, moves by 1.
  Scalar leverage = 1;
  bool whole_numbers = false;
};

class Fusions {
 public:
  Fusions(const Graph& graph, std::span<const Bounds> carried, const Contract& contract)
      : graph_(graph),
        contract_(contract),
        bounds_(std::from_range, carried),
        widened_(carried.size()),
        constant_(carried.size()),
        sums_(carried.size()) {
    for (const auto& [id, value] : std::views::enumerate(graph.values())) {
      constant_[id] = value.constant.has_value();
    }
  }

  std::vector<Bounds> Evaluate() && {
    for (const Node& node : graph_.nodes()) {
      Carry(node);
      if (node.op == Op::kQuantize) AllowForQuantizedOperator(node);
      if (kFloats.contains(graph_.DTypeOf(node))) AllowForFolding(node);
    }
    return std::move(bounds_);
  }

 private:
  const Node* ProducerOf(ValueId id) const {
    const std::optional<NodeId> producer = graph_.values()[id].producer;
    return producer ? &graph_.nodes()[*producer] : nullptr;
  }

  void Carry(const Node& node) {
    const auto is_in = [](const std::vector<bool>& set) {
      return [&set](ValueId id) -> bool { return set[id]; };
    };
    for (ValueId id : node.results)
      constant_[id] = std::ranges::all_of(node.operands, is_in(constant_));
    if (std::ranges::none_of(node.operands, is_in(widened_))) return;
    const std::vector operands(std::from_range,
                               node.operands | std::views::transform([&](ValueId id) {
                                 return &std::as_const(bounds_[id]);
                               }));
    std::vector<Bounds> results = EvaluateOp(node.op, operands, node.attributes, contract_);
    for (const auto& [id, result] : std::views::zip(node.results, results)) {
      bounds_[id] = std::move(result);
      widened_[id] = true;
    }
  }

  void Replace(ValueId id, Intervals<Scalar> intervals) {
    bounds_[id] = Bounds(graph_.TypeOf(id), std::move(intervals));
    widened_[id] = true;
  }

  // The node that computes the value, past any that only move or limit it.
  const Node* SourceOf(ValueId id) const {
    const Node* node = ProducerOf(id);
    while (node != nullptr && (SpecOf(node->op).quantized == Quantized::kCarried ||
                               node->op == Op::kRelu || node->op == Op::kClamp)) {
      node = ProducerOf(node->operands[DataOperand(node->op)]);
    }
    return node;
  }

  // The quantised operator has its own terms in the contract. Fixed point may miss by one step.
  void AllowForQuantizedOperator(const Node& quantize) {
    const Node* middle = SourceOf(quantize.operands[0]);
    if (middle == nullptr || SpecOf(middle->op).quantized != Quantized::kRescaled) return;
    const Node* first = SourceOf(middle->operands[0]);
    if (first == nullptr || first->op != Op::kDequantize) return;
    const ValueId result = quantize.results[0];
    const DType dtype = graph_.TypeOf(result).dtype;
    const Accuracy accuracy = contract_.For(middle->op, dtype);
    const bool fixed_point =
        accuracy.requantization != Requantization::kNearest && kFixedPointOps.contains(middle->op);
    const Scalar steps = std::floor(accuracy.steps) + (fixed_point ? 1 : 0);
    if (steps == 0) return;
    const auto range = Interval<Scalar>::Anything(dtype);
    Intervals<Scalar> stored = IntervalsOf(bounds_[result]);
    for (Interval<Scalar>& x : stored) {
      x = {std::max(x.lo - steps, range.lo), std::min(x.hi + steps, range.hi)};
    }
    Replace(result, std::move(stored));
  }

  bool IsSum(ValueId id) const {
    const Node* producer = ProducerOf(id);
    if (sums_[id] || producer == nullptr) return sums_[id].has_value();
    return kWeightedOps.contains(producer->op) ||
           (kRearrangements.contains(producer->op) && IsSum(producer->operands[0]));
  }

  // Any other value is a sum of one term.
  FoldedSum AsSum(ValueId id) const {
    if (sums_[id]) return *sums_[id];
    if (!IsSum(id)) {
      return {.magnitudes = Magnitudes(bounds_[id]),
              .leverage = 0,
              .whole_numbers = HasOnlyWholeNumbers(bounds_[id])};
    }
    const Node& node = *ProducerOf(id);
    if (kWeightedOps.contains(node.op)) return SumOfProduct(node);
    FoldedSum sum = AsSum(node.operands[0]);
    sum.magnitudes = Exactly(node.op, {sum.magnitudes}, node.attributes);
    return sum;
  }

  FoldedSum SumOfProduct(const Node& node) const {
    const Shape& weights = graph_.TypeOf(node.operands[1]).shape;
    const int64_t products = node.op == Op::kMatMul ? weights[weights.size() - 2]
                                                    : ElementCount(std::span(weights).subspan(1));
    // A constant on the left may be the one that takes a factor in.
    const Scalar largest =
        std::max(LargestFinite(bounds_[node.operands[0]]),
                 constant_[node.operands[0]] ? LargestFinite(bounds_[node.operands[1]]) : 0);
    std::vector<Bounds> magnitudes;
    bool whole_numbers = true;
    for (ValueId id : node.operands) {
      magnitudes.push_back(Magnitudes(bounds_[id]));
      whole_numbers = whole_numbers && HasOnlyWholeNumbers(bounds_[id]);
    }
    return {Exactly(node.op, magnitudes, node.attributes), products + std::ssize(magnitudes) - 2,
            static_cast<Scalar>(products) * largest + 1, whole_numbers};
  }

  // Anything may start a sum off, but only constants can go into its weights.
  bool CanBeTakenIn(const Node& node) const {
    const std::vector<ValueId>& operands = node.operands;
    if (kSums.contains(node.op)) return IsSum(operands[0]) || IsSum(operands[1]);
    if (node.op == Op::kMul && IsSum(operands[1]) && constant_[operands[0]]) return true;
    return IsSum(operands[0]) &&
           std::ranges::all_of(operands | std::views::drop(1),
                               [&](ValueId id) -> bool { return constant_[id]; });
  }

  FoldedSum TakeIn(const Node& node) const {
    FoldedSum sum = AsSum(node.operands[0]);
    std::vector<Bounds> operands = {sum.magnitudes};
    for (ValueId id : node.operands | std::views::drop(1)) {
      const FoldedSum other = AsSum(id);
      operands.push_back(other.magnitudes);
      sum.terms += other.terms;
      sum.leverage += other.leverage;
      sum.whole_numbers = sum.whole_numbers && other.whole_numbers;
    }
    // The mean is taken away, and its magnitude must add.
    if (node.op == Op::kBatchNorm) operands[3] = Exactly(Op::kNeg, {operands[3]});
    if (node.op == Op::kBatchNorm || node.op == Op::kDiv) sum.whole_numbers = false;
    sum.magnitudes = Exactly(node.op == Op::kSub ? Op::kAdd : node.op, operands, node.attributes);
    return sum;
  }

  // The carried bounds hold the exact result. The joined sum is off from that by the error of
  // adding its terms in any order, and by that of its new weights and bias, which are stored in the
  // dtype.
  void AllowForFolding(const Node& node) {
    const auto* row = std::ranges::find(kFoldingRoundings, node.op, &std::pair<Op, int64_t>::first);
    if (row == kFoldingRoundings.end() || !CanBeTakenIn(node)) return;
    const ValueId result = node.results[0];
    const FoldedSum& sum = sums_[result].emplace(TakeIn(node));

    const Accuracy accuracy = contract_.For(node.op, graph_.DTypeOf(node));
    const DType dtype = accuracy.narrowed ? Narrowed(graph_.DTypeOf(node)) : graph_.DTypeOf(node);
    const reference::Arithmetic<Scalar> working(dtype, accuracy);
    const bool changes_constants =
        std::ranges::any_of(node.operands, [&](ValueId id) -> bool { return constant_[id]; });
    Accuracy in_dtype = accuracy;
    in_dtype.narrow_accumulator |= changes_constants;
    const reference::Arithmetic<Scalar> stored(dtype, in_dtype);
    const int64_t roundings = changes_constants ? row->second : 0;
    const Scalar underflow = static_cast<Scalar>(sum.terms) * working.underflow +
                             static_cast<Scalar>(roundings) * stored.underflow *
                                 (kSums.contains(node.op) ? 1 : sum.leverage);

    Intervals<Scalar> values = IntervalsOf(bounds_[result]);
    for (const auto& [x, magnitude] : std::views::zip(values, IntervalsOf(sum.magnitudes))) {
      if (!magnitude.IsFinite() || magnitude.hi == 0) continue;
      if (sum.whole_numbers && stored.SumsExactly(magnitude.hi)) continue;
      x = x.Widened((working.Gamma(sum.terms) + stored.Gamma(roundings)) * magnitude.hi +
                    underflow);
    }
    reference::RoundResults(values, dtype, {});
    Replace(result, std::move(values));
  }

  const Graph& graph_;
  const Contract& contract_;
  // All by ValueId.
  std::vector<Bounds> bounds_;
  std::vector<bool> widened_;
  std::vector<bool> constant_;
  std::vector<std::optional<FoldedSum>> sums_;
};

}  // namespace

std::vector<Bounds> AllowForFusion(const Graph& graph, std::span<const Bounds> carried,
                                   const Contract& contract) {
  return Fusions(graph, carried, contract).Evaluate();
}

}  // namespace lockstep
