#include "generators/cases/campaign_case.h"

#include <algorithm>
#include <utility>

#include "generators/blocks/blocks.h"
#include "generators/cases/mutations.h"
#include "generators/cases/quantizer.h"
#include "generators/graphs/form_rules.h"
#include "generators/shrink/variants.h"
#include "generators/steps/random_steps.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "reference/intervals/sharpness.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

constexpr int kTriesForBlock = 4;
constexpr int kTriesForPiece = 4096;
constexpr int kTriesForMutation = 4;

// Whether enough of its outputs could fail.
bool IsTelling(const EvaluatedCase& evaluated, double most_nan = odds::kMostNaN) {
  Sharpness all;
  for (ValueId id : evaluated.test_case.graph.outputs()) {
    const Sharpness each = MeasureSharpness(evaluated.bounds[id]);
    all.scalars += each.scalars;
    all.vacuous += each.vacuous;
    all.only_nan += each.only_nan;
  }
  const auto scalars = static_cast<double>(all.scalars);
  return static_cast<double>(all.vacuous) <= odds::kMostVacuousInBlock * scalars &&
         static_cast<double>(all.only_nan) <= most_nan * scalars;
}

std::optional<EvaluatedCase> IfInDomain(Case test_case) {
  std::vector<Bounds> bounds = EvaluateGraph(test_case.graph, test_case.inputs);
  if (!InDomain(test_case.graph, bounds)) return std::nullopt;
  return EvaluatedCase{std::move(test_case), std::move(bounds)};
}

class CaseDrawer {
 public:
  CaseDrawer(const CaseSettings& settings, int64_t index)
      : settings_(settings),
        support_(settings.support),
        index_(index),
        random_(settings.seed + 1, ~static_cast<uint64_t>(index) - 1) {}

  EvaluatedCase Run() && {
    if (std::optional<EvaluatedCase> native = NativeNode()) return *std::move(native);
    const Origin origin = settings_.origin.value_or(random_.PickWeighted(odds::kOrigins));
    std::optional<EvaluatedCase> drawn;
    const int most_tries = settings_.models.empty() ? kTriesForBlock : kTriesForPiece;
    for (int tries = 0; tries < most_tries && !drawn; ++tries)
      drawn = settings_.models.empty() ? Draw(origin) : Piece();
    if (!drawn && !settings_.models.empty()) {
      Fail("none of {} pieces of the models can be run on the targets and judged", most_tries);
    }
    if (!drawn) drawn = Draw(Origin::kRandomGraph);
    drawn->test_case.spelling = {};
    if (origin != Origin::kHugeTensor)
      AddRandomSteps(drawn->test_case, settings_.seed, index_, dialects_);
    drawn->test_case.spelling = spelling_;
    return *std::move(drawn);
  }

 private:
  // With a stream of its own, so that the other cases are the same on every target.
  std::optional<EvaluatedCase> NativeNode() {
    Random random(settings_.seed + 2, index_);
    const bool is_chosen = settings_.only_native || random.Chance(odds::kNativeNode);
    if (!settings_.draw_native || !settings_.models.empty() || !is_chosen) return std::nullopt;
    // It is not written from its graph. But a target with few operators is likely to lack it.
    const auto is_known = [&](const Node& node) { return !support_[node.op].empty(); };
    const int most_tries = settings_.only_native ? kTriesForPiece : kTriesForBlock;
    for (int tries = 0; tries < most_tries; ++tries) {
      std::optional<Case> native = settings_.draw_native(random);
      if (!native || !std::ranges::all_of(native->graph.nodes(), is_known)) continue;
      std::optional<EvaluatedCase> evaluated = IfInDomain(*std::move(native));
      if (evaluated && IsTelling(*evaluated)) return evaluated;
    }
    if (settings_.only_native) Fail("the targets support too little for any such native node");
    return std::nullopt;
  }

  std::optional<EvaluatedCase> Draw(Origin origin) {
    UseSpelling(RandomSpelling(settings_.seed, index_));
    switch (origin) {
      case Origin::kRandomGraph:
        return GenerateCase({settings_.seed, settings_.nodes, support_, dialects_}, index_);
      case Origin::kBlock:
        return Block().and_then(std::bind_front(&CaseDrawer::Varied, this));
      case Origin::kFormula:
        return Evaluated(FormulaCase(random_.PickWeighted(odds::kInputModes)));
      case Origin::kQuantizedGraph:
        return QuantizedGraph();
      case Origin::kLayer:
        return Layer();
      case Origin::kCorner: {
        std::optional<EvaluatedCase> corner = Corner();
        return corner && IsTelling(*corner, /*most_nan=*/1) ? corner : std::nullopt;
      }
      case Origin::kHugeTensor:
        return HugeTensor();
    }
    std::unreachable();
  }

