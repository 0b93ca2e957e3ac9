// Faults in reductions, norms, pools and movement.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "reference/intervals/offsets.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

void SumDropsLast(Sabotage& runtime) {
  runtime.EditOperand({Op::kReduceSum}, [](const Operation& sum, Scalars& x) {
    const auto [starts, members] =
        reference::GroupsAlong(sum.operands[0].shape, sum.attributes.List(Attr::kAxes));
    if (members.size() < 2) return;
    for (int64_t start : starts) x[start + members.back()] = 0;
  });
}

void ArgMaxTakesLastTie(Sabotage& runtime) {
  runtime.EditResult({Op::kArgMax}, [](const Operation& argmax, Operands in, Scalars& y) {
    const auto [starts, members] =
        reference::GroupsAlong(argmax.operands[0].shape, {argmax.attributes.Int(Attr::kAxis)});
    for (size_t g = 0; g < y.size(); ++g) {
      const Scalar greatest = in[0][starts[g] + members[static_cast<size_t>(y[g])]];
      for (size_t i = 0; i < members.size(); ++i) {
        if (in[0][starts[g] + members[i]] == greatest) y[g] = i;
      }
    }
  });
}

void SoftmaxOverflows(Sabotage& runtime) {
  runtime.EditElements({Op::kSoftmax, kF32},
                       [](Scalar x, Scalar right) { return x > 88.73 ? std::nanl("") : right; });
}

void AvgPoolCountsPadding(Sabotage& runtime) {
  runtime.Misread({Op::kAvgPool},
                  [](Operation& pool) { pool.attributes.Set(Attr::kCountPadding, true); });
}

void LayerNormSmallEpsilon(Sabotage& runtime) {
  runtime.Misread({Op::kLayerNorm, kF32}, [](Operation& norm) {
    norm.attributes.Set(Attr::kEpsilon, norm.attributes.Real(Attr::kEpsilon) / 10);
  });
}

void ReflectRepeatsEdge(Sabotage& runtime) {
  runtime.Misread({Op::kPad}, [](Operation& pad) {
    if (pad.attributes.Chosen<PadMode>(Attr::kMode) != PadMode::kReflect) return;
    pad.attributes.Set(Attr::kMode, PadMode::kEdge);
  });
}

void MaxIgnoresKeepDims(Sabotage& runtime) {
  runtime.EditOutput({Op::kReduceMax}, [](const Graph&, const Node& node, const Tensor& y) {
    if (!node.attributes.Flag(Attr::kKeepDims)) return y;
    Shape shape = y.shape();
    for (int64_t axis : node.attributes.List(Attr::kAxes) | std::views::reverse) {
      shape.erase(shape.begin() + axis);
    }
    return Tensor(y.type().WithShape(shape), y.bytes());
  });
}

void AvgPoolMissesTrailingPadding(Sabotage& runtime) {
  runtime.EditResult({Op::kAvgPool}, [](const Operation& pool, Operands, Scalars& y) {
    if (!pool.attributes.Flag(Attr::kCountPadding)) return;
    const Window window =
        WindowOf(pool.operands[0].shape, pool.attributes.List(Attr::kKernel), pool.attributes);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      int64_t rest = i;
      for (const WindowAxis& axis : window | std::views::reverse) {
        const int64_t room = axis.padded() - rest % axis.output() * axis.stride;
        y[i] *= static_cast<Scalar>(std::min(axis.kernel, room)) /
                std::min(axis.kernel, room - axis.pad_end);
        rest /= axis.output();
      }
    }
  });
}

void ResizeTiesGoDown(Sabotage& runtime) {
  runtime.Misread({Op::kResizeNearest}, [](Operation& resize) {
    if (resize.attributes.Chosen<Rounding>(Attr::kRounding) != Rounding::kHalfUp) return;
    resize.attributes.Set(Attr::kRounding, Rounding::kHalfDown);
  });
}

void ResizeIgnoresAlignCorners(Sabotage& runtime) {
  runtime.Misread({Op::kResizeLinear}, [](Operation& resize) {
    if (resize.attributes.Chosen<Coordinates>(Attr::kCoordinates) != Coordinates::kAlignCorners)
      return;
    resize.attributes.Set(Attr::kCoordinates, Coordinates::kHalfPixel);
  });
}

void BatchNormSmallEpsilon(Sabotage& runtime) {
  runtime.Misread({Op::kBatchNorm, kF32}, [](Operation& norm) {
    norm.attributes.Set(Attr::kEpsilon, norm.attributes.Real(Attr::kEpsilon) / 10);
  });
}

void CumSumNeverExclusive(Sabotage& runtime) {
  runtime.Misread({Op::kCumSum},
                  [](Operation& sum) { sum.attributes.Set(Attr::kExclusive, false); });
}

void DepthToSpaceHasOneOrder(Sabotage& runtime) {
  runtime.Misread({Op::kDepthToSpace},
                  [](Operation& move) { move.attributes.Set(Attr::kBlocksFirst, false); });
}

void ScatterReplacesForAdd(Sabotage& runtime) {
  runtime.Misread({Op::kScatterNd}, [](Operation& scatter) {
    if (scatter.attributes.Chosen<Reduction>(Attr::kReduction) != Reduction::kAdd) return;
    scatter.attributes.Set(Attr::kReduction, Reduction::kNone);
  });
}

void MinSkipsVectorTail(Sabotage& runtime) {
  runtime.EditOperand({Op::kReduceMin, kF32}, [](const Operation& min, Scalars& x) {
    const auto [starts, members] =
        reference::GroupsAlong(min.operands[0].shape, min.attributes.List(Attr::kAxes));
    if (members.size() < 8) return;
    for (int64_t start : starts) {
      for (int64_t member : std::span(members).subspan(members.size() / 8 * 8))
        x[start + member] = x[start];
    }
  });
}

}  // namespace

std::vector<PlantedFault> StructuredFaults() {
  using enum FindingKind;
  return {
      {"sum-drops-last", kValue, {"reduce_sum"}, SumDropsLast},
      {"argmax-takes-last-tie", kValue, {"argmax"}, ArgMaxTakesLastTie},
      {"softmax-overflows", kValue, {"softmax"}, SoftmaxOverflows},
      {"avg-pool-counts-padding", kValue, {"avg_pool"}, AvgPoolCountsPadding},
      {"layer-norm-small-epsilon", kValue, {"layer_norm"}, LayerNormSmallEpsilon},
      {"reflect-repeats-edge", kValue, {"pad"}, ReflectRepeatsEdge},
      {"max-ignores-keep-dims", kShape, {"reduce_max"}, MaxIgnoresKeepDims},
      {"avg-pool-misses-trailing-padding", kValue, {"avg_pool"}, AvgPoolMissesTrailingPadding},
      {"resize-ties-go-down", kValue, {"resize_nearest"}, ResizeTiesGoDown},
      {"resize-ignores-align-corners", kValue, {"resize_linear"}, ResizeIgnoresAlignCorners},
      {"batch-norm-small-epsilon", kValue, {"batch_norm"}, BatchNormSmallEpsilon},
      {"cumsum-never-exclusive", kValue, {"cumsum"}, CumSumNeverExclusive},
      {"depth-to-space-has-one-order", kValue, {"depth_to_space"}, DepthToSpaceHasOneOrder},
      {"scatter-replaces-for-add", kValue, {"scatter_nd"}, ScatterReplacesForAdd},
      {"min-skips-vector-tail", kValue, {"reduce_min"}, MinSkipsVectorTail},
  };
}

}  // namespace lockstep::planted
