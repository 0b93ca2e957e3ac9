#include <ATen/Functions.h>

#include <map>

#include "harness/targets/pytorch/operators.h"
#include "specs/types/number_format.h"

namespace lockstep::pytorch {
namespace {

at::Tensor AsData(const Call& call, const at::Tensor& y) { return y.to(call.x().scalar_type()); }

Tensors RotaryEmbedding(const Call& call) {
  const at::Tensor x = Widened(call.x());
  const int64_t pairs = call["cos"].size(1);
  const auto rows = [&](std::string_view table) {
    return Widened(call[table]).index({call["positions"].to(at::kLong)}).unsqueeze(1);
  };
  const bool interleaved = call.attributes.Flag(Attr::kInterleaved);
  const int64_t pair_axis = interleaved ? 4 : 3;
  const Tensors halves = x.narrow(3, 0, 2 * pairs)
                             .unflatten(3, interleaved ? Ints{pairs, 2} : Ints{2, pairs})
                             .unbind(pair_axis);
  const at::Tensor turned = at::stack({halves[0].mul(rows("cos")).sub(halves[1].mul(rows("sin"))),
                                       halves[0].mul(rows("sin")).add(halves[1].mul(rows("cos")))},
                                      pair_axis);
  return {AsData(call, at::cat({turned.flatten(3), x.slice(3, 2 * pairs)}, 3))};
}

Tensors TensorScatter(const Call& call) {
  const int64_t axis = call.axis();
  const at::Tensor update = call["update"];
  const at::Tensor cache = call.x().clone();
  for (int64_t batch = 0; batch < cache.size(0); ++batch) {
    const at::Tensor rows = at::arange(update.size(axis), at::kLong)
                                .add(call["starts"][batch].item<int64_t>())
                                .remainder(cache.size(axis));
    cache[batch].index_copy_(axis - 1, rows, update[batch]);
  }
  return {cache};
}

Tensors CausalConv(const Call& call) {
  const Ints& dilations = call.attributes.List(Attr::kDilations);
  const int64_t dilation = dilations.empty() ? 1 : dilations[0];
  const at::Tensor weights = call["weights"];
  const int64_t history = (weights.size(1) - 1) * dilation;
  const at::Tensor samples = call.Find("state") ? at::cat({call["state"], call.x()}, 2)
                                                : at::constant_pad_nd(call.x(), {history, 0});
  const at::Tensor y = at::conv1d(Widened(samples), Widened(weights).unsqueeze(1),
                                  call.Find("bias").transform(Widened), at::IntArrayRef(1),
                                  at::IntArrayRef(0), at::IntArrayRef(dilation), weights.size(0));
  return {AsData(call, call.attributes.Flag(Attr::kSilu) ? at::silu(y) : y),
          samples.narrow(2, call.x().size(2), history)};
}

// PyTorch sums i32 in i64.
Tensors Einsum(const Call& call) {
  Tensors operands = call.in;
  for (at::Tensor& x : operands) x = call.dtype == DType::kI32 ? x.to(at::kLong) : x;
  return {AsData(call, at::einsum(call.attributes.Text(Attr::kEquation), operands))};
}

Tensors Dft(const Call& call) {
  const at::Tensor real = Widened(call.x());
  if (real.numel() == 0) return {call.x(), call.x()};
  const at::Tensor x =
      call.Find("imaginary") ? at::complex(real, Widened(call["imaginary"])) : real;
  const at::Tensor y =
      (call.attributes.Flag(Attr::kInverse) ? at::fft_ifft(x) : at::fft_fft(x)).resolve_conj();
  return {AsData(call, at::real(y)), AsData(call, at::imag(y))};
}

// The operand in f32, with each block's entry repeated for its elements. 0 if it is absent.
at::Tensor ByElement(const Call& call, std::string_view name, int64_t axis, int64_t length) {
  const std::optional<at::Tensor> by_block = call.Find(name);
  if (!by_block) return at::zeros({}, at::kFloat);
  const int64_t block = std::min(call.attributes.Int(Attr::kBlockSize), length);
  return by_block->to(at::kFloat).repeat_interleave(block, axis).narrow(axis, 0, length);
}

Tensors QuantizeBlocks(const Call& call) {
  const int64_t length = call.x().size(call.axis());
  const DType to = call.attributes.Type(Attr::kTo);
  const at::Tensor steps = Widened(call.x()).div(ByElement(call, "scales", call.axis(), length));
  if (kMinifloats.contains(to)) return {ToMinifloat(steps, to, true, Rounding::kCeil)};
  return {steps.round()
              .nan_to_num(0)
              .add(ByElement(call, "zero_points", call.axis(), length))
              .clamp(LowestInteger(to), static_cast<int64_t>(HighestInteger(to)))
              .to(ScalarTypeOf(to))};
}

at::Tensor WeightsInF32(const Call& call, int64_t axis) {
  const at::Tensor codes = call["codes"].to(at::kFloat);
  return codes.sub(ByElement(call, "zero_points", axis, codes.size(axis)))
      .mul(ByElement(call, "scales", axis, codes.size(axis)));
}

at::Tensor AsScales(const Call& call, const at::Tensor& y) {
  const at::ScalarType type = call["scales"].scalar_type();
  return type == at::kFloat8_e8m0fnu ? y : y.to(type);
}

Tensors DequantizeBlocks(const Call& call) {
  return {AsScales(call, WeightsInF32(call, call.axis()))};
}

Tensors BlockGather(const Call& call) {
  return {AsScales(call, at::embedding(WeightsInF32(call, 1), call["indices"]))};
}

// Where it may round the data it does, so that the allowance for that is tested.
Tensors BlockMatMul(const Call& call) {
  at::Tensor x = Widened(call.x());
  if (call.attributes.Flag(Attr::kRoundsData) && x.numel() > 0) x = RoundedRows(x, false);
  return {AsData(call, at::linear(x, WeightsInF32(call, 1), call.Find("bias").transform(Widened)))};
}

Tensors DynamicMatMul(const Call& call) {
  const at::Tensor& x = call.x();
  const at::Tensor low = x.min().clamp_max(0);
  const at::Tensor high = x.max().clamp_min(0);
  const at::Tensor step = high.sub(low).div(255).masked_fill(high.eq(low), 1);
  const at::Tensor zero = low.neg().div(step).round();
  const at::Tensor steps = x.div(step).round().add(zero).clamp(0, 255).sub(zero);
  at::Tensor weights = call["codes"].to(at::kDouble);
  if (const auto zero_points = call.Find("zero_points")) weights = weights.sub(*zero_points);
  const at::Tensor y =
      steps.to(at::kDouble).matmul(weights).to(at::kFloat).mul(step.mul(call["scales"]));
  return {call.Find("bias") ? y.add(call["bias"]) : y};
}

Tensors NormOf(const Call& call, const at::Tensor& sum) {
  const at::Tensor scale = call["scale"];
  Tensors results = {
      call.op == Op::kSkipRmsNorm
          ? at::rms_norm(sum, scale.sizes(), scale, call.epsilon())
          : at::layer_norm(sum, scale.sizes(), scale, call.Find("shift"), call.epsilon())};
  if (call.attributes.Flag(Attr::kSum)) results.push_back(sum);
  return results;
}

// The three terms are added in another order than the decomposition's.
Tensors SkipNorm(const Call& call) {
  const std::optional<at::Tensor> bias = call.Find("bias");
  return NormOf(call, call.x().add(bias ? call["skip"].add(*bias) : call["skip"]));
}

Tensors EmbedLayerNorm(const Call& call) {
  at::Tensor others = at::embedding(call["places"], call["place_ids"]);
  if (call.Find("segments"))
    others = others.add(at::embedding(call["segments"], call["segment_ids"]));
  return NormOf(call, at::embedding(call.x(), call["word_ids"]).add(others));
}

Tensors BiasGelu(const Call& call) {
  const at::Tensor sum = Widened(call.x()).add(Widened(call["bias"]));
  const bool exact =
      call.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kNone;
  return {AsData(call, at::gelu(sum, exact ? "none" : "tanh"))};
}

Tensors QuickGelu(const Call& call) {
  const at::Tensor x = Widened(call.x());
  return {AsData(call, x.mul(x.mul(call.attributes.Real(Attr::kAlpha)).sigmoid()))};
}

}  // namespace

Tensors RunComposite(const Call& call) {
  static const std::map<Op, Tensors (*)(const Call&)> kComposites = {
      {Op::kAttention, Attention},
      {Op::kRotaryEmbedding, RotaryEmbedding},
      {Op::kTensorScatter, TensorScatter},
      {Op::kLinearAttention, LinearAttention},
      {Op::kCausalConv, CausalConv},
      {Op::kEinsum, Einsum},
      {Op::kDft, Dft},
      {Op::kQuantizeBlocks, QuantizeBlocks},
      {Op::kDequantizeBlocks, DequantizeBlocks},
      {Op::kBlockMatMul, BlockMatMul},
      {Op::kBlockGather, BlockGather},
      {Op::kDynamicMatMul, DynamicMatMul},
      {Op::kSkipLayerNorm, SkipNorm},
      {Op::kSkipRmsNorm, SkipNorm},
      {Op::kEmbedLayerNorm, EmbedLayerNorm},
      {Op::kBiasGelu, BiasGelu},
      {Op::kQuickGelu, QuickGelu},
      {Op::kRnn, Recurrent},
      {Op::kGru, Recurrent},
      {Op::kLstm, Recurrent},
  };
  return kComposites.at(call.op)(call);
}

}  // namespace lockstep::pytorch
