// One row for each operator.
#include "harness/targets/pytorch/operators.h"

#include <ATen/Functions.h>

#include <algorithm>
#include <map>

namespace lockstep::pytorch {
namespace {

// PyTorch reads an empty list of axes as all of them, so there a new axis is reduced instead.
at::Tensor Reduce(const Call& call, auto reduce) {
  const Ints& axes = call.attributes.List(Attr::kAxes);
  if (axes.empty()) return reduce(call.x().unsqueeze(0), Ints{0}, false);
  return reduce(call.x(), axes, call.keep_dims());
}

at::Tensor Sum(const at::Tensor& x, const Ints& axes, bool keep) {
  return at::sum(x, axes, keep, x.scalar_type());
}

at::Tensor Mean(const at::Tensor& x, const Ints& axes, bool keep) {
  return at::mean(x, axes, keep);
}

// prod takes one axis, so the others are folded into it.
at::Tensor Product(const at::Tensor& x, const Ints& axes, bool keep) {
  Ints leading(axes.size());
  std::ranges::iota(leading, 0);
  at::Tensor product =
      at::prod(x.movedim(axes, leading).flatten(0, leading.back()), 0, false, x.scalar_type());
  if (!keep) return product;
  for (int64_t axis : axes) product = product.unsqueeze(axis);
  return product;
}

// at::topk leaves the order of equal elements open.
Tensors TopK(const Call& call) {
  const auto [values, indices] =
      at::sort(call.x(), /*stable=*/true, call.axis(), !call.attributes.Flag(Attr::kSmallest));
  const int64_t k = call.attributes.Int(Attr::kK);
  return {values.narrow(call.axis(), 0, k), indices.narrow(call.axis(), 0, k)};
}

at::Tensor Gelu(const Call& call) {
  const bool tanh =
      call.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kTanh;
  return at::gelu(call.x(), tanh ? "tanh" : "none");
}

at::Tensor CumSum(const Call& call) {
  const int64_t axis = call.axis();
  const auto reversed = [&](const at::Tensor& x) {
    return call.attributes.Flag(Attr::kReverse) ? x.flip(axis) : x;
  };
  at::Tensor x = reversed(call.x());
  if (call.attributes.Flag(Attr::kExclusive) && x.size(axis) > 0) {
    x = at::cat({at::zeros_like(x.narrow(axis, 0, 1)), x.narrow(axis, 0, x.size(axis) - 1)}, axis);
  }
  return reversed(at::cumsum(x, axis, x.scalar_type()));
}

at::Tensor HardSigmoid(const Call& call) {
  const double alpha = call.attributes.Real(Attr::kAlpha);
  const double beta = call.attributes.Real(Attr::kBeta);
  if (alpha == 1.0 / 6 && beta == 0.5) return at::hardsigmoid(call.x());
  return Widened(call.x()).mul(alpha).add(beta).clamp(0, 1).to(call.x().scalar_type());
}

// The default threshold, above which it gives x itself, is too low for f64.
at::Tensor Softplus(const Call& call) { return at::softplus(call.x(), 1, 40); }

// addmm rounds only once, but takes plain matrices.
at::Tensor MatMul(const Call& call) {
  const at::Tensor& weights = call.in[1];
  if (call.in.size() == 2) return at::matmul(call.x(), weights);
  if (call.x().dim() == 2 && weights.dim() == 2) return at::addmm(call.in[2], call.x(), weights);
  return at::matmul(Widened(call.x()), Widened(weights)).add(call.in[2]).to(call.x().scalar_type());
}

class Mapping {
 public:
  // From a function of the call that returns one tensor or several.
  template <class Function>
  Mapping(Function function) : run_([=](const Call& call) { return Tensors{function(call)}; }) {}
  Tensors operator()(const Call& call) const { return run_(call); }

