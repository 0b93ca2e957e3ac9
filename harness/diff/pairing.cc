// The original runs node by node, and each value that finds a counterpart is replaced by it. So no
// error is inherited, and the values after a fault match as well as those before it.
#include "harness/diff/pairing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/diff/lookahead.h"
#include "harness/diff/matcher.h"
#include "specs/ops/operand_types.h"

namespace lockstep::diff {
namespace {

// These steer the search. None of them decides whether a layer is right.

constexpr double kCloseDb = 80;  // More than f16 or 8 bits can reach.
constexpr double kAlikeDb = 10;  // Unrelated tensors stay below it.
constexpr double kGainDb = 6;    // Half the error.
constexpr double kNoiseDb = 3;   // What two samples may differ by.
constexpr double kCeilingDb = 140;
constexpr size_t kMostGuesses = 12;

// How well the values that follow one match the converted model's: a score for each, in dB.
struct Outlook {
  std::vector<double> scores;

  double best() const { return scores.empty() ? 0 : std::ranges::max(scores); }
  double total() const {
    double sum = 0;
    for (double db : scores) sum += std::max(db - kAlikeDb, 0.0);
    return sum;
  }
};

class Pairing {
 public:
  Pairing(const Network& original, const Network& converted, Evaluation& converted_values)
      : original_(original),
        converted_(converted),
        converted_values_(converted_values),
        matcher_(converted, converted_values),
        settled_(original),
        anchors_(original.size()) {}

  std::vector<Pair> Run(std::span<const Tensor> inputs, std::span<const Pair> ends) && {
    const Graph& graph = original_.graph();
    for (size_t k = 0; k < inputs.size(); ++k) settled_.Set(graph.inputs()[k], inputs[k]);
    for (ValueId id = 0; id < original_.size(); ++id) {
      if (original_.IsFixed(id)) continue;
      const Node* node = original_.ProducerOf(id);
      if (node) Inherit(*node, id);
      if (const auto end = std::ranges::find(ends, id, &Pair::original); end != ends.end()) {
        Accept(*end);
      } else if (node && anchors_[id] && original_.EndsLayer(id)) {
        if (const std::optional<Pair> pair = Find(id)) Accept(*pair);
      }
      settled_[id];
      if (node && id == node->results.back()) settled_.Release(*graph.values()[id].producer);
    }
    return std::move(pairs_);
  }

 private:
  // The latest pair that a value is computed from. Its counterpart must follow that pair's.
  struct Anchor {
    size_t pair;
    int distance;
  };

  void Inherit(const Node& node, ValueId id) {
    for (ValueId operand : node.operands) {
      const std::optional<Anchor>& other = anchors_[operand];
      if (other && (!anchors_[id] || other->pair > anchors_[id]->pair)) anchors_[id] = other;
    }
    if (anchors_[id] && !IsView(original_.graph(), node)) ++anchors_[id]->distance;
  }

  void Accept(Pair pair) {
    const std::string& name = original_.graph().values()[pair.original].name;
    const bool same_name =
        !name.empty() && name == converted_.graph().values()[pair.converted].name;
    if (same_name) pair.paired_by = PairedBy::kName;
    if (!name.empty()) trust_in_names_ += same_name ? 1 : -1;
    settled_.Set(pair.original, AsOriginal(original_, pair, converted_values_));
    anchors_[pair.original] = {pairs_.size(), 0};
    taken_.insert(converted_.SourceOf(pair.converted));
    pairs_.push_back(std::move(pair));
  }

  std::optional<Pair> Find(ValueId id) {
    const Tensor real = settled_.Real(id);
    if (IsMasked(original_, id, real)) return std::nullopt;
    const ValueId anchor = pairs_[anchors_[id]->pair].converted;
    const Candidates& candidates = matcher_.After(anchor);
    const Match match = matcher_.Best(real, original_.graph().values()[id].name, candidates);
    if (match.db >= kSameDb) {
      const bool adds_nothing = anchors_[id]->distance == 0 && match.id == anchor;
      return adds_nothing ? std::nullopt : std::optional(Pair{id, match.id, match.layout});
    }
    if (!match.found()) return std::nullopt;

    Lookahead ahead(original_, settled_, id);
    Evaluation plain = ahead.With(id, settled_[id], settled_[id]);
    // A value with several readers is seldom merged with one of them, so the match is not theirs.
    const std::optional<ValueId> excluded =
        Forks(id) ? std::optional(converted_.SourceOf(match.id)) : std::nullopt;
    const Outlook before = Follow(ahead, plain, candidates, excluded, match.db < kCloseDb);
    // The models agree again by themselves: they only take other steps here.
    if (match.db < kCloseDb && before.best() >= kSameDb) return std::nullopt;

    const Question question = {id, real, ahead, plain, before};
    if (match.db >= kAlikeDb && IsFree(match)) {
      const std::optional<Outlook> after = Try(question, match);
      if (after && after->best() >= before.best() - kNoiseDb) {
        return IsPremature(question, match, *after)
                   ? std::nullopt
                   : std::optional(Pair{id, match.id, match.layout});
      }
    }
    return Guess(question, candidates);
  }

