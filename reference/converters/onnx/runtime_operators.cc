// ONNX Runtime's own operators on floats, for Respelling::kRuntimeOperators.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "reference/converters/common/constants.h"
#include "reference/converters/onnx/emitter.h"
#include "specs/ops/composite.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

UnsupportedReason CheckF32OrF16(const NodeView& v) {
  return Unless((v.x.dtype == DType::kF32 || v.x.dtype == DType::kF16) && !v.x.quantization &&
                    v.x.element_count() > 0 && v.y.element_count() > 0,
                "ONNX Runtime's operator takes f32 and f16");
}

// What they give for a row that has no key is not defined, so a mask must not be able to make one.
bool IsPlainAttention(const NodeView& v) {
  const Attributes& attributes = v.attributes;
  if (CheckF32OrF16(v) || attributes.Flag(Attr::kLengths) ||
      attributes.Chosen<Scores>(Attr::kScores) != Scores::kNone) {
    return false;
  }
  if (!attributes.Flag(Attr::kMasked)) return true;
  const Tensor* mask = v.ConstantOf(3);
  return mask != nullptr && mask->dtype() != DType::kBool &&
         std::ranges::all_of(ReadScalars<double>(*mask),
                             [](double x) { return std::abs(x) <= 1e4; });
}

bool IsCausalOverItself(const NodeView& v) {
  return v.attributes.Flag(Attr::kCausal) && v.x.shape[2] == v.TypeOf(1).shape[2];
}

int64_t PastLength(const NodeView& v) {
  const std::optional<size_t> k = FindOperand(v.node.op, v.attributes, "past_key");
  return k ? v.TypeOf(*k).shape[2] : 0;
}

// It has a row for each query.
TensorIndex AttentionBias(Emitter& e) {
  if (e["mask"] == kNoTensor || e.TypeOf(3).shape[2] == e.x.shape[2]) return e["mask"];
  return e.Emit("Expand", {e["mask"], e.List({e.x.shape[2], 1})});
}

UnsupportedReason CheckGroupQuery(const NodeView& v) {
  const bool is_one_prompt = v.x.shape[0] == 1 || v.x.shape[2] == 1 || PastLength(v) == 0;
  return Unless(IsPlainAttention(v) && IsCausalOverItself(v) && is_one_prompt &&
                    (v.synonym() % 2 == 0 || v.x.shape[1] != v.TypeOf(1).shape[1]),
                "GroupQueryAttention is causal");
}

// Its heads have one size, a multiple of 8. Zeros that fill them up change nothing.
Tensors GroupQueryAttention(Emitter& e, std::string_view op_type) {
  const int64_t depth = e.x.shape[3];
  const int64_t width = (std::max(depth, e.y.shape[3]) + 7) / 8 * 8;
  const auto padded = [&](std::string_view name, bool merges) {
    const std::optional<size_t> k = FindOperand(e.node.op, e.attributes, name);
    if (!k) return kNoTensor;
    Shape shape = e.TypeOf(*k).shape;
    const int64_t more = width - std::exchange(shape[3], width);
    const TensorIndex x =
        more == 0 ? e.In(*k) : e.Emit("Pad", {e.In(*k), e.List({0, 0, 0, 0, 0, 0, 0, more})});
    return merges ? MergeHeads(e, x, shape) : x;
  };
  const int64_t total = PastLength(e) + e.x.shape[2];
  Tensors inputs = {padded("query", true),
                    padded("key", true),
                    padded("value", true),
                    padded("past_key", false),
                    padded("past_value", false),
                    e.Filled(DType::kI32, {e.x.shape[0]}, static_cast<double>(total - 1)),
                    e.Filled(DType::kI32, {}, static_cast<double>(total)),
                    kNoTensor,
                    kNoTensor,
                    kNoTensor,
                    AttentionBias(e),
                    e["sinks"]};
  if (e.Uses(Respelling::kOtherLayout)) {
    inputs[0] = e.Emit("Concat", {inputs[0], inputs[1], inputs[2]}, {{"axis", 2}});
    inputs[1] = inputs[2] = kNoTensor;
  }
  const double scale = e.attributes.Real(Attr::kScale);
  OnnxAttributes attrs = {{"num_heads", e.x.shape[1]},
                          {"kv_num_heads", e.TypeOf(1).shape[1]},
                          {"softcap", e.Real(Attr::kSoftCap)}};
  if (scale != 0 || width != depth) {
    attrs.emplace_back("scale", static_cast<float>(scale != 0 ? scale : 1 / std::sqrt(depth)));
  }
  if (const Ints& window = e.attributes.List(Attr::kWindow); !window.empty() && window[0] >= 0) {
    attrs.emplace_back("local_window_size", window[0] + 1);
  }
  Tensors results = e.EmitMany(op_type, inputs, attrs, std::vector<std::optional<DType>>(3));
  results[0] = SplitHeads(e, results[0], {e.x.shape[0], e.x.shape[1], e.x.shape[2], width});
  results.resize(e.node.results.size());
  for (auto [result, type] : std::views::zip(results, e.ResultTypes())) {
    if (type.shape[3] == width) continue;
    result = e.Emit("Slice", {result, e.List({0}), e.List({type.shape[3]}), e.List({3})});
  }
  return results;
}

