// Every composite, declared once.
#include <algorithm>

#include "specs/ops/composites/decompositions.h"

namespace lockstep {
namespace {

struct CompositeRow {
  Op op;
  std::string_view name;
  DTypeSet dtypes;
  std::string_view definition;
  // Beside the flags that give an operand or a result, which are off by default.
  std::vector<AttributeUse> attributes;
  Composite composite;
  Traits traits = {Trait::kInexactOnIntegers};
};

std::vector<CompositeRow> CompositeRows() {
  using namespace composites;
  using enum Content;
  using enum DType;
  constexpr DTypeSet kUpToF32 = kHalves | DTypeSet{kF32};
  constexpr DTypeSet kBytes = {kI8, kU8};
  constexpr DTypeSet kSmallIntegers = kTwoBitIntegers | kFourBitIntegers | kBytes;
  constexpr DTypeSet kBlockCodes = kSmallIntegers | (kMinifloats - DTypeSet{kF8E8M0});
  const AttributeUse scale = {Attr::kScale, 0.0};
  const AttributeUse epsilon = {Attr::kEpsilon, 1e-12};
  const AttributeUse block_size = {Attr::kBlockSize};
  const std::vector<ResultSpec> one = {{"y"}};
  const std::vector<ResultSpec> with_state = {{"y"}, {"next_state"}};
  const std::vector<ResultSpec> with_sum = {{"y"}, {"sum", Attr::kSum}};
  const AttributeUse direction = {Attr::kDirection, Direction::kForward};
  const AttributeUse clip = {Attr::kClip, 0.0};
  const std::vector<OperandSpec> recurrent = {{"x", "TBI"},
                                              {"weights", "NGHI"},
                                              {"recurrent", "NGHP"},
                                              {"bias", "NGH", Attr::kBiased},
                                              {"recurrent_bias", "NGH", Attr::kBiased},
                                              {"lengths", "B", Attr::kLengths, kIndices, {}, 'U'},
                                              {"state", "NBP", Attr::kCached}};
  std::vector<OperandSpec> with_cell = recurrent;
  with_cell.insert(with_cell.end(), {{"cell", "NBH", Attr::kCached},
                                     {"peepholes", "NZH", Attr::kPeepholes},
                                     {"projection", "NPH", Attr::kProjected}});

  // clang-format off
  return {
    {Op::kAttention, "attention", kFloats,
     "softmax(scale * query * key' + mask) * value, as ONNX defines it from its release 1.23 on. "
     "The past comes before the new keys and values, T in all. Query head h reads key head "
     "h / (H / G). A scale of 0 means 1 / sqrt(D). A soft_cap c makes a score s into "
     "c * tanh(s / c), before any mask. A bool mask is true where a query may attend. Query i "
     "stands at p = i + P, or with lengths at i + length - S; keys from the length on are hidden. "
     "If causal, it sees no key past p. A window [left, right] shows it those from p - left to "
     "p + right, where -1 means no limit. A row with no key gives zeros. A sink is one more score, "
     "of a key whose value is 0. Unspecified next to a query, key or value that is not finite.",
     {scale, {Attr::kCausal, false}, {Attr::kSoftCap, 0.0}, {Attr::kWindow, Ints{}},
      {Attr::kScores, Scores::kNone}},
     {{{"query", "BHSD"}, {"key", "BGLD"}, {"value", "BGLV"},
       {"mask", "bhsT", Attr::kMasked, kMask},
       {"past_key", "BGPD", Attr::kCached}, {"past_value", "BGPV", Attr::kCached},
       {"lengths", "B", Attr::kLengths, kIndices, {}, 'U'},
       {"sinks", "H", Attr::kSinks}},
      {{"y"}, {"present_key", Attr::kPresent}, {"present_value", Attr::kPresent},
       {"scores", Attr::kScores}},
      Attention, AttentionSizes}},
    {Op::kRotaryEmbedding, "rotary_embedding", kUpToF32,
     "Turns R pairs (a, b) of each row of x into (a * cos - b * sin, a * sin + b * cos), with the "
     "tables' rows at its position. Pair k is elements k and k + R, or 2k and 2k + 1 if "
     "interleaved. Elements from 2R on are copied.",
     {{Attr::kInterleaved, false}},
     {{{"x", "BHSD"}, {"cos", "MR"}, {"sin", "MR"}, {"positions", "BS", {}, kIndices, {}, 'M'}},
      one, RotaryEmbedding}, {}},
    {Op::kTensorScatter, "tensor_scatter", kFloats | (kIntegers - kPacked),
     "The cache, in which the update replaces S rows along axis, from each batch's start on. They "
     "must fit, unless circular lets them wrap round.",
     {{Attr::kAxis}, {Attr::kCircular, false}},
     {{{"cache", "B*T+"}, {"update", "B*S+"}, {"starts", "B", {}, kIndices, {}, 'U'}},
      one, TensorScatter, TensorScatterSizes}, {}},
    {Op::kLinearAttention, "linear_attention", kUpToF32,
     "For each of up to 1,024 tokens, in f32: the state, which starts at 0 unless one is given, is "
     "multiplied by exp(decay); u is the value, or with a rate, rate * (value - key * state); the "
     "outer product of the key and u is added to the state; and y is scale * query * state. Heads "
     "and scale are as for attention.",
     {scale},
     {{{"query", "BTHD"}, {"key", "BTGD"}, {"value", "BTGV"}, {"state", "BGDV", Attr::kCached},
       {"decay", "BTGd", Attr::kGated}, {"rate", "BTg", Attr::kDelta}},
      with_state, LinearAttention}},
    {Op::kCausalConv, "causal_conv", kUpToF32,
     "Correlates each channel with its own K weights, over the state and then x, and may apply "
     "silu. The state is the H = (K - 1) * dilation samples before x, and 0 unless one is given.",
     {{Attr::kDilations, Ints{}}, {Attr::kSilu, false}},
     {{{"x", "BCL"}, {"weights", "CK"}, {"bias", "C", Attr::kBiased},
       {"state", "BCH", Attr::kCached}},
      with_state, CausalConv, CausalConvSizes}, {}},
    {Op::kEinsum, "einsum", kFloats | DTypeSet{kI32, kI64},
     "The product of the operands, summed in any order over the labels that the result lacks. An "
     "equation such as BIK,BKJ->BIJ has a capital for each axis. A label twice in one operand "
     "takes a diagonal. Integers wrap. Unspecified where a partial product may overflow.",
     {{Attr::kEquation}},
     {{}, one, Einsum}},
    {Op::kDft, "dft", kFloats,
     "The discrete Fourier transform along the last axis, of at most 2,048 samples. The inverse "
     "divides by N. Its error is relative to the largest result, as that of a fast transform is.",
     {{Attr::kInverse, false}},
     {{{"real", "*N"}, {"imaginary", "*N", Attr::kComplex}}, {{"real"}, {"imaginary"}}, Dft}},

    {Op::kQuantizeBlocks, "quantize_blocks", kUpToF32,
     "x / scale, to the nearest code with ties to even, plus the zero point, saturated. Along "
     "axis, each block_size elements share a scale and a zero point; the last of the C blocks may "
     "be short. Unspecified where the quotient is not finite.",
     {{Attr::kAxis}, block_size, {Attr::kTo}},
     {{{"x", "*K+"}, {"scales", "*C+", {}, kScales},
       {"zero_points", "*C+", Attr::kZeroPoints, kZeroPoints}},
      one, QuantizeBlocks, BlockSizes}, {Trait::kStepped}},
    {Op::kDequantizeBlocks, "dequantize_blocks", kBlockCodes,
     "(code - zero_point) * scale, with the blocks of quantize_blocks. The result has the dtype of "
     "the scales, or f32 for f8e8m0.",
     {{Attr::kAxis}, block_size},
     {{{"codes", "*K+", {}, kCodes}, {"scales", "*C+", {}, kScales, kUpToF32 | DTypeSet{kF8E8M0}},
       {"zero_points", "*C+", Attr::kZeroPoints, kZeroPoints}},
      one, DequantizeBlocks, BlockSizes}, {}},
    {Op::kBlockMatMul, "block_matmul", kUpToF32,
     "x times the transposed weights, which are dequantised in blocks along K, plus the bias. "
     "With rounds_data, each row of x may be rounded to 8 bits first. Unspecified for a row that "
     "is not finite.",
     {block_size, {Attr::kRoundsData, false}},
     {{{"x", "*K"}, {"codes", "NK", {}, kCodes, kSmallIntegers}, {"scales", "NC", {}, kScales},
       {"zero_points", "NC", Attr::kZeroPoints, kZeroPoints, kUpToF32},
       {"bias", "N", Attr::kBiased}},
      one, BlockMatMul, BlockSizes}},
    {Op::kBlockGather, "block_gather", kFourBitIntegers | kBytes,
     "The rows of a table that the indices pick, dequantised in blocks along K.",
     {block_size},
     {{{"codes", "MK", {}, kCodes}, {"scales", "MC", {}, kScales, kUpToF32},
       {"indices", "*", {}, kIndices, {}, 'M'},
       {"zero_points", "MC", Attr::kZeroPoints, kZeroPoints}},
      one, BlockGather, BlockSizes}, {}},
    {Op::kDynamicMatMul, "dynamic_matmul", {kF32},
     "Quantises all of x to u8, over its own range and 0. Then multiplies it by the dequantised "
     "weights, and adds the bias. Unspecified unless x is finite.",
     {},
     {{{"x", "*K"}, {"codes", "KN", {}, kCodes, kBytes}, {"scales", "n", {}, kScales},
       {"zero_points", "n", Attr::kZeroPoints, kZeroPoints}, {"bias", "N", Attr::kBiased}},
      one, DynamicMatMul}, {Trait::kStepped, Trait::kInexactOnIntegers}},

    {Op::kSkipLayerNorm, "skip_layer_norm", kUpToF32,
     "layer_norm, over the last axis, of the sum x + skip + bias in any order.",
     {epsilon},
     {{{"x", "BSD"}, {"skip", "bSD"}, {"scale", "D"}, {"shift", "D", Attr::kShifted},
       {"bias", "D", Attr::kBiased}},
      with_sum, SkipNorm}},
    {Op::kSkipRmsNorm, "skip_rms_norm", kUpToF32, "The same with rms_norm.",
     {epsilon},
     {{{"x", "BSD"}, {"skip", "bSD"}, {"scale", "D"}, {"bias", "D", Attr::kBiased}},
      with_sum, SkipNorm}},
    {Op::kEmbedLayerNorm, "embed_layer_norm", kUpToF32,
     "layer_norm of the sum, in any order, of one row of each table.",
     {epsilon},
     {{{"words", "VD"}, {"word_ids", "BS", {}, kIndices, {}, 'V'},
       {"places", "MD"}, {"place_ids", "BS", {}, kIndices, {}, 'M'},
       {"scale", "D"}, {"shift", "D"},
       {"segments", "ZD", Attr::kSegments}, {"segment_ids", "BS", Attr::kSegments, kIndices, {}, 'Z'}},
      with_sum, EmbedLayerNorm}},
    {Op::kBiasGelu, "bias_gelu", kUpToF32, "gelu(x + bias).",
     {{Attr::kApproximation, Approximation::kNone}},
     {{{"x", "*D"}, {"bias", "D"}}, one, BiasGelu}},
    {Op::kQuickGelu, "quick_gelu", kUpToF32, "x * sigmoid(alpha * x).",
     {{Attr::kAlpha, 1.702}},
     {{{"x", "*"}}, one, QuickGelu}},

    {Op::kRnn, "rnn", {kF32, kF64},
     "For each of T steps, h = tanh(a), or relu(a). Here and below, a gate's sum a is "
     "x * weights' + h * recurrent' plus both biases, in any order, and within +-clip unless that "
     "is 0. h starts at 0 unless a state is given. There are N directions, and y is "
     "[T, N, B, P]. A row ends at its length, and y is 0 from there on; the last state of a row of "
     "length 0 is unspecified. So is all that follows from an operand beyond 2^24.",
     {direction, clip, {Attr::kRelu, false}},
     {recurrent, with_state, Recurrent, RecurrentSizes<1>}},
    {Op::kGru, "gru", {kF32, kF64},
     "The gates are z, r and n. z and r are sigmoids of their sums. n is tanh of its sum, with "
     "r * h for h; or if resets_after, with the recurrent product and its bias multiplied by r. "
     "Then h = (1 - z) * n + z * h.",
     {direction, clip, {Attr::kResetsAfter, false}},
     {recurrent, with_state, Recurrent, RecurrentSizes<3>}},
    {Op::kLstm, "lstm", {kF32, kF64},
     "The gates are i, o, f and g: sigmoids of their sums, but tanh for g. c = f * c + i * g, "
     "within +-cell_clip unless that is 0, and h = o * tanh(c), times the transposed projection. "
     "Peepholes add their product with c to the sums of i, o and f; o sees the new c. coupling "
     "names a gate that is 1 less the other of f and i.",
     {direction, clip, {Attr::kCellClip, 0.0}, {Attr::kCoupling, Coupling::kNone}},
     {with_cell, {{"y"}, {"next_state"}, {"next_cell"}}, Recurrent, RecurrentSizes<4>}},
  };
  // clang-format on
}

}  // namespace

std::vector<OpSpec> CompositeOperators() {
  static const std::vector<CompositeRow> kRows = CompositeRows();
  std::vector<OpSpec> specs;
  for (const auto& [op, name, dtypes, definition, attributes, composite, traits] : kRows) {
    OpSpec& spec = specs.emplace_back(op, name, Form::kComposite, traits, dtypes, definition);
    spec.attributes = attributes;
    spec.composite = &composite;
    const auto add_flag = [&](std::optional<Attr> flag) {
      if (flag && !std::ranges::contains(spec.attributes, *flag, &AttributeUse::attr)) {
        spec.attributes.emplace_back(*flag, false);
      }
    };
    for (const OperandSpec& operand : composite.operands) add_flag(operand.given_by);
    for (const ResultSpec& result : composite.results) add_flag(result.given_by);
  }
  return specs;
}

}  // namespace lockstep
