#include "generators/graphs/generator.h"

#include <algorithm>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/graphs/patterns.h"
#include "generators/random/scales.h"
#include "generators/random/shapes.h"
#include "reference/intervals/sharpness.h"
#include "specs/ops/operand_types.h"

namespace lockstep {
namespace {

constexpr OpSet kArithmeticSteps = {Op::kAdd, Op::kSub, Op::kMul, Op::kDiv};

// After this many failed tries at one node, a new chain may start.
constexpr int kTriesBeforeNewChain = 8;
// After this many that failed only for their poor results, any result is kept.
constexpr int kTriesBeforeAnything = 16;
// The formats may hold none of the case's operators, or even none of the campaign's.
constexpr int kTriesBeforeNewProfile = 32;
constexpr int kTriesBeforeAnyFormat = 1024;

enum class Quality : uint8_t { kGood, kMostlyNaN, kVacuous, kConstant };

Quality Assess(const Bounds& result) {
  const Sharpness sharpness = MeasureSharpness(result);
  const auto scalars = static_cast<double>(sharpness.scalars);
  if (static_cast<double>(sharpness.only_nan) > odds::kMostNaN * scalars)
    return Quality::kMostlyNaN;
  if (static_cast<double>(sharpness.vacuous) > odds::kMostVacuous * scalars)
    return Quality::kVacuous;
  return sharpness.constant ? Quality::kConstant : Quality::kGood;
}

class Generator {
 public:
  Generator(const GeneratorSettings& settings, int64_t index)
      : settings_(settings),
        random_(settings.seed, index),
        profile_(RandomProfile(random_, settings.support)) {
    profile_.size = settings.size_class.value_or(profile_.size);
    profile_.mode = settings.mode.value_or(profile_.mode);
    profile_.share_of_patterns = settings.share_of_patterns.value_or(profile_.share_of_patterns);
  }

  EvaluatedCase RunAfter(EvaluatedCase start) && {
    const Graph& graph = start.test_case.graph;
    given_outputs_.assign_range(graph.outputs());
    given_nodes_ = graph.nodes().size();
    for (ValueId id : graph.outputs()) profile_.dtypes.Insert(graph.TypeOf(id).dtype);
    partial_ = PartialGraph(std::move(start));
    return std::move(*this).Run();
  }

  EvaluatedCase Run() && {
    while (NodesLeft() > 0) {
      const int64_t before = NodesLeft();
      if (random_.Chance(profile_.share_of_patterns)) {
        AddPattern(Patterns()[random_.Below(std::ssize(Patterns()))]);
      } else if (before < settings_.nodes && random_.Chance(odds::kDuplicate)) {
        AddDuplicate();
      } else {
        const Op op = random_.PickWeighted(profile_.ops);
        if (std::optional<Operand> data = ChooseData(op)) AddNode(op, *std::move(data));
      }
      failed_tries_ = NodesLeft() < before ? 0 : failed_tries_ + 1;
      if (failed_tries_ == 0) poor_tries_ = 0;
      if (!settings_.dialects.empty() && (failed_tries_ + 1) % kTriesBeforeNewProfile == 0) {
        profile_ = RandomProfile(random_, settings_.support);
      }
    }
    std::vector<ValueId> outputs = ChooseOutputs();
    return std::move(partial_).Finish(std::move(outputs));
  }

 private:
  int64_t NodesLeft() const { return settings_.nodes - std::ssize(partial_.graph().nodes()); }

  bool Takes(Op op, const TensorType& type) const {
    const bool per_axis = type.quantization && type.quantization->axis;
    return settings_.support[op].contains(type.dtype) && SpecOf(op).Admits(type) &&
           Suits(type.shape, op) && (!per_axis || HasTrait(op, Trait::kTakesPerAxisScales));
  }

  bool FormatsHold(const Proposal& proposal) const {
    if (settings_.dialects.empty() || failed_tries_ >= kTriesBeforeAnyFormat) return true;
    const Graph alone = partial_.Alone(proposal);
    return std::ranges::all_of(settings_.dialects,
                               [&](const Dialect& dialect) { return CanLegalize(alone, dialect); });
  }

