// Reductions, norms, products, pools and resizing.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {
namespace {

bool KeepsDims(const Emitter& e) { return e.attributes.Flag(Attr::kKeepDims); }

Code OverAxes(Emitter& e) {
  const Ints& axes = e.attributes.List(Attr::kAxes);
  const Op op = e.node.op;
  const bool whole =
      std::ssize(axes) == e.x.rank() && !KeepsDims(e) && e.Uses(Respelling::kImpliedSizes);
  if (op == Op::kReduceSum || op == Op::kReduceMean) {
    const std::string_view name = op == Op::kReduceSum ? "sum" : "mean";
    const Code dtype = Keyword("dtype", e.x.dtype);
    return whole ? Torch(name, e.self, dtype)
                 : Torch(name, e.self, e.Axes(axes), KeepsDims(e), dtype);
  }
  const bool greatest = op == Op::kReduceMax;
  if (whole) return Torch(greatest ? "max" : "min", e.self);
  if (e.synonym() > 0 && e.x.dtype == DType::kBool)
    return Torch(greatest ? "any" : "all", e.self, e.Axes(axes), KeepsDims(e));
  if (e.synonym() > 0 && axes.size() == 1) {
    return e.Unpack(Torch(greatest ? "max" : "min", e.self, e.Axis(axes[0]), KeepsDims(e)), 2)[0];
  }
  return Torch(greatest ? "amax" : "amin", e.self, e.Axes(axes), KeepsDims(e));
}

// prod takes one axis at a time.
Code ProductOverAxes(Emitter& e) {
  Code product = e.self;
  for (int64_t axis : e.attributes.List(Attr::kAxes) | std::views::reverse) {
    product = Torch("prod", product, axis, KeepsDims(e), Keyword("dtype", e.x.dtype));
  }
  return product;
}

Code IndexOfExtreme(Emitter& e) {
  const bool greatest = e.node.op == Op::kArgMax;
  if (e.synonym() == 1)
    return e.Unpack(Torch(greatest ? "max" : "min", e.self, e.Axis(e.axis()), KeepsDims(e)), 2)[1];
  const bool implied = e.x.rank() == 1 && e.Uses(Respelling::kImpliedSizes);
  return Torch(greatest ? "argmax" : "argmin", e.self, implied ? "None" : Literal(e.Axis(e.axis())),
               KeepsDims(e));
}

// topk leaves the order of equal elements open.
Code TopOfSorted(Emitter& e) {
  const int64_t axis = e.Axis(e.axis());
  const auto sorted = [&](std::string_view function) {
    return Torch(function, e.self, "stable=True", Keyword("dim", axis),
                 Keyword("descending", !e.attributes.Flag(Attr::kSmallest)));
  };
  const auto top = [&](const Code& tensor) {
    return Torch("narrow", tensor, axis, 0, e.attributes.Int(Attr::kK));
  };
  if (e.synonym() == 0) {
    const std::vector<Code> both = e.Unpack(sorted("sort"), 2);
    return Literal(std::vector{top(both[0]), top(both[1])});
  }
  const Code indices = e.Let(top(sorted("argsort")));
  return Literal(std::vector{Torch("gather", e.self, axis, indices), indices});
}

Code SoftmaxAlongAxis(Emitter& e) {
  const std::string name = e.node.op == Op::kSoftmax ? "softmax" : "log_softmax";
  const int64_t axis = e.Axis(e.axis());
  return e.Pick<Code>({Torch(name, e.self, axis), Torch("_" + name, e.self, axis, false),
                       Torch("special_" + name, e.self, axis)});
}

Code Norm(Emitter& e) {
  const double epsilon = e.attributes.Real(Attr::kEpsilon);
  const bool native = e.Uses(Respelling::kSynonyms);
  const Code scale = e.operand(1);
  const Code bias = e.operand(2);
  const auto first_of = [&](const Code& three) { return e.Unpack(three, 3)[0]; };
  const Shape& shape = e.x.shape;
  if (e.node.op == Op::kLayerNorm || e.node.op == Op::kRmsNorm) {
    const Code sizes = e.Sizes({shape.begin() + e.axis(), shape.end()});
    if (e.node.op == Op::kRmsNorm) return Torch("rms_norm", e.self, sizes, scale, epsilon);
    const Code call =
        Torch(native ? "native_layer_norm" : "layer_norm", e.self, sizes, scale, bias, epsilon);
    return native ? first_of(call) : call;
  }
  if (e.node.op == Op::kBatchNorm) {
    if (!native)
      return Torch("batch_norm", e.self, scale, bias, e.operand(3), e.operand(4), "self.training",
                   0.1, epsilon, true);
    return first_of(Torch("_native_batch_norm_legit_no_training", e.self, scale, bias, e.operand(3),
                          e.operand(4), 0.1, epsilon));
  }
  if (e.node.op == Op::kInstanceNorm) {
    if (native && shape[0] == 1)
      return Torch("batch_norm", e.self, scale, bias, "None", "None", true, 0.1, epsilon, true);
    return Torch("instance_norm", e.self, scale, bias, "None", "None", true, 0.1, epsilon, true);
  }
  const int64_t groups = e.attributes.Int(Attr::kGroups);
  if (!native) return Torch("group_norm", e.self, groups, scale, bias, epsilon);
  return first_of(Torch("native_group_norm", Torch("contiguous", e.self), scale, bias, shape[0],
                        shape[1], ElementCount(std::span(shape).subspan(2)), groups, epsilon));
}

Code Normalized(Emitter& e) {
  const Ints axes = {e.Axis(e.axis())};
  const Code length =
      Torch(e.Pick({"linalg_vector_norm", "norm", "linalg_norm"}), e.self, 2, axes, true);
  const Code divisor = Torch("clamp_min", length, e.attributes.Real(Attr::kEpsilon));
  return Torch("div", e.self, Torch("expand_as", divisor, e.self));
}

Code ResponseNorm(Emitter& e) {
  const int64_t size = e.attributes.Int(Attr::kSize);
  const Shape& shape = e.x.shape;
  const Code squares = Torch("reshape", Torch("mul", e.self, e.self), Ints{shape[0], shape[1], -1});
  const Code windows =
      Torch("unfold", Torch("pad", squares, Ints{0, 0, size / 2, (size - 1) / 2}), 1, size, 1);
  const Code sums = Torch("reshape_as", Torch("sum", windows, Ints{-1}), e.self);
  const Code base =
      Torch("add", Torch("mul", sums, e.attributes.Real(Attr::kAlpha) / static_cast<double>(size)),
            e.attributes.Real(Attr::kBias));
  return Torch("div", e.self, Torch("pow", base, e.attributes.Real(Attr::kBeta)));
}

Code MatrixProduct(Emitter& e) {
  const Code b = e.operand(1);
  const Code bias = e.operand(2);
  const bool has_bias = e.operand_count() == 3;
  const Shape& other = e.TypeOf(1).shape;
  const bool matrices = e.x.rank() == 2 && other.size() == 2;
  const bool batches = e.x.rank() == 3 && other.size() == 3 && e.x.shape[0] == other[0];
  if (e.synonym() == 1 && has_bias && (matrices || batches))
    return Torch(matrices ? "addmm" : "baddbmm", bias, e.self, b);
  if (other.size() == 2 && e.synonym() == (has_bias ? 0 : 3))
    return Torch("linear", e.self, Torch("t", b), bias);
  Code product = Torch("matmul", e.self, b);
  if (e.synonym() == 1 && (matrices || batches))
    product = Torch(matrices ? "mm" : "bmm", e.self, b);
  if (e.synonym() == 2) {
    product = Torch(
        "einsum", Quoted(e.Uses(Respelling::kImpliedSizes) ? "...ij,...jk" : "...ij,...jk->...ik"),
        std::vector{e.self, b});
  }
  return has_bias ? Torch("add", product, bias) : product;
}

// A list of equal numbers may be written as one number.
Code PerAxis(const Emitter& e, const Ints& numbers) {
  const bool alike = std::ranges::count(numbers, numbers.front()) == std::ssize(numbers);
  return Literal(alike && e.Uses(Respelling::kImpliedSizes) ? Ints{numbers.front()} : numbers);
}

// Under Respelling::kOtherLayout, a batch of one loses its batch axis, and other images are made
// channels last in memory.
Code OnImage(Emitter& e, bool may_lack_batch, auto call) {
  if (!e.Uses(Respelling::kOtherLayout)) return call(e.self);
  if (may_lack_batch && e.x.shape[0] == 1)
    return Torch("unsqueeze", call(Torch("select", e.self, 0, 0)), 0);
  return call(e.x.rank() == 4 ? Torch("contiguous", e.self, "memory_format=2") : e.self);
}

// PyTorch's weights are [C, M / groups, kernel...].
Code TransposedWeights(const Emitter& e) {
  const int64_t groups = e.attributes.Int(Attr::kGroups);
  const Code grouped = Torch("unflatten", e.operand(1), 0, Ints{groups, -1});
  return groups == 1 ? Torch("transpose", e.operand(1), 0, 1)
                     : Torch("flatten", Torch("transpose", grouped, 1, 2), 0, 1);
}

Code Convolution(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const bool transposed = e.node.op == Op::kConvTranspose;
  const Code weights = transposed ? TransposedWeights(e) : e.operand(1);
  const Code bias = e.operand(2);
  const Ints strides = Each(window, &WindowAxis::stride);
  const Ints pads = Each(window, &WindowAxis::pad_start);
  const Ints dilations = Each(window, &WindowAxis::dilation);
  const Ints overhangs = Each(window, &WindowAxis::overhang);
  const int64_t groups = e.attributes.Int(Attr::kGroups);
  return OnImage(e, e.synonym() % 3 == 0, [&](const Code& x) {
    if (e.synonym() == 1)
      return Torch("_convolution", x, weights, bias, strides, pads, dilations, transposed,
                   overhangs, groups, false, false, true, true);
    if (e.synonym() == 2)
      return Torch("convolution", x, weights, bias, strides, pads, dilations, transposed, overhangs,
                   groups);
    if (transposed)
      return Torch(StrFormat("conv_transpose{}d", window.size()), x, weights, bias, strides, pads,
                   overhangs, groups, dilations);
    Code padding = PerAxis(e, pads);
    if (e.Uses(Respelling::kOtherPadding)) {
      if (std::ranges::max(strides) == 1 && HasSamePadding(window)) padding = Quoted("same");
      if (std::ranges::max(pads) == 0) padding = Quoted("valid");
    }
    return Torch(StrFormat("conv{}d", window.size()), x, weights, bias, PerAxis(e, strides),
                 padding, PerAxis(e, dilations), groups);
  });
}

Code Pooling(Emitter& e) {
  const Window window = WindowOf(e.graph, e.node);
  const bool averages = e.node.op == Op::kAvgPool;
  const std::string name = StrFormat("{}_pool{}d", averages ? "avg" : "max", window.size());
  const Ints kernel = Each(window, &WindowAxis::kernel);
  const Ints steps = Each(window, &WindowAxis::stride);
  const Ints strides = steps == kernel && e.Uses(Respelling::kImpliedSizes) ? Ints() : steps;
  const Ints pads = Each(window, &WindowAxis::pad_start);
  const bool ceil_mode = e.attributes.Flag(Attr::kCeilMode);
  const bool tiles =
      kFloats.contains(e.x.dtype) && std::ranges::all_of(window, [](const WindowAxis& axis) {
        return axis.pad_start == 0 && axis.dilation == 1 &&
               axis.output() * axis.kernel == axis.input &&
               (axis.stride == axis.kernel || axis.output() == 1);
      });
  return OnImage(e, true, [&](const Code& x) {
    if (tiles && e.synonym() > 0) {
      const Code pooled =
          Torch("adaptive_" + name, x, e.Sizes({e.y.shape.begin() + 2, e.y.shape.end()}));
      return averages ? pooled : e.Unpack(pooled, 2)[0];
    }
    if (averages)
      return Torch(name, x, PerAxis(e, kernel), strides, pads, ceil_mode,
                   e.attributes.Flag(Attr::kCountPadding));
    const bool with_indices = e.synonym() > 0;
    const Code pooled = Torch(with_indices ? name + "_with_indices" : name, x, PerAxis(e, kernel),
                              strides, pads, Each(window, &WindowAxis::dilation), ceil_mode);
    return with_indices ? e.Unpack(pooled, 2)[0] : pooled;
  });
}

Code Upsampling(Emitter& e) {
  const auto coordinates = e.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const int64_t axes = e.x.rank() - 2;
  const Ints& fractions = e.attributes.List(Attr::kScales);
  const Shape sizes(e.y.shape.begin() + 2, e.y.shape.end());
  std::vector<Code> scales;
  bool scales_give_sizes = e.Uses(Respelling::kImpliedSizes);
  for (int64_t axis = 2; axis < e.x.rank(); ++axis) {
    const auto n = static_cast<double>(e.x.shape[axis]);
    const auto m = static_cast<double>(e.y.shape[axis]);
    const double scale = fractions.empty() ? m / n
                                           : static_cast<double>(fractions[axis]) /
                                                 static_cast<double>(fractions[axes + 2 + axis]);
    scales.push_back(Literal(scale));
    scales_give_sizes = scales_give_sizes && std::floor(n * scale) == m &&
                        (e.node.op == Op::kResizeLinear || 1 / scale == n / m);
  }
  std::vector arguments = {e.self, scales_give_sizes ? "None" : e.Sizes(sizes)};
  std::string name =
      coordinates == Coordinates::kAsymmetric ? "upsample_nearest" : "_upsample_nearest_exact";
  if (e.node.op == Op::kResizeLinear) {
    name = StrFormat("upsample_{}linear", std::array{"", "bi", "tri"}[axes - 1]);
    arguments.push_back(Literal(coordinates == Coordinates::kAlignCorners));
  }
  if (scales_give_sizes) {
    arguments.push_back(Literal(scales));
  } else if (!fractions.empty() && e.node.op == Op::kResizeLinear) {
    arguments.append_range(scales);
  }
  return TorchCall(StrFormat("{}{}d", name, axes), arguments);
}

UnsupportedReason CheckConv(const NodeView& v) {
  if (v.x.element_count() == 0) return "it convolves no empty tensor";
  for (const WindowAxis& axis : WindowOf(v.graph, v.node)) {
    if (axis.pad_start != axis.pad_end) return "its padding is the same on both sides";
    if (axis.overhang >= std::max(axis.stride, axis.dilation))
      return "its output padding is less than a stride";
    if (v.x.dtype == DType::kI32 && axis.dilation > 1)
      return "it has no dilated convolution of i32";
  }
  return {};
}

UnsupportedReason CheckPool(const NodeView& v) {
  for (const WindowAxis& axis : WindowOf(v.graph, v.node)) {
    if (axis.pad_start != axis.pad_end || axis.pad_start > axis.kernel / 2) {
      return "a pool's padding is the same on both sides, and at most half its kernel";
    }
    if (v.node.op == Op::kAvgPool && v.x.rank() == 5 &&
        (axis.kernel > axis.input || kHalves.contains(v.x.dtype))) {
      return "avg_pool3d takes no f16 or bf16, and no kernel that is longer than the input";
    }
  }
  return Unless(v.x.rank() > 3 || kFloats.contains(v.x.dtype), "max_pool1d takes only floats");
}

UnsupportedReason CheckResize(const NodeView& v) {
  const Shape& result = v.y.shape;
  if (!ChangesOnlySpatialAxes(v)) return "it resizes only the spatial axes of floats";
  const auto coordinates = v.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const Ints& scales = v.attributes.List(Attr::kScales);
  for (int64_t axis = 0; axis < v.x.rank(); ++axis) {
    const int64_t n = v.x.shape[axis];
    const int64_t m = result[axis];
    const bool own_scale = !scales.empty() && scales[axis] * n != scales[v.x.rank() + axis] * m;
    if (own_scale && (m == n || v.node.op == Op::kResizeNearest))
      return "it would ignore or round the scale";
    // n / m is exact in f32 if its denominator is a power of two.
    if (v.node.op == Op::kResizeNearest &&
        (n * m >= 1 << 22 ||
         !std::has_single_bit(static_cast<uint64_t>(m / std::max<int64_t>(std::gcd(n, m), 1))))) {
      return "it finds the nearest element in f32";
    }
  }
  if (v.node.op == Op::kResizeLinear) {
    if (kHalves.contains(v.x.dtype)) return "it rounds the weights to the tensor's dtype";
    return Unless(
        coordinates == Coordinates::kHalfPixel || coordinates == Coordinates::kAlignCorners,
        "it lacks these coordinates");
  }
  const auto rounding = v.attributes.Chosen<Rounding>(Attr::kRounding);
  return Unless((coordinates == Coordinates::kAsymmetric && rounding == Rounding::kFloor) ||
                    (coordinates == Coordinates::kHalfPixel && rounding == Rounding::kHalfUp),
                "it lacks these coordinates");
}

// For an operator that may be written as several calls.
UnsupportedReason CheckComposed(const NodeView& v) {
  const bool is_one_call =
      (v.node.op == Op::kMatMul && v.node.operands.size() == 2) ||
      (v.node.op == Op::kReduceProd && v.attributes.List(Attr::kAxes).size() == 1);
  return Unless(is_one_call || !kHalves.contains(v.x.dtype),
                "it would round to 16 bits between steps");
}

UnsupportedReason CheckProductOverAxes(const NodeView& v) {
  return CheckHasAxes(v).or_else([&] { return CheckComposed(v); });
}

UnsupportedReason CheckCumulativeSum(const NodeView& v) {
  return Unless(!v.attributes.Flag(Attr::kExclusive) && !v.attributes.Flag(Attr::kReverse),
                "it sums only forwards and inclusively");
}

Code CumulativeSum(Emitter& e) {
  return Torch("cumsum", e.self, e.Axis(e.axis()), Keyword("dtype", e.x.dtype));
}

UnsupportedReason CheckAttention(const NodeView& v) {
  const bool masked = v.attributes.Flag(Attr::kMasked);
  return Unless(v.operand_count() == (masked ? 4 : 3) && v.node.results.size() == 1 &&
                    !(masked && v.attributes.Flag(Attr::kCausal)) &&
                    v.attributes.Real(Attr::kSoftCap) == 0 &&
                    v.attributes.List(Attr::kWindow).empty(),
                "its attention has a mask or is causal, and has no other option");
}

Code DotProductAttention(Emitter& e) {
  const double scale = e.attributes.Real(Attr::kScale);
  return Torch("scaled_dot_product_attention", e.self, e.operand(1), e.operand(2), e.operand(3),
               0.0, e.attributes.Flag(Attr::kCausal),
               Keyword("scale", scale == 0 ? "None" : Literal(scale)),
               Keyword("enable_gqa", e.x.shape[1] != e.TypeOf(1).shape[1]));
}

}  // namespace

