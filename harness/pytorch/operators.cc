#include "harness/pytorch/operators.h"

#include <ATen/Functions.h>

#include <algorithm>
#include <limits>
#include <map>

namespace lockstep::pytorch {
namespace {

struct Call {
  const Tensors& in;
  const Attributes& attributes;
  DType dtype;

  const at::Tensor& x() const { return in[0]; }
  int64_t axis() const { return attributes.Int(Attr::kAxis); }
  bool keep_dims() const { return attributes.Flag(Attr::kKeepDims); }
  std::optional<at::Tensor> Optional(size_t i) const {
    return i < in.size() ? std::optional(in[i]) : std::nullopt;
  }
};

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
  std::iota(leading.begin(), leading.end(), 0);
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

at::Tensor Slice(const Call& call) {
  const Ints& steps = call.attributes.List(Attr::kSteps);
  at::Tensor x = call.x();
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const int64_t step = steps.empty() ? 1 : steps[axis];
    const int64_t size = call.attributes.List(Attr::kSizes)[axis];
    int64_t start = call.attributes.List(Attr::kStarts)[axis];
    if (step < 0) {
      x = x.flip(axis);
      start = x.size(axis) - 1 - start;
    }
    x = x.slice(axis, start, start + size * std::abs(step), std::abs(step));
  }
  return x;
}

at::Tensor Pad(const Call& call) {
  const Ints& pads = call.attributes.List(Attr::kPads);
  const auto mode = call.attributes.Chosen<PadMode>(Attr::kMode);
  at::Tensor x = call.x();
  const int64_t rank = x.dim();
  if (mode == PadMode::kConstant) {
    Ints last_axis_first;
    for (int64_t axis = rank - 1; axis >= 0; --axis) {
      last_axis_first.append_range(std::array{pads[axis], pads[rank + axis]});
    }
    return at::constant_pad_nd(x, last_axis_first, call.in[1].item());
  }
  // PyTorch's own reflecting and replicating pads take only the last axes of some ranks.
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (pads[axis] == 0 && pads[rank + axis] == 0) continue;
    const at::Tensor index = at::arange(-pads[axis], x.size(axis) + pads[rank + axis], at::kLong);
    const at::Tensor edge = index.clamp(0, x.size(axis) - 1);
    x = x.index_select(axis, mode == PadMode::kEdge ? edge : edge.mul(2).sub(index));
  }
  return x;
}

at::Tensor Gather(const Call& call) {
  Shape shape = call.x().sizes().vec();
  const int64_t length = std::max<int64_t>(shape[call.axis()], 1);
  shape.insert_range(shape.erase(shape.begin() + call.axis()), call.in[1].sizes());
  // Wrapping serves negative indices, and picks something for those that are out of range.
  return call.x().index_select(call.axis(), call.in[1].flatten().remainder(length)).reshape(shape);
}

at::Tensor Gelu(const Call& call) {
  const bool tanh =
      call.attributes.Chosen<Approximation>(Attr::kApproximation) == Approximation::kTanh;
  return at::gelu(call.x(), tanh ? "tanh" : "none");
}

