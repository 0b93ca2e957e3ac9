// Quantisation whose scales are operands: by blocks, or fitted to the data as it comes.
#include <algorithm>
#include <ranges>

#include "specs/ops/composites/decompositions.h"

namespace lockstep::composites {
namespace {

// An element of a row moves by at most half of a step of 1/127 of the row's largest. The rest
// covers computing its place among the steps in f32, as in reference/kernels/dynamic_range.cc.
constexpr double kShareOfEightBits = (1 + 0x1p-10) / 254;

// A scale or a zero point for each element along the axis.
Expr ForEachElement(Decomposition& d, Expr by_block, int64_t axis) {
  if (d.sizes()['C'] == 1) return by_block;
  const int64_t block = d.attributes().Int(Attr::kBlockSize);
  const Expr blocks = d.Constant({DType::kI32, {d.sizes()['K']}}, [block](int64_t i) {
    const int64_t index = i / block;
    return static_cast<double>(index);
  });
  return by_block(Op::kGather, {blocks}, {{Attr::kAxis, axis}});
}

// `pick` takes the part of each operand that is wanted. Codes less zero points are exact in any
// float.
Expr Dequantized(Decomposition& d, int64_t axis, auto pick) {
  const DType dtype = d["scales"].dtype() == DType::kF8E8M0 ? DType::kF32 : d["scales"].dtype();
  Expr steps = pick(d["codes"].As(DType::kF32));
  if (d.Flag(Attr::kZeroPoints)) {
    steps = steps - ForEachElement(d, pick(d["zero_points"].As(DType::kF32)), axis);
  }
  return (steps * ForEachElement(d, pick(d["scales"].As(DType::kF32)), axis)).As(dtype);
}

// x [..., K] times weights [K, N], with the leading axes as one.
Expr RowsTimes(Decomposition& d, Expr x, const std::vector<Expr>& weights_and_bias) {
  Shape shape = x.shape();
  const int64_t rows = ElementCount(std::span(shape).first(shape.size() - 1));
  shape.back() = d.sizes()['N'];
  return x.Reshaped({rows, d.sizes()['K']})(Op::kMatMul, weights_and_bias).Reshaped(shape);
}

}  // namespace

void BlockSizes(Sizes& sizes, const Attributes& attributes) {
  const int64_t block = attributes.Int(Attr::kBlockSize);
  Require(block > 0, rule::kComposite, "block_size is {}", block);
  sizes.Set('C', (sizes['K'] + block - 1) / block);
}

void QuantizeBlocks(Decomposition& d) {
  const int64_t axis = d.attributes().Int(Attr::kAxis);
  const DType to = d.attributes().Type(Attr::kTo);
  Require(SpecOf(Op::kDequantizeBlocks).dtypes.contains(to), rule::kComposite,
          "there are no codes of {}", to);
  Expr steps =
      (d["x"] / ForEachElement(d, d["scales"], axis)).Allowing({.limit = LargestOf(d.dtype())});
  if (kIntegers.contains(to)) steps = steps(Op::kRound).As(DType::kF32);
  if (d.Flag(Attr::kZeroPoints)) {
    steps = steps + ForEachElement(d, d["zero_points"].As(DType::kF32), axis);
  }
  d.Return(steps.As(to, Overflow::kSaturate));
}

void DequantizeBlocks(Decomposition& d) {
  d.Return(Dequantized(d, d.attributes().Int(Attr::kAxis), std::identity()));
}

void BlockGather(Decomposition& d) {
  const Expr indices = d["indices"];
  d.Return(Dequantized(d, indices.rank(), [&](Expr table) {
    return table(Op::kGather, {indices}, {{Attr::kAxis, 0}});
  }));
}

// A kernel may sum x * code over a block, take away zero_point * sum(x), and only then scale. So
// the codes and the zero points have that sum's error before they cancel. It may also hold signed
// codes as unsigned ones, with a zero point in the middle.
void BlockMatMul(Decomposition& d) {
  const auto depth = static_cast<double>(std::max<int64_t>(d.sizes()['K'], 1));
  const double in_block =
      std::min(static_cast<double>(d.attributes().Int(Attr::kBlockSize)), depth);
  const auto summed = [&](Expr x) { return x.Allowing({.sum_roundings = in_block + 4}); };
  const Expr codes = d["codes"].As(DType::kF32);
  const auto middle = static_cast<double>(1 << (BitsOf(d["codes"].dtype()) - 1));
  Expr steps = summed(codes + codes.Number(middle)) - summed(codes.Number(middle));
  if (d.Flag(Attr::kZeroPoints)) {
    steps = steps - ForEachElement(d, summed(d["zero_points"].As(DType::kF32)), 1);
  }
  const Expr scales = d["scales"].Allowing({.limit = LargestOf(d.dtype()) / 512}).As(DType::kF32);
  const Expr weights = (steps * ForEachElement(d, scales, 1))
                           .As(d.dtype())
                           .Allowing({.roundings = 2, .underflows = 1});

  const Expr x = d["x"].Allowing(
      {.underflows = d.Flag(Attr::kRoundsData) ? 256.0 : 0,
       .share_of_row = d.Flag(Attr::kRoundsData) ? kShareOfEightBits : 0,
       .limit = std::min(LargestOf(d.dtype()), LargestSumOf(d.dtype()) / (512 * depth))});
  std::vector<Expr> others = {weights.Transposed({1, 0})};
  if (d.Flag(Attr::kBiased)) others.push_back(d["bias"]);
  // A scale times a block's step may underflow before it meets an integer sum.
  const double underflows = d.dtype() == DType::kF32 ? depth * 255 * 128 : 0;
  d.Return(RowsTimes(d, x, others).Allowing({.underflows = underflows}));
}

void DynamicMatMul(Decomposition& d) {
  const Expr x = d["x"].Allowing({.limit = 0x1p100});
  const Ints axes(std::from_range, std::views::iota(int64_t{0}, x.rank()));
  const Expr low = x.Reduced(Op::kReduceMin, axes)(Op::kMinimum, {x.Number(0)});
  const Expr high = x.Reduced(Op::kReduceMax, axes)(Op::kMaximum, {x.Number(0)});
  // Either quotient may be a product with a reciprocal.
  const Allowance of_quotient = {.roundings = 2, .underflows = 1};
  const Expr step = low(Op::kLess, {high})(
      Op::kWhere, {((high - low) / x.Number(255)).Allowing(of_quotient), x.Number(1)});
  const auto in_steps = [&](Expr y) { return (y / step).Allowing(of_quotient)(Op::kRound); };
  const Expr lowest = in_steps(low);
  const Expr steps = in_steps(x)(Op::kClamp, {lowest, lowest + x.Number(255)});

  Expr weights = d["codes"].As(DType::kF32);
  if (d.Flag(Attr::kZeroPoints)) weights = weights - d["zero_points"].As(DType::kF32);
  const Expr factor = (step * d["scales"].Allowing({.limit = 0x1p10})).Allowing(of_quotient);
  const Expr y =
      (RowsTimes(d, steps, {weights}) * factor).Allowing({.roundings = 2, .underflows = 1 << 10});
  d.Return(d.Flag(Attr::kBiased) ? y + d["bias"] : y);
}

}  // namespace lockstep::composites
