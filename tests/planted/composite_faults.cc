// Faults in composites and in the low-bit dtypes.
#include <algorithm>
#include <cmath>

#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

// Entry i along the axis becomes entry source(i).
ValueId Picked(NodeEdit& n, ValueId x, int64_t axis, int64_t count, auto source) {
  std::vector<double> indices(count);
  for (int64_t i = 0; i < count; ++i) indices[i] = static_cast<double>(source(i));
  const ValueId list = n.builder.AddConstant(MakeTensor({DType::kI32, {count}}, indices));
  return n.builder.Add(Op::kGather, {x, list}, {{Attr::kAxis, axis}});
}

void TakeFirstBatch(NodeEdit& n, std::string_view operand) {
  n[operand] = Picked(n, n[operand], 0, n.TypeOf(n[operand]).shape[0], [](int64_t) { return 0; });
}

void RoundTo(NodeEdit& n, std::string_view operand, DType dtype) {
  const ValueId rounded = n.builder.Add(Op::kCast, {n[operand]}, {{Attr::kTo, dtype}});
  n[operand] = n.builder.Add(Op::kCast, {rounded}, {{Attr::kTo, DType::kF32}});
}

void CausalMaskIsOneLate(NodeEdit& n) {
  Attributes& attributes = n.node.attributes;
  if (!attributes.Flag(Attr::kCausal)) return;
  const Ints window = attributes.List(Attr::kWindow);
  attributes.Set(Attr::kCausal, false);
  attributes.Set(Attr::kWindow, Ints{window.empty() ? -1 : window[0], 1});
}

void WindowIsOneLong(NodeEdit& n) {
  Ints window = n.node.attributes.List(Attr::kWindow);
  if (!window.empty() && window[0] >= 0) ++window[0];
  n.node.attributes.Set(Attr::kWindow, window);
}

// Query head h reads key head h % G.
void HeadsAreGroupedInTurn(NodeEdit& n) {
  if (n.node.attributes.Flag(Attr::kPresent)) return;
  const int64_t heads = n.TypeOf(n["query"]).shape[1];
  const int64_t groups = n.TypeOf(n["key"]).shape[1];
  for (const char* name : {"key", "value", "past_key", "past_value"}) {
    if (n.Has(name)) n[name] = Picked(n, n[name], 1, heads, [&](int64_t h) { return h % groups; });
  }
}

void CausalMaskIgnoresThePast(NodeEdit& n) {
  if (!n.Has("past_key") || !n.node.attributes.Flag(Attr::kCausal)) return;
  for (auto [past, name] : {std::pair("past_key", "key"), {"past_value", "value"}}) {
    n[name] = n.builder.Add(Op::kConcat, {n[past], n[name]}, {{Attr::kAxis, 2}});
  }
  n.Drop(Attr::kCached);
}

void ScaleFollowsTheValues(NodeEdit& n) {
  const int64_t size = n.TypeOf(n["value"]).shape[3];
  if (n.node.attributes.Real(Attr::kScale) != 0 || size == 0) return;
  n.node.attributes.Set(Attr::kScale, 1 / std::sqrt(size));
}

void MaskDropsTheCap(NodeEdit& n) {
  if (n.Has("mask")) n.node.attributes.Set(Attr::kSoftCap, 0.0);
}

// A last block that is short takes the scale of the one before it.
void ShortBlockHasWrongScale(NodeEdit& n) {
  const Attributes& attributes = n.node.attributes;
  const int64_t axis = attributes.Find(Attr::kAxis) ? attributes.Int(Attr::kAxis) : 1;
  const int64_t blocks = n.TypeOf(n["scales"]).shape[axis];
  if (blocks < 2 || n.TypeOf(n["codes"]).shape[axis] % attributes.Int(Attr::kBlockSize) == 0)
    return;
  n["scales"] =
      Picked(n, n["scales"], axis, blocks, [&](int64_t i) { return std::min(i, blocks - 2); });
}

void ConvolvesForReal(NodeEdit& n) {
  const int64_t taps = n.TypeOf(n["weights"]).shape[1];
  n["weights"] = Picked(n, n["weights"], 1, taps, [&](int64_t i) { return taps - 1 - i; });
}

// Where the data may be rounded to 8 bits, it keeps 4.
void RoundsDataTooFar(NodeEdit& n) {
  if (n.node.attributes.Flag(Attr::kRoundsData)) RoundTo(n, "x", DType::kF8E4M3FN);
}