  // Mostly the newest unused result, which makes the graph deep; otherwise a second user.
  std::optional<Operand> ChooseData(Op op) {
    const std::span<const Value> values = partial_.graph().values();
    if (values.empty() || random_.Chance(odds::kNewChain[std::to_underlying(profile_.mode)]))
      return NewData(op);
    constexpr size_t kReach = 16;
    const bool unused_first = random_.Chance(odds::kUnusedValueFirst);
    std::vector<ValueId> candidates;
    for (ValueId id = values.size(); id-- > values.size() - std::min(values.size(), kReach);) {
      if (values[id].constant || !Takes(op, values[id].type)) continue;
      // A chain that has shrunk to a few elements tests little, so it is seldom continued.
      if (values[id].type.element_count() * 4 < int64_t{1} << profile_.size.fewest_bits &&
          !random_.Chance(odds::kSmallData)) {
        continue;
      }
      if (unused_first && !partial_.IsUsed(id)) return id;
      candidates.push_back(id);
    }
    if (failed_tries_ >= kTriesBeforeNewChain) return NewData(op);
    // Few values have the rank and the dtype that a composite needs.
    if (candidates.empty()) return IsComposite(op) || IsDynamic(op) ? NewData(op) : std::nullopt;
    return random_.Pick(candidates);
  }

  bool StartsQuantized(const OpSpec& spec, DType dtype) {
    if (!spec.dtypes.contains(dtype)) return true;
    return spec.quantized_dtypes.contains(dtype) &&
           (profile_.numbers != Numbers::kPlain || random_.Chance(odds::kQuantizedInPlainCase));
  }

  Shape ShapeIn(Layout layout, int64_t rank, int64_t bits) {
    if (layout == Layout::kDegenerate) return RandomDegenerateShape(random_);
    if (layout == Layout::kImage) return RandomImageShape(random_, bits);
    if (layout == Layout::kManyChannels) return RandomDeepImage(random_, bits);
    return (layout == Layout::kLongRows ? RandomLongRows : RandomShape)(random_, rank, bits);
  }

  std::optional<Operand> NewData(Op op) {
    const DTypeSet dtypes = settings_.support[op] & profile_.dtypes;
    if (dtypes.empty()) return std::nullopt;
    // Pick evenly: the dtypes' weights were already applied when the case's dtypes were chosen.
    TensorType type = {random_.Pick(dtypes.Members())};
    Layout layout = profile_.size.layout;
    do {
      const int64_t rank = random_.PickWeighted(odds::kRanks);
      const int64_t bits = random_.Between(profile_.size.fewest_bits, profile_.size.most_bits);
      type.shape = ShapeIn(layout, rank, bits);
      // The operator may take no image, or no long axis.
      const bool may_suit =
          layout == Layout::kDegenerate ||
          (layout == Layout::kLongRows && RuleFor(op).longest_axis >= kMaxElements);
      if (!may_suit) layout = Layout::kAny;
      if (RuleFor(op).prefers_whole_blocks && layout != Layout::kDegenerate && rank > 0 &&
          random_.Chance(odds::kWholeBlocks)) {
        const int64_t length = type.shape.back();
        type.shape = RandomShape(random_, rank - 1,
                                 layout == Layout::kLongRows ? 1 : std::max<int64_t>(bits - 5, 0));
        type.shape.push_back(32 * random_.Between(1, 4) +
                             (layout == Layout::kLongRows ? length / 32 * 32 : 0));
      }
    } while (!Suits(type.shape, op) || type.element_count() > profile_.MostElements());
    if (StartsQuantized(SpecOf(op), type.dtype)) {
      ScaleStyle style = {.mode = profile_.mode};
      if (HasTrait(op, Trait::kTakesPerAxisScales) && type.rank() > 0 &&
          random_.Chance(odds::kPerAxis))
        style.axis = random_.Below(type.rank());
      type.quantization = RandomQuantization(random_, type, style);
    }
    const bool repaired =
        HasTrait(op, Trait::kNeedsNonNegative) && random_.Chance(odds::kRepairDomain);
    return Leaf{RandomTensor(random_, type, {.mode = profile_.mode, .non_negative = repaired}),
                random_.Chance(op == Op::kBlockGather ? odds::kConstantBlocks
                                                      : odds::kConstantStartsChain)};
  }

