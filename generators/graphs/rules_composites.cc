// For each composite, a hint: the attributes and sizes that its row alone cannot choose.
#include <algorithm>

#include "generators/graphs/composite_operands.h"
#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"

namespace lockstep {
namespace {

// The size of a new axis, which makes the node's work that many times its data.
int64_t SizeOfNewAxis(const Draft& draft, int64_t most) {
  const NodeContext& context = draft.context;
  const int64_t elements = std::max<int64_t>(context.x.element_count(), 1);
  const int64_t rows = elements / std::max<int64_t>(draft.shape.back(), 1);
  return DimensionUpTo(draft.random,
                       std::min({most, context.profile.MostWork() / elements / 4,
                                 context.profile.MostElements() / std::max<int64_t>(rows, 1)}));
}

void DrawHeads(Draft& draft, int64_t heads) {
  draft.sizes.Set('G', RandomDivisor(draft.random, heads));
  if (!draft.context.Departs()) draft.sizes.Set('V', draft.shape.back());
  if (draft.context.Departs())
    draft.attributes.Set(Attr::kScale, draft.random.Pick({0.125, 1.0, 0.3}));
}

// As in a language model, which is all that the most specialised kernels take.
void DecoderAttention(Draft& draft) {
  Attributes& attributes = draft.attributes;
  attributes.Set(Attr::kCausal, true);
  attributes.Set(Attr::kLengths, false);
  attributes.Set(Attr::kScores, Scores::kNone);
  attributes.Set(Attr::kWindow, draft.context.Departs() ? Ints{draft.random.Below(5), -1} : Ints{});
  draft.sizes.Set('L', draft.shape[2]);
}

void Attention(Draft& draft) {
  Random& random = draft.random;
  Attributes& attributes = draft.attributes;
  const auto seldom = [&] { return draft.context.Departs() && random.Chance(0.5); };
  DrawHeads(draft, draft.shape[1]);
  const int64_t queries = draft.shape[2];
  // A model mostly attends to its own tokens.
  const bool is_self = queries <= 16 && random.Chance(0.5);
  draft.sizes.Set('L', is_self ? queries : SizeOfNewAxis(draft, 600));
  if (attributes.Flag(Attr::kCached)) {
    draft.sizes.Set('P', random.Chance(0.1) ? 0 : SizeOfNewAxis(draft, 40));
  }
  if (attributes.Flag(Attr::kCached) || random.Chance(0.5)) attributes.Set(Attr::kLengths, false);
  if (random.Chance(0.6)) attributes.Set(Attr::kSinks, false);
  if (draft.context.Departs()) attributes.Set(Attr::kSoftCap, random.Pick({0.5, 2.0, 30.0}));
  if (seldom()) attributes.Set(Attr::kScores, Choice(static_cast<size_t>(random.Between(1, 4))));
  if (seldom()) {
    const int64_t left = random.Between(-1, 4);
    attributes.Set(Attr::kWindow, Ints{left, random.Between(-1, 2)});
  }
  if (queries <= 70 && random.Chance(odds::kDecoderAttention)) DecoderAttention(draft);
}

void RotaryEmbedding(Draft& draft) {
  const int64_t most = draft.shape.back() / 2;
  draft.sizes.Set('R', most > 0 && draft.context.Departs() ? draft.random.Between(1, most) : most);
  draft.sizes.Set('M', draft.shape[2] + draft.random.Below(4));
}

void TensorScatter(Draft& draft) {
  const int64_t axis = draft.random.Between(1, std::ssize(draft.shape) - 1);
  draft.attributes.Set(Attr::kAxis, axis);
  draft.sizes.Set('S', draft.random.Between(1, draft.shape[axis]));
}

void LinearAttention(Draft& draft) { DrawHeads(draft, draft.shape[2]); }

void CausalConv(Draft& draft) {
  draft.sizes.Set('K', draft.random.Pick({1, 2, 3, 4, 4, 5}));
  if (draft.context.Departs()) {
    draft.attributes.Set(Attr::kDilations, Ints{draft.random.Between(2, 3)});
  }
}

void Einsum(Draft& draft) {
  Random& random = draft.random;
  std::string labels;
  const auto new_label = [&](int64_t size) {
    labels += static_cast<char>('A' + labels.size());
    draft.sizes.Set(labels.back(), size);
    return labels.back();
  };
  const auto some_of = [&](double share) {
    std::string chosen;
    for (char label : labels) chosen += random.Chance(share) ? std::string(1, label) : "";
    if (random.Chance(0.5)) random.Shuffle(chosen);
    return chosen;
  };
  Equation equation = {{""}};
  for (int64_t size : draft.shape) {
    const auto same = std::ranges::find(labels, size, [&](char c) { return draft.sizes[c]; });
    equation.operands[0] +=
        same != labels.end() && draft.context.Departs() ? *same : new_label(size);
  }
  for (int64_t more = random.Pick({0, 1, 1, 1, 1, 2}); more > 0; --more) {
    std::string axes = some_of(0.6);
    if (random.Chance(0.7)) {
      const int64_t at = random.Between(0, std::ssize(axes));
      axes.insert(axes.begin() + at, new_label(random.Between(1, 5)));
    }
    equation.operands.push_back(axes);
  }
  equation.result = some_of(0.6);
  draft.attributes.Set(Attr::kEquation, ToString(equation));
}

void Blocks(Draft& draft) {
  draft.attributes.Set(Attr::kBlockSize, draft.random.PickWeighted(odds::kBlockSizes));
}

void BlocksAlongAxis(Draft& draft) {
  Blocks(draft);
  draft.attributes.Set(Attr::kAxis, RandomAxis(draft.random, std::ssize(draft.shape)));
  DType codes = draft.context.x.dtype;
  if (draft.context.op == Op::kQuantizeBlocks) {
    codes = PickDType(draft.context, SpecOf(Op::kDequantizeBlocks).dtypes);
    draft.attributes.Set(Attr::kTo, codes);
  }
  if (!kIntegers.contains(codes)) draft.attributes.Set(Attr::kZeroPoints, false);
}

void Columns(Draft& draft) { draft.sizes.Set('N', SizeOfNewAxis(draft, 70)); }

// TFLite's kernels take only whole blocks, of a multiple of 32.
void BlocksAlongRows(Draft& draft) {
  Blocks(draft);
  if (draft.shape.back() % 32 != 0 || !draft.random.Chance(odds::kWholeBlocks)) return;
  draft.attributes.Set(Attr::kBlockSize, int64_t{32});
  draft.attributes.Set(Attr::kZeroPoints, false);
  if (draft.context.op != Op::kBlockMatMul) return;
  draft.attributes.Set(Attr::kRoundsData, true);
  draft.constant_codes = DType::kI4;
}

void BlockMatMul(Draft& draft) {
  BlocksAlongRows(draft);
  Columns(draft);
}

void BlockGather(Draft& draft) {
  BlocksAlongRows(draft);
  const int64_t rank = draft.random.Pick({0, 1, 1, 2, 2});
  draft.sizes.SetWildcard('*', RandomShape(draft.random, rank, draft.random.Between(0, 3)));
}

void Recurrent(Draft& draft) {
  Random& random = draft.random;
  Attributes& attributes = draft.attributes;
  const int64_t hidden = SizeOfNewAxis(draft, 20);
  draft.sizes.Set('H', hidden);
  // Or else the bounds grow severalfold with each step.
  draft.fan_in = 2 * (draft.shape.back() + hidden);
  const auto seldom = [&] { return draft.context.Departs() && random.Chance(0.5); };
  if (draft.context.Departs()) {
    attributes.Set(Attr::kDirection, random.Pick({Direction::kReverse, Direction::kBoth}));
  }
  draft.constant_weights = random.Chance(odds::kPlainRecurrentLayer);
  if (draft.constant_weights) {
    for (Attr flag : {Attr::kLengths, Attr::kPeepholes, Attr::kProjected}) {
      if (attributes.Find(flag)) attributes.Set(flag, false);
    }
    return;
  }
  if (seldom()) attributes.Set(Attr::kClip, random.Pick({0.25, 1.0}));
  if (draft.context.op != Op::kLstm) return;
  if (seldom()) attributes.Set(Attr::kCellClip, random.Pick({0.25, 1.0}));
  if (seldom()) attributes.Set(Attr::kCoupling, random.Pick({Coupling::kForget, Coupling::kInput}));
}

void NoHint(Draft& /*draft*/) {}

template <void (*kHint)(Draft&)>
constexpr FormRule Hinted(int64_t min_rank, int64_t max_rank, int64_t longest_axis = kMaxElements) {
  const auto propose = [](const NodeContext& context) {
    Draft draft = NewDraft(context);
    kHint(draft);
    return WithOperands(std::move(draft));
  };
  return {Form::kComposite, propose, min_rank, max_rank, true, longest_axis};
}

constexpr FormRule OnRowsOfBlocks(FormRule rule) {
  rule.prefers_whole_blocks = true;
  return rule;
}

}  // namespace

OpRules CompositeRules() {
  using enum Op;
  static constexpr auto kRules = std::to_array<std::pair<Op, FormRule>>({
      {kAttention, Hinted<Attention>(4, 4)},
      {kRotaryEmbedding, Hinted<RotaryEmbedding>(4, 4)},
      {kTensorScatter, Hinted<TensorScatter>(2, kMaxRank)},
      {kLinearAttention, Hinted<LinearAttention>(4, 4, 70)},
      {kCausalConv, Hinted<CausalConv>(3, 3)},
      {kEinsum, Hinted<Einsum>(0, 6)},
      {kDft, Hinted<NoHint>(1, kMaxRank - 1, 140)},
      {kQuantizeBlocks, Hinted<BlocksAlongAxis>(1, kMaxRank)},
      {kDequantizeBlocks, Hinted<BlocksAlongAxis>(1, kMaxRank)},
      {kBlockMatMul, OnRowsOfBlocks(Hinted<BlockMatMul>(1, 4))},
      {kBlockGather, OnRowsOfBlocks(Hinted<BlockGather>(2, 2))},
      {kDynamicMatMul, Hinted<Columns>(1, 4)},
      {kSkipLayerNorm, Hinted<NoHint>(3, 3)},
      {kSkipRmsNorm, Hinted<NoHint>(3, 3)},
      {kEmbedLayerNorm, Hinted<NoHint>(2, 2)},
      {kBiasGelu, Hinted<NoHint>(1, kMaxRank)},
      {kQuickGelu, Hinted<NoHint>(0, kMaxRank)},
      {kRnn, Hinted<Recurrent>(3, 3, 70)},
      {kGru, Hinted<Recurrent>(3, 3, 70)},
      {kLstm, Hinted<Recurrent>(3, 3, 70)},
  });
  return kRules;
}

}  // namespace lockstep