UnsupportedReason CheckMultiHead(const NodeView& v) {
  const Attributes& attributes = v.attributes;
  return Unless(IsPlainAttention(v) && v.x.shape[1] == v.TypeOf(1).shape[1] &&
                    (!attributes.Flag(Attr::kCausal) || IsCausalOverItself(v)) &&
                    attributes.Real(Attr::kSoftCap) == 0 && !attributes.Flag(Attr::kSinks) &&
                    attributes.List(Attr::kWindow).empty() &&
                    (v.x.shape[3] == v.y.shape[3] ||
                     (!attributes.Flag(Attr::kCached) && !attributes.Flag(Attr::kPresent))),
                "MultiHeadAttention has neither groups, caps, sinks nor windows");
}

// By default it hides a later key with -10000, which a large score outweighs.
Tensors MultiHeadAttention(Emitter& e, std::string_view op_type) {
  const bool has_present = e.attributes.Flag(Attr::kCached) || e.attributes.Flag(Attr::kPresent);
  Tensors inputs = {e.In(0),   e.In(1),          e.In(2),       kNoTensor,
                    kNoTensor, AttentionBias(e), e["past_key"], e["past_value"]};
  const size_t merged = e.Uses(Respelling::kOtherLayout) && !has_present ? 1 : 3;
  for (size_t k = 0; k < merged; ++k) inputs[k] = MergeHeads(e, inputs[k], e.TypeOf(k).shape);
  OnnxAttributes attrs = {{"num_heads", e.x.shape[1]}};
  if (e.attributes.Real(Attr::kScale) != 0) attrs.emplace_back("scale", e.Real(Attr::kScale));
  if (e.attributes.Flag(Attr::kCausal)) {
    attrs.emplace_back("unidirectional", 1);
    attrs.emplace_back("mask_filter_value", -HUGE_VALF);
  }
  Tensors results =
      e.EmitMany(op_type, inputs, attrs, std::vector<std::optional<DType>>(has_present ? 3 : 1));
  results[0] = SplitHeads(e, results[0], e.y.shape);
  results.resize(e.node.results.size());
  return results;
}

Tensors RuntimeRotaryEmbedding(Emitter& e, std::string_view op_type) {
  const int64_t turned = 2 * e.TypeOf(1).shape[1];
  e.Require(turned > 0, "a rotary_embedding_dim of 0 means all");
  const bool merges = e.Uses(Respelling::kOtherLayout);
  const TensorIndex y = e.Emit(op_type,
                               {merges ? MergeHeads(e, e.In(0), e.x.shape) : e.In(0),
                                e.Cast(e["positions"], DType::kI64), e["cos"], e["sin"]},
                               {{"interleaved", int64_t{e.attributes.Flag(Attr::kInterleaved)}},
                                {"num_heads", e.x.shape[1]},
                                {"rotary_embedding_dim", turned}});
  return {merges ? SplitHeads(e, y, e.x.shape) : y};
}

Tensors SkipNorm(Emitter& e, std::string_view op_type) {
  Tensors inputs = {e.In(0), e["skip"], e["scale"], e["bias"]};
  if (e.node.op == Op::kSkipLayerNorm) inputs.insert(inputs.begin() + 3, e["shift"]);
  const OnnxAttributes attrs = {{"epsilon", e.Real(Attr::kEpsilon)}};
  if (!e.attributes.Flag(Attr::kSum)) return {e.Emit(op_type, inputs, attrs)};
  const Tensors results = e.EmitMany(op_type, inputs, attrs, std::vector<std::optional<DType>>(4));
  e.OmitResults(1, 2);
  return {results[0], results[3]};
}

Tensors EmbedLayerNorm(Emitter& e, std::string_view op_type) {
  const auto ids = [&](std::string_view name) { return e.Cast(e[name], DType::kI32); };
  const Tensors inputs = {ids("word_ids"), ids("segment_ids"), e["words"],
                          e["places"],     e["segments"],      e["scale"],
                          e["shift"],      kNoTensor,          ids("place_ids")};
  std::vector<std::optional<DType>> dtypes = {e.x.dtype, DType::kI32};
  if (e.attributes.Flag(Attr::kSum)) dtypes.emplace_back(e.x.dtype);
  // It refuses more tokens than the table has places, whatever the ids are.
  e.Require(e.y.shape[1] <= e.TypeOf(2).shape[0], "it has more tokens than places");
  e.RequireSizes(e["words"]);
  Tensors results = e.EmitMany(op_type, inputs, {{"epsilon", e.Real(Attr::kEpsilon)}}, dtypes);
  results.erase(results.begin() + 1);
  return results;
}

