#include "harness/diff/explanation.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/diff/weights.h"
#include "specs/ops/operand_types.h"

namespace lockstep::diff {
namespace {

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

// Whether it is one product, with nothing that a converter could fold into its weights unseen.
bool IsPlainProduct(std::span<const Node* const> nodes) {
  constexpr OpSet kBeside = {Op::kPad, Op::kAdd, Op::kRelu, Op::kClamp, Op::kMaximum, Op::kMinimum};
  const auto others = std::ranges::count_if(nodes, [&](const Node* node) {
    return !kBeside.contains(node->op) &&
           (node->op != Op::kBatchNorm || nodes.front()->op != Op::kConv);
  });
  return others == 1 && LeadsWithProduct(nodes);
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

std::string IndexText(const TensorType& type, size_t position) {
  Ints index = type.shape;
  auto rest = static_cast<int64_t>(position) / ScalarsPerElement(type.dtype);
  for (int64_t& size : index | std::views::reverse) {
    size = std::exchange(rest, rest / size) % size;
  }
  return StrFormat("{}", index);
}

}  // namespace

std::vector<DiffSample> SamplesOf(const TensorType& type, const Numbers& original,
                                  const Numbers& local, const Numbers& converted, size_t worst) {
  constexpr size_t kSamples = 6;
  std::vector<size_t> places = {worst};
  for (size_t k = 0; k < kSamples; ++k) {
    const size_t place = (k * local.size() / kSamples + k) % local.size();
    if (!std::ranges::contains(places, place)) places.push_back(place);
  }
  std::vector<DiffSample> samples;
  samples.reserve(places.size());
  for (size_t i : places) {
    samples.push_back({IndexText(type, i), StrFormat("{:.7g}", original[i]),
                       StrFormat("{:.7g}", local[i]), StrFormat("{:.7g}", converted[i])});
  }
  return samples;
}

void Explain(const Network& original, const Network& converted, DiffLayer& layer, bool doubtful) {
  const std::vector<const Node*> before = Computations(original, layer.original_nodes);
  const std::vector<const Node*> after = Computations(converted, layer.converted_nodes);
  for (const Node* node : before) layer.original_operators.emplace_back(ToString(node->op));
  for (const Node* node : after) layer.converted_operators.emplace_back(ToString(node->op));

  // What a converter computes before a product, it may also have folded into the weights.
  const bool comparable = LeadsWithProduct(after) || !LeadsWithProduct(before);
  const bool looks = layer.cause == Loss::kFault
                         ? comparable
                         : doubtful && IsPlainProduct(before) && IsPlainProduct(after);
  WeightComparison comparison = CompareWeights(original, before, converted, after, looks);
  layer.weights = std::move(comparison.weights);
  if (comparison.is_plainly_wrong) layer.cause = Loss::kFault;
  if (layer.cause == Loss::kFault) layer.observations.append_range(comparison.differences);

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
