// Which nodes LibTorch has a CPU kernel for that means the same.
#include <algorithm>
#include <bit>

#include "reference/converters/common/constants.h"
#include "reference/converters/pytorch/emitter.h"
#include "reference/converters/pytorch/writer.h"

namespace lockstep::torchscript {
namespace {

using Rule = UnsupportedReason (*)(const Graph& graph, const Node& node, const TensorType& x);

bool IsImage(const TensorType& x, const Shape& result) {
  return x.rank() >= 3 && x.rank() <= 5 && kFloats.contains(x.dtype) &&
         std::ranges::equal(std::span(x.shape).first(2), std::span(result).first(2));
}

UnsupportedReason ToConv(const Graph& graph, const Node& node, const TensorType& x) {
  if (x.element_count() == 0) return "it convolves no empty tensor";
  for (const WindowAxis& axis : WindowOf(graph, node)) {
    if (axis.pad_start != axis.pad_end) return "its padding is the same on both sides";
    if (axis.overhang >= std::max(axis.stride, axis.dilation))
      return "its output padding is less than a stride";
    if (x.dtype == DType::kI32 && axis.dilation > 1) return "it has no dilated convolution of i32";
  }
  return {};
}

UnsupportedReason ToPool(const Graph& graph, const Node& node, const TensorType& x) {
  for (const WindowAxis& axis : WindowOf(graph, node)) {
    if (axis.pad_start != axis.pad_end || axis.pad_start > axis.kernel / 2) {
      return "a pool's padding is the same on both sides, and at most half its kernel";
    }
    if (node.op == Op::kAvgPool && x.rank() == 5 &&
        (axis.kernel > axis.input || kHalves.contains(x.dtype))) {
      return "avg_pool3d takes no f16 or bf16, and no kernel that is longer than the input";
    }
  }
  return Unless(x.rank() > 3 || kFloats.contains(x.dtype), "max_pool1d takes only floats");
}

UnsupportedReason ToResize(const Graph& graph, const Node& node, const TensorType& x) {
  const Shape& result = graph.TypeOf(node.results[0]).shape;
  if (!IsImage(x, result)) return "it resizes only the spatial axes of floats";
  const auto coordinates = node.attributes.Chosen<Coordinates>(Attr::kCoordinates);
  const Ints& scales = node.attributes.List(Attr::kScales);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t n = x.shape[axis];
    const int64_t m = result[axis];
    const bool own_scale = !scales.empty() && scales[axis] * n != scales[x.rank() + axis] * m;
    if (own_scale && (m == n || node.op == Op::kResizeNearest))
      return "it would ignore or round the scale";
    // n / m is exact in f32 if its denominator is a power of two.
    if (node.op == Op::kResizeNearest &&
        (n * m >= 1 << 22 ||
         !std::has_single_bit(static_cast<uint64_t>(m / std::max<int64_t>(std::gcd(n, m), 1))))) {
      return "it finds the nearest element in f32";
    }
  }
  if (node.op == Op::kResizeLinear) {
    if (kHalves.contains(x.dtype)) return "it rounds the weights to the tensor's dtype";
    return Unless(
        coordinates == Coordinates::kHalfPixel || coordinates == Coordinates::kAlignCorners,
        "it lacks these coordinates");
  }
  const auto rounding = node.attributes.Chosen<Rounding>(Attr::kRounding);
  return Unless((coordinates == Coordinates::kAsymmetric && rounding == Rounding::kFloor) ||
                    (coordinates == Coordinates::kHalfPixel && rounding == Rounding::kHalfUp),
                "it lacks these coordinates");
}

UnsupportedReason ToPad(const Graph& graph, const Node& node, const TensorType& x) {
  const auto mode = node.attributes.Chosen<PadMode>(Attr::kMode);
  return Unless(mode == PadMode::kConstant || (mode != PadMode::kSymmetric &&
                                               IsImage(x, graph.TypeOf(node.results[0]).shape)),
                "it mirrors or repeats only the spatial axes of floats, and never symmetrically");
}

UnsupportedReason ToDepthMove(const Graph& /*graph*/, const Node& node, const TensorType& /*x*/) {
  const Ints& block = node.attributes.List(Attr::kBlock);
  return Unless(
      block.size() == 2 && block[0] == block[1] && !node.attributes.Flag(Attr::kBlocksFirst),
      "it shuffles only square blocks, channels first");
}

UnsupportedReason ToComposed(const Graph& /*graph*/, const Node& node, const TensorType& x) {
  const bool is_one_call =
      (node.op == Op::kMatMul && node.operands.size() == 2) ||
      (node.op == Op::kReduceProd && node.attributes.List(Attr::kAxes).size() == 1);
  return Unless(is_one_call || !kHalves.contains(x.dtype),
                "it would round to 16 bits between steps");
}

UnsupportedReason ToNode(const Graph& graph, const Node& node) {
  using enum Op;
  using G = const Graph&;
  using N = const Node&;
  using X = const TensorType&;
  // clang-format off
  static constexpr auto kRules = std::to_array<std::pair<OpSet, Rule>>({
    {OpSet::All() - OpSet{kReinterpret}, [](G, N n, X) { return Unless(!ComputesQuantized(n), "it has no quantised arithmetic"); }},
    {OpSet::All() - OpSet{kCast, kReinterpret, kReshape, kTranspose, kConcat, kSplit}, [](G, N, X x) {
       return Unless(!kUnsigned.contains(x.dtype) || x.dtype == DType::kU8, "it only stores and converts u16, u32 and u64");
     }},
    {{kCast}, [](G, N n, X) { return Unless(n.attributes.Chosen<Overflow>(Attr::kOverflow) != Overflow::kSaturate, "its casts do not saturate"); }},
    {{kHardSigmoid}, [](G, N n, X) {
       return Unless(n.attributes.Real(Attr::kAlpha) == 1.0 / 6 && n.attributes.Real(Attr::kBeta) == 0.5, "its ramp is fixed");
     }},
    {{kReduceSum, kReduceMean, kReduceProd, kReduceMax, kReduceMin}, [](G, N n, X) {
       return Unless(!n.attributes.List(Attr::kAxes).empty(), "no axes stand for all of them");
     }},
    {{kCumSum}, [](G, N n, X) {
       return Unless(!n.attributes.Flag(Attr::kExclusive) && !n.attributes.Flag(Attr::kReverse), "it sums only forwards and inclusively");
     }},
    {{kMatMul, kReduceProd, kInstanceNorm, kL2Norm, kLocalResponseNorm}, ToComposed},
    {{kConv, kConvTranspose}, ToConv},
    {{kMaxPool, kAvgPool}, ToPool},
    {{kResizeNearest, kResizeLinear}, ToResize},
    {{kPad}, ToPad},
    {{kSpaceToDepth, kDepthToSpace}, ToDepthMove},
  });
  // clang-format on
  for (const auto& [ops, rule] : kRules) {
    if (!ops.contains(node.op)) continue;
    if (UnsupportedReason objection =
            rule(graph, node, graph.TypeOf(node.operands[DataOperand(node.op)])))
      return objection;
  }
  return Unless(SpellerOf(node.op) != nullptr, "it has no such operator");
}

}  // namespace

Dialect TorchScriptDialect() {
  const auto to_type = [](const TensorType& type) {
    return Unless(!kPacked.contains(type.dtype), "it has no four-bit tensors");
  };
  return {"TorchScript", to_type, ToNode, OwnRewrites()};
}

}  // namespace lockstep::torchscript