Tensors RuntimeGelu(Emitter& e, std::string_view op_type) {
  const bool exact =
      e.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kNone;
  return {e.Emit(exact ? op_type : "com.microsoft.FastGelu", e.operands)};
}

Tensors QuickGelu(Emitter& e, std::string_view op_type) {
  const float alpha = e.node.op == Op::kSilu ? 1 : e.Real(Attr::kAlpha);
  return {e.Emit(op_type, e.operands, {{"alpha", alpha}})};
}

Tensors SimplifiedNorm(Emitter& e, std::string_view op_type) {
  e.Require(e.operands.size() == 2, "it needs a scale");
  return {e.Emit(op_type, e.operands,
                 {{"axis", e.Axis(e.axis())}, {"epsilon", e.Real(Attr::kEpsilon)}})};
}

UnsupportedReason CheckFusedMatMul(const NodeView& v) {
  return CheckF32OrF16(v).or_else([&] {
    return Unless(v.operand_count() == 2 && v.TypeOf(1).dtype == v.x.dtype, "it has no bias");
  });
}

// Each operand is given so that the operator must undo something.
Tensors FusedMatMul(Emitter& e, std::string_view op_type) {
  constexpr std::array<std::string_view, 2> kTransposes = {"transA", "transB"};
  constexpr std::array<std::string_view, 2> kBatchMoves = {"transBatchA", "transBatchB"};
  const bool moves_batch = e.rare() && e.x.rank() > 2 && e.x.rank() == e.TypeOf(1).rank();
  OnnxAttributes attrs;
  for (size_t k = 0; k < 2; ++k) {
    const int64_t rank = e.TypeOf(k).rank();
    if (k == 0 ? e.Uses(Respelling::kOtherLayout) : !e.implied()) {
      e.operands[k] =
          e.Emit("Transpose", {e.In(k)}, {{"perm", MovingAxis(rank, rank - 1, rank - 2)}});
      attrs.emplace_back(kTransposes[k], 1);
    }
    if (!moves_batch) continue;
    e.operands[k] = e.Emit("Transpose", {e.In(k)}, {{"perm", MovingAxis(rank, rank - 2, 0)}});
    attrs.emplace_back(kBatchMoves[k], 1);
  }
  if (e.synonyms()) {
    e.operands[0] = e.Emit("Neg", {e.In(0)});
    attrs.emplace_back("alpha", -1.0F);
  }
  return {e.Emit(op_type, e.operands, attrs)};
}

}  // namespace

std::span<const Row> RuntimeLowerings() {
  using enum Op;
  constexpr Respelling kOwn = Respelling::kRuntimeOperators;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kAttention},
       "com.microsoft.GroupQueryAttention",
       GroupQueryAttention,
       CheckGroupQuery,
       kOwn},
      {{kAttention}, "com.microsoft.MultiHeadAttention", MultiHeadAttention, CheckMultiHead, kOwn},
      {{kRotaryEmbedding},
       "com.microsoft.RotaryEmbedding",
       RuntimeRotaryEmbedding,
       CheckF32OrF16,
       kOwn},
      {{kSkipLayerNorm}, "com.microsoft.SkipLayerNormalization", SkipNorm, CheckF32OrF16, kOwn},
      {{kSkipRmsNorm},
       "com.microsoft.SkipSimplifiedLayerNormalization",
       SkipNorm,
       CheckF32OrF16,
       kOwn},
      {{kEmbedLayerNorm},
       "com.microsoft.EmbedLayerNormalization",
       EmbedLayerNorm,
       CheckF32OrF16,
       kOwn},
      {{kRmsNorm}, ".SimplifiedLayerNormalization", SimplifiedNorm, CheckF32OrF16, kOwn},
      {{kGelu}, "com.microsoft.Gelu", RuntimeGelu, CheckF32OrF16, kOwn},
      {{kBiasGelu}, "com.microsoft.BiasGelu", RuntimeGelu, CheckF32OrF16, kOwn},
      {{kSilu, kQuickGelu}, "com.microsoft.QuickGelu", QuickGelu, CheckF32OrF16, kOwn},
      {{kMatMul}, "com.microsoft.FusedMatMul", FusedMatMul, CheckFusedMatMul, kOwn},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
