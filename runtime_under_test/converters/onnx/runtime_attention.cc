// ONNX Runtime's own attention operators, as its release 1.24 has them.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

// Each is [B, heads, tokens, size].
struct Heads {
  ValueId query;
  ValueId key;
  ValueId value;
};

Term Places(Importer& to, int64_t count) { return Term(to, Iota(to, count)).As(DType::kI32); }

// Whether each key is kept, from a mask in any of its forms.
Term KeptKeys(Importer& to, ValueId given, int64_t batch, int64_t keys) {
  const Term mask(to, given);
  const Shape shape = mask.shape();
  if (shape.size() == 2) return (0 < mask).Reshaped({shape[0], 1, 1, shape[1]});
  if (shape.size() == 3) return (0 < mask).Reshaped({shape[0], 1, shape[1], shape[2]});
  if (shape != Shape{batch} && shape != Shape{2 * batch})
    Fail("unsupported mask {}", to.TypeOf(given));
  // The ends of the rows, and then perhaps their starts.
  const auto part = [&](int64_t k) {
    return mask.With(SliceAxis(to, given, 0, {k * batch, (k + 1) * batch}))
        .Reshaped({batch, 1, 1, 1});
  };
  const Term before_end = Places(to, keys) < part(0);
  if (shape[0] == batch) return before_end;
  return Apply(Op::kAnd, before_end, Apply(Op::kLessEqual, part(1), Places(to, keys)));
}

// What Attention and MultiHeadAttention do once they have their heads. A mask adds a finite number,
// so a row that is masked throughout still attends to its keys.
Values Attend(Call& call, const Heads& heads, std::optional<ValueId> padding,
              std::optional<ValueId> bias, std::optional<ValueId> past_key,
              std::optional<ValueId> past_value) {
  Importer& to = call.to;
  const Shape query = to.ShapeOf(heads.query);
  const int64_t new_keys = to.ShapeOf(heads.key)[2];
  const int64_t keys = new_keys + (past_key ? to.ShapeOf(WithRank(to, *past_key, 4))[2] : 0);
  const double filter = call.Real("mask_filter_value", -10000);
  std::optional<ValueId> mask = bias.transform([&](ValueId x) { return WithRank(to, x, 4); });
  if (padding) {
    const Term like(to, heads.query);
    const Term hidden =
        Select(KeptKeys(to, *padding, query[0], keys), like.Number(0), like.Number(filter));
    mask = mask ? (hidden + like.With(*mask)).id : hidden.id;
  }
  const bool causal = call.Flag("unidirectional") && query[2] > 1;
  if (causal && new_keys != query[2])
    Fail("unsupported: unidirectional, with keys of other tokens");
  Values results = AddComposite(to, Op::kAttention,
                                {heads.query, heads.key, heads.value, mask, past_key, past_value},
                                {{Attr::kScale, call.Real("scale", 0)},
                                 {Attr::kCausal, causal},
                                 {Attr::kPresent, call.output_count > 1}});
  results[0] = MergeHeads(to, results[0]);
  return results;
}

Values MultiHeadAttention(Call& call) {
  Importer& to = call.to;
  call.Refuse(8, "past_sequence_length");
  call.Refuse(9, "cache_indirection");
  const int64_t count = call.Int("num_heads");
  // A packed input is [B, tokens, heads, 2 or 3, size].
  Values parts;
  for (size_t input = 0; parts.size() < 3; ++input) {
    if (to.RankOf(call[input]) != 5) {
      parts.push_back(call[input]);
      continue;
    }
    for (ValueId part : Unstack(to, call[input], 3)) {
      const Shape shape = to.ShapeOf(part);
      parts.push_back(Reshape(to, part, {shape[0], shape[1], shape[2] * shape[3]}));
    }
  }
  // A key or a value that comes by head has had its bias.
  int64_t start = 0;
  for (ValueId& part : parts) {
    if (to.RankOf(part) != 3) continue;
    const int64_t end = start + to.ShapeOf(part)[2];
    if (call.Has(3)) part = to.Add(Op::kAdd, {part, SliceAxis(to, call[3], 0, {start, end})});
    start = end;
    part = SplitHeads(to, part, count);
  }
  for (ValueId& part : parts) part = WithRank(to, part, 4);
  return Attend(call, {parts[0], parts[1], parts[2]}, call.Optional(4), call.Optional(5),
                call.Optional(6), call.Optional(7));
}