  // A value that is to be paired, and what follows from it as it is.
  struct Question {
    ValueId id;
    const Tensor& real;
    Lookahead& ahead;
    Evaluation& plain;
    const Outlook& before;
  };

  // For a value that nothing resembles: the counterpart in whose place the next values match again.
  std::optional<Pair> Guess(const Question& q, const Candidates& candidates) {
    std::optional<std::pair<Match, Outlook>> best;
    std::optional<Pair> named;
    for (const Match& match : Guesses(q, candidates)) {
      const std::optional<Outlook> after = Try(q, match);
      if (!after) continue;
      if (!named && IsNamesake(q.id, match.id)) named = {q.id, match.id, match.layout};
      if (after->best() < std::max(q.before.best(), kAlikeDb) + kGainDb) continue;
      if (!best || after->total() > best->second.total() + kGainDb) best = {match, *after};
    }
    if (!best) return named;
    if (IsPremature(q, best->first, best->second)) return std::nullopt;
    return Pair{q.id, best->first.id, best->first.layout, PairedBy::kEffect};
  }

  std::vector<Match> Guesses(const Question& q, const Candidates& candidates) {
    const Numbers sample = SampleOf(q.real);
    const Node* wanted = original_.ProducerOf(original_.SourceOf(q.id));
    std::multimap<double, Match> ranked;
    for (const auto& [match, distance] : matcher_.All(q.real, candidates)) {
      const Node* node = converted_.ProducerOf(converted_.SourceOf(match.id));
      const double cosine = std::abs(FitOf(sample, matcher_.Sample(match.id, match.layout)).cosine);
      const double cost = std::abs(distance - anchors_[q.id]->distance) - 8 * std::pow(cosine, 4) +
                          4 * match.rank + (node && wanted && node->op == wanted->op ? 0 : 1) +
                          (converted_.IsInFile(match.id) ? 0 : 0.25);
      ranked.emplace(IsNamesake(q.id, match.id) ? -HUGE_VAL : cost, match);
    }
    std::vector<Match> guesses;
    for (const auto& [cost, match] : ranked) {
      const auto same = std::ranges::find(guesses, matcher_.Sample(match.id, match.layout),
                                          [&](const Match& each) -> const Numbers& {
                                            return matcher_.Sample(each.id, each.layout);
                                          });
      if (same == guesses.end()) {
        if (guesses.size() < kMostGuesses) guesses.push_back(match);
      } else if (const Node* node = converted_.ProducerOf(match.id);
                 node != nullptr && node->op == Op::kAdd &&
                 std::ranges::contains(node->operands, same->id)) {
        // A layer that has lost its bias ends where it still adds the zeros.
        *same = match;
      }
    }
    return guesses;
  }

  // What follows with the match in the value's place. Nothing if that spoils what matched before,
  // or if the match rather belongs to a later value.
  std::optional<Outlook> Try(const Question& q, const Match& match) {
    Outlook after = FollowFrom(q, q.id, match);
    if (BelongsLater(q, match, after)) return std::nullopt;
    const auto surest = std::ranges::max_element(q.before.scores) - q.before.scores.begin();
    const bool spoils =
        q.before.best() >= kAlikeDb + kGainDb && after.scores[surest] < q.before.best() - kNoiseDb;
    return spoils ? std::nullopt : std::optional(std::move(after));
  }

  // A later value that matches better has the first claim, unless it then finds another
  // counterpart: x / 2 matches a product whose weights were halved.
  bool BelongsLater(const Question& q, const Match& match, const Outlook& after) {
    const double own = std::max(matcher_.BestDb(q.real, match.id) + 0.1, kAlikeDb);
    for (size_t k = 0; k < q.ahead.values().size(); ++k) {
      const ValueId later = q.ahead.values()[k];
      if (original_.RealType(later).scalar_count() != q.real.type().scalar_count()) continue;
      const double db = matcher_.BestDb(q.plain.Real(later), match.id);
      if (db > own && after.scores[k] < std::min(db, kSameDb)) return true;
    }
    return false;
  }

