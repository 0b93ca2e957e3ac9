// Reductions, norms, products, pools and resizing.
#include <algorithm>
#include <cmath>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"

namespace lockstep::torchscript {
namespace {

bool KeepsDims(const Emitter& e) { return e.attributes.Flag(Attr::kKeepDims); }

Code OverAxes(Emitter& e) {
  const Ints& axes = e.attributes.List(Attr::kAxes);
  const Op op = e.node.op;
  const bool whole =
      std::ssize(axes) == e.input.rank() && !KeepsDims(e) && e.Uses(Respelling::kImpliedSizes);
  if (op == Op::kReduceSum || op == Op::kReduceMean) {
    const std::string_view name = op == Op::kReduceSum ? "sum" : "mean";
    const Code dtype = Keyword("dtype", e.input.dtype);
    return whole ? Torch(name, e.x, dtype) : Torch(name, e.x, e.Axes(axes), KeepsDims(e), dtype);
  }
  const bool greatest = op == Op::kReduceMax;
  if (whole) return Torch(greatest ? "max" : "min", e.x);
  if (e.synonym() > 0 && e.input.dtype == DType::kBool)
    return Torch(greatest ? "any" : "all", e.x, e.Axes(axes), KeepsDims(e));
  if (e.synonym() > 0 && axes.size() == 1) {
    return e.Unpack(Torch(greatest ? "max" : "min", e.x, e.Axis(axes[0]), KeepsDims(e)), 2)[0];
  }
  return Torch(greatest ? "amax" : "amin", e.x, e.Axes(axes), KeepsDims(e));
}

// prod takes one axis at a time.
Code ProductOverAxes(Emitter& e) {
  Code product = e.x;
  for (int64_t axis : e.attributes.List(Attr::kAxes) | std::views::reverse) {
    product = Torch("prod", product, axis, KeepsDims(e), Keyword("dtype", e.input.dtype));
  }
  return product;
}

Code IndexOfExtreme(Emitter& e) {
  const bool greatest = e.node.op == Op::kArgMax;
  if (e.synonym() == 1)
    return e.Unpack(Torch(greatest ? "max" : "min", e.x, e.Axis(e.axis()), KeepsDims(e)), 2)[1];
  const bool implied = e.input.rank() == 1 && e.Uses(Respelling::kImpliedSizes);
  return Torch(greatest ? "argmax" : "argmin", e.x, implied ? "None" : Literal(e.Axis(e.axis())),
               KeepsDims(e));
}

// topk leaves the order of equal elements open.
Code TopOfSorted(Emitter& e) {
  const int64_t axis = e.Axis(e.axis());
  const auto sorted = [&](std::string_view function) {
    return Torch(function, e.x, "stable=True", Keyword("dim", axis),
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
  return Literal(std::vector{Torch("gather", e.x, axis, indices), indices});
}

Code SoftmaxAlongAxis(Emitter& e) {
  const std::string name = e.node.op == Op::kSoftmax ? "softmax" : "log_softmax";
  const int64_t axis = e.Axis(e.axis());
  return e.Pick<Code>({Torch(name, e.x, axis), Torch("_" + name, e.x, axis, false),
                       Torch("special_" + name, e.x, axis)});
}

Code Norm(Emitter& e) {
  const double epsilon = e.attributes.Real(Attr::kEpsilon);
  const bool native = e.Uses(Respelling::kSynonyms);
  const Code scale = e.operand(1);
  const Code bias = e.operand(2);
  const auto first_of = [&](const Code& three) { return e.Unpack(three, 3)[0]; };
  const Shape& shape = e.input.shape;
  if (e.node.op == Op::kLayerNorm || e.node.op == Op::kRmsNorm) {
    const Code sizes = e.Sizes({shape.begin() + e.axis(), shape.end()});
    if (e.node.op == Op::kRmsNorm) return Torch("rms_norm", e.x, sizes, scale, epsilon);
    const Code call =
        Torch(native ? "native_layer_norm" : "layer_norm", e.x, sizes, scale, bias, epsilon);
    return native ? first_of(call) : call;
  }
  if (e.node.op == Op::kBatchNorm) {
    if (!native)
      return Torch("batch_norm", e.x, scale, bias, e.operand(3), e.operand(4), "self.training", 0.1,
                   epsilon, true);
    return first_of(Torch("_native_batch_norm_legit_no_training", e.x, scale, bias, e.operand(3),
                          e.operand(4), 0.1, epsilon));
  }
  if (e.node.op == Op::kInstanceNorm) {
    if (native && shape[0] == 1)
      return Torch("batch_norm", e.x, scale, bias, "None", "None", true, 0.1, epsilon, true);
    return Torch("instance_norm", e.x, scale, bias, "None", "None", true, 0.1, epsilon, true);
  }
  const int64_t groups = e.attributes.Int(Attr::kGroups);
  if (!native) return Torch("group_norm", e.x, groups, scale, bias, epsilon);
  return first_of(Torch("native_group_norm", Torch("contiguous", e.x), scale, bias, shape[0],
                        shape[1], ElementCount(std::span(shape).subspan(2)), groups, epsilon));
}

Code Normalized(Emitter& e) {
  const Ints axes = {e.Axis(e.axis())};
  const Code length =
      Torch(e.Pick({"linalg_vector_norm", "norm", "linalg_norm"}), e.x, 2, axes, true);
  const Code divisor = Torch("clamp_min", length, e.attributes.Real(Attr::kEpsilon));
  return Torch("div", e.x, Torch("expand_as", divisor, e.x));
}

Code ResponseNorm(Emitter& e) {
  const int64_t size = e.attributes.Int(Attr::kSize);
  const Shape& shape = e.input.shape;
  const Code squares = Torch("reshape", Torch("mul", e.x, e.x), Ints{shape[0], shape[1], -1});
  const Code windows =
      Torch("unfold", Torch("pad", squares, Ints{0, 0, size / 2, (size - 1) / 2}), 1, size, 1);
  const Code sums = Torch("reshape_as", Torch("sum", windows, Ints{-1}), e.x);
  const Code base =
      Torch("add", Torch("mul", sums, e.attributes.Real(Attr::kAlpha) / static_cast<double>(size)),
            e.attributes.Real(Attr::kBias));
  return Torch("div", e.x, Torch("pow", base, e.attributes.Real(Attr::kBeta)));
}

Code MatrixProduct(Emitter& e) {
  const Code b = e.operand(1);
  const Code bias = e.operand(2);
  const bool has_bias = e.node.operands.size() == 3;
  const Shape& other = e.TypeOf(1).shape;
  const bool matrices = e.input.rank() == 2 && other.size() == 2;
  const bool batches = e.input.rank() == 3 && other.size() == 3 && e.input.shape[0] == other[0];
  if (e.synonym() == 1 && has_bias && (matrices || batches))
    return Torch(matrices ? "addmm" : "baddbmm", bias, e.x, b);
  if (other.size() == 2 && e.synonym() == (has_bias ? 0 : 3))
    return Torch("linear", e.x, Torch("t", b), bias);
  Code product = Torch("matmul", e.x, b);
  if (e.synonym() == 1 && (matrices || batches)) product = Torch(matrices ? "mm" : "bmm", e.x, b);
  if (e.synonym() == 2) {
    product = Torch(
        "einsum", Quoted(e.Uses(Respelling::kImpliedSizes) ? "...ij,...jk" : "...ij,...jk->...ik"),
        std::vector{e.x, b});
  }
  return has_bias ? Torch("add", product, bias) : product;
}

// One number serves for all axes.
Code PerAxis(const Emitter& e, const Ints& numbers) {
  const bool alike = std::ranges::count(numbers, numbers.front()) == std::ssize(numbers);
  return Literal(alike && e.Uses(Respelling::kImpliedSizes) ? Ints{numbers.front()} : numbers);
}

// An image may be channels last in memory, and a lone one needs no batch axis.
Code OnImage(Emitter& e, bool may_lack_batch, auto call) {
  if (!e.Uses(Respelling::kOtherLayout)) return call(e.x);
  if (may_lack_batch && e.input.shape[0] == 1)
    return Torch("unsqueeze", call(Torch("select", e.x, 0, 0)), 0);
  return call(e.input.rank() == 4 ? Torch("contiguous", e.x, "memory_format=2") : e.x);
}

// PyTorch's are [C, M / groups, kernel...].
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
      kFloats.contains(e.input.dtype) && std::ranges::all_of(window, [](const WindowAxis& axis) {
        return axis.pad_start == 0 && axis.dilation == 1 &&
               axis.output() * axis.kernel == axis.input &&
               (axis.stride == axis.kernel || axis.output() == 1);
      });
  return OnImage(e, true, [&](const Code& x) {
    if (tiles && e.synonym() > 0) {
      const Code pooled =
          Torch("adaptive_" + name, x, e.Sizes({e.output.shape.begin() + 2, e.output.shape.end()}));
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
  const int64_t axes = e.input.rank() - 2;
  const Ints& fractions = e.attributes.List(Attr::kScales);
  const Shape sizes(e.output.shape.begin() + 2, e.output.shape.end());
  std::vector<Code> scales;
  bool scales_give_sizes = e.Uses(Respelling::kImpliedSizes);
  for (int64_t axis = 2; axis < e.input.rank(); ++axis) {
    const auto n = static_cast<double>(e.input.shape[axis]);
    const auto m = static_cast<double>(e.output.shape[axis]);
    const double scale = fractions.empty() ? m / n
                                           : static_cast<double>(fractions[axis]) /
                                                 static_cast<double>(fractions[axes + 2 + axis]);
    scales.push_back(Literal(scale));
    scales_give_sizes = scales_give_sizes && std::floor(n * scale) == m &&
                        (e.node.op == Op::kResizeLinear || 1 / scale == n / m);
  }
  std::vector arguments = {e.x, scales_give_sizes ? "None" : e.Sizes(sizes)};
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

}  // namespace

std::vector<Speller> ComputationSpellers() {
  using enum Op;
  // clang-format off
  return {
    {{kReduceSum, kReduceMean, kReduceMax, kReduceMin}, OverAxes},
    {{kReduceProd}, ProductOverAxes},
    {{kCumSum}, [](Emitter& e) { return Torch("cumsum", e.x, e.Axis(e.axis()), Keyword("dtype", e.input.dtype)); }},
    {{kArgMax, kArgMin}, IndexOfExtreme},
    {{kTopK}, TopOfSorted},
    {{kSoftmax, kLogSoftmax}, SoftmaxAlongAxis},
    {{kLayerNorm, kRmsNorm, kGroupNorm, kInstanceNorm, kBatchNorm}, Norm},
    {{kL2Norm}, Normalized},
    {{kLocalResponseNorm}, ResponseNorm},
    {{kMatMul}, MatrixProduct},
    {{kConv, kConvTranspose}, Convolution},
    {{kMaxPool, kAvgPool}, Pooling},
    {{kResizeNearest, kResizeLinear}, Upsampling},
  };
  // clang-format on
}

}  // namespace lockstep::torchscript