std::span<const Row> ComputationLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReduceSum, kReduceMean, kReduceMax, kReduceMin}, kComputed, OverAxes, CheckHasAxes},
      {{kReduceProd}, kComputed, ProductOverAxes, CheckProductOverAxes},
      {{kCumSum}, kComputed, CumulativeSum, CheckCumulativeSum},
      {{kArgMax, kArgMin}, kComputed, IndexOfExtreme},
      {{kTopK}, kComputed, TopOfSorted},
      {{kSoftmax, kLogSoftmax}, kComputed, SoftmaxAlongAxis},
      {{kLayerNorm, kRmsNorm, kGroupNorm, kBatchNorm}, kComputed, Norm},
      {{kInstanceNorm}, kComputed, Norm, CheckComposed},
      {{kL2Norm}, kComputed, Normalized, CheckComposed},
      {{kLocalResponseNorm}, kComputed, ResponseNorm, CheckComposed},
      {{kMatMul}, kComputed, MatrixProduct, CheckComposed},
      {{kConv, kConvTranspose}, kComputed, Convolution, CheckConv},
      {{kMaxPool, kAvgPool}, kComputed, Pooling, CheckPool},
      {{kResizeNearest, kResizeLinear}, kComputed, Upsampling, CheckResize},
      {{kAttention}, kComputed, DotProductAttention, CheckAttention},
  });
  return kLowerings;
}

}  // namespace lockstep::torchscript