  // Only for formats that have such operators. Any other would run a float kernel, which the bound
  // is far too wide for.
  bool DrawsDynamicRange(Op op, const TensorType& x) {
    return kWeightedOps.contains(op) && x.dtype == DType::kF32 && !settings_.dialects.empty() &&
           std::ranges::all_of(settings_.dialects, &Dialect::dynamic_range) &&
           settings_.support.dtypes().contains(DType::kI8) && random_.Chance(odds::kDynamicRange);
  }

  // Where the inputs are meant to be odd, so are the results.
  bool IsWanted(Quality quality) const {
    const bool is_odd =
        profile_.mode == InputMode::kUniform || profile_.size.layout == Layout::kDegenerate;
    return is_odd ? quality != Quality::kVacuous : quality == Quality::kGood;
  }

  // Returns null if the result is too large, or is constant, mostly NaN or vacuous and cannot be
  // repaired.
  const Node* AddNode(Op op, Operand data, OtherOperand partner = OtherOperand::kAny,
                      std::optional<ValueId> pattern_input = {}) {
    if (HasTrait(op, Trait::kNeedsNonNegative)) data = RepairDomain(std::move(data));
    const TensorType type = partial_.TypeOf(data);
    const NodeContext context = {random_,
                                 profile_,
                                 settings_.support,
                                 partial_,
                                 op,
                                 std::move(data),
                                 type,
                                 random_.Chance(odds::kIdentity),
                                 partner,
                                 pattern_input,
                                 DrawsDynamicRange(op, type)};
    Proposal proposal = Propose(context);
    if (pattern_input && random_.Chance(odds::kNoOp)) {
      AddNoOp(proposal.operands[random_.Below(std::ssize(proposal.operands))]);
    }
    std::optional<PartialGraph::Trial> trial =
        partial_.Try(std::move(proposal), profile_.MostElements());
    if (!trial) return nullptr;
    Quality quality = Assess(trial->results.front());
    if (quality == Quality::kVacuous && op == Op::kCast &&
        kIntegers.contains(trial->results.front().type().dtype)) {
      trial->proposal.attributes.Set(Attr::kOverflow, Overflow::kSaturate);
      trial = partial_.Try(std::move(trial->proposal), profile_.MostElements());
      quality = Assess(trial->results.front());
    }
    if (!FormatsHold(trial->proposal)) return nullptr;
    if (!IsWanted(quality) && poor_tries_++ < kTriesBeforeAnything &&
        !random_.Chance(odds::kKeepPoorResult)) {
      return nullptr;
    }
    return &partial_.Add(*std::move(trial));
  }

  // Passes the operand through a no-op node. An optimiser removes that in the same sweep in which
  // it rewrites a pattern, and the two edits may conflict.
  void AddNoOp(Operand& operand) {
    const Op op = random_.Pick(OpsWith(Trait::kServesAsNoOp).Members());
    const TensorType type = partial_.TypeOf(operand);
    if (NodesLeft() < 2 || !Takes(op, type)) return;
    const NodeContext context = {random_, profile_, settings_.support, partial_, op, operand,
                                 type,    true};
    std::optional<PartialGraph::Trial> trial = partial_.Try(Propose(context), kMaxElements);
    if (!trial || trial->results.front().type() != type || !FormatsHold(trial->proposal)) return;
    operand = partial_.Add(*std::move(trial)).results.front();
  }

  // Adds a no-op node before the whole pattern, as the other operand of the pattern's later steps.
  // An optimiser then meets the no-op and the pattern in the opposite order.
  std::optional<ValueId> AddSideInput(const Pattern& pattern, const TensorType& type) {
    if ((pattern.back().ops & kArithmeticSteps).empty() || NodesLeft() <= std::ssize(pattern) ||
        !random_.Chance(odds::kNoOp)) {
      return std::nullopt;
    }
    Operand operand = Leaf{RandomTensor(random_, type, {.mode = profile_.mode}), false};
    AddNoOp(operand);
    const auto* id = std::get_if<ValueId>(&operand);
    return id ? std::optional(*id) : std::nullopt;
  }

  // Adds a node with the newest node's operator and data, but newly drawn attributes and other
  // operands. This tests that an optimiser which merges equal nodes notices each difference.
  void AddDuplicate() {
    const Node& node = partial_.graph().nodes().back();
    const ValueId data = node.operands[DataOperand(node.op)];
    if (Takes(node.op, partial_.graph().TypeOf(data))) AddNode(node.op, data);
  }