at::Tensor LayerNorm(const Call& call) {
  return at::layer_norm(call.x(), call.x().sizes().slice(call.axis()), call.Optional(1),
                        call.Optional(2), call.attributes.Real(Attr::kEpsilon));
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
    {Op::kTanh, Unary(at::tanh)},
    {Op::kErf, Unary(at::erf)},
    {Op::kRelu, Unary(at::relu)},
    {Op::kLeakyRelu, [](const Call& c) { return at::leaky_relu(c.x(), c.attributes.Real(Attr::kAlpha)); }},
    {Op::kSigmoid, Unary(at::sigmoid)},
    {Op::kSilu, Unary(at::silu)},
    {Op::kGelu, Gelu},
    {Op::kAdd, [](const Call& c) { return at::add(c.in[0], c.in[1]); }},
    {Op::kSub, [](const Call& c) { return at::sub(c.in[0], c.in[1]); }},
    {Op::kMul, Binary(at::mul)},
    {Op::kDiv, Binary(at::div)},
    {Op::kPow, Binary(at::pow)},
    {Op::kMaximum, Binary(at::maximum)},
    {Op::kMinimum, Binary(at::minimum)},
    {Op::kClamp, [](const Call& c) { return at::clamp(c.x(), c.Optional(1), c.Optional(2)); }},
    {Op::kNot, Unary(at::bitwise_not)},
    {Op::kAnd, Binary(at::bitwise_and)},
    {Op::kOr, Binary(at::bitwise_or)},
    {Op::kXor, Binary(at::bitwise_xor)},
    {Op::kIsNan, Unary(at::isnan)},
    {Op::kEqual, Binary(at::eq)},
    {Op::kNotEqual, Binary(at::ne)},
    {Op::kLess, Binary(at::lt)},
    {Op::kLessEqual, Binary(at::le)},
    {Op::kGreater, Binary(at::gt)},
    {Op::kGreaterEqual, Binary(at::ge)},
    {Op::kWhere, [](const Call& c) { return at::where(c.in[0], c.in[1], c.in[2]); }},
    {Op::kCast, [](const Call& c) { return Cast(c.x(), c.dtype, c.attributes); }},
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
    {Op::kSoftmax, [](const Call& c) { return at::softmax(c.x(), c.axis()); }},
    {Op::kLogSoftmax, [](const Call& c) { return at::log_softmax(c.x(), c.axis()); }},
    {Op::kLayerNorm, LayerNorm},
    {Op::kMatMul, Binary(at::matmul)},
    {Op::kConv, [](const Call& c) { return Conv(c.in, c.attributes); }},
    {Op::kMaxPool, [](const Call& c) { return MaxPool(c.x(), c.attributes); }},
    {Op::kAvgPool, [](const Call& c) { return AvgPool(c.x(), c.attributes); }},
    {Op::kReshape, [](const Call& c) { return c.x().reshape(c.attributes.List(Attr::kShape)); }},
    {Op::kTranspose, [](const Call& c) { return c.x().permute(c.attributes.List(Attr::kPermutation)); }},
    {Op::kBroadcast, [](const Call& c) { return c.x().expand(c.attributes.List(Attr::kShape)); }},
    {Op::kSlice, Slice},
    {Op::kConcat, [](const Call& c) { return at::cat(c.in, c.axis()); }},
    {Op::kSplit, [](const Call& c) { return c.x().split_with_sizes(c.attributes.List(Attr::kSizes), c.axis()); }},
    {Op::kPad, Pad},
    {Op::kGather, Gather},
  };
  // clang-format on
  return kMappings;
}

// u64 has no wider type. Flipping the top bit gives i64 values in the same order.
Tensors RunOnUInt64Bits(Op op, Tensors operands, const Attributes& attributes) {
  constexpr OpSet kByOrder = {Op::kMaximum,   Op::kMinimum, Op::kClamp,        Op::kLess,
                              Op::kLessEqual, Op::kGreater, Op::kGreaterEqual, Op::kReduceMax,
                              Op::kReduceMin, Op::kArgMax,  Op::kArgMin,       Op::kTopK};
  if (op == Op::kAbs || op == Op::kRelu) return operands;
  if (op == Op::kSign) return {operands[0].ne(0).to(at::kLong)};
  if (!kByOrder.contains(op)) return Mappings().at(op)({operands, attributes, DType::kI64});
  const auto flip = [](at::Tensor& x) { x = x.bitwise_xor(std::numeric_limits<int64_t>::min()); };
  std::ranges::for_each(operands, flip);
  Tensors results = Mappings().at(op)({operands, attributes, DType::kI64});
  const Form form = SpecOf(op).form;
  if (form != Form::kComparison && form != Form::kArgExtremum) flip(results[0]);
  return results;
}

}  // namespace

Tensors RunNode(const Graph& graph, const Node& node, Tensors operands) {
  constexpr DTypeSet kLacking = {DType::kU16, DType::kU32, DType::kU64};
  const DType dtype = graph.DTypeOf(node);
  if (!kLacking.contains(dtype) || node.op == Op::kCast) {
    return Mappings().at(node.op)({operands, node.attributes, dtype});
  }
  for (at::Tensor& operand : operands) {
    if (operand.scalar_type() == ScalarTypeOf(dtype)) operand = ToInt64(operand);
  }
  Tensors results = dtype == DType::kU64
                        ? RunOnUInt64Bits(node.op, std::move(operands), node.attributes)
                        : Mappings().at(node.op)({operands, node.attributes, DType::kI64});
  for (size_t i = 0; i < results.size(); ++i) {
    if (graph.TypeOf(node.results[i]).dtype != dtype) continue;
    results[i] = FromInt64(results[i], ScalarTypeOf(dtype));
  }
  return results;
}

}  // namespace lockstep::pytorch
