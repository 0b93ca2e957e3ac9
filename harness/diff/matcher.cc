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
  if (!node || !OpSet{Op::kAdd, Op::kSub, Op::kMul, Op::kDiv}.contains(node->op))
    return std::nullopt;
  for (size_t k = 0; k < 2; ++k) {
    if (network.IsFixed(node->operands[k])) return network.SourceOf(node->operands[1 - k]);
  }
  return std::nullopt;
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

const Candidates& Matcher::After(ValueId id) {
  const ValueId source = converted_.SourceOf(id);
  const auto [entry, is_new] = after_.try_emplace(source);
  if (!is_new) return entry->second;
  std::set<ValueId> seen = {source};
  std::deque<Reached> queue = {{source, 0}};
  std::set<ValueId> behind;
  for (auto at = BeforeAffine(converted_, source); at && behind.size() < 2;
       at = BeforeAffine(converted_, *at)) {
    seen.insert(*at);
    behind.insert(*at);
    queue.push_back({*at, 0});
  }
  while (!queue.empty()) {
    const auto [at, distance] = queue.front();
    queue.pop_front();
    if (converted_.EndsLayer(at) && !behind.contains(converted_.SourceOf(at))) {
      if (!masked_.contains(at)) masked_[at] = IsMasked(converted_, at, values_.Real(at));
      const int64_t count = converted_.RealType(at).scalar_count();
      if (!masked_[at]) entry->second[count].push_back({at, distance});
    }
    for (NodeId user : converted_.UsersOf(at)) {
      const Node& node = converted_.graph().nodes()[user];
      for (ValueId result : node.results) {
        if (seen.size() >= kMostReached || !seen.insert(result).second) continue;
        if (IsView(converted_.graph(), node)) {
          queue.push_front({result, distance});
        } else {
          queue.push_back({result, distance + 1});
        }
      }
    }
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