// Unlike ONNX's Attention, it projects its input first.
Values ProjectedAttention(Call& call) {
  Importer& to = call.to;
  call.Refuse(6, "past_sequence_length");
  call.Expect("do_rotary", 0);
  call.Expect("past_present_share_buffer", 0);
  call.Ignore({"rotary_embedding_dim"});
  Values operands = {call[0], call[1]};
  if (call.Has(2)) operands.push_back(call[2]);
  const ValueId projected = to.Add(Op::kMatMul, operands);
  const std::optional<Ints> sizes = call.Find<Ints>("qkv_hidden_sizes");
  const Values parts =
      sizes ? to.AddNode(Op::kSplit, {projected}, {{Attr::kAxis, 2}, {Attr::kSizes, *sizes}})
            : SplitEvenly(to, projected, 2, 3);
  const Values past = call.Has(4) ? Unstack(to, call[4], 0) : Values();
  if (parts.size() != 3 || (call.Has(4) && past.size() != 2)) {
    Fail("it needs three hidden sizes, and a past of keys and values");
  }
  const int64_t count = call.Int("num_heads");
  const auto of_past = [&](size_t k) {
    return past.empty() ? std::nullopt : std::optional(past[k]);
  };
  Values results = Attend(call,
                          {SplitHeads(to, parts[0], count), SplitHeads(to, parts[1], count),
                           SplitHeads(to, parts[2], count)},
                          call.Optional(3), call.Optional(5), of_past(0), of_past(1));
  if (results.size() == 1) return results;
  return {results[0], Stack(to, {results[1], results[2]}, 0)};
}

// One id is the position of the first token.
ValueId PositionsOf(Importer& to, ValueId ids, const Shape& by_head) {
  const Shape tokens = {by_head[0], by_head[2]};
  if (to.TypeOf(ids).element_count() != 1) return ids;
  const Term first = Term(to, ids).Reshaped({});
  return BroadcastTo(to, (first + first.With(Iota(to, tokens[1])).As(first.dtype())).id, tokens);
}

Values RuntimeRotaryEmbedding(Call& call) {
  Importer& to = call.to;
  call.Ignore({"scale"});
  call.Expect("is_packed_batching", 0);
  const int64_t in_table = to.ShapeOf(WithRank(to, call[2], 2))[1];
  const int64_t turned = call.Int("rotary_embedding_dim", 0);
  int64_t heads = call.Int("num_heads", 0);
  if (turned == 0 && call.rank() == 3 && in_table > 0) heads = call.shape()[2] / (2 * in_table);
  const ValueId x = call.rank() == 3 ? SplitHeads(to, call[0], heads) : WithRank(to, call[0], 4);
  const auto table = [&](size_t input) {
    return SliceAxis(to, call[input], 1, {0, turned == 0 ? in_table : turned / 2});
  };
  const ValueId y =
      to.Add(Op::kRotaryEmbedding, {x, table(2), table(3), PositionsOf(to, call[1], to.ShapeOf(x))},
             {{Attr::kInterleaved, call.Flag("interleaved")}});
  return {call.rank() == 3 ? MergeHeads(to, y) : y};
}

// Its past may be a buffer that is longer than what it holds. seqlens_k says how much that is.
class GroupQuery {
 public:
  explicit GroupQuery(Call& call)
      : call_(call),
        to_(call.to),
        heads_(ReadHeads(call)),
        shape_(to_.ShapeOf(heads_.query)),
        total_(to_.KnownInt(call[6])),
        lengths_(LengthsOf(call, shape_, total_)),
        starts_(lengths_ - static_cast<double>(shape_[2])) {}

