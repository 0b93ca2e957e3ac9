#include "harness/diff/weights.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/diff/numbers/numbers.h"
#include "specs/ops/operand_types.h"

namespace lockstep::diff {
namespace {

// Weights that agree less than these differ by more than the rounding of their dtype.
constexpr double kSameFloatsDb = 110;
constexpr double kSameHalvesDb = 45;
constexpr double kSameIntegersDb = 15;
// Layers with more are no layers, but stretches where nothing could be paired.
constexpr size_t kMostWeights = 64;

struct Weight {
  std::string name;
  TensorType type;
  Tensor reals;
  // The operator that takes it, and as which operand. A bias counts as added.
  std::pair<Op, size_t> role;
};

Tensor Holding(const Shape& shape, const Numbers& numbers) {
  return Tensor({DType::kF64, shape}, std::as_bytes(std::span(numbers)));
}

// A quantised product's bias counts in the product of its operands' steps.
Tensor RealBias(const Network& network, const Node& node) {
  Numbers bias = NumbersOf(network.FixedValue(node.operands[2]));
  const std::vector<float>& scales = network.RealType(node.operands[1]).quantization->scales;
  Numbers steps(scales.begin(), scales.end());
  for (double& step : steps)
    step *= network.RealType(node.operands[0]).quantization->scales.front();
  Scale(bias, steps);
  return Holding({std::ssize(bias)}, bias);
}

std::vector<Weight> WeightsOf(const Network& network, std::span<const Node* const> nodes) {
  std::vector<Weight> weights;
  for (const Node* node : nodes) {
    for (const auto [k, id] : std::views::enumerate(node->operands)) {
      if (!network.IsFixed(id) || weights.size() == kMostWeights) continue;
      const bool is_bias = k == 2 && kWeightedOps.contains(node->op);
      const bool counts_steps = is_bias && network.graph().TypeOf(node->operands[0]).quantization;
      if (!network.HoldsReals(id) && !counts_steps) continue;
      const TensorType& stored = network.graph().TypeOf(network.SourceOf(id));
      weights.push_back({network.NameOf(id),
                         {stored.dtype, network.RealType(id).shape},
                         counts_steps ? RealBias(network, *node) : network.FixedValue(id),
                         is_bias || node->op == Op::kAdd ? std::pair(Op::kAdd, size_t{0})
                                                         : std::pair<Op, size_t>(node->op, k)});
    }
  }
  return weights;
}

// Replaces the weights of a convolution and its batch_norm by those that a converter folds them to.
void FoldBatchNorm(const Node& norm, std::vector<Weight>& weights) {
  const size_t count = weights.size();
  if (count < 5 || count > 6 || weights.front().role != std::pair(Op::kConv, size_t{1})) return;
  Numbers factors = NumbersOf(weights[count - 4].reals);
  Numbers bias = NumbersOf(weights[count - 3].reals);
  const Numbers mean = NumbersOf(weights[count - 2].reals);
  const Numbers variance = NumbersOf(weights[count - 1].reals);
  const Numbers own = count == 6 ? NumbersOf(weights[1].reals) : Numbers(bias.size());
  for (size_t c = 0; c < factors.size(); ++c) {
    factors[c] /= std::sqrt(variance[c] + norm.attributes.Real(Attr::kEpsilon));
    bias[c] += (own[c] - mean[c]) * factors[c];
  }
  Numbers filters = NumbersOf(weights.front().reals);
  Scale(filters, factors);
  Weight folded = weights[count - 3];
  folded.reals = Holding(folded.type.shape, bias);
  folded.role = {Op::kAdd, 0};
  weights.front().reals = Holding(weights.front().type.shape, filters);
  weights = {weights.front(), folded};
  for (Weight& weight : weights) weight.name += " with the batch norm";
}

// Up to the rounding of their dtypes. That of integers is coarse, but leaves their size as it is.
bool AreSame(const Weight& a, const Weight& b, double db) {
  constexpr double kMostResizing = 0.02;
  if (db >= kSameFloatsDb) return true;
  if (HasFloatScalars(b.type.dtype)) return kHalves.contains(b.type.dtype) && db >= kSameHalvesDb;
  const Fit fit = FitOf(NumbersOf(a.reals), NumbersOf(b.reals));
  return db >= kSameIntegersDb && std::abs(fit.factor - 1) < kMostResizing;
}

std::optional<std::string> PlainDifference(const Weight& a, const Weight& b, double db) {
  const Numbers expected = NumbersOf(a.reals);
  const Numbers got = NumbersOf(b.reals);
  const Fit fit = FitOf(expected, got);
  if (got.size() == 1) return StrFormat("is {:.7g} where it was {:.7g}", got[0], expected[0]);
  if (Between(got, got).signal == 0) return "is all zeros";
  // The factor must account for most of the difference.
  if (fit.cosine > 0.995 &&
      std::abs(fit.factor - 1) > 3 * std::sqrt(1 - std::min(fit.cosine, 1.0))) {
    return StrFormat("is {:.4g} times the original", fit.factor);
  }
  // It may have been transposed, and then given its old shape.
  Shape reversed = b.type.shape;
  std::ranges::reverse(reversed);
  for (const Shape& shape : {b.type.shape, reversed}) {
    for (const Layout& layout : LayoutsBetween(a.reals.type(), {b.reals.dtype(), shape})) {
      if (Between(expected, NumbersOf(b.reals, layout)).Db() > db + kSameIntegersDb)
        return "is transposed";
    }
  }
  return std::nullopt;
}

std::optional<size_t> CounterpartOf(const Weight& a, std::span<const Weight> others,
                                    double& best_db) {
  std::optional<size_t> best;
  for (size_t k = 0; k < others.size(); ++k) {
    if (a.type.scalar_count() != others[k].type.scalar_count()) continue;
    const double db = Between(NumbersOf(a.reals), NumbersOf(others[k].reals)).Db();
    if ((!best || db > best_db) && (a.role == others[k].role || db >= kSameIntegersDb)) {
      best = k;
      best_db = db;
    }
  }
  return best;
}

}  // namespace

WeightComparison CompareWeights(const Network& original, std::span<const Node* const> before,
                                const Network& converted, std::span<const Node* const> after,
                                bool finds_differences) {
  std::vector<Weight> weights = WeightsOf(original, before);
  if (before.size() >= 2 && before[1]->op == Op::kBatchNorm &&
      !std::ranges::contains(after, Op::kBatchNorm, &Node::op)) {
    FoldBatchNorm(*before[1], weights);
  }
  std::vector<Weight> others = WeightsOf(converted, after);
  const size_t other_count = others.size();
  WeightComparison comparison;
  for (const Weight& a : weights) {
    double db = 0;
    const std::optional<size_t> k = CounterpartOf(a, others, db);
    if (!k) {
      comparison.weights.push_back({a.name, {}, ToString(a.type)});
      // With fewer to choose from, this one may be in a form that is not read as a weight.
      const bool is_lost = other_count + 1 == weights.size() && a.role.first == Op::kAdd;
      if (finds_differences && is_lost && Varies(NumbersOf(a.reals))) {
        comparison.differences.push_back(StrFormat("{:?} is missing", a.name));
        comparison.is_plainly_wrong = true;
      }
      continue;
    }
    const Weight& b = others[*k];
    comparison.weights.push_back({a.name, b.name, ToString(b.type), db});
    if (finds_differences && !AreSame(a, b, db)) {
      const std::optional<std::string> plain = PlainDifference(a, b, db);
      comparison.differences.push_back(
          StrFormat("{:?} {}", b.name,
                    plain.value_or(StrFormat("differs from the original, at {:.1f} dB", db))));
      comparison.is_plainly_wrong |= plain.has_value() && a.type.element_count() > 1;
    }
    others.erase(others.begin() + static_cast<ptrdiff_t>(*k));
  }
  for (const Weight& b : others) comparison.weights.push_back({{}, b.name, ToString(b.type)});
  return comparison;
}

}  // namespace lockstep::diff