  // Puts abs before an operand that may be negative, if there is room for both nodes.
  Operand RepairDomain(Operand data) {
    const auto* id = std::get_if<ValueId>(&data);
    if (!id || NodesLeft() < 2 || !Takes(Op::kAbs, partial_.TypeOf(data))) return data;
    const bool may_be_negative = partial_.BoundsOf(*id).Visit([](const auto& intervals) {
      return std::ranges::any_of(intervals, [](const auto& x) { return x.lo < 0; });
    });
    if (!may_be_negative || !random_.Chance(odds::kRepairDomain)) return data;
    const Proposal magnitude = {Op::kAbs, {data}};
    if (!FormatsHold(magnitude)) return data;
    return partial_.Add(*partial_.Try(magnitude, kMaxElements)).results.front();
  }

  // Adds as many steps of the pattern as it can. Near misses come from giving a step a different
  // kind of other operand, and from the users and outputs that the pattern's inner values may get
  // later.
  void AddPattern(const Pattern& pattern) {
    std::optional<Operand> data;
    std::optional<ValueId> input;
    std::optional<ValueId> side_input;
    for (const auto& [ops, partner] : pattern) {
      const Op op = random_.Pick(ops.Members());
      if (!data) data = ChooseData(op);
      if (!data || NodesLeft() == 0 || !Takes(op, partial_.TypeOf(*data))) return;
      if (!input) side_input = AddSideInput(pattern, partial_.TypeOf(*data));
      OtherOperand drawn = random_.Chance(odds::kNearMiss)
                               ? random_.Pick({OtherOperand::kAny, OtherOperand::kScalarConstant,
                                               OtherOperand::kPerChannel, OtherOperand::kPerColumn})
                               : partner;
      if (input && side_input) drawn = OtherOperand::kPatternInput;
      const Node* node = AddNode(op, *std::move(data), drawn, input);
      if (!node) return;
      if (!input) input = side_input.value_or(node->operands[DataOperand(op)]);
      data = node->results.front();
    }
  }

  std::vector<ValueId> ChooseOutputs() {
    const Graph& graph = partial_.graph();
    std::vector<ValueId> outputs;
    for (ValueId id : given_outputs_) {
      if (!partial_.IsUsed(id) || random_.Chance(odds::kIntermediateOutput)) outputs.push_back(id);
    }
    for (const Node& node : graph.nodes().subspan(given_nodes_)) {
      for (ValueId id : node.results) {
        const bool needed = !partial_.IsUsed(id) && (id == node.results.front() ||
                                                     !random_.Chance(odds::kSecondResultUnused));
        if (needed || random_.Chance(odds::kIntermediateOutput)) outputs.push_back(id);
      }
    }
    // An input, a constant, or an output for the second time.
    if (random_.Chance(odds::kOddOutput)) {
      const ValueId id = random_.Below(std::ssize(graph.values()));
      if (settings_.support.dtypes().contains(graph.TypeOf(id).dtype)) outputs.push_back(id);
    }
    random_.Shuffle(outputs);
    return outputs;
  }

  const GeneratorSettings& settings_;
  Random random_;
  Profile profile_;
  PartialGraph partial_;
  // Those of a case that is being extended.
  std::vector<ValueId> given_outputs_;
  size_t given_nodes_ = 0;
  int failed_tries_ = 0;
  int poor_tries_ = 0;
};

}  // namespace

Spelling RandomSpelling(uint64_t seed, int64_t index) {
  Random random(~seed, index);
  const double share = random.PickWeighted(odds::kShareOfRespellings);
  Spelling spelling;
  for (Respelling respelling : Spelling::All().Members()) {
    if (random.Chance(share)) spelling.Insert(respelling);
  }
  return spelling;
}

EvaluatedCase GenerateCase(const GeneratorSettings& settings, int64_t index) {
  return Generator(settings, index).Run();
}

EvaluatedCase ExtendCase(EvaluatedCase start, const GeneratorSettings& settings, int64_t index) {
  return Generator(settings, index).RunAfter(std::move(start));
}

}  // namespace lockstep