  void UseSpelling(Spelling spelling) {
    if (has_dialects_ && spelling == spelling_) return;
    has_dialects_ = true;
    spelling_ = spelling;
    dialects_ = settings_.dialects(spelling);
  }

  // With a stream of its own for each try.
  GeneratorSettings GraphSettings(int64_t nodes, const Support& support) {
    return {random_.Bits(), nodes, support, dialects_};
  }

  bool IsAllowed(const Graph& graph) const {
    const bool fits = !settings_.models.empty() || settings_.nodes >= GeneratorSettings().nodes ||
                      std::ssize(graph.nodes()) <= settings_.nodes;
    const auto covers = [&](const Node& node) {
      return support_.Covers(graph, node) &&
             support_.dtypes().contains(graph.TypeOf(node.results[0]).dtype);
    };
    return fits && std::ranges::all_of(graph.nodes(), covers) &&
           std::ranges::all_of(dialects_,
                               [&](const Dialect& each) { return CanLegalize(graph, each); });
  }

  std::optional<EvaluatedCase> Evaluated(Case test_case) const {
    return IsAllowed(test_case.graph) ? IfInDomain(std::move(test_case)) : std::nullopt;
  }

  bool CanQuantize() const {
    return support_[Op::kQuantize].contains(DType::kF32) &&
           !(support_[Op::kDequantize] & kActivations).empty();
  }

  Case Quantized(const EvaluatedCase& evaluated) {
    return WithQuantizers(evaluated, support_[Op::kDequantize], random_);
  }

  // With some mutations, and perhaps a few random nodes after it.
  std::optional<EvaluatedCase> Varied(Case test_case) {
    int wanted = random_.PickWeighted(odds::kMutations);
    for (int tries = wanted * kTriesForMutation; tries > 0 && wanted > 0; --tries) {
      std::optional<Case> mutated = Mutated(test_case, random_);
      if (!mutated) continue;
      test_case = *std::move(mutated);
      --wanted;
    }
    std::optional<EvaluatedCase> evaluated = Evaluated(std::move(test_case));
    if (!evaluated || !IsTelling(*evaluated)) return std::nullopt;
    return Extended(*std::move(evaluated));
  }

  EvaluatedCase Extended(EvaluatedCase start) {
    const int64_t own = std::ssize(start.test_case.graph.nodes());
    const int64_t more = random_.PickWeighted(odds::kNodesAfterBlock);
    if (more == 0 || (own + more > settings_.nodes && settings_.nodes < GeneratorSettings().nodes))
      return start;
    GeneratorSettings longer = GraphSettings(own + more, support_);
    longer.size_class = odds::kUsual;
    return ExtendCase(std::move(start), longer, index_);
  }

  std::optional<Case> Block() {
    const DType dtype = random_.PickWeighted(odds::kBlockDTypes);
    Case block = RandomBlock(random_, dtype, random_.PickWeighted(odds::kBlockInputModes));
    if (random_.Chance(odds::kExportersSpelling)) UseSpelling(block.spelling);
    if (dtype == DType::kF32 && CanQuantize() && random_.Chance(odds::kQuantizedBlock)) {
      const std::optional<EvaluatedCase> in_floats = Evaluated(block);
      if (!in_floats) return std::nullopt;
      block = Quantized(*in_floats);
    }
    return block;
  }

  Case FormulaCase(InputMode mode) {
    const DType dtype = random_.PickWeighted(odds::kFormulaDTypes);
    Case formula = RandomFormula(random_, dtype, mode);
    UseSpelling(formula.spelling);
    return formula;
  }

  std::optional<EvaluatedCase> QuantizedGraph() {
    const Support floats =
        support_ & Support::Of(OpSet::All() - kDynamicOps - Composites() - OpSet{Op::kQuantize},
                               {DType::kF32});
    if (!CanQuantize() || floats.dtypes().empty()) return std::nullopt;
    GeneratorSettings few = GraphSettings(random_.Between(1, 3), floats);
    few.size_class = random_.Chance(0.2) ? SizeClass{7, 9, Layout::kImage} : odds::kUsual;
    few.mode = InputMode::kOrdinary;
    return Varied(Quantized(GenerateCase(few, index_)));
  }

