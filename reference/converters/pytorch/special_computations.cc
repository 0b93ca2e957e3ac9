// The special cases of nodes that compute.
#include <algorithm>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/special_cases.h"

namespace lockstep::torchscript {
namespace {

Code Column(const Code& tensor) { return Torch("reshape", tensor, Ints{-1, 1}); }
Code Flat(const Code& tensor) { return Torch("reshape", tensor, Ints{-1}); }
Code Spread(const Emitter& e, size_t i) { return Torch("expand", e.operand(i), e.y.shape); }
Code Zeros(const Emitter& e, const Shape& shape) { return Torch("new_zeros", e.self, shape); }
Code Ones(const Emitter& e, const Shape& shape) { return Torch("new_ones", e.self, shape); }
Code Eye(const Emitter& e, int64_t n) { return Torch("eye", n, Keyword("dtype", e.x.dtype)); }

// One step of a recurrent layer with one feature, whose batch is all the elements.
Code OneStepOf(Emitter& e, const std::string& layer, const Code& x, const Code& state,
               const Code& weights) {
  const Code no_feedback = Torch("zeros_like", weights);
  if (e.Uses(Respelling::kImpliedSizes))
    return Torch(layer + "_cell", x, state, weights, no_feedback);
  const bool batch_first = e.Uses(Respelling::kOtherLayout);
  return e.Unpack(
      Torch(layer, Torch("unsqueeze", x, batch_first ? 1 : 0), Torch("unsqueeze", state, 0),
            std::vector{weights, no_feedback}, false, 1, 0.0, false, false, batch_first),
      2)[0];
}

Code AsPlainRnn(Emitter& e) {
  return OneStepOf(e, e.node.op == Op::kRelu ? "rnn_relu" : "rnn_tanh", Column(e.self),
                   Zeros(e, {e.x.element_count(), 1}), Ones(e, {1, 1}));
}

// The second gate of a GRU or an LSTM is a sigmoid that scales the state, which here is 1. The
// operand is clamped, since an infinity times the other gates' weights of 0 would be NaN.
Code AsGate(Emitter& e, int64_t gates) {
  const Code x = e.Let(Column(Torch("clamp", e.self, -1000, 1000)));
  const Code state = e.Let(Torch("ones_like", x));
  const Code weights = e.Let(Torch("narrow", Eye(e, gates), 1, 1, 1));
  if (gates == 3) return OneStepOf(e, "gru", x, state, weights);
  return e.Unpack(
      Torch("lstm_cell", x, std::vector{state, state}, weights, Torch("zeros_like", weights)),
      2)[1];
}

Code AsGlu(Emitter& e) {
  const Code gated = e.node.op == Op::kSilu ? e.self : Torch("ones_like", e.self);
  return Torch("glu", Torch("cat", std::vector{Flat(gated), Flat(e.self)}), 0);
}

// The zero point is also the lowest quantised value, so negative numbers become 0.
Code AsFakeQuantization(Emitter& e) {
  const Code real = Torch("to", e.self, DType::kF32);
  return Torch("to", Torch("fake_quantize_per_tensor_affine", real, 0.5, 3, 3, 1 << 17), e.x.dtype);
}

// Subtracts each row's maximum. Then no row is all -inf, for which attention would give zeros.
Code ShiftedRows(Emitter& e) {
  const Code rows = e.Let(AsRows(e, e.self, e.x.shape));
  return e.Let(Torch("sub", rows, Torch("amax", rows, Ints{1}, true)));
}

// The scores come from the keys or from the mask. The values are an identity matrix, so the result
// is the attention weights. Each row is one head, which two queries may share.
Code AsAttention(Emitter& e) {
  const Code rows = ShiftedRows(e);
  const int64_t length = e.x.shape[e.axis()];
  const int64_t heads = e.x.element_count() / length;
  const bool masks = e.Uses(Respelling::kOtherLayout);
  const int64_t group = !masks && e.Uses(Respelling::kImpliedSizes) ? 2 : 1;
  const Code keys = Torch("unsqueeze", rows, 2);
  const Code weights =
      Torch("scaled_dot_product_attention", Ones(e, {group * heads, 1, 1}),
            masks ? Torch("zeros_like", keys) : keys,
            Torch("expand", Eye(e, length), Ints{heads, -1, -1}),
            masks ? Torch("unsqueeze", rows, 1) : "None", Keyword("enable_gqa", group > 1));
  // A row's largest score is 0 or NaN. PyTorch takes a row of NaN for a masked one, and gives
  // zeros.
  const Code zero_or_nan = Torch("unsqueeze", Torch("amax", rows, Ints{1}, true), 2);
  return FromRows(e,
                  Torch("add", Torch("slice", weights, 0, group - 1, "None", group), zero_or_nan));
}

Code AsWeightsOfOneHead(Emitter& e) {
  const Code keys = e.Let(Torch("unsqueeze", ShiftedRows(e), 2));
  const Code ones = e.Let(Torch("ones_like", keys));
  const Code weights =
      e.Unpack(Torch("_native_multi_head_attention", ones, keys, ones, 1, 1, Ones(e, {3, 1}),
                     Zeros(e, {3}), Ones(e, {1, 1}), Zeros(e, {1})),
               2)[1];
  return FromRows(e, Torch("select", weights, 1, 0));
}

Code LessLogSumExp(Emitter& e) {
  const Code rows = ShiftedRows(e);
  return FromRows(e, Torch("sub", rows, Torch("logsumexp", rows, Ints{1}, true)));
}

Code SumsOfTriangle(Emitter& e) {
  const int64_t length = e.x.shape[e.axis()];
  const Code squares =
      Torch("expand", Torch("unsqueeze", AsRows(e, e.self, e.x.shape), 1), Ints{-1, length, -1});
  return FromRows(
      e, Torch("sum", Torch("tril", squares), Ints{2}, false, Keyword("dtype", e.x.dtype)));
}

const Ints& AxesOf(const Emitter& e) { return e.attributes.List(Attr::kAxes); }

Code AsOneBag(Emitter& e) {
  const int64_t rows = e.x.shape.front();
  const Code table = Torch("contiguous", Torch("reshape", e.self, Ints{rows, -1}));
  const Code offsets = Torch("zeros", Ints{1}, Keyword("dtype", DType::kI64));
  const int mode = e.node.op == Op::kReduceSum ? 0 : 1;
  return e.Unpack(Torch("embedding_bag", table, Torch("arange", rows), offsets, false, mode), 4)[0];
}

// The pool's windows overlap, which does not change a maximum.
Code AfterAdaptivePool(Emitter& e) {
  const int64_t axis = AxesOf(e).front();
  const int64_t length = e.x.shape[axis];
  const Code rows = Torch("reshape", Torch("movedim", e.self, axis, -1), Ints{-1, length});
  const Code pool = Torch("adaptive_max_pool1d", rows, Ints{std::min<int64_t>(length, 3)});
  return Torch("amax", e.Unpack(pool, 2)[0], Ints{1});
}

// With a beta of 0, not even a NaN in the addend is read.
Code WithUnreadAddend(Emitter& e) {
  const Code rows = Torch("reshape", e.self, Ints{-1, e.x.shape.back()});
  const Code addend = Torch("new_full", e.self, Ints{1}, "nan");
  return Torch("addmm", addend, rows, e.operand(1), "beta=0");
}

Code FromMoments(Emitter& e) {
  const Ints axes(std::from_range, std::views::iota(e.axis(), e.x.rank()));
  const std::vector<Code> moments =
      e.Unpack(Torch("var_mean", e.self, e.Axes(axes), false, true), 2);
  const Code spread = Torch("sqrt", Torch("add", moments[0], e.attributes.Real(Attr::kEpsilon)));
  Code y = Torch("div", Torch("sub", e.self, moments[1]), spread);
  if (e.operand_count() > 1) y = Torch("mul", y, e.operand(1));
  return e.operand_count() > 2 ? Torch("add", y, e.operand(2)) : y;
}

Code OverDistanceFromZero(Emitter& e) {
  const Code rows = e.Let(AsRows(e, e.self, e.x.shape));
  const Code length = Torch("pairwise_distance", rows, Torch("zeros_like", rows), 2.0, 0.0, true);
  return FromRows(
      e, Torch("div", rows, Torch("clamp_min", length, e.attributes.Real(Attr::kEpsilon))));
}

// Adds the bias, if there is one. `y` has `later_axes` axes after the bias's own.
Code Biased(const Emitter& e, const Code& y, size_t later_axes) {
  if (e.operand_count() < 3) return y;
  Shape shape = e.TypeOf(2).shape;
  shape.insert(shape.end(), later_axes, 1);
  return Torch("add", y, Torch("reshape", e.operand(2), shape));
}

bool IsPlanar(const Emitter& e) { return e.x.rank() == 4; }

bool HasColumns(const Emitter& e) {
  return IsPlanar(e) && e.attributes.Int(Attr::kGroups) == 1 &&
         std::ranges::all_of(WindowOf(e.graph, e.node),
                             [](const WindowAxis& axis) { return axis.overhang < axis.stride; });
}

Code ThroughColumns(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const auto call = [&](std::string_view function, const auto&... leading) {
    return Torch(function, leading..., Each(window, &WindowAxis::kernel),
                 Each(window, &WindowAxis::dilation), Each(window, &WindowAxis::pad_start),
                 Each(window, &WindowAxis::stride));
  };
  if (e.node.op == Op::kConv) {
    return Biased(e, Torch("matmul", Torch("flatten", e.operand(1), 1), call("im2col", e.self)), 1);
  }
  const Code weights = Torch("flatten", Torch("movedim", e.operand(1), 1, -1), 0, 2);
  const Code columns = Torch("matmul", weights, Torch("flatten", e.self, 2));
  return Biased(e, call("col2im", columns, Ints{e.y.shape[2], e.y.shape[3]}), 2);
}

Code PoolCall(const Emitter& e, std::string_view function, const auto&... trailing) {
  const Window window = WindowOf(e.graph, e.node);
  return Torch(function, e.self, Each(window, &WindowAxis::kernel),
               Each(window, &WindowAxis::stride), Each(window, &WindowAxis::pad_start),
               trailing...);
}

bool IsUndilatedPlane(const Emitter& e) {
  return IsPlanar(e) && Each(WindowOf(e.graph, e.node), &WindowAxis::dilation) == Ints{1, 1};
}

Code AtPlacesOfMaxima(Emitter& e) {
  const Code pool =
      PoolCall(e, "max_pool2d_with_indices", Ints{1, 1}, e.attributes.Flag(Attr::kCeilMode));
  return Torch("gather", Torch("flatten", e.self, 2), 2, Torch("flatten", e.Unpack(pool, 2)[1], 2));
}

bool DividesByKernel(const Emitter& e) {
  return IsPlanar(e) && e.attributes.Flag(Attr::kCountPadding) &&
         !e.attributes.Flag(Attr::kCeilMode);
}

Code WithOwnDivisor(Emitter& e) {
  return PoolCall(e, "avg_pool2d", false, false, ElementCount(e.attributes.List(Attr::kKernel)));
}

// An antialiasing filter widens only where it shrinks.
bool OnlyEnlarges(const Emitter& e) {
  return IsPlanar(e) && e.attributes.List(Attr::kScales).empty() &&
         e.attributes.Chosen<Coordinates>(Attr::kCoordinates) == Coordinates::kHalfPixel &&
         std::ranges::equal(e.x.shape, e.y.shape, std::less_equal());
}

Code AsBucket(Emitter& e) {
  const Code bucket = Torch("bucketize", Torch("contiguous", e.self), Flat(e.operand(1)),
                            Keyword("right", e.node.op == Op::kGreaterEqual));
  return Torch("to", bucket, DType::kBool);
}

}  // namespace

std::vector<SpecialCase> ComputingSpecialCases() {
  using enum Op;
  using E = Emitter&;
  using C = const Emitter&;
  const auto is_short = [](C e) { return e.x.shape[e.axis()] <= kLongestSquared; };
  const auto on_one_axis = [](C e) { return AxesOf(e).size() == 1; };
  const auto by_a_matrix = [](C e) { return e.TypeOf(1).rank() == 2; };
  // clang-format off
  return {
    {{kRelu, kTanh}, kWideFloats, AsPlainRnn},
    {{kRelu}, {DType::kI8, DType::kI16}, AsFakeQuantization},
    {{kSigmoid}, kWideFloats, [](E e) { return AsGate(e, 3); }},
    {{kSigmoid}, kWideFloats, [](E e) { return AsGate(e, 4); }},
    {{kSigmoid, kSilu}, kWideFloats, AsGlu},
    {{kLeakyRelu}, kWideFloats, [](E e) { return Torch("rrelu", e.self, e.attributes.Real(Attr::kAlpha), e.attributes.Real(Attr::kAlpha)); }},
    {{kSoftplus}, kWideFloats, [](E e) { return Torch("logaddexp", e.self, Torch("zeros_like", e.self)); }},
    {{kLog}, kWideFloats, [](E e) { return Torch("xlogy", Torch("ones_like", e.self), e.self); }},
    {{kAbs}, kWideFloats, [](E e) { return Torch("linalg_vector_norm", Column(e.self), e.Pick<Code>({"1", "inf", "-inf"}), Ints{1}); }},
    {{kIsNan}, kFloats, [](E e) { return Torch("ne", Torch("nan_to_num", e.self, 0.0), Torch("nan_to_num", e.self, 1.0)); }},
    {{kMul}, kWideFloats, [](E e) { return Torch("bilinear", Column(Spread(e, 0)), Column(Spread(e, 1)), Ones(e, {1, 1, 1})); }},
    {{kMul}, kPlainNumbers, [](E e) { return Torch("outer", Flat(e.self), Flat(e.operand(1))); }, [](C e) { return e.TypeOf(1).element_count() == 1; }},
    {{kMaximum, kMinimum}, kSigned, [](E e) { return Torch(e.node.op == kMaximum ? "fmax" : "fmin", e.self, e.operand(1)); }},
    {{kGreater, kGreaterEqual}, kSigned, AsBucket, [](C e) { return e.TypeOf(1).element_count() == 1; }},
    {{kComplex}, kWideFloats, [](E e) { return Torch("view_as_complex", Torch("stack", std::vector{Flat(Spread(e, 0)), Flat(Spread(e, 1))}, 1)); }},
    {{kReal, kImag}, kComplexes, [](E e) { return Torch("select", Torch("view_as_real", Flat(e.self)), 1, e.node.op == kReal ? 0 : 1); }},

    {{kSoftmax}, kWideFloats, AsAttention, is_short},
    {{kSoftmax}, kWideFloats, AsWeightsOfOneHead, is_short},
    {{kSoftmax}, kWideFloats, [](E e) { return FromRows(e, Torch("_safe_softmax", ShiftedRows(e), 1)); }},
    {{kLogSoftmax}, kWideFloats, LessLogSumExp},
    {{kCumSum}, kPlainNumbers - kHalves, SumsOfTriangle, is_short},
    {{kReduceSum, kReduceMean}, kWideFloats, AsOneBag, [](C e) { return AxesOf(e) == Ints{0}; }},
    {{kReduceProd}, kPlainNumbers - kHalves, [](E e) { return Torch("select", Torch("cumprod", e.self, AxesOf(e)[0], Keyword("dtype", e.x.dtype)), AxesOf(e)[0], -1); }, on_one_axis},
    {{kReduceMax}, kBools, [](E e) { return Torch("gt", Torch("count_nonzero", e.self, e.Axes(AxesOf(e))), 0); }},
    {{kReduceMax}, kPlainNumbers, [](E e) { return e.Unpack(Torch("topk", e.self, 1, AxesOf(e)[0]), 2)[0]; }, on_one_axis},
    {{kReduceMax}, kWideFloats, AfterAdaptivePool, on_one_axis},
    {{kLayerNorm}, kWideFloats, FromMoments},
    {{kL2Norm}, kWideFloats, OverDistanceFromZero},

    {{kMatMul}, kWideFloats, [](E e) { return Biased(e, Torch("tensordot", e.self, e.operand(1), Ints{-1}, Ints{0}), 0); }, by_a_matrix},
    {{kMatMul}, kWideFloats, [](E e) { return Biased(e, WithUnreadAddend(e), 0); }, by_a_matrix},
    {{kConv, kConvTranspose}, kWideFloats, ThroughColumns, HasColumns},
    {{kMaxPool}, kFloats, AtPlacesOfMaxima, IsUndilatedPlane},
    {{kAvgPool}, kWideFloats, WithOwnDivisor, DividesByKernel},
    {{kResizeLinear}, kWideFloats, [](E e) { return Torch("_upsample_bilinear2d_aa", e.self, Ints{e.y.shape[2], e.y.shape[3]}, false); }, OnlyEnlarges},
  };
  // clang-format on
}

}  // namespace lockstep::torchscript
