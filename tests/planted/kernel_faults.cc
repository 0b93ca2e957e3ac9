#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <random>
#include <ranges>

#include "reference/kernels/offsets.h"
#include "specs/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

using enum FindingKind;
using Operands = std::span<const Scalars>;
constexpr DTypeSet kF32 = {DType::kF32};

// For unary operators.
void Recompute(Sabotage& runtime, Victim victim, Scalar (*wrong)(Scalar x, Scalar right)) {
  runtime.EditResult(victim, [=](const Operation&, Operands in, Scalars& y) {
    std::ranges::transform(in[0], y, y.begin(), wrong);
  });
}

void RoundHalfAway(Sabotage& runtime) {
  Recompute(runtime, {Op::kRound}, [](Scalar x, Scalar) { return std::round(x); });
}

void CastKeepsDType(Sabotage& runtime) {
  runtime.EditOutput({Op::kCast}, [](const Graph& graph, const Node& node, const Tensor& y) {
    return graph.DTypeOf(node) == y.dtype() ? y : Tensor({graph.DTypeOf(node), y.shape()});
  });
}

void SumDropsLast(Sabotage& runtime) {
  runtime.EditOperand({Op::kReduceSum}, [](const Operation& sum, Scalars& x) {
    const auto [starts, members] =
        reference::GroupsAlong(sum.operands[0].shape, sum.attributes.List(Attr::kAxes));
    if (members.size() < 2) return;
    for (int64_t start : starts) x[start + members.back()] = 0;
  });
}

void ExpFiftyUlps(Sabotage& runtime) {
  Recompute(runtime, {Op::kExp, kF32}, [](Scalar, Scalar right) -> Scalar {
    auto y = static_cast<float>(right);
    for (int step = 0; step < 50 && std::isnormal(y); ++step) y = std::nextafter(y, HUGE_VALF);
    return y;
  });
}

void AddsI64In32Bits(Sabotage& runtime) {
  runtime.EditResult({Op::kAdd, {DType::kI64}}, [](const Operation&, Operands, Scalars& y) {
    for (Scalar& value : y) value = static_cast<int32_t>(static_cast<int64_t>(value));
  });
}

void AddSaturatesI8(Sabotage& runtime) {
  runtime.EditResult({Op::kAdd, {DType::kI8}}, [](const Operation& add, Operands in, Scalars& y) {
    const Ints a = reference::BroadcastOffsets(add.operands[0].shape, add.results[0].shape);
    const Ints b = reference::BroadcastOffsets(add.operands[1].shape, add.results[0].shape);
    for (size_t i = 0; i < y.size(); ++i)
      y[i] = std::clamp<Scalar>(in[0][a[i]] + in[1][b[i]], -128, 127);
  });
}

void ReluSwallowsNaN(Sabotage& runtime) {
  Recompute(runtime, {Op::kRelu}, [](Scalar x, Scalar right) { return std::isnan(x) ? 0 : right; });
}

void CosLosesLargeArguments(Sabotage& runtime) {
  Recompute(runtime, {Op::kCos, kF32}, [](Scalar x, Scalar right) {
    return std::abs(x) > 0x1p20 ? std::cos(std::fmod(x, Scalar{6.2831855f})) : right;
  });
}