  // One node of these operators, in f32 more often than in a random graph.
  std::optional<EvaluatedCase> OneNode(OpSet ops, DTypeSet dtypes, const SizeClass& size) {
    Support support = support_ & Support::Of(ops, dtypes);
    if (support.dtypes().empty()) return std::nullopt;
    if (support.dtypes().contains(DType::kF32) && random_.Chance(odds::kLayerInF32))
      support = support & Support::Of(ops, {DType::kF32});
    GeneratorSettings one = GraphSettings(1, support);
    one.size_class = size;
    one.mode = random_.PickWeighted(odds::kLayerInputModes);
    EvaluatedCase layer = GenerateCase(one, index_);
    // Long sums of the limits of floats may be anything, so they test no accumulator.
    const Graph& graph = layer.test_case.graph;
    if (one.mode == InputMode::kUniform && !kIntegers.contains(graph.DTypeOf(graph.nodes()[0])))
      return std::nullopt;
    return layer;
  }

  std::optional<EvaluatedCase> Layer() {
    const double kind = random_.Fraction();
    OpSet ops = {Op::kMatMul};
    bool has_channels = false;
    if (kind > odds::kMatMulLayer + odds::kConvLayer) {
      const Op op = random_.Pick((OpSet::All() - kDynamicOps).Members());
      ops = {op, random_.Pick({Op::kReduceSum, Op::kReduceMean, Op::kSoftmax, Op::kLayerNorm,
                               Op::kBlockMatMul, Op::kDynamicMatMul, Op::kConvTranspose})};
      has_channels = RuleFor(op).min_rank > 2 || random_.Chance(0.25);
    } else if (kind > odds::kMatMulLayer) {
      ops = {Op::kConv};
      has_channels = true;
    }
    const SizeClass& size = has_channels ? odds::kManyChannels : odds::kLongRows;
    std::optional<EvaluatedCase> layer = OneNode(ops, kAllDTypes, size);
    if (!layer) return std::nullopt;
    return Extended(*std::move(layer));
  }

  // With some axes shortened or left out, throughout the graph.
  Case CutDown(Case test_case) {
    TracedCase traced = TracedCase::Original(std::move(test_case));
    for (int64_t cuts = random_.Between(1, odds::kMostCutsInCorner); cuts > 0; --cuts) {
      const TracedCase from = traced;
      for (std::optional<TracedCase> smaller : SmallerShapes(from)) {
        if (!smaller || random_.Chance(0.5)) continue;
        traced = *std::move(smaller);
        break;
      }
    }
    return std::move(traced.test_case);
  }

  // As small as the models that people attach to their reports, and as odd.
  std::optional<EvaluatedCase> Corner() {
    const InputMode mode = random_.PickWeighted(odds::kCornerInputModes);
    const double kind = random_.Fraction();
    if (kind < odds::kFormulaInCorner) return Evaluated(CutDown(FormulaCase(mode)));
    if (kind < odds::kFormulaInCorner + odds::kBlockInCorner)
      return Block().and_then([&](Case block) { return Varied(CutDown(std::move(block))); });
    GeneratorSettings few = GraphSettings(
        std::min(random_.PickWeighted(odds::kCornerNodes), settings_.nodes), support_);
    few.size_class = odds::kDegenerate;
    few.mode = mode;
    few.share_of_patterns = odds::kPatternsInCorner;
    return GenerateCase(few, index_);
  }

  // The cost of these operators grows no faster than their data.
  std::optional<EvaluatedCase> HugeTensor() {
    return OneNode({Op::kAdd, Op::kRelu, Op::kCast, Op::kQuantize, Op::kReduceSum, Op::kReduceMean,
                    Op::kReduceMax, Op::kArgMax, Op::kSoftmax, Op::kTranspose, Op::kConcat,
                    Op::kSlice, Op::kGather},
                   {DType::kF32, DType::kF16, DType::kI8, DType::kU8, DType::kI32}, odds::kHuge);
  }

  // Mostly in the plain spelling, or with the runtime's own operators, as the model may have been.
  std::optional<EvaluatedCase> Piece() {
    UseSpelling(random_.Pick<Spelling>({{Respelling::kFusedActivations},
                                        {Respelling::kRuntimeOperators, Respelling::kOlderVersion},
                                        {Respelling::kOldestVersion, Respelling::kImpliedSizes},
                                        RandomSpelling(settings_.seed, index_)}));
    const SourceModel& model = settings_.models[random_.Below(std::ssize(settings_.models))];
    std::optional<Case> piece = model.RandomPiece(random_, support_, settings_.nodes);
    return piece ? Varied(*std::move(piece)) : std::nullopt;
  }

  const CaseSettings& settings_;
  const Support& support_;
  int64_t index_;
  Random random_;
  Spelling spelling_;
  bool has_dialects_ = false;
  std::vector<Dialect> dialects_;
};

}  // namespace

EvaluatedCase CampaignCase(const CaseSettings& settings, int64_t index) {
  return CaseDrawer(settings, index).Run();
}

}  // namespace lockstep