 private:
  std::function<Tensors(const Call&)> run_;
};

Mapping Unary(at::Tensor (*function)(const at::Tensor&)) {
  return [=](const Call& call) { return function(call.x()); };
}

Mapping Binary(at::Tensor (*function)(const at::Tensor&, const at::Tensor&)) {
  return [=](const Call& call) { return function(call.in[0], call.in[1]); };
}

const std::map<Op, Mapping>& Mappings() {
  // clang-format off
  static const std::map<Op, Mapping> kMappings = {
    {Op::kNeg, Unary(at::neg)},
    {Op::kAbs, Unary(at::abs)},
    {Op::kSign, Unary(at::sign)},
    {Op::kRound, Unary(at::round)},
    {Op::kFloor, Unary(at::floor)},
    {Op::kCeil, Unary(at::ceil)},
    {Op::kTrunc, Unary(at::trunc)},
    {Op::kReciprocal, Unary(at::reciprocal)},
    {Op::kSqrt, Unary(at::sqrt)},
    {Op::kRsqrt, Unary(at::rsqrt)},
    {Op::kExp, Unary(at::exp)},
    {Op::kLog, Unary(at::log)},
    {Op::kSin, Unary(at::sin)},
    {Op::kCos, Unary(at::cos)},
    {Op::kAtan, Unary(at::atan)},
    {Op::kTanh, Unary(at::tanh)},
    {Op::kErf, Unary(at::erf)},
    {Op::kRelu, Unary(at::relu)},
    {Op::kLeakyRelu, [](const Call& c) { return at::leaky_relu(c.x(), c.attributes.Real(Attr::kAlpha)); }},
    {Op::kSigmoid, Unary(at::sigmoid)},
    {Op::kSilu, Unary(at::silu)},
    {Op::kGelu, Gelu},
    {Op::kPrelu, Binary(at::_prelu_kernel)},
    {Op::kElu, [](const Call& c) { return at::elu(c.x(), c.attributes.Real(Attr::kAlpha)); }},
    {Op::kHardSigmoid, HardSigmoid},
    {Op::kHardSwish, Unary(at::hardswish)},
    {Op::kSoftplus, Softplus},
    {Op::kAdd, [](const Call& c) { return at::add(c.in[0], c.in[1]); }},
    {Op::kSub, [](const Call& c) { return at::sub(c.in[0], c.in[1]); }},
    {Op::kMul, Binary(at::mul)},
    {Op::kDiv, Binary(at::div)},
    {Op::kTruncDiv, [](const Call& c) { return at::div(c.in[0], c.in[1], "trunc"); }},
    {Op::kFloorDiv, Binary(at::floor_divide)},
    {Op::kFmod, Binary(at::fmod)},
    {Op::kRemainder, Binary(at::remainder)},
    {Op::kAtan2, Binary(at::atan2)},
    {Op::kPow, Binary(at::pow)},
    {Op::kMaximum, Binary(at::maximum)},
    {Op::kMinimum, Binary(at::minimum)},
    {Op::kClamp, [](const Call& c) { return at::clamp(c.x(), c.Optional(1), c.Optional(2)); }},
    {Op::kNot, Unary(at::bitwise_not)},
    {Op::kAnd, Binary(at::bitwise_and)},
    {Op::kOr, Binary(at::bitwise_or)},
    {Op::kXor, Binary(at::bitwise_xor)},
    {Op::kShiftLeft, Binary(at::bitwise_left_shift)},
    {Op::kShiftRight, Binary(at::bitwise_right_shift)},
    {Op::kIsNan, Unary(at::isnan)},
    {Op::kEqual, Binary(at::eq)},
    {Op::kNotEqual, Binary(at::ne)},
    {Op::kLess, Binary(at::lt)},
    {Op::kLessEqual, Binary(at::le)},
    {Op::kGreater, Binary(at::gt)},
    {Op::kGreaterEqual, Binary(at::ge)},
    {Op::kWhere, [](const Call& c) { return at::where(c.in[0], c.in[1], c.in[2]); }},
    {Op::kCast, Cast},
    {Op::kReinterpret, Unary(at::alias)},
    {Op::kReal, Unary(at::real)},
    {Op::kImag, Unary(at::imag)},
    {Op::kComplex, Binary(at::complex)},
    {Op::kReduceSum, [](const Call& c) { return Reduce(c, Sum); }},
    {Op::kReduceMean, [](const Call& c) { return Reduce(c, Mean); }},
    {Op::kReduceProd, [](const Call& c) { return Reduce(c, Product); }},
    {Op::kReduceMax, [](const Call& c) { return Reduce(c, at::amax); }},
    {Op::kReduceMin, [](const Call& c) { return Reduce(c, at::amin); }},
    {Op::kArgMax, [](const Call& c) { return at::argmax(c.x(), c.axis(), c.keep_dims()); }},
    {Op::kArgMin, [](const Call& c) { return at::argmin(c.x(), c.axis(), c.keep_dims()); }},
    {Op::kTopK, TopK},
    {Op::kCumSum, CumSum},
    {Op::kSoftmax, [](const Call& c) { return at::softmax(c.x(), c.axis()); }},
    {Op::kLogSoftmax, [](const Call& c) { return at::log_softmax(c.x(), c.axis()); }},
    {Op::kLayerNorm, LayerNorm},
    {Op::kGroupNorm, GroupNorm},
    {Op::kInstanceNorm, GroupNorm},
    {Op::kBatchNorm, BatchNorm},
    {Op::kRmsNorm, RmsNorm},
    {Op::kL2Norm, L2Norm},
    {Op::kLocalResponseNorm, LocalResponseNorm},
    {Op::kMatMul, MatMul},
    {Op::kConv, Conv},
    {Op::kConvTranspose, ConvTranspose},
    {Op::kMaxPool, MaxPool},
    {Op::kAvgPool, AvgPool},
    {Op::kResizeNearest, ResizeNearest},
    {Op::kResizeLinear, ResizeLinear},
    {Op::kReshape, [](const Call& c) { return c.x().reshape(c.attributes.List(Attr::kShape)); }},
    {Op::kTranspose, [](const Call& c) { return c.x().permute(c.attributes.List(Attr::kPermutation)); }},
    {Op::kBroadcast, [](const Call& c) { return c.x().expand(c.attributes.List(Attr::kShape)); }},
    {Op::kSlice, Slice},
    {Op::kConcat, [](const Call& c) { return at::cat(c.in, c.axis()); }},
    {Op::kSplit, [](const Call& c) { return c.x().split_with_sizes(c.attributes.List(Attr::kSizes), c.axis()); }},
    {Op::kPad, Pad},
    {Op::kSpaceToDepth, FromSpace},
    {Op::kSpaceToBatch, FromSpace},
    {Op::kDepthToSpace, ToSpace},
    {Op::kBatchToSpace, ToSpace},
    {Op::kGather, Gather},
    {Op::kGatherElements, GatherElements},
    {Op::kGatherNd, GatherNd},
    {Op::kScatterElements, ScatterElements},
    {Op::kScatterNd, ScatterNd},
  };
  // clang-format on
  return kMappings;
}

}  // namespace

Tensors RunPlain(const Call& call) {
  return IsComposite(call.op) ? RunComposite(call) : Mappings().at(call.op)(call);
}

}  // namespace lockstep::pytorch
