// Attention, and the fused layers that PyTorch's transformers use for inference.
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/pytorch/operators.h"

namespace lockstep::runtime::pytorch {
namespace {

// A row that is masked throughout gives zeros, and not NaN.
Term SafeSoftmax(const Term& x, int64_t axis) {
  const Term masked = x(Op::kEqual, -HUGE_VAL).Reduced(Op::kReduceMin, {axis});
  return x.With(x.to.Add(Op::kSoftmax, {x.id}, {{Attr::kAxis, axis}})).Unless(masked, 0);
}

Term Scores(const Term& query, const Term& key, std::optional<double> scale = {}) {
  Importer& to = query.to;
  const ValueId products = MatMul(to, query.id, MoveAxis(to, key.id, -1, -2));
  const auto width = static_cast<double>(to.ShapeOf(query.id).back());
  return query.With(products) * scale.value_or(1 / std::sqrt(width));
}

Term Weights(const Term& scores, bool is_masked) {
  const int64_t axis = scores.to.RankOf(scores.id) - 1;
  if (is_masked) return SafeSoftmax(scores, axis);
  return scores.With(scores.to.Add(Op::kSoftmax, {scores.id}, {{Attr::kAxis, axis}}));
}

// Each head of the keys or values serves several of the query's in a row.
Term HeadsFor(const Call& c, int argument) {
  const Term x = WorkingTerm(c.to, c[argument], c.dtype());
  if (!c.Flag("enable_gqa")) return x;
  const int64_t heads = c.shape()[PositiveAxis(-3, c.rank())];
  const int64_t axis = PositiveAxis(-3, c.to.RankOf(x.id));
  Ints sources(heads);
  for (int64_t i = 0; i < heads; ++i) sources[i] = i * c.to.ShapeOf(x.id)[axis] / heads;
  return x.With(c.to.Add(Op::kGather, {x.id, IntsConstant(c.to, sources, {heads}, DType::kI64)},
                         {{Attr::kAxis, axis}}));
}

Term Masked(const Call& c, const Term& scores) {
  if (c.Flag("is_causal")) {
    const Shape shape = c.to.ShapeOf(scores.id);
    const Term columns = scores.With(Places(c.to, {shape.back()}));
    const Term rows = scores.With(Places(c.to, {shape[PositiveAxis(-2, std::ssize(shape))], 1}));
    return scores.Unless(columns(Op::kGreater, rows), -HUGE_VAL);
  }
  if (!c.Has("attn_mask")) return scores;
  const Term mask = scores.With(c.Value("attn_mask"));
  if (c.to.DTypeOf(mask.id) == DType::kBool) return scores.Unless(mask(Op::kNot), -HUGE_VAL);
  return scores + mask.With(mask.As(Working(c.dtype())));
}

ValueId DotProductAttention(const Call& c) {
  if (c.Flag("dropout_p")) Fail("unsupported: attention with dropout");
  const auto scale = c.Has("scale") ? std::optional(c.Real("scale")) : std::nullopt;
  const Term scores = Masked(c, Scores(WorkingTerm(c.to, c[0], c.dtype()), HeadsFor(c, 1), scale));
  const Term weights = Weights(scores, c.Has("attn_mask"));
  return Cast(c.to, MatMul(c.to, weights.id, HeadsFor(c, 2).id), c.dtype());
}

// The result, and the weights of each head. Tensors are [batch, sequence, features].
std::pair<ValueId, Term> MultiHead(const Call& c, const std::array<ValueId, 3>& sources,
                                   int64_t heads) {
  Importer& to = c.to;
  const std::vector<ValueId> matrices = SplitEvenly(to, c.Value("qkv_weight"), 0, 3);
  const std::vector<ValueId> biases = SplitEvenly(to, c.Value("qkv_bias"), 0, 3);
  const auto by_head = [&](size_t i) {
    const Shape shape = to.ShapeOf(sources[i]);
    if (shape.size() != 3) Fail("{} is not [batch, sequence, features]", shape);
    const ValueId projected = Linear(to, sources[i], matrices[i], biases[i]);
    return Term{to, MoveAxis(to, Reshape(to, projected, {shape[0], shape[1], heads, -1}), 2, 1)};
  };
  const Term scores = Scores(by_head(0), by_head(1));
  const auto masked = [&] {
    // Any element that is not 0 hides a key. Type 1 is [batch, key].
    const ValueId mask = Cast(to, c.Value("mask"), DType::kBool);
    const bool pads = c.IntOr("mask_type", 0) == 1 && to.RankOf(mask) == 2;
    return scores.Unless({to, pads ? Unsqueeze(to, mask, {1, 2}) : mask}, -HUGE_VAL);
  };
  const Term weights = Weights(c.Has("mask") ? masked() : scores, false);
  const ValueId mixed = MoveAxis(to, MatMul(to, weights.id, by_head(2).id), 1, 2);
  return {Linear(to, Reshape(to, mixed, to.ShapeOf(sources[0])), c.Value("proj_weight"),
                 c["proj_bias"]),
          weights};
}

Datum MultiHeadAttention(const Call& c) {
  const auto [result, weights] = MultiHead(c, {c.x(), c.Value(1), c.Value(2)}, c.Int("num_head"));
  if (!c.Flag("need_weights")) return MakeList({result, Datum()});
  const bool averages = c.Flag("average_attn_weights");
  return MakeList(
      {result, averages ? weights.Reduced(Op::kReduceMean, {1}, false).id : weights.id});
}

ValueId EncoderLayer(const Call& c) {
  const auto residual = [&](ValueId x, const std::string& number, auto layer) {
    const auto normalized = [&](ValueId y) {
      return c.to.Add(Op::kLayerNorm,
                      {y, c.Value("norm_weight_" + number), c.Value("norm_bias_" + number)},
                      {{Attr::kAxis, c.rank() - 1}, {Attr::kEpsilon, c.Real("eps")}});
    };
    if (c.Flag("norm_first")) return c.to.Add(Op::kAdd, {x, layer(normalized(x))});
    return normalized(c.to.Add(Op::kAdd, {x, layer(x)}));
  };
  const ValueId attended = residual(
      c.x(), "1", [&](ValueId x) { return MultiHead(c, {x, x, x}, c.Int("num_heads")).first; });
  return residual(attended, "2", [&](ValueId x) {
    const Term hidden = {c.to, Linear(c.to, x, c.Value("ffn_weight_1"), c["ffn_bias_1"])};
    return Linear(c.to, hidden(c.Flag("use_gelu") ? Op::kGelu : Op::kRelu).id,
                  c.Value("ffn_weight_2"), c["ffn_bias_2"]);
  });
}

ValueId SafeSoftmaxAlongDim(const Call& c) {
  return SafeSoftmax({c.to, Converted(c.to, c[0], c.DTypeOr(c.dtype()))}, c.Axis()).id;
}

}  // namespace

Operators AttentionOperators() {
  return {
      {"_safe_softmax", SafeSoftmaxAlongDim},
      {"scaled_dot_product_attention", DotProductAttention, Sharing::kNoneInAnyOrder},
      {"_native_multi_head_attention", MultiHeadAttention, Sharing::kNoneInAnyOrder},
      {"_transformer_encoder_layer_fwd", EncoderLayer, Sharing::kNoneInAnyOrder},
  };
}

}  // namespace lockstep::runtime::pytorch