void AbsSkipsVectorTail(Sabotage& runtime) {
  runtime.EditResult({Op::kAbs, kF32}, [](const Operation&, Operands in, Scalars& y) {
    if (y.size() < 16) return;
    for (size_t i = y.size() / 16 * 16; i < y.size(); ++i) y[i] = in[0][i];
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
  Recompute(runtime, {Op::kSoftmax, kF32},
            [](Scalar x, Scalar right) { return x > 88.73 ? std::nanl("") : right; });
}

void AvgPoolCountsPadding(Sabotage& runtime) {
  runtime.Misread({Op::kAvgPool},
                  [](Operation& pool) { pool.attributes.Set(Attr::kCountPadding, true); });
}

void GeluAlwaysTanh(Sabotage& runtime) {
  runtime.Misread({Op::kGelu, kF32}, [](Operation& gelu) {
    gelu.attributes.Set(Attr::kApproximation, Approximation::kTanh);
  });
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

void MatMulThroughBF16(Sabotage& runtime) {
  runtime.EditOperand({Op::kMatMul, kF32}, [](const Operation&, Scalars& x) {
    for (Scalar& value : x) value = RoundToFloat(value, DType::kBF16);
  });
}

void MatMulStopsAtCacheBlock(Sabotage& runtime) {
  runtime.EditOperand({Op::kMatMul, kF32}, [](const Operation& matmul, Scalars& x) {
    for (size_t i = 0; i < x.size(); ++i) {
      if (i % matmul.operands[0].shape.back() >= 256) x[i] = 0;
    }
  });
}

void GroupsShareFirstChannels(Sabotage& runtime) {
  runtime.EditOperand({Op::kConv}, [](const Operation& conv, Scalars& x) {
    const size_t image = x.size() / conv.operands[0].shape[0];
    const size_t group = image / conv.attributes.Int(Attr::kGroups);
    for (size_t i = 0; i < x.size(); ++i) x[i] = x[i / image * image + i % image % group];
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

void SliceRefusesNegativeSteps(Sabotage& runtime) {
  runtime.Misread({Op::kSlice}, [](const Operation& slice) {
    for (int64_t step : slice.attributes.List(Attr::kSteps)) {
      if (step < 0) throw std::invalid_argument("stride must be positive");
    }
  });
}

void TanhSegfaults(Sabotage& runtime) {
  runtime.EditResult({Op::kTanh}, [](const Operation&, Operands, Scalars&) {
    std::fputs("tanh: table pointer \xff\x01 is null\n", stderr);
    std::raise(SIGSEGV);
  });
}

void FloorHangs(Sabotage& runtime) {
  runtime.EditResult({Op::kFloor}, [](const Operation&, Operands, Scalars&) {
    while (true) pause();
  });
}

void TopKExhaustsMemory(Sabotage& runtime) {
  runtime.EditResult({Op::kTopK}, [](const Operation&, Operands, Scalars& y) {
    constexpr size_t kEightGiB = size_t{8} << 30;
    y.reserve(kEightGiB / sizeof(Scalar));
  });
}

void SinIsFlaky(Sabotage& runtime) {
  runtime.EditResult({Op::kSin, kF32}, [](const Operation&, Operands, Scalars& y) {
    static std::minstd_rand race;
    if (race() % 1000 < 500) y.front() = 2;
  });
}

}  // namespace

std::span<const PlantedFault> KernelFaults() {
  static const std::vector<PlantedFault> kFaults = {
      {"round-half-away", kValue, {"round"}, RoundHalfAway},
      {"cast-keeps-dtype", kDType, {"cast"}, CastKeepsDType},
      {"sum-drops-last", kValue, {"reduce_sum"}, SumDropsLast},
      {"exp-50-ulps", kValue, {"exp"}, ExpFiftyUlps},
      {"adds-i64-in-32-bits", kValue, {"add"}, AddsI64In32Bits},
      {"add-saturates-i8", kValue, {"add"}, AddSaturatesI8},
      {"relu-swallows-nan", kValue, {"relu"}, ReluSwallowsNaN},
      {"cos-loses-large-arguments", kValue, {"cos"}, CosLosesLargeArguments},
      {"abs-skips-vector-tail", kValue, {"abs"}, AbsSkipsVectorTail},
      {"argmax-takes-last-tie", kValue, {"argmax"}, ArgMaxTakesLastTie},
      {"softmax-overflows", kValue, {"softmax"}, SoftmaxOverflows},
      {"avg-pool-counts-padding", kValue, {"avg_pool"}, AvgPoolCountsPadding},
      {"gelu-always-tanh", kValue, {"gelu"}, GeluAlwaysTanh},
      {"layer-norm-small-epsilon", kValue, {"layer_norm"}, LayerNormSmallEpsilon},
      {"reflect-repeats-edge", kValue, {"pad"}, ReflectRepeatsEdge},
      {"matmul-through-bf16", kValue, {"matmul"}, MatMulThroughBF16},
      {"matmul-stops-at-cache-block", kValue, {"matmul"}, MatMulStopsAtCacheBlock, "", true},
      {"groups-share-first-channels", kValue, {"conv"}, GroupsShareFirstChannels},
      {"max-ignores-keep-dims", kShape, {"reduce_max"}, MaxIgnoresKeepDims},
      {"slice-refuses-negative-steps", kRefused, {"slice"}, SliceRefusesNegativeSteps},
      {"tanh-segfaults", kCrash, {"tanh"}, TanhSegfaults},
      {"floor-hangs", kTimeout, {"floor"}, FloorHangs},
      {"top-k-exhausts-memory", kMemory, {"top_k"}, TopKExhaustsMemory},
      {"sin-is-flaky", kValue, {"sin"}, SinIsFlaky},
  };
  return kFaults;
}

}  // namespace lockstep::planted
