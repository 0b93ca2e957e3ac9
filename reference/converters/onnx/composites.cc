// The composites that ONNX has an operator for.
#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>

#include "reference/converters/onnx/emitter.h"
#include "specs/ops/composite.h"

namespace lockstep::onnx_writer {
namespace {

void AddScale(Emitter& e, OnnxAttributes& attrs) {
  if (e.attributes.Real(Attr::kScale) != 0) attrs.emplace_back("scale", e.Real(Attr::kScale));
}

TensorIndex AttentionMask(Emitter& e) {
  if (e["mask"] == kNoTensor || !e.implied()) return e["mask"];
  Shape shape = e.TypeOf(3).shape;
  while (shape.size() > 2 && shape.front() == 1) shape.erase(shape.begin());
  return shape.size() == 4 ? e["mask"] : e.Reshape(e["mask"], shape);
}

OnnxAttributes AttentionAttributes(Emitter& e) {
  const Attributes& own = e.attributes;
  OnnxAttributes attrs;
  AddScale(e, attrs);
  if (own.Flag(Attr::kCausal)) attrs.emplace_back("is_causal", 1);
  if (own.Real(Attr::kSoftCap) != 0) attrs.emplace_back("softcap", e.Real(Attr::kSoftCap));
  if (const Ints& window = own.List(Attr::kWindow); !window.empty()) {
    attrs.emplace_back("left_window_size", window[0]);
    attrs.emplace_back("right_window_size", window[1]);
  }
  if (const auto scores = own.Chosen<Scores>(Attr::kScores); scores > Scores::kScaled) {
    attrs.emplace_back("qk_matmul_output_mode", int64_t{std::to_underlying(scores)} - 1);
  }
  if (e.rare()) attrs.emplace_back("softmax_precision", DType::kF32);
  return attrs;
}

Tensors Attention(Emitter& e, std::string_view op_type) {
  e.Require(e["sinks"] == kNoTensor, "Attention has no sinks");
  e.Require(e.x.dtype != DType::kF64, "Attention takes the root of its scale in f32");
  e.Require(e.opset >= OpsetNeeded(e.graph, e.node), "lengths and windows came later");
  OnnxAttributes attrs = AttentionAttributes(e);
  Tensors inputs = {e.In(0),
                    e.In(1),
                    e.In(2),
                    AttentionMask(e),
                    e["past_key"],
                    e["past_value"],
                    e.Cast(e["lengths"], DType::kI64)};
  const bool merges = e.Uses(Respelling::kOtherLayout);
  if (merges) {
    for (size_t k = 0; k < 3; ++k) inputs[k] = MergeHeads(e, inputs[k], e.TypeOf(k).shape);
    attrs.emplace_back("q_num_heads", e.x.shape[1]);
    attrs.emplace_back("kv_num_heads", e.TypeOf(1).shape[1]);
  }
  const bool wants_present = e.attributes.Flag(Attr::kPresent);
  const bool has_present = wants_present || e.attributes.Flag(Attr::kCached);
  e.Require(!has_present || e["lengths"] == kNoTensor, "lengths exclude a cache");
  const bool has_scores = e.attributes.Chosen<Scores>(Attr::kScores) != Scores::kNone;
  const size_t count = has_scores ? 4 : 1 + (has_present ? 2 : 0);
  Tensors results = e.EmitMany(op_type, inputs, attrs, std::vector<std::optional<DType>>(count));
  if (has_scores && !has_present) e.OmitResults(1, 2);
  if (count > 1 && !wants_present) results.erase(results.begin() + 1, results.begin() + 3);
  if (merges) results[0] = SplitHeads(e, results[0], e.y.shape);
  return results;
}

Tensors RotaryEmbedding(Emitter& e, std::string_view op_type) {
  const int64_t turned = 2 * e.TypeOf(1).shape[1];
  e.Require(turned > 0, "a rotary_embedding_dim of 0 means all");
  Tensors inputs = {e.In(0), e["cos"], e["sin"], e.Cast(e["positions"], DType::kI64)};
  OnnxAttributes attrs = {{"interleaved", int64_t{e.attributes.Flag(Attr::kInterleaved)}}};
  if (turned < e.x.shape[3] || !e.implied()) attrs.emplace_back("rotary_embedding_dim", turned);
  if (e.synonyms()) {
    inputs = {inputs[0], e.Emit("Gather", {inputs[1], inputs[3]}),
              e.Emit("Gather", {inputs[2], inputs[3]})};
  }
  if (!e.Uses(Respelling::kOtherLayout)) return {e.Emit(op_type, inputs, attrs)};
  inputs[0] = MergeHeads(e, inputs[0], e.x.shape);
  attrs.emplace_back("num_heads", e.x.shape[1]);
  return {SplitHeads(e, e.Emit(op_type, inputs, attrs), e.x.shape)};
}

Tensors TensorScatter(Emitter& e, std::string_view op_type) {
  OnnxAttributes attrs = {{"axis", e.Axis(e.axis())}};
  if (e.attributes.Flag(Attr::kCircular)) attrs.emplace_back("mode", "circular");
  return {e.Emit(op_type, {e.In(0), e.In(1), e.Cast(e.In(2), DType::kI64)}, attrs)};
}

Tensors LinearAttention(Emitter& e, std::string_view op_type) {
  const auto packed = [&](std::string_view name) {
    const std::optional<size_t> k = FindOperand(e.node.op, e.attributes, name);
    if (!k) return kNoTensor;
    const Shape& shape = e.TypeOf(*k).shape;
    return e.Reshape(e.In(*k), {shape[0], shape[1], ElementCount(std::span(shape).subspan(2))});
  };
  constexpr std::array kRules = {"linear", "gated", "delta", "gated_delta"};
  const size_t rule =
      (e.attributes.Flag(Attr::kGated) ? 1 : 0) + (e.attributes.Flag(Attr::kDelta) ? 2 : 0);
  OnnxAttributes attrs = {{"q_num_heads", e.x.shape[2]},
                          {"kv_num_heads", e.TypeOf(1).shape[2]},
                          {"update_rule", kRules[rule]}};
  AddScale(e, attrs);
  Tensors results = e.EmitMany(op_type,
                               {packed("query"), packed("key"), packed("value"), e["state"],
                                packed("decay"), packed("rate")},
                               attrs, {std::nullopt, std::nullopt});
  results[0] = e.Reshape(results[0], e.y.shape);
  return results;
}

Tensors CausalConv(Emitter& e, std::string_view op_type) {
  e.Require(e.attributes.List(Attr::kDilations).empty(), "its dilation came with opset 29");
  const Shape& weights = e.TypeOf(1).shape;
  OnnxAttributes attrs;
  if (e.attributes.Flag(Attr::kSilu))
    attrs.emplace_back("activation", e.synonyms() ? "swish" : "silu");
  return e.EmitMany(
      op_type, {e.In(0), e.Reshape(e.In(1), {weights[0], 1, weights[1]}), e["bias"], e["state"]},
      attrs, {std::nullopt, std::nullopt});
}

// The result of an equation that names none: the labels that occur once, in order.
std::string ImpliedResult(const Equation& equation) {
  std::string all(std::from_range, equation.operands | std::views::join);
  std::ranges::sort(all);
  return {std::from_range,
          all | std::views::filter([&](char c) { return std::ranges::count(all, c) == 1; })};
}

Tensors Einsum(Emitter& e, std::string_view op_type) {
  Equation equation = ParseEquation(e.attributes.Text(Attr::kEquation));
  const bool is_implied = e.implied() && equation.result == ImpliedResult(equation);
  const auto leads = [&](const std::string& labels) {
    return !labels.empty() && labels.rfind(equation.result[0]) == 0;
  };
  if (e.synonyms() && !is_implied && leads(equation.result) &&
      std::ranges::all_of(equation.operands, leads)) {
    for (std::string& labels : equation.operands) labels.replace(0, 1, "...");
    equation.result.replace(0, 1, "...");
  }
  std::string text = ToString(equation);
  if (is_implied) text.resize(text.find("->"));
  e.Require(!text.empty(), "its equation would be empty");
  if (!e.rare()) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
  }
  return {e.Emit(op_type, e.operands, {{"equation", text}})};
}

Tensors Dft(Emitter& e, std::string_view op_type) {
  const Shape parts = {ElementCount(std::span(e.x.shape).first(e.x.rank() - 1)), e.x.shape.back(),
                       1};
  Tensors pieces;
  for (TensorIndex operand : e.operands) pieces.push_back(e.Reshape(operand, parts));
  const TensorIndex x = pieces.size() == 1 ? pieces[0] : e.Emit("Concat", pieces, {{"axis", 2}});
  const TensorIndex y =
      e.Emit(op_type, {x}, {{"inverse", int64_t{e.attributes.Flag(Attr::kInverse)}}});
  const auto part = [&](int64_t k) {
    return e.Reshape(e.Emit("Gather", {y, e.Scalar(k)}, {{"axis", 2}}), e.x.shape);
  };
  return {part(0), part(1)};
}

Tensors ByBlocks(Emitter& e, std::string_view op_type) {
  e.Require(e.opset >= std::max<int64_t>(21, e.TypeOf(1).dtype == DType::kF8E8M0 ? 24 : 0),
            "blocks came with opset 21");
  Tensors inputs = e.operands;
  OnnxAttributes attrs;
  if (e.TypeOf(1).element_count() == 1) {
    for (TensorIndex& input : inputs | std::views::drop(1)) input = e.Reshape(input, {});
  } else {
    attrs = {{"axis", e.Axis(e.axis())}, {"block_size", e.attributes.Int(Attr::kBlockSize)}};
  }
  const bool quantizes = e.node.op == Op::kQuantizeBlocks;
  if (quantizes ? inputs.size() < 3 : e.y.dtype != e.TypeOf(1).dtype) {
    attrs.emplace_back("output_dtype", e.y.dtype);
  }
  return {e.Emit(op_type, inputs, attrs, e.y.dtype)};
}

// As ONNX Runtime's quantiser writes it.
Tensors DynamicMatMul(Emitter& e, std::string_view op_type) {
  const Tensors data = QuantizeDynamically(e);
  const TensorIndex sums =
      e.Emit(op_type, {data[0], e.In(1), data[2], e["zero_points"]}, {}, DType::kI32);
  const TensorIndex y =
      e.Emit("Mul", {e.Cast(sums, DType::kF32), e.Emit("Mul", {data[1], e["scales"]})});
  return {e["bias"] == kNoTensor ? y : e.Emit("Add", {y, e["bias"]})};
}

}  // namespace

