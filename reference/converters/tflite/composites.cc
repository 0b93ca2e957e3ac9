// Weights in blocks, the composites of Google's exporters, and Circle's rotary embedding. Any other
// composite is written as its decomposition.
#include <algorithm>
#include <cmath>

#include "reference/converters/tflite/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::tflite {
namespace {

// The codes are operand `codes`, and their scales come next.
UnsupportedReason CheckBlocks(const NodeView& v, size_t codes) {
  const Tensor* scales = v.ConstantOf(codes + 1);
  const int64_t block = v.attributes.Int(Attr::kBlockSize);
  if (!v.ConstantOf(codes) || !scales) return "weights in blocks are constants";
  if (v.TypeOf(codes).dtype != DType::kI4 || v.attributes.Flag(Attr::kZeroPoints)) {
    return "weights in blocks are i4, with no zero points";
  }
  if (v.TypeOf(codes).element_count() == 0 || v.TypeOf(codes).shape[1] % block != 0 ||
      block % 32 != 0) {
    return "blocks are whole, and multiples of 32";
  }
  const auto is_half = [](double scale) { return RoundToFloat(scale, DType::kF16) == scale; };
  return Unless(
      v.y.dtype == DType::kF32 && std::ranges::all_of(ReadScalars<double>(*scales), is_half),
      "blocks have scales of f16, and give f32");
}

Blocks BlocksOf(const Emitter& e, size_t scales) {
  return {
      MakeTensor({DType::kF16, e.TypeOf(scales).shape}, ReadScalars<double>(*e.ConstantOf(scales))),
      static_cast<int32_t>(e.attributes.Int(Attr::kBlockSize))};
}

UnsupportedReason CheckBlockProduct(const NodeView& v) {
  if (!v.attributes.Flag(Attr::kRoundsData)) return "FULLY_CONNECTED rounds its data to 8 bits";
  return CheckBlocks(v, 1);
}

Tensors BlockProduct(const Emitter& e) {
  constexpr int32_t kVersion = 12;
  const int64_t depth = e.x.shape.back();
  const int64_t rows = e.x.element_count() / depth;
  const Options table = OptionsOf(wire::CreateFullyConnectedOptions, e.activation,
                                  wire::WeightsFormat::DEFAULT, false, false);
  const TensorIndex bias = e.attributes.Flag(Attr::kBiased) ? e.operands.back() : kNoTensor;
  const TensorIndex product =
      e.Add({e.code, table, kVersion, BlocksOf(e, 2)},
            {e.Reshape(e.In(0), {rows, depth}), e.Constant(*e.ConstantOf(1)), bias},
            e.y.WithShape({rows, e.y.shape.back()}));
  return {e.Reshape(product, e.y.shape)};
}

UnsupportedReason CheckBlockLookup(const NodeView& v) { return CheckBlocks(v, 0); }

Tensors BlockLookup(const Emitter& e) {
  constexpr int32_t kVersion = 4;
  const int64_t count = e.TypeOf(2).element_count();
  TensorIndex indices = e.Reshape(e.In(2), {count});
  if (e.TypeOf(2).dtype != DType::kI32) indices = e.Cast(indices, DType::kI32);
  const TensorIndex rows =
      e.Add({e.code, {}, kVersion, BlocksOf(e, 1)}, {indices, e.Constant(*e.ConstantOf(0))},
            e.y.WithShape({count, e.x.shape.back()}));
  return {e.Reshape(rows, e.y.shape)};
}

// The decomposition is `graph` in the format's own operators.
TensorIndex AddComposite(const Emitter& e, std::string name,
                         std::map<std::string, float> attributes, const Graph& graph,
                         Tensors inputs) {
  WriteOptions plain = e.options;
  plain.spelling = {};
  const Operator op = {.code = e.code,
                       .composite = Composite{std::move(name), std::move(attributes)},
                       .subgraphs = {Lower(graph, e.variant, plain)}};
  return e.Add(op, std::move(inputs), graph.TypeOf(graph.outputs().front()));
}

// A mask may hide all the keys of a row, and the name does not say what that gives.
UnsupportedReason CheckAttention(const NodeView& v) {
  return Unless(v.operand_count() == 3 && v.node.results.size() == 1 &&
                    v.TypeOf(1).element_count() > 0 && v.attributes.List(Attr::kWindow).empty(),
                "odml.scaled_dot_product_attention has only a query, a key and a value");
}

// With no mask, an exporter's decomposition is causal and XNNPACK's kernel is not. So there is one.
Tensors Attention(const Emitter& e) {
  const Ints tokens_first = {0, 2, 1, 3};
  const int64_t keys = e.TypeOf(1).shape[2];
  const TensorType mask_type = {DType::kF32, {1, 1, e.x.shape[2], keys}};
  std::vector<double> mask(mask_type.element_count());
  for (int64_t i = 0; e.attributes.Flag(Attr::kCausal) && i < std::ssize(mask); ++i) {
    if (i % keys > i / keys) mask[i] = -HUGE_VAL;
  }
  GraphBuilder body;
  std::vector<ValueId> operands;
  Tensors inputs;
  const auto swapped = [&](ValueId x) {
    return body.Add(Op::kTranspose, {x}, {{Attr::kPermutation, tokens_first}});
  };
  for (TensorIndex operand : e.operands) {
    inputs.push_back(e.model.Transposed(operand, tokens_first));
    operands.push_back(swapped(body.AddInput(e.TypeAt(inputs.back()))));
  }
  inputs.push_back(e.Constant(MakeTensor(mask_type, mask)));
  operands.push_back(body.AddInput(mask_type));
  Attributes attributes = e.attributes;
  attributes.Set(Attr::kCausal, false);
  attributes.Set(Attr::kMasked, true);
  const ValueId y = swapped(body.Add(Op::kAttention, operands, attributes));

  const double scale = e.attributes.Real(Attr::kScale);
  std::map<std::string, float> named = {
      {"scale", static_cast<float>(scale == 0 ? 1 / std::sqrt(e.x.shape[3]) : scale)}};
  if (const double cap = e.attributes.Real(Attr::kSoftCap); cap != 0)
    named["logit_cap"] = static_cast<float>(cap);
  return {e.model.Transposed(AddComposite(e, "odml.scaled_dot_product_attention", named,
                                          std::move(body).Build({y}), inputs),
                             tokens_first)};
}

UnsupportedReason CheckOdmlRmsNorm(const NodeView& v) {
  return Unless(v.operand_count() == 2 && v.axis() == v.x.rank() - 1,
                "odml.rms_norm has weights, and takes the last axis");
}

Tensors OdmlRmsNorm(const Emitter& e) {
  GraphBuilder body;
  const ValueId y =
      body.Add(Op::kRmsNorm, {body.AddInput(e.x), body.AddInput(e.TypeOf(1))}, e.attributes);
  return {AddComposite(e, "odml.rms_norm",
                       {{"epsilon", static_cast<float>(e.attributes.Real(Attr::kEpsilon))}},
                       std::move(body).Build({y}), e.operands)};
}

// ONE's kernel reads one row of each table.
UnsupportedReason CheckRope(const NodeView& v) {
  return Unless(!v.attributes.Flag(Attr::kInterleaved) &&
                    v.x.shape[3] == 2 * v.TypeOf(1).shape[1] && v.TypeOf(3).element_count() == 1,
                "ROPE turns the two halves of a row, at one position");
}

// Its tables are as long as a row, and the sines come first.
Tensors Rope(const Emitter& e) {
  const int64_t size = e.x.shape[3];
  const auto table = [&](size_t k) {
    const TensorType half = {DType::kF32, {1, 1, size / 2}};
    const TensorIndex row =
        e.Add({Code::GATHER, OptionsOf(wire::CreateGatherOptions, 0, 0)}, {e.In(k), e.In(3)}, half);
    const Options last_axis =
        OptionsOf(wire::CreateConcatenationOptions, 2, wire::Activation::NONE);
    return e.Reshape(
        e.Add({Code::CONCATENATION, last_axis}, {row, row}, half.WithShape({1, 1, size})),
        {1, 1, 1, size});
  };
  return e.Emit({e.In(0), table(2), table(1)},
                OptionsOf(wire::CreateRoPEOptions, wire::RoPEMode::GPT_NEOX));
}

}  // namespace

std::span<const Row> CompositeLowerings() {
  using enum Code;
  using enum Op;
  constexpr Respelling kOwn = Respelling::kRuntimeOperators;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kBlockMatMul}, FULLY_CONNECTED, BlockProduct, CheckBlockProduct},
      {{kBlockGather}, EMBEDDING_LOOKUP, BlockLookup, CheckBlockLookup},
      {{kRotaryEmbedding}, ROPE, Rope, CheckRope},
      {{kAttention}, STABLEHLO_COMPOSITE, Attention, CheckAttention, kOwn},
      {{kRmsNorm}, STABLEHLO_COMPOSITE, OdmlRmsNorm, CheckOdmlRmsNorm, kOwn},
  });
  return kLowerings;
}

}  // namespace lockstep::tflite
