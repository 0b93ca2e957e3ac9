#include "generators/cases/pieces.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "generators/random/values.h"
#include "generators/shrink/editable_case.h"
#include "generators/shrink/resized.h"

namespace lockstep {
namespace {

// Equal sizes stay equal. A divisor is preferred, since a reshape may split the axis.
int64_t ShortenedSize(int64_t size, int64_t longest) {
  if (size <= longest) return size;
  for (int64_t divisor = longest; 2 * divisor > longest; --divisor) {
    if (size % divisor == 0) return divisor;
  }
  return longest;
}

// Copies some nodes of a model, and gives them leaves with shorter axes.
class PieceCutter {
 public:
  PieceCutter(const Case& model, Random& random)
      : model_(model),
        graph_(model.graph),
        random_(random),
        longest_(random.PickWeighted(odds::kLongestAxisOfPiece)) {}

  std::optional<Case> Cut(const std::set<NodeId>& nodes) && {
    std::set<ValueId> unread;
    for (NodeId n : nodes) {
      const Node& node = graph_.nodes()[n];
      std::vector<ValueId> operands;
      for (ValueId id : node.operands) {
        if (!ids_.contains(id) && !AddLeaf(id, node.op)) return std::nullopt;
        operands.push_back(ids_[id]);
        unread.erase(ids_[id]);
      }
      const std::vector<ValueId> results =
          builder_.AddNode(node.op, operands, node.attributes, node.name);
      for (const auto& [id, result] : std::views::zip(node.results, results)) ids_[id] = result;
      unread.insert_range(results);
    }
    // The graph has the model's own sizes until it is built again, from the new leaves.
    EditableCase edited(TracedCase::Original(
        {std::move(builder_).Build({std::from_range, unread}), std::move(inputs_)}));
    for (auto& [id, tensor] : constants_) edited.leaves[id]->tensor = std::move(tensor);
    edited.most_elements = odds::kMostLayerElements;
    return edited.Build().transform([](TracedCase&& built) { return std::move(built.test_case); });
  }

 private:
  // Returns false if it would be too large.
  bool AddLeaf(ValueId id, Op user) {
    const Value& value = graph_.values()[id];
    Shape shape = value.type.shape;
    for (int64_t& size : shape) size = ShortenedSize(size, longest_);
    // An image has more long axes than a sequence, and they add little to a test.
    if (!value.constant && shape.size() == 4 && shape[2] == shape[3] && shape[1] != shape[2])
      shape[2] = shape[3] = ShortenedSize(shape[2], std::max<int64_t>(longest_ / 4, 4));
    if (ElementCount(shape) > odds::kMostLayerElements) return false;
    if (value.constant) {
      ids_[id] = builder_.AddConstant(*value.constant);
      constants_.emplace(ids_[id], Resized(*value.constant, shape, false));
    } else {
      ids_[id] = builder_.AddInput(value.type);
      inputs_.push_back(ValuesFor(id, shape, user));
    }
    return true;
  }

  Tensor ValuesFor(ValueId id, const Shape& shape, Op user) {
    const auto input = std::ranges::find(graph_.inputs(), id);
    TensorType type = graph_.TypeOf(id).WithShape(shape);
    const bool is_count = kIntegers.contains(type.dtype) && !type.quantization;
    if (input != graph_.inputs().end() && (is_count || random_.Chance(0.5)))
      return Resized(model_.inputs[input - graph_.inputs().begin()], shape, false);
    if (type.quantization)
      type.quantization = ResizedQuantization(*type.quantization, shape, false);
    return RandomTensor(random_, type,
                        {.mode = is_count ? InputMode::kExact : mode_,
                         .non_negative = HasTrait(user, Trait::kNeedsNonNegative)});
  }

  const Case& model_;
  const Graph& graph_;
  Random& random_;
  int64_t longest_;
  InputMode mode_ = random_.PickWeighted(odds::kBlockInputModes);
  GraphBuilder builder_;
  // From the model's ids to the piece's.
  std::map<ValueId, ValueId> ids_;
  std::vector<Tensor> inputs_;
  std::map<ValueId, Tensor> constants_;
};

}  // namespace

SourceModel::SourceModel(Case model)
    : model_(std::move(model)), users_(model_.graph.values().size()) {
  for (const Value& value : model_.graph.values())
    is_constant_.push_back(value.constant.has_value());
  for (const auto& [n, node] : std::views::enumerate(model_.graph.nodes())) {
    const bool is_constant =
        std::ranges::all_of(node.operands, [&](ValueId id) -> bool { return is_constant_[id]; });
    for (ValueId id : node.results) is_constant_[id] = is_constant;
    for (ValueId id : node.operands) users_[id].push_back(n);
    if (!is_constant) by_operator_[node.op].push_back(n);
  }
}

bool SourceModel::IsUsable(NodeId n, const Support& support) const {
  const Node& node = model_.graph.nodes()[n];
  return !IsDynamic(node.op) && support.Covers(model_.graph, node);
}

bool SourceModel::HasPieces(const Support& support) const {
  return std::ranges::any_of(by_operator_ | std::views::values | std::views::join,
                             [&](NodeId n) { return IsUsable(n, support); });
}

// The newest node's neighbours are preferred, which makes the piece deep.
std::vector<NodeId> SourceModel::Grow(NodeId first, Random& random, const Support& support,
                                      int64_t count) const {
  const Graph& graph = model_.graph;
  std::vector<NodeId> piece;
  std::vector<NodeId> neighbours = {first};
  while (std::ssize(piece) < count && !neighbours.empty()) {
    const int64_t reach = std::min<int64_t>(std::ssize(neighbours), 4);
    std::swap(neighbours.back(), neighbours.end()[-1 - random.Below(reach)]);
    const NodeId n = neighbours.back();
    neighbours.pop_back();
    if (std::ranges::contains(piece, n) || !IsUsable(n, support)) continue;
    piece.push_back(n);
    for (ValueId id : graph.nodes()[n].operands) {
      const std::optional<NodeId> producer = graph.values()[id].producer;
      if (producer && !is_constant_[id]) neighbours.push_back(*producer);
    }
    for (ValueId id : graph.nodes()[n].results) neighbours.append_range(users_[id]);
  }
  return piece;
}

std::optional<Case> SourceModel::RandomPiece(Random& random, const Support& support,
                                             int64_t nodes) const {
  if (by_operator_.empty()) return std::nullopt;
  const Graph& graph = model_.graph;
  const NodeId first =
      random.Pick(std::next(by_operator_.begin(), random.Below(std::ssize(by_operator_)))->second);
  std::vector<NodeId> piece = Grow(first, random, support, random.Between((nodes + 1) / 2, nodes));
  if (piece.empty()) return std::nullopt;
  // Such as the nodes that dequantise weights.
  for (size_t i = 0; i < piece.size() && std::cmp_less(piece.size(), 4 * nodes); ++i) {
    for (ValueId id : graph.nodes()[piece[i]].operands) {
      const std::optional<NodeId> producer = graph.values()[id].producer;
      if (producer && is_constant_[id] && IsUsable(*producer, support)) piece.push_back(*producer);
    }
  }
  return PieceCutter(model_, random).Cut({std::from_range, piece});
}

}  // namespace lockstep
