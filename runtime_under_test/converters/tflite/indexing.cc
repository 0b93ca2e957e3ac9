#include <algorithm>
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/tflite/rules.h"

namespace lockstep::runtime::tflite {
namespace {

ValueId Indices(const Call& call, size_t k) {
  const ValueId indices = call.Plain(k);
  return call.to.DTypeOf(indices) == DType::kI16 ? Cast(call.to, indices, DType::kI32) : indices;
}

// The first `batch` axes of x and of the indices go together.
ValueId GatherInBatches(Importer& to, ValueId x, ValueId indices, int64_t axis, int64_t batch) {
  const Shape from = to.ShapeOf(x);
  const Shape picks = to.ShapeOf(indices);
  if (batch < 0 || batch > axis || batch > std::ssize(picks) ||
      !std::ranges::equal(std::span(from).first(batch), std::span(picks).first(batch))) {
    Fail("{} and the indices {} have no {} batch axes before axis {}", from, picks, batch, axis);
  }
  const std::span each = std::span(picks).subspan(batch);
  const int64_t batches = ElementCount(std::span(from).first(batch));
  const int64_t outer = ElementCount(std::span(from).subspan(batch, axis - batch));
  const int64_t inner = ElementCount(std::span(from).subspan(axis + 1));
  const ValueId spread = BroadcastTo(to, Reshape(to, indices, {batches, 1, ElementCount(each), 1}),
                                     {batches, outer, ElementCount(each), inner});
  const ValueId gathered =
      to.Add(Op::kGatherElements, {Reshape(to, x, {batches, outer, from[axis], inner}), spread},
             {{Attr::kAxis, 2}});
  Shape shape = from;
  shape.insert_range(shape.erase(shape.begin() + axis), each);
  return Reshape(to, gathered, shape);
}

Values Gather(const Call& call) {
  const auto& options = call.Options<wire::GatherOptions>();
  const ValueId x = call.Stored(0);
  const ValueId indices = Indices(call, 1);
  const int64_t axis = PositiveAxis(options.axis(), call.to.RankOf(x));
  int64_t batch = options.batch_dims();
  if (batch < 0) batch += call.to.RankOf(indices);
  if (batch != 0) return {GatherInBatches(call.to, x, indices, axis, batch)};
  return {call.to.Add(Op::kGather, {x, indices}, {{Attr::kAxis, axis}})};
}

Values GatherNd(const Call& call) {
  return {call.to.Add(Op::kGatherNd, {call.Stored(0), Indices(call, 1)})};
}

// A quantised table may give floats.
Values EmbeddingLookup(const Call& call) {
  if (call.blocks) {
    const Values rows =
        AddComposite(call.to, Op::kBlockGather, {call.In(1), call.blocks->scales, Indices(call, 0)},
                     {{Attr::kBlockSize, call.blocks->size}});
    return {Cast(call.to, rows.front(), *call.result().dtype)};
  }
  const ValueId table = kFloats.contains(*call.result().dtype)
                            ? RealValue(call.to, call.HybridWeights(1))
                            : call.Stored(1);
  return {call.to.Add(Op::kGather, {table, Indices(call, 0)}, {{Attr::kAxis, 0}})};
}

// The constant has been filled in by now.
Values Densify(const Call& call) { return {call.In(0)}; }

Values ReadReverseSequence(const Call& call) {
  const auto& options = call.Options<wire::ReverseSequenceOptions>();
  return {ReverseSequence(call.to, call.Stored(0), Indices(call, 1), options.seq_dim(),
                          options.batch_dim())};
}

// It adds the updates to zeros.
Values ScatterNd(const Call& call) {
  const ValueId updates = call.Plain(1);
  const ValueId zeros = BroadcastTo(call.to, ScalarLike(call.to, updates, 0), call.List(2));
  return {call.to.Add(Op::kScatterNd, {zeros, updates, Indices(call, 0)},
                      {{Attr::kReduction, Reduction::kAdd}})};
}

// A start that would put the update past an end is moved back.
Values DynamicUpdateSlice(const Call& call) {
  Importer& to = call.to;
  const ValueId x = call.Stored(0);
  const ValueId update = call.OfRank(call.StoredLike(1, x), to.RankOf(x));
  const Ints starts = call.List(2);
  if (std::ssize(starts) != to.RankOf(x)) Fail("starts {} for {}", starts, to.TypeOf(x));
  Ints pairs;
  for (auto [start, size, length] : std::views::zip(starts, to.ShapeOf(update), to.ShapeOf(x))) {
    const int64_t before = std::max<int64_t>(std::min(start, length - size), 0);
    pairs.append_range(std::array{before, length - size - before});
  }
  const auto padded = [&](ValueId value) {
    return to.Add(Op::kPad, {value, ScalarLike(to, value, 0)},
                  {{Attr::kPads, PadsFromPairs(pairs)}});
  };
  const ValueId inside =
      BroadcastTo(to, IntsConstant(to, {1}, {}, DType::kBool), to.ShapeOf(update));
  return {to.Add(Op::kWhere, {padded(inside), padded(update), x})};
}

Values ReadOneHot(const Call& call) {
  const ValueId indices = Indices(call, 0);
  const int64_t axis =
      PositiveAxis(call.Options<wire::OneHotOptions>().axis(), call.to.RankOf(indices) + 1);
  call.ExpectSize(axis, call.Int(1));
  return {OneHot(call.to, indices, call.Int(1), axis, call.Plain(2), call.Plain(3))};
}

// The kernel counts in the inputs' own dtype, and adds the step again and again.
Values Range(const Call& call) {
  Importer& to = call.to;
  const auto number = [&](size_t k) { return to.KnownReal(Reshape(to, call.Plain(k), {})); };
  double count = (number(1) - number(0)) / number(2);
  if (to.DTypeOf(call.In(0)) == DType::kF32) {
    count = static_cast<float>(number(1) - number(0)) / static_cast<float>(number(2));
  }
  if (std::isnan(count) || count < 0 || count > kMaxElements) {
    Fail("there is no range from {} to {} in steps of {}", number(0), number(1), number(2));
  }
  const ValueId steps = BroadcastTo(to, call.Plain(2), {static_cast<int64_t>(std::ceil(count))});
  const ValueId offsets =
      to.Add(Op::kCumSum, {steps}, {{Attr::kAxis, 0}, {Attr::kExclusive, true}});
  return {to.Add(Op::kAdd, {call.Plain(0), offsets})};
}

}  // namespace

std::span<const Rule> IndexingRules() {
  using enum Code;
  static constexpr auto kRules = std::to_array<Rule>({
      {GATHER, {2}, kAllDTypes, Gather},
      {GATHER_ND, {2}, kAllDTypes, GatherNd},
      {EMBEDDING_LOOKUP, {.fewest = 2, .data = 1}, kAllDTypes, EmbeddingLookup, Outputs::kAnyDType},
      {DENSIFY, kOne, kAllDTypes, Densify},
      {REVERSE_SEQUENCE, {2}, kAllDTypes, ReadReverseSequence},
      {SCATTER_ND, {.fewest = 3, .data = 1}, kArithmetic, ScatterNd},
      {DYNAMIC_UPDATE_SLICE, {.fewest = 3, .alike = 2}, kAllDTypes - kPacked, DynamicUpdateSlice},
      {ONE_HOT, {.fewest = 4, .data = 2, .alike = 2}, kArithmetic | kBools, ReadOneHot},
      {RANGE, {.fewest = 3, .alike = 3}, kIndices | DTypeSet{DType::kF32}, Range},
  });
  return kRules;
}

}  // namespace lockstep::runtime::tflite
