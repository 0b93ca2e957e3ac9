// ONNX's operators for transformers and state-space models.
#include <cmath>

#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/common/term.h"
#include "runtime_under_test/converters/onnx/call.h"

namespace lockstep::runtime::onnx_reader {
namespace {

void RequireRank(const Call& call, size_t input, int64_t rank) {
  if (call.to.RankOf(call[input]) == rank) return;
  Fail("input {} is {}, where rank {} is due", input, call.to.TypeOf(call[input]), rank);
}

// The keys past the end of a short mask are hidden.
std::optional<ValueId> AttentionMask(Call& call, int64_t keys) {
  if (!call.Has(3)) return std::nullopt;
  Importer& to = call.to;
  const bool is_bool = to.DTypeOf(call[3]) == DType::kBool;
  const ValueId mask = WithRank(to, is_bool ? call[3] : Cast(to, call[3], call.dtype()), 4);
  Shape shape = to.ShapeOf(mask);
  if (shape[3] >= keys) return mask;
  if (shape[3] > 1 || call.opset >= 24)
    return WithLength(to, mask, 3, keys, is_bool ? 0 : -HUGE_VAL);
  shape[3] = keys;
  return BroadcastTo(to, mask, shape);
}

Attributes AttentionAttributes(Call& call) {
  const std::optional<double> scale = call.Find<double>("scale");
  if (scale == 0) Fail("unsupported scale 0");
  const std::optional<DType> precision =
      call.Find<int64_t>("softmax_precision").transform(ElementType);
  if (precision && precision != call.dtype() && BitsOf(*precision) <= BitsOf(call.dtype())) {
    Fail("unsupported softmax_precision {} for {}", *precision, call.dtype());
  }
  const int64_t mode = call.Int("qk_matmul_output_mode", 0);
  if (mode < 0 || mode > 3) Fail("unsupported qk_matmul_output_mode {}", mode);
  const Ints window = {call.Int("left_window_size", -1), call.Int("right_window_size", -1)};
  return {{Attr::kScale, scale.value_or(0)},
          {Attr::kCausal, call.Flag("is_causal")},
          {Attr::kSoftCap, std::max(call.Real("softcap", 0), 0.0)},
          {Attr::kWindow, window == Ints{-1, -1} ? Ints() : window},
          {Attr::kPresent, call.output_count > 1},
          {Attr::kScores, Choice(call.output_count > 3 ? static_cast<size_t>(mode) + 1 : 0)}};
}

Values Attention(Call& call) {
  Importer& to = call.to;
  const bool is_merged = call.rank() == 3;
  const int64_t heads = call.Int("q_num_heads", 0);
  const int64_t groups = call.Int("kv_num_heads", 0);
  const auto by_head = [&](size_t input, int64_t count) {
    if (!is_merged) RequireRank(call, input, 4);
    return is_merged ? SplitHeads(to, call[input], count) : call[input];
  };
  const ValueId key = by_head(1, groups);
  if (call.Has(4)) RequireRank(call, 4, 4);
  const int64_t keys = to.ShapeOf(key)[2] + (call.Has(4) ? to.ShapeOf(call[4])[2] : 0);
  const Attributes attributes = AttentionAttributes(call);
  const bool causal = attributes.Flag(Attr::kCausal);
  if ((attributes.Real(Attr::kSoftCap) > 0 && (causal || call.Has(3))) || (causal && call.Has(6))) {
    to.Note(
        "Attention is read as ONNX 1.23 defines it. Earlier releases capped scores after "
        "masking them, or placed the causal mask without regard to nonpad_kv_seqlen.");
  }
  Values results =
      AddComposite(to, Op::kAttention,
                   {by_head(0, heads), key, by_head(2, groups), AttentionMask(call, keys),
                    call.Optional(4), call.Optional(5), call.Optional(6)},
                   attributes);
  if (is_merged) results[0] = MergeHeads(to, results[0]);
  return results;
}

Values RotaryEmbedding(Call& call) {
  Importer& to = call.to;
  const int64_t heads = call.Int("num_heads", 0);
  const ValueId x = call.rank() == 3 ? SplitHeads(to, call[0], heads) : call[0];
  if (call.rank() != 3) RequireRank(call, 0, 4);
  const Shape shape = to.ShapeOf(x);
  const int64_t turned = call.Int("rotary_embedding_dim", 0);
  const int64_t pairs = (turned == 0 ? shape[3] : turned) / 2;
  const Shape tokens = {shape[0], shape[2]};
  // Without positions, a table has a row for each token.
  const auto table = [&](size_t input) {
    RequireRank(call, input, call.Has(3) ? 2 : 3);
    const ValueId rows = SliceAxis(to, call[input], -1, {0, pairs});
    if (call.Has(3)) return rows;
    return Reshape(to, BroadcastTo(to, rows, {tokens[0], tokens[1], pairs}),
                   {ElementCount(tokens), pairs});
  };
  const ValueId positions = call.Has(3) ? BroadcastTo(to, call[3], tokens)
                                        : Reshape(to, Iota(to, ElementCount(tokens)), tokens);
  const ValueId y = to.Add(Op::kRotaryEmbedding, {x, table(1), table(2), positions},
                           {{Attr::kInterleaved, call.Flag("interleaved")}});
  return {call.rank() == 3 ? MergeHeads(to, y) : y};
}

Values TensorScatter(Call& call) {
  Importer& to = call.to;
  const int64_t axis = call.Axis(-2);
  const ValueId starts =
      call.Has(2) ? call[2]
                  : BroadcastTo(to, IntsConstant(to, {0}, {}, DType::kI64), {call.shape()[0]});
  // Ours moves only numbers. These dtypes have each of their values in f32.
  const bool widens = !SpecOf(Op::kTensorScatter).dtypes.contains(call.dtype());
  const auto data = [&](size_t i) { return widens ? Cast(to, call[i], DType::kF32) : call[i]; };
  const ValueId y =
      to.Add(Op::kTensorScatter, {data(0), data(1), starts},
             {{Attr::kAxis, axis},
              {Attr::kCircular, call.Choose<int>("mode", {"linear", "circular"}) == 1}});
  return {Cast(to, y, call.dtype())};
}

// [B, T, heads * D] as [B, T, heads, D], with each head so many times in a row.
ValueId UnpackedHeads(Importer& to, ValueId x, int64_t heads, int64_t repeats = 1) {
  const Shape shape = to.ShapeOf(x);
  if (shape.size() != 3 || heads <= 0 || shape[2] % heads != 0) {
    Fail("{} is not [batch, tokens, {} heads]", to.TypeOf(x), heads);
  }
  x = Tile(to, Reshape(to, x, {shape[0], shape[1], heads, shape[2] / heads}), {1, 1, 1, repeats});
  return Reshape(to, x, {shape[0], shape[1], heads * repeats, shape[2] / heads});
}

Values LinearAttention(Call& call) {
  Importer& to = call.to;
  const int rule = call.Choose<int>("update_rule", {"linear", "gated", "delta", "gated_delta"}, 3);
  if (call.Has(4) != (rule % 2 == 1) || call.Has(5) != (rule >= 2)) {
    Fail("decay and beta must be given just where update_rule needs them");
  }
  call.Ignore({"chunk_size"});
  const int64_t key_heads = call.Int("kv_num_heads");
  const int64_t value_heads = std::max(call.Int("v_num_heads", 0), key_heads);
  if (key_heads <= 0 || value_heads > kMaxElements || value_heads % key_heads != 0) {
    Fail("{} key heads for {} value heads", key_heads, value_heads);
  }
  const int64_t repeats = value_heads / key_heads;
  // The state may be wider than the data.
  const DType of_state = call.Has(3) ? to.DTypeOf(call[3]) : call.dtype();
  const auto input = [&](size_t i) {
    return call.Optional(i).transform(
        [&](ValueId x) { return of_state == call.dtype() ? x : Cast(to, x, DType::kF32); });
  };
  const Values results = AddComposite(
      to, Op::kLinearAttention,
      {UnpackedHeads(to, input(0).value(), call.Int("q_num_heads"), repeats),
       UnpackedHeads(to, input(1).value_or(call[1]), key_heads, repeats),
       UnpackedHeads(to, input(2).value_or(call[2]), value_heads), input(3),
       input(4).transform([&](ValueId x) { return UnpackedHeads(to, x, value_heads); }), input(5)},
      {{Attr::kScale, call.Real("scale", 0)}});
  const Shape y = to.ShapeOf(results[0]);
  return {Cast(to, Reshape(to, results[0], {y[0], y[1], y[2] * y[3]}), call.dtype()),
          Cast(to, results[1], of_state)};
}

Values CausalConvWithState(Call& call) {
  RequireRank(call, 1, 3);
  call.Expect("ndim", 1);
  const int64_t dilation = call.Int("dilation", 1);
  return AddComposite(
      call.to, Op::kCausalConv,
      {call[0], Squeeze(call.to, call[1], {1}), call.Optional(2), call.Optional(3)},
      {{Attr::kDilations, dilation == 1 ? Ints() : Ints{dilation}},
       {Attr::kSilu, call.Choose<int>("activation", {"none", "silu", "swish"}) > 0}});
}

}  // namespace

std::span<const Operator> AttentionOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Attention", 23, 3, 7, kFloats, Attention},
      {"RotaryEmbedding", 23, 3, 4, kFloats, RotaryEmbedding},
      {"TensorScatter", 24, 2, 3, kAllDTypes - kComplexes, TensorScatter},
      {"LinearAttention", 27, 3, 6, kFloats, LinearAttention},
      {"com.microsoft.LinearAttention", 0, 3, 6, kFloats, LinearAttention},
      {"CausalConvWithState", 27, 2, 4, kFloats, CausalConvWithState},
      {"com.microsoft.CausalConvWithState", 0, 2, 4, kFloats, CausalConvWithState},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