TensorIndex MergeHeads(Emitter& e, TensorIndex x, const Shape& shape) {
  return e.Reshape(e.Emit("Transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}}),
                   {shape[0], shape[2], shape[1] * shape[3]});
}

TensorIndex SplitHeads(Emitter& e, TensorIndex x, const Shape& shape) {
  return e.Emit("Transpose", {e.Reshape(x, {shape[0], shape[2], shape[1], shape[3]})},
                {{"perm", Ints{0, 2, 1, 3}}});
}

Tensors QuantizeDynamically(Emitter& e) {
  e.Require(e.x.shape.back() < (1 << 15), "the sums might not fit in 32 bits");
  return e.EmitMany("DynamicQuantizeLinear", {e.In(0)}, {}, {DType::kU8, DType::kF32, DType::kU8});
}

std::span<const Row> CompositeLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kAttention}, "Attention", Attention},
      {{kRotaryEmbedding}, "RotaryEmbedding", RotaryEmbedding},
      {{kTensorScatter}, "TensorScatter", TensorScatter},
      {{kLinearAttention}, "LinearAttention", LinearAttention},
      {{kCausalConv}, "CausalConvWithState", CausalConv},
      {{kEinsum}, "Einsum", Einsum},
      {{kDft}, "DFT", Dft},
      {{kQuantizeBlocks}, "QuantizeLinear", ByBlocks},
      {{kDequantizeBlocks}, "DequantizeLinear", ByBlocks},
      {{kDynamicMatMul}, "MatMulInteger", DynamicMatMul},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
