#include "harness/diff/matcher.h"

#include <algorithm>
#include <deque>
#include <tuple>

namespace lockstep::diff {
namespace {

// Several blocks of a network, even where each operator is read as twenty nodes.
constexpr size_t kMostReached = 400;
// Matches that a sample cannot tell apart.
constexpr double kSampleSlackDb = 2;
constexpr size_t kMostRivals = 6;
// Far below any score; exporters use -10,000 or the dtype's lowest number.
constexpr double kMaskBelow = -5000;

// The source of x, if the value is x plus or times a constant.
std::optional<ValueId> BeforeAffine(const Network& network, ValueId id) {
  const Node* node = network.ProducerOf(id);
  constexpr OpSet kAffine = {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv};
  if (node == nullptr || !kAffine.contains(node->op)) return std::nullopt;
  for (size_t k = 0; k < 2; ++k) {
    if (network.IsFixed(node->operands[k])) return network.SourceOf(node->operands[1 - k]);
  }
  return std::nullopt;
}

// Breadth first. Views count for no distance.
std::vector<Reached> Nearest(const Network& network, std::span<const ValueId> starts) {
  std::set<ValueId> seen(starts.begin(), starts.end());
  std::deque<Reached> queue;
  for (ValueId id : starts) queue.push_back({id, 0});
  std::vector<Reached> reached;
  while (!queue.empty()) {
    const auto [at, distance] = reached.emplace_back(queue.front());
    queue.pop_front();
    for (NodeId user : network.UsersOf(at)) {
      const Node& node = network.graph().nodes()[user];
      for (ValueId result : node.results) {
        if (seen.size() >= kMostReached || !seen.insert(result).second) continue;
        if (IsView(network.graph(), node)) {
          queue.push_front({result, distance});
        } else {
          queue.push_back({result, distance + 1});
        }
      }
    }
  }
  return reached;
}

}  // namespace

bool IsMasked(const Network& network, ValueId id, const Tensor& tensor) {
  const Graph& graph = network.graph();
  for (ValueId at = id; !network.UsersOf(at).empty();) {
    const Node& user = graph.nodes()[network.UsersOf(at).front()];
    if (user.op == Op::kSoftmax || user.op == Op::kReduceMax) {
      return !std::ranges::contains(graph.outputs(), id) && Lowest(NumbersOf(tensor)) < kMaskBelow;
    }
    if (!IsView(graph, user) && user.op != Op::kMaximum && user.op != Op::kAdd) break;
    at = user.results.front();
  }
  return false;
}

Matcher::Matcher(const Network& converted, Evaluation& values)
    : converted_(converted), values_(values) {
  std::multimap<std::vector<ValueId>, const Node*> by_operands;
  std::vector<ValueId> numbers;
  for (ValueId id = 0; id < converted.size(); ++id) {
    firsts_.push_back(id);
    const std::optional<Tensor>& constant = converted.graph().values()[id].constant;
    if (constant && constant->type().element_count() == 1) {
      const auto same =
          std::ranges::find(numbers, constant, [&](ValueId other) -> const std::optional<Tensor>& {
            return converted.graph().values()[other].constant;
          });
      firsts_[id] = same == numbers.end() ? numbers.emplace_back(id) : *same;
    }
    const Node* node = converted.ProducerOf(id);
    if (!node || node->results.size() > 1) continue;
    std::vector<ValueId> operands = node->operands;
    for (ValueId& operand : operands) operand = firsts_[operand];
    for (auto [other, end] = by_operands.equal_range(operands); other != end; ++other) {
      if (other->second->op == node->op && other->second->attributes == node->attributes) {
        firsts_[id] = other->second->results.front();
      }
    }
    if (firsts_[id] == id) by_operands.emplace(std::move(operands), node);
  }
}

const Candidates& Matcher::After(ValueId id) {
  const ValueId source = converted_.SourceOf(id);
  const auto [entry, is_new] = after_.try_emplace(source);
  if (!is_new) return entry->second;
  std::vector starts = {source};
  for (ValueId twin = 0; twin < firsts_.size(); ++twin) {
    if (twin != source && firsts_[twin] == firsts_[source]) starts.push_back(twin);
  }
  std::set<ValueId> behind;
  for (auto at = BeforeAffine(converted_, source); at && behind.size() < 2;
       at = BeforeAffine(converted_, *at)) {
    behind.insert(starts.emplace_back(*at));
  }
  for (const auto [at, distance] : Nearest(converted_, starts)) {
    if (!converted_.EndsLayer(at) || behind.contains(converted_.SourceOf(at))) continue;
    if (!masked_.contains(at)) masked_[at] = IsMasked(converted_, at, values_.Real(at));
    if (!masked_[at])
      entry->second[converted_.RealType(at).scalar_count()].push_back({at, distance});
  }
  return entry->second;
}

const Numbers& Matcher::Sample(ValueId id, const Layout& layout) {
  const auto [entry, is_new] = samples_.try_emplace({id, layout});
  if (is_new) entry->second = SampleOf(values_.Real(id), layout);
  return entry->second;
}

std::vector<std::pair<Match, int>> Matcher::All(const Tensor& real, const Candidates& candidates) {
  const auto sized = candidates.find(real.type().scalar_count());
  if (sized == candidates.end()) return {};
  const bool holds_reals = HasFloatScalars(real.dtype()) || real.type().quantization.has_value();
  const Numbers sample = SampleOf(real);
  std::vector<std::pair<Match, int>> all;
  for (const auto& [id, distance] : sized->second) {
    if (converted_.HoldsReals(id) != holds_reals) continue;
    const TensorType& type = converted_.RealType(id);
    const auto [layouts, is_new] = layouts_.try_emplace({real.shape(), type.shape});
    if (is_new) layouts->second = LayoutsBetween(real.type(), type);
    for (int rank = 0; const Layout& layout : layouts->second) {
      all.emplace_back(Match{id, layout, Between(sample, Sample(id, layout)).Db(), rank++},
                       distance);
    }
  }
  return all;
}

Match Matcher::Estimate(const Tensor& real, const Candidates& candidates,
                        std::optional<ValueId> excluded) {
  Match best;
  for (const auto& [match, distance] : All(real, candidates)) {
    if (match.db > best.db && converted_.SourceOf(match.id) != excluded) best = match;
  }
  return best;
}

double Matcher::BestDb(const Tensor& real, ValueId id) {
  const Match match = Estimate(real, {{converted_.RealType(id).scalar_count(), {{id, 0}}}});
  return match.db > 0 ? Db(real, id, match.layout) : match.db;
}

double Matcher::Db(const Tensor& real, ValueId id, const Layout& layout) {
  return Between(NumbersOf(real), NumbersOf(values_.Real(id), layout)).Db();
}

Match Matcher::Best(const Tensor& real, const std::string& name, const Candidates& candidates) {
  std::vector<std::pair<Match, int>> rivals = All(real, candidates);
  double top = -Distance::kMostDb;
  for (const auto& [match, distance] : rivals) top = std::max(top, match.merit());
  std::erase_if(rivals,
                [&](const auto& rival) { return rival.first.merit() < top - kSampleSlackDb; });
  std::ranges::stable_sort(rivals, {}, [&](const std::pair<Match, int>& rival) {
    const ValueId id = rival.first.id;
    return std::tuple(name.empty() || converted_.graph().values()[id].name != name, rival.second,
                      !converted_.IsInFile(id), converted_.RealType(id).shape != real.shape());
  });
  rivals.resize(std::min(rivals.size(), kMostRivals));
  const Numbers numbers = rivals.empty() ? Numbers() : NumbersOf(real);
  Match best;
  int best_distance = 0;
  for (auto& [match, distance] : rivals) {
    match.db = Between(numbers, NumbersOf(values_.Real(match.id), match.layout)).Db();
    // Views of one tensor differ by the rounding of their dtypes.
    const bool is_better = match.merit() > best.merit() + 0.01;
    // A layer that has lost its bias ends where it still adds the zeros.
    const bool adds_nothing = match.merit() == best.merit() && distance > best_distance;
    if (is_better || adds_nothing) {
      best = match;
      best_distance = distance;
    }
    if (best.db >= kSameDb) break;
  }
  return best;
}

}  // namespace lockstep::diff