  // Whether the match does more good in the place of the next value: a faulty product with a bias
  // resembles the original's product no less than its sum with the bias.
  bool IsPremature(const Question& q, const Match& match, const Outlook& after) {
    if (after.best() >= kSameDb || q.ahead.values().empty()) return false;
    const ValueId next = q.ahead.values().front();
    if (original_.RealType(next).shape != q.real.shape() ||
        kWeightedOps.contains(original_.ProducerOf(next)->op)) {
      return false;
    }
    return FollowFrom(q, next, match).best() > after.best() + kNoiseDb;
  }

  Outlook FollowFrom(const Question& q, ValueId at, const Match& match) {
    const Tensor tensor = AsOriginal(original_, {at, match.id, match.layout}, converted_values_);
    Evaluation trial = q.ahead.With(at, tensor, settled_[q.id]);
    return Follow(q.ahead, trial, matcher_.After(match.id), converted_.SourceOf(match.id), false);
  }

  Outlook Follow(const Lookahead& ahead, Evaluation& trial, const Candidates& candidates,
                 std::optional<ValueId> excluded, bool stops_when_same) {
    Outlook outlook;
    for (ValueId id : ahead.values()) {
      const Tensor real = trial.Real(id);
      if (IsDrowned(trial, id)) break;
      const bool is_evidence = Varies(SampleOf(real)) && !IsMasked(original_, id, real);
      Match match = is_evidence ? matcher_.Estimate(real, candidates, excluded) : Match();
      // A sample may miss a fault in one channel.
      if (stops_when_same && match.db >= kSameDb)
        match.db = matcher_.Db(real, match.id, match.layout);
      // Beyond its 6 dB for each bit, a sample of integers is exact or not by chance.
      const TensorType* stored = match.found() ? converted_.QuantizedType(match.id) : nullptr;
      if (stored) match.db = std::min(match.db, 6.0 * BitsOf(stored->dtype));
      outlook.scores.push_back(std::clamp(match.db, 0.0, kCeilingDb));
      if (stops_when_same && match.db >= kSameDb) break;
    }
    outlook.scores.resize(ahead.values().size());
    return outlook;
  }

  // Whether it is a sum in which one term is all but nothing, as a branch with a tiny gain is. What
  // follows then matches, whatever that term holds.
  bool IsDrowned(Evaluation& trial, ValueId id) const {
    const Node& node = *original_.ProducerOf(id);
    return node.op == Op::kAdd &&
           std::ranges::none_of(node.operands,
                                [&](ValueId term) { return original_.IsFixed(term); }) &&
           std::ranges::any_of(node.operands, [&](ValueId term) {
             return original_.RealType(term).shape == original_.RealType(id).shape &&
                    Between(SampleOf(trial.Real(id)), SampleOf(trial.Real(term))).Db() >= kCloseDb;
           });
  }

  bool Forks(ValueId id) const {
    while (original_.UsersOf(id).size() == 1) {
      const Node& user = original_.graph().nodes()[original_.UsersOf(id).front()];
      if (!IsView(original_.graph(), user)) break;
      id = user.results.front();
    }
    return original_.UsersOf(id).size() > 1;
  }

  bool IsFree(const Match& match) const { return !taken_.contains(converted_.SourceOf(match.id)); }

  // Two files may use the same names for other tensors, as when both number them.
  bool IsNamesake(ValueId id, ValueId other) const {
    const std::string& name = original_.graph().values()[id].name;
    return trust_in_names_ > 0 && !name.empty() && name == converted_.graph().values()[other].name;
  }

  const Network& original_;
  const Network& converted_;
  Evaluation& converted_values_;
  Matcher matcher_;
  Evaluation settled_;
  std::vector<std::optional<Anchor>> anchors_;
  std::vector<Pair> pairs_;
  // The sources of the converted model's values that are paired.
  std::set<ValueId> taken_;
  // How many more pairs have one name than have two.
  int trust_in_names_ = 0;
};

}  // namespace

Tensor AsOriginal(const Network& original, const Pair& pair, Evaluation& converted_values) {
  return original.AsStored(pair.original, Converted(converted_values.Real(pair.converted),
                                                    pair.layout, original.RealType(pair.original)));
}

std::vector<Pair> PairValues(const Network& original, std::span<const Tensor> inputs,
                             const Network& converted, Evaluation& converted_values,
                             std::span<const Pair> ends) {
  return Pairing(original, converted, converted_values).Run(inputs, ends);
}

}  // namespace lockstep::diff