  Values Read() && {
    call_.Expect("qk_output", 0);
    call_.Expect("causal", 1);
    const bool interleaved = call_.Flag("rotary_interleaved");
    if (call_.Flag("do_rotary")) Rotate(interleaved);
    const int64_t window = call_.Int("local_window_size", -1);
    Attributes attributes = {{Attr::kScale, call_.Real("scale", 0)},
                             {Attr::kCausal, true},
                             {Attr::kSoftCap, call_.Real("softcap", 0)},
                             {Attr::kWindow, window > 0 ? Ints{window - 1, -1} : Ints()}};
    const int64_t past = call_.Has(3) ? to_.ShapeOf(WithRank(to_, call_[3], 4))[2] : 0;
    Values results;
    if (to_.IsFixed(starts_.id) && past + shape_[2] == total_ &&
        to_.KnownInts(starts_.id) == Ints(shape_[0], past)) {
      attributes.Set(Attr::kPresent, true);
      results = AddComposite(to_, Op::kAttention,
                             {heads_.query, heads_.key, heads_.value, call_.Optional(10),
                              call_.Optional(3), call_.Optional(4), std::nullopt, Sinks()},
                             attributes);
    } else {
      const int64_t size = std::max(total_, past);
      const ValueId keys = Written(3, heads_.key, size);
      const ValueId values = Written(4, heads_.value, size);
      const auto bias = call_.Optional(10).transform(
          [&](ValueId x) { return WithLength(to_, WithRank(to_, x, 4), 3, size); });
      results = AddComposite(
          to_, Op::kAttention,
          {heads_.query, keys, values, bias, std::nullopt, std::nullopt, lengths_.id, Sinks()},
          attributes);
      results.append_range(std::array{keys, values});
    }
    results[0] = MergeHeads(to_, results[0]);
    return results;
  }

 private:
  static Heads ReadHeads(Call& call) {
    Importer& to = call.to;
    const int64_t heads = call.Int("num_heads");
    const int64_t groups = call.Int("kv_num_heads");
    if (call.Has(1)) {
      return {SplitHeads(to, call[0], heads), SplitHeads(to, call[1], groups),
              SplitHeads(to, call[2], groups)};
    }
    ValidateShape({heads, groups});
    const Values parts =
        to.AddNode(Op::kSplit, {SplitHeads(to, call[0], heads + 2 * groups)},
                   {{Attr::kAxis, 1}, {Attr::kSizes, Ints{heads, groups, groups}}});
    return {parts[0], parts[1], parts[2]};
  }

  // A first prompt has no past, even in a row that is shorter than the others.
  static Term LengthsOf(Call& call, const Shape& shape, int64_t total) {
    const Term last = Term(call.to, call[5]).Reshaped({shape[0]});
    if (total != shape[2]) return last + 1;
    return last.With(BroadcastTo(call.to, last.Number(static_cast<double>(total)).id, {shape[0]}));
  }

  void Rotate(bool interleaved) {
    const ValueId positions = call_.Has(9)
                                  ? PositionsOf(to_, call_[9], shape_)
                                  : (starts_.Reshaped({shape_[0], 1}) + Places(to_, shape_[2])).id;
    for (ValueId* x : {&heads_.query, &heads_.key}) {
      *x = to_.Add(Op::kRotaryEmbedding, {*x, call_[7], call_[8], positions},
                   {{Attr::kInterleaved, interleaved}});
    }
  }

  std::optional<ValueId> Sinks() {
    const bool smooth = call_.Int("smooth_softmax", -1) == 1;
    if (call_.Has(11) || !smooth) return call_.Optional(11);
    return BroadcastTo(to_, ScalarLike(to_, heads_.query, 0), {shape_[1]});
  }

  // What the past holds, the new rows, and then zeros.
  ValueId Written(size_t input, ValueId rows, int64_t size) {
    Shape shape = to_.ShapeOf(rows);
    shape[2] = size;
    Term cache(to_, BroadcastTo(to_, ScalarLike(to_, rows, 0), shape));
    if (call_.Has(input)) {
      const Term is_held =
          Places(to_, size).Reshaped({size, 1}) < starts_.Reshaped({shape[0], 1, 1, 1});
      cache = Select(is_held, cache.With(WithLength(to_, WithRank(to_, call_[input], 4), 2, size)),
                     cache);
    }
    return to_.Add(Op::kTensorScatter, {cache.id, rows, starts_.id}, {{Attr::kAxis, 2}});
  }

  Call& call_;
  Importer& to_;
  Heads heads_;
  // The query's.
  Shape shape_;
  int64_t total_;
  // By batch: how many keys there are, and how many of them are past.
  Term lengths_;
  Term starts_;
};

Values GroupQueryAttention(Call& call) { return GroupQuery(call).Read(); }

}  // namespace

std::span<const Operator> RuntimeAttentionOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"com.microsoft.Attention", 0, 2, 7, kFloats, ProjectedAttention},
      {"com.microsoft.MultiHeadAttention", 0, 1, 10, kFloats, MultiHeadAttention},
      {"com.microsoft.GroupQueryAttention", 0, 7, 12, kFloats, GroupQueryAttention},
      {"com.microsoft.RotaryEmbedding", 0, 4, 4, kFloats, RuntimeRotaryEmbedding},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
