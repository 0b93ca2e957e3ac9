#include <ATen/Functions.h>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

double ScaleOf(const Call& call) {
  const double scale = call.attributes.Real(Attr::kScale);
  return scale != 0 ? scale : 1 / std::sqrt(call.x().size(-1));
}

// Whether each query may see each key, by their places. Nothing if all may.
std::optional<at::Tensor> Visible(const Call& call, int64_t keys) {
  const int64_t queries = call.x().size(2);
  const Ints& window = call.attributes.List(Attr::kWindow);
  const bool causal = call.attributes.Flag(Attr::kCausal);
  const std::optional<at::Tensor> lengths = call.Find("lengths");
  if (!causal && window.empty() && !lengths) return std::nullopt;
  const at::Tensor key = at::arange(keys, at::kLong).view({1, 1, 1, keys});
  at::Tensor query = at::arange(queries, at::kLong).view({1, 1, queries, 1});
  at::Tensor visible = at::ones({1, 1, queries, keys}, at::kBool);
  if (lengths) {
    visible = visible.logical_and(key.lt(lengths->reshape({-1, 1, 1, 1})));
    query = query.add(lengths->reshape({-1, 1, 1, 1})).sub(queries);
  } else {
    query = query.add(keys - call["key"].size(2));
  }
  if (causal) visible = visible.logical_and(key.le(query));
  if (window.empty()) return visible;
  if (window[0] >= 0) visible = visible.logical_and(key.ge(query.sub(window[0])));
  return window[1] >= 0 ? visible.logical_and(key.le(query.add(window[1]))) : visible;
}

// Bools, or numbers to add.
std::optional<at::Tensor> MaskOf(const Call& call, int64_t keys) {
  std::optional<at::Tensor> visible = Visible(call, keys);
  std::optional<at::Tensor> mask = call.Find("mask");
  if (!visible || !mask) return visible ? visible : mask;
  if (mask->scalar_type() == at::kBool) return mask->logical_and(*visible);
  return at::where(*visible, *mask, -HUGE_VAL);
}

// y, and the scores after each stage.
Tensors StepByStep(const Call& call, const at::Tensor& key, const at::Tensor& value) {
  const int64_t per_group = call.x().size(1) / key.size(1);
  const auto by_head = [&](const at::Tensor& x) {
    return Widened(x).repeat_interleave(per_group, 1);
  };
  const at::Tensor scaled = Widened(call.x()).matmul(by_head(key).mT()).mul(ScaleOf(call));
  const double cap = call.attributes.Real(Attr::kSoftCap);
  const at::Tensor capped = cap > 0 ? scaled.div(cap).tanh().mul(cap) : scaled;
  at::Tensor bias = at::zeros_like(capped);
  if (const std::optional<at::Tensor> mask = MaskOf(call, key.size(2))) {
    bias = mask->scalar_type() == at::kBool ? bias.masked_fill(mask->logical_not(), -HUGE_VAL)
                                            : bias.add(Widened(*mask));
  }
  const at::Tensor masked = capped.add(bias);
  at::Tensor logits = masked;
  if (const std::optional<at::Tensor> sinks = call.Find("sinks")) {
    const at::Tensor column = masked.narrow(3, 0, 1);
    logits = at::cat({masked, Widened(*sinks).reshape({-1, 1, 1}).expand_as(column)}, 3);
  }
  const at::Tensor weights =
      logits.softmax(3).narrow(3, 0, key.size(2)).masked_fill(bias.isneginf().all(3, true), 0);
  return {weights.matmul(by_head(value)), scaled, capped, masked, weights};
}

}  // namespace

Tensors Attention(const Call& call) {
  const Attributes& attributes = call.attributes;
  const bool cached = attributes.Flag(Attr::kCached);
  const at::Tensor key = cached ? at::cat({call["past_key"], call["key"]}, 2) : call["key"];
  const at::Tensor value = cached ? at::cat({call["past_value"], call["value"]}, 2) : call["value"];
  const auto scores = attributes.Chosen<Scores>(Attr::kScores);
  Tensors stages;
  if (scores != Scores::kNone || attributes.Real(Attr::kSoftCap) > 0 || call.Find("sinks")) {
    stages = StepByStep(call, key, value);
  } else {
    const bool only_causal = attributes.Flag(Attr::kCausal) && call.in.size() == 3 &&
                             attributes.List(Attr::kWindow).empty();
    stages = {at::scaled_dot_product_attention(
        call.x(), key, value, only_causal ? std::nullopt : MaskOf(call, key.size(2)),
        /*dropout_p=*/0, only_causal, ScaleOf(call), /*enable_gqa=*/true)};
  }
  Tensors results = {stages[0].to(key.scalar_type())};
  if (attributes.Flag(Attr::kPresent)) results.append_range(std::array{key, value});
  if (scores != Scores::kNone) {
    results.push_back(stages[std::to_underlying(scores)].to(key.scalar_type()));
  }
  return results;
}

Tensors LinearAttention(const Call& call) {
  const at::Tensor query = Widened(call.x()).mul(ScaleOf(call));
  const at::Tensor key = Widened(call["key"]);
  const at::Tensor value = Widened(call["value"]);
  at::Tensor state = Widened(call.Find("state").value_or(
      at::zeros({key.size(0), key.size(2), key.size(3), value.size(3)}, at::kFloat)));
  Tensors outputs;
  for (int64_t t = 0; t < query.size(1); ++t) {
    if (const std::optional<at::Tensor> decay = call.Find("decay")) {
      state = state.mul(Widened(decay->select(1, t)).exp().unsqueeze(3));
    }
    at::Tensor update = value.select(1, t);
    if (const std::optional<at::Tensor> rate = call.Find("rate")) {
      update = update.sub(at::einsum("bgd,bgdv->bgv", {key.select(1, t), state}))
                   .mul(Widened(rate->select(1, t)).unsqueeze(2));
    }
    state = state.add(at::einsum("bgd,bgv->bgdv", {key.select(1, t), update}));
    const at::Tensor by_head = state.repeat_interleave(query.size(2) / key.size(2), 1);
    outputs.push_back(at::einsum("bhd,bhdv->bhv", {query.select(1, t), by_head}));
  }
  const at::ScalarType type = call.x().scalar_type();
  return {at::stack(outputs, 1).to(type), state.to(type)};
}

}  // namespace lockstep::pytorch
