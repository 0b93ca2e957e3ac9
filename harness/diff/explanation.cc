#include "harness/diff/explanation.h"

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

std::vector<const Node*> Computations(const Network& network, std::span<const NodeId> ids) {
  std::vector<const Node*> nodes;
  for (NodeId id : ids) {
    const Node& node = network.graph().nodes()[id];
    if (!IsView(network.graph(), node)) nodes.push_back(&node);
  }
  return nodes;
}

bool LeadsWithProduct(std::span<const Node* const> nodes) {
  const auto first =
      std::ranges::find_if(nodes, [](const Node* node) { return node->op != Op::kPad; });
  return first != nodes.end() && kWeightedOps.contains((*first)->op);
}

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

// Nothing if they are the same up to rounding.
std::optional<std::string> DifferenceOf(const Weight& a, const Weight& b, double db) {
  const Numbers expected = NumbersOf(a.reals);
  const Numbers got = NumbersOf(b.reals);
  double same = kHalves.contains(b.type.dtype) ? kSameHalvesDb : kSameFloatsDb;
  const Fit fit = FitOf(expected, got);
  if (!HasFloatScalars(b.type.dtype))
    same = std::abs(fit.factor - 1) < 0.02 ? kSameIntegersDb : kSameFloatsDb;
  if (db >= same) return std::nullopt;
  if (got.size() == 1) return StrFormat("is {:.7g} where it was {:.7g}", got[0], expected[0]);
  if (Between(got, got).signal == 0) return "is all zeros";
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
  return StrFormat("differs from the original, at {:.1f} dB", db);
}

void CompareWeights(std::span<const Weight> original, std::vector<Weight> converted, bool tells,
                    DiffLayer& layer) {
  const auto observe = [&](const std::string& name, std::string_view what) {
    if (tells) layer.observations.push_back(StrFormat("{:?} {}", name, what));
  };
  for (const Weight& a : original) {
    auto best = converted.end();
    double best_db = -HUGE_VAL;
    for (auto b = converted.begin(); b != converted.end(); ++b) {
      if (a.type.scalar_count() != b->type.scalar_count()) continue;
      const double db = Between(NumbersOf(a.reals), NumbersOf(b->reals)).Db();
      if (db > best_db && (a.role == b->role || db >= kSameIntegersDb)) {
        best = b;
        best_db = db;
      }
    }
    if (best == converted.end()) {
      layer.weights.push_back({a.name, {}, ToString(a.type)});
      if (a.type.element_count() > 1) observe(a.name, "has no counterpart in the converted layer");
      continue;
    }
    layer.weights.push_back({a.name, best->name, ToString(best->type), best_db});
    if (tells) {
      if (const auto difference = DifferenceOf(a, *best, best_db)) observe(best->name, *difference);
    }
    converted.erase(best);
  }
  for (const Weight& b : converted) layer.weights.push_back({{}, b.name, ToString(b.type)});
}

void CompareAttributes(const Network& original, const Node& a, const Network& converted,
                       const Node& b, DiffLayer& layer) {
  // In another layout, axes have other numbers.
  if (original.RealType(a.operands[0]).shape != converted.RealType(b.operands[0]).shape) return;
  for (const Attribute& before : a.attributes) {
    const Attribute after = {before.attr, b.attributes.At(before.attr)};
    const double* real = std::get_if<double>(&before.value);
    const bool is_same =
        real ? static_cast<float>(*real) == static_cast<float>(b.attributes.Real(before.attr))
             : before == after;
    if (!is_same && before.attr != Attr::kQuantization) {
      layer.observations.push_back(
          StrFormat("{} has {} where it had {}", b.op, ToString(after), ToString(before)));
    }
  }
}

}  // namespace

void Explain(const Network& original, const Network& converted, DiffLayer& layer) {
  const std::vector<const Node*> before = Computations(original, layer.original_nodes);
  const std::vector<const Node*> after = Computations(converted, layer.converted_nodes);
  for (const Node* node : before) layer.original_operators.emplace_back(ToString(node->op));
  for (const Node* node : after) layer.converted_operators.emplace_back(ToString(node->op));

  std::vector<Weight> weights = WeightsOf(original, before);
  if (before.size() >= 2 && before[1]->op == Op::kBatchNorm &&
      !std::ranges::contains(after, Op::kBatchNorm, &Node::op)) {
    FoldBatchNorm(*before[1], weights);
  }
  // What a converter computes before a product, it may also have folded into the weights.
  const bool comparable = LeadsWithProduct(after) || !LeadsWithProduct(before);
  CompareWeights(weights, WeightsOf(converted, after), layer.cause == Loss::kFault && comparable,
                 layer);

  if (layer.cause != Loss::kFault || std::ranges::contains(after, Op::kPad, &Node::op) !=
                                         std::ranges::contains(before, Op::kPad, &Node::op)) {
    return;
  }
  for (const Node* a : before) {
    if (std::ranges::count(before, a->op, &Node::op) != 1 ||
        std::ranges::count(after, a->op, &Node::op) != 1)
      continue;
    CompareAttributes(original, *a, converted, **std::ranges::find(after, a->op, &Node::op), layer);
  }
}

std::optional<std::pair<ValueId, ValueId>> FirstResized(const Network& original,
                                                        const Network& converted,
                                                        const DiffLayer& layer) {
  const auto windows = [](const Network& network, std::span<const NodeId> ids) {
    std::vector<const Node*> nodes = Computations(network, ids);
    std::erase_if(nodes, [](const Node* node) {
      return !OpSet{Op::kConv, Op::kConvTranspose, Op::kMaxPool, Op::kAvgPool}.contains(node->op);
    });
    return nodes;
  };
  for (const auto [a, b] : std::views::zip(windows(original, layer.original_nodes),
                                           windows(converted, layer.converted_nodes))) {
    if (a->op != b->op) break;
    const ValueId x = a->results.front();
    const ValueId y = b->results.front();
    if (original.RealType(x).element_count() != converted.RealType(y).element_count()) {
      return std::pair(x, y);
    }
  }
  return std::nullopt;
}

}  // namespace lockstep::diff
