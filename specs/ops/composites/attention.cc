// Attention, and what prepares its operands: rotary embedding, and writing to a cache.
#include <algorithm>
#include <array>

#include "specs/ops/composites/decompositions.h"

namespace lockstep::composites {
namespace {

// The keys that a query at p sees are those from p - left to p + right. Neither need be set.
struct Reach {
  std::optional<int64_t> left;
  std::optional<int64_t> right;
};

Reach ReachOf(const Decomposition& d) {
  const Ints& window = d.attributes().List(Attr::kWindow);
  Require(window.empty() || (window.size() == 2 && std::ranges::min(window) >= -1),
          rule::kComposite, "the window is {}", window);
  Reach reach;
  if (!window.empty() && window[0] >= 0) reach.left = window[0];
  if (!window.empty() && window[1] >= 0) reach.right = window[1];
  if (d.Flag(Attr::kCausal)) reach.right = 0;
  return reach;
}

Expr BiasUnless(Expr visible, Expr like) {
  return visible(Op::kWhere, {like.Number(0), like.Number(-HUGE_VAL)});
}

// What hides keys by their place: 0 or -inf, in a shape that broadcasts to the scores'.
std::optional<Expr> BiasOfPlaces(Decomposition& d) {
  const Reach reach = ReachOf(d);
  const int64_t queries = d.sizes()['S'];
  const int64_t keys = d.sizes()['T'];
  const Shape shape = {1, 1, queries, keys};
  if (!d.Flag(Attr::kLengths)) {
    if (!reach.left && !reach.right) return std::nullopt;
    return d.Constant({d.dtype(), shape}, [=, past = d.sizes()['P']](int64_t i) {
      const int64_t ahead = i % keys - (i / keys + past);
      const bool hidden =
          -ahead > reach.left.value_or(-ahead) || ahead > reach.right.value_or(ahead);
      return hidden ? -HUGE_VAL : 0;
    });
  }
  const Expr lengths = d["lengths"].Reshaped({d.sizes()['B'], 1, 1, 1});
  const auto places = [&](int64_t rows, int64_t per_row, int64_t offset) {
    return d.Constant({lengths.dtype(), {1, 1, rows, keys}}, [=](int64_t i) {
      const int64_t row = i / keys;
      return static_cast<double>(i % keys - row * per_row + offset);
    });
  };
  // Key j is j - (i + length - S) ahead of query i.
  Expr visible = places(1, 0, 0)(Op::kLess, {lengths});
  if (reach.right) {
    visible =
        visible(Op::kAnd, {places(queries, 1, queries - *reach.right)(Op::kLessEqual, {lengths})});
  }
  if (reach.left) {
    visible = visible(Op::kAnd,
                      {places(queries, 1, queries + *reach.left)(Op::kGreaterEqual, {lengths})});
  }
  return BiasUnless(visible, d["query"]);
}

std::optional<Expr> BiasOf(Decomposition& d) {
  const std::optional<Expr> of_places = BiasOfPlaces(d);
  if (!d.Flag(Attr::kMasked)) return of_places;
  // A kernel may skip a hidden key, where adding -inf to its mask would give NaN.
  const Expr of_mask = d["mask"].dtype() == DType::kBool
                           ? BiasUnless(d["mask"], d["query"])
                           : d["mask"].Allowing({.limit = LargestOf(d.dtype()), .is_mask = true});
  return of_places ? of_mask + *of_places : of_mask;
}

// [B, H, S, n] as [B, G, (H / G) * S, n], so that each group meets its keys without a copy.
Expr ByGroup(Decomposition& d, Expr x) {
  const Sizes& n = d.sizes();
  return x.Reshaped({n['B'], n['G'], HeadsPerGroup(d) * n['S'], x.shape().back()});
}

Expr ByHead(Decomposition& d, Expr x) {
  const Sizes& n = d.sizes();
  return x.Reshaped({n['B'], n['H'], n['S'], x.shape().back()});
}

// A kernel may apply the scale to the query, to the key, to both or to their product, and may store
// each of those. That is at most four roundings of each term. What it holds on the way is larger or
// smaller by the scale, or by log2(e) if it takes powers of 2.
Expr ScaledScores(Decomposition& d, Expr key) {
  const double scale = ScaleOf(d);
  const double growth = 2 * std::max(scale, 1.0);
  const double shrinkage = std::max(1 / scale, 1.0);
  const auto depth = static_cast<double>(d.sizes()['D']);
  const Allowance of_factor = {
      .roundings = 2,
      .underflows = shrinkage,
      .limit = std::min(LargestOf(d.dtype()) / growth,
                        std::sqrt(LargestSumOf(d.dtype()) / depth / growth))};
  const auto scaled = [&](Expr x) { return x.Allowing(of_factor) * std::sqrt(scale); };
  const Expr products =
      ByGroup(d, scaled(d["query"]))(Op::kMatMul, {scaled(key).Transposed({0, 1, 3, 2})});
  return ByHead(d, products)
      .Allowing({.underflows = depth * growth, .limit = LargestOf(d.dtype()) / shrinkage / 2});
}

Expr CappedScores(Decomposition& d, Expr scores) {
  const double cap = d.attributes().Real(Attr::kSoftCap);
  Require(cap >= 0, rule::kComposite, "soft_cap is {}", cap);
  if (cap == 0) return scores;
  // It may multiply by the cap's reciprocal.
  const Expr quotient = (scores / scores.Number(cap)).Allowing({.roundings = 2, .underflows = 1});
  return quotient(Op::kTanh).Allowing({.roundings = 1}) * cap;
}

Expr WeightsOf(Decomposition& d, Expr capped, Expr scores, const std::optional<Expr>& bias) {
  const Sizes& n = d.sizes();
  if (d.Flag(Attr::kSinks)) {
    const Expr sinks =
        d["sinks"].Allowing({.limit = LargestOf(d.dtype())}).Reshaped({n['H'], 1, 1});
    const Shape column = {n['B'], n['H'], n['S'], 1};
    scores = Joined({scores, sinks(Op::kBroadcast, {}, {{Attr::kShape, column}})}, 3);
  }
  const Expr weights = scores(Op::kSoftmax, {}, {{Attr::kAxis, 3}}).Sliced(3, 0, n['T']);
  if (!d.Flag(Attr::kMasked) && !d.Flag(Attr::kLengths) && !ReachOf(d).left) return weights;
  const Expr has_no_key =
      bias.value().Reduced(Op::kReduceMax, {3})(Op::kEqual, {scores.Number(-HUGE_VAL)});
  // The zeros are a product, since a kernel may let a score that is not finite through.
  return has_no_key(Op::kWhere, {capped * 0.0, weights});
}

}  // namespace

double ScaleOf(const Decomposition& d) {
  const double scale = d.attributes().Real(Attr::kScale);
  Require(scale >= 0 && d.sizes()['D'] > 0, rule::kComposite, "the scale is {}, for heads of {}",
          scale, d.sizes()['D']);
  return scale == 0 ? 1 / std::sqrt(d.sizes()['D']) : scale;
}

int64_t HeadsPerGroup(const Decomposition& d) {
  const Sizes& n = d.sizes();
  Require(n['G'] > 0 && n['H'] % n['G'] == 0, rule::kComposite,
          "{} key heads do not divide {} query heads", n['G'], n['H']);
  return n['H'] / n['G'];
}

void AttentionSizes(Sizes& sizes, const Attributes& /*attributes*/) {
  sizes.Set('T', sizes['P'] + sizes['L']);
  sizes.Set('U', sizes['L'] + 1);
}

void Attention(Decomposition& d) {
  Require(d.sizes()['T'] > 0, rule::kComposite, "there is no key");
  Require(!d.Flag(Attr::kCached) || !d.Flag(Attr::kLengths), rule::kComposite,
          "it has both a past and lengths");
  const bool cached = d.Flag(Attr::kCached);
  const Expr key = cached ? Joined({d["past_key"], d["key"]}, 2) : d["key"];
  const Expr value = cached ? Joined({d["past_value"], d["value"]}, 2) : d["value"];

  const Expr scaled = ScaledScores(d, key);
  const Expr capped = CappedScores(d, scaled);
  const std::optional<Expr> bias = BiasOf(d);
  // The mask may be where the product starts its sum, a block of terms at a time.
  const Expr masked =
      bias ? (capped + *bias).Allowing({.sum_roundings = d.Flag(Attr::kMasked) ? 4.0 : 0}) : capped;
  // An online softmax rescales its sums at each new maximum, with two roundings, and divides last.
  // It may store the exponentials, and sum them before or after that.
  const auto keys = static_cast<double>(d.sizes()['T']);
  const Expr weights = WeightsOf(d, capped, masked, bias)
                           .Allowing({.roundings = 2, .sum_roundings = 2 * keys, .underflows = 1});
  const double limit = std::min(LargestOf(d.dtype()), LargestSumOf(d.dtype()) / keys / 2);
  d.Return(ByHead(d, ByGroup(d, weights)(Op::kMatMul, {value.Allowing({.limit = limit})})));

  if (d.Flag(Attr::kPresent)) {
    d.Return(key);
    d.Return(value);
  }
  if (const auto wanted = d.attributes().Chosen<Scores>(Attr::kScores); wanted != Scores::kNone) {
    d.Return(std::array{scaled, capped, masked, weights}[std::to_underlying(wanted) - 1]);
  }
}

void RotaryEmbedding(Decomposition& d) {
  const Sizes& n = d.sizes();
  const int64_t pairs = n['R'];
  Require(2 * pairs <= n['D'], rule::kComposite, "{} pairs in heads of {}", pairs, n['D']);
  const Expr x = d["x"];
  if (pairs == 0) {
    d.Return(x);
    return;
  }
  const auto rows_of = [&](std::string_view table) {
    return d[table](Op::kGather, {d["positions"]}, {{Attr::kAxis, 0}})
        .Reshaped({n['B'], 1, n['S'], pairs});
  };
  const Expr cos = rows_of("cos");
  const Expr sin = rows_of("sin");
  const bool interleaved = d.Flag(Attr::kInterleaved);
  const Expr a = x.Sliced(3, 0, pairs, interleaved ? 2 : 1);
  const Expr b = x.Sliced(3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  // A fused multiply-add may break a tie of one product by the other, however small that is.
  const auto times = [](Expr p, Expr q) { return (p * q).Allowing({.sum_roundings = 0.5}); };
  std::vector<Expr> turned = {times(a, cos) - times(b, sin), times(a, sin) + times(b, cos)};
  if (interleaved) {
    const Shape column = {ElementCount(a.shape()), 1};
    turned = {Joined({turned[0].Reshaped(column), turned[1].Reshaped(column)}, 1)
                  .Reshaped({n['B'], n['H'], n['S'], 2 * pairs})};
  }
  if (2 * pairs < n['D']) turned.push_back(x.Sliced(3, 2 * pairs, n['D'] - 2 * pairs));
  d.Return(Joined(turned, 3));
}

void TensorScatterSizes(Sizes& sizes, const Attributes& attributes) {
  // A start and a row's number then add up within i32.
  constexpr int64_t kLongestRun = 1 << 30;
  sizes.Set('U', attributes.Flag(Attr::kCircular) ? kLongestRun : sizes['T'] - sizes['S'] + 1);
}

void TensorScatter(Decomposition& d) {
  const Sizes& n = d.sizes();
  Require(n['S'] <= n['T'] && n['T'] > 0, rule::kComposite, "{} rows go into {}", n['S'], n['T']);
  const int64_t axis = d.attributes().Int(Attr::kAxis);
  const Expr update = d["update"];
  Shape by_batch(update.rank(), 1);
  Shape by_row = by_batch;
  by_batch.front() = n['B'];
  by_row[axis] = n['S'];
  const Expr starts = d["starts"].Reshaped(by_batch);
  Expr rows = starts + d.Constant({starts.dtype(), by_row},
                                  [](int64_t i) { return static_cast<double>(i); });
  if (d.Flag(Attr::kCircular)) {
    rows = rows(Op::kRemainder, {rows.Number(static_cast<double>(n['T']))});
  }
  rows = rows(Op::kBroadcast, {}, {{Attr::kShape, update.shape()}});
  d.Return(d["cache"](Op::kScatterElements, {update, rows}, {{Attr::kAxis, axis}}));
}

}  // namespace lockstep::composites