template <Op kOp, void (*kEdit)(NodeEdit&), bool kOnlyF32 = false>
PlantedFault InNodes(std::string name) {
  return {
      std::move(name), FindingKind::kValue, {std::string(SpecOf(kOp).name)}, [](Sabotage& runtime) {
        runtime.EditNodes({kOp, kOnlyF32 ? kF32 : kAllDTypes}, kEdit);
      }};
}

template <Attr kFlag>
void Ignores(NodeEdit& n) {
  n.Drop(kFlag);
}

void LengthOfFirstBatch(NodeEdit& n) {
  if (n.Has("lengths")) TakeFirstBatch(n, "lengths");
}

void PositionsOfFirstBatch(NodeEdit& n) { TakeFirstBatch(n, "positions"); }
void StartOfFirstBatch(NodeEdit& n) { TakeFirstBatch(n, "starts"); }
void KeysInHalves(NodeEdit& n) { RoundTo(n, "key", DType::kF16); }
void SamplesInHalves(NodeEdit& n) { RoundTo(n, "real", DType::kF16); }
void DataInHalves(NodeEdit& n) {
  if (!n.node.attributes.Flag(Attr::kRoundsData)) RoundTo(n, "x", DType::kF16);
}

void RoundedAlpha(NodeEdit& n) {
  n.node.attributes.Set(Attr::kAlpha, std::round(10 * n.node.attributes.Real(Attr::kAlpha)) / 10);
}

void MinifloatsAlwaysSaturate(NodeEdit& n) {
  if (!kMinifloats.contains(n.node.attributes.Type(Attr::kTo))) return;
  n.node.attributes.Set(Attr::kOverflow, Overflow::kSaturate);
}

}  // namespace

std::vector<PlantedFault> CompositeFaults() {
  using enum Op;
  return {
      InNodes<kAttention, CausalMaskIsOneLate>("causal-mask-one-late"),
      InNodes<kAttention, CausalMaskIgnoresThePast>("causal-mask-ignores-past"),
      InNodes<kAttention, WindowIsOneLong>("window-one-long"),
      InNodes<kAttention, HeadsAreGroupedInTurn>("heads-grouped-in-turn"),
      InNodes<kAttention, LengthOfFirstBatch>("length-of-first-batch"),
      InNodes<kAttention, ScaleFollowsTheValues>("scale-follows-values"),
      InNodes<kAttention, MaskDropsTheCap>("mask-drops-cap"),
      InNodes<kAttention, Ignores<Attr::kSinks>>("attention-ignores-sinks"),
      InNodes<kRotaryEmbedding, Ignores<Attr::kInterleaved>>("rotary-always-pairs-halves"),
      InNodes<kRotaryEmbedding, PositionsOfFirstBatch>("rotary-positions-of-first-batch"),
      InNodes<kTensorScatter, StartOfFirstBatch>("scatter-start-of-first-batch"),
      InNodes<kLinearAttention, Ignores<Attr::kCached>>("linear-attention-forgets-state"),
      InNodes<kCausalConv, ConvolvesForReal>("causal-conv-flips-weights"),
      InNodes<kDequantizeBlocks, ShortBlockHasWrongScale>("dequantize-wrong-last-block"),
      InNodes<kBlockMatMul, ShortBlockHasWrongScale>("block-matmul-wrong-last-block"),
      InNodes<kBlockGather, Ignores<Attr::kZeroPoints>>("block-gather-ignores-zero-points"),
      InNodes<kSkipLayerNorm, Ignores<Attr::kBiased>>("skip-norm-ignores-bias"),
      InNodes<kQuickGelu, RoundedAlpha>("quick-gelu-rounded-alpha"),
      InNodes<kCast, MinifloatsAlwaysSaturate>("minifloats-always-saturate"),
      // Each of these lies behind an allowance for a fused kernel.
      InNodes<kAttention, KeysInHalves, true>("attention-keys-in-halves"),
      InNodes<kBlockMatMul, DataInHalves, true>("block-matmul-data-in-halves"),
      InNodes<kBlockMatMul, RoundsDataTooFar, true>("block-matmul-rounds-too-far"),
      InNodes<kDft, SamplesInHalves, true>("dft-samples-in-halves"),
  };
}

}  // namespace lockstep::planted
