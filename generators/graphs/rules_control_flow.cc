// Branches and loops. A region is a short chain of nodes that keep the type of its data.
#include <algorithm>
#include <ranges>
#include <utility>

#include "generators/graphs/form_rules.h"
#include "generators/random/shapes.h"
#include "specs/ir/regions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr int kDeepestNesting = 2;
constexpr int kTriesForStep = 4;

Tensor ScalarOf(DType dtype, double value) { return MakeTensor({dtype}, std::vector{value}); }

// The campaign's operators that mostly keep a type.
std::vector<Op> OpsForRegion(const NodeContext& context) {
  constexpr EnumSet<Form, kFormCount> kForms = {Form::kUnary, Form::kBinary, Form::kTernary,
                                                Form::kAlongAxis, Form::kLayerNorm};
  std::vector<Op> ops;
  for (const OpSpec& spec : OpTable()) {
    if (!kForms.contains(spec.form) || !spec.Admits(context.x) ||
        !context.support[spec.op].contains(context.x.dtype)) {
      continue;
    }
    ops.insert(ops.end(), spec.form == Form::kBinary ? odds::kBinaryInRegion : 1, spec.op);
  }
  return ops;
}

// NOLINTBEGIN(misc-no-recursion): kDeepestNesting bounds it.
Proposal IfAt(const NodeContext& context, int depth, std::optional<ValueId> condition);
Proposal LoopAt(const NodeContext& context, int depth, std::optional<ValueId> limit);

// Builds the regions of one node, and collects the operands that they capture.
class RegionDraft {
 public:
  RegionDraft(const NodeContext& outer, int depth)
      : outer_(outer), random_(outer.random), depth_(depth), ops_(OpsForRegion(outer)) {}

  ValueId AddCounter(DType dtype) { return *(counter_ = AddParameter(ScalarOf(dtype, 0))); }

  // It holds this in the first trip.
  ValueId AddParameter(Tensor first) { return partial_.AddLeaf({std::move(first), false}); }

  // Makes it the node's next operand.
  ValueId AddOperand(const Operand& operand) {
    operands.push_back(operand);
    return AddParameter(ValueOf(operand));
  }

  Tensor ValueOf(const Operand& operand) const {
    const auto* leaf = std::get_if<Leaf>(&operand);
    return leaf ? leaf->tensor
                : outer_.partial.BoundsOf(std::get<ValueId>(operand)).Representative();
  }

  // No step will read it, as its shape changes from trip to trip.
  void Hide(ValueId id) { hidden_ = id; }

  // After the carried operands. A later step may then read it.
  void CaptureEarlierValue() {
    const auto is_alike = [&](const TensorType& type) { return type == outer_.x; };
    if (const std::optional<ValueId> id = outer_.Existing(is_alike)) AddOperand(*id);
  }

  ValueId Chain(ValueId x, int64_t fewest = 1) {
    for (int64_t left = random_.Between(fewest, odds::kLongestRegion); left > 0; --left)
      x = Step(x);
    return x;
  }

  // Nothing if it is not valid on the first trip's values.
  std::optional<ValueId> Add(Proposal proposal, const TensorType* due = nullptr) {
    std::optional<PartialGraph::Trial> trial = partial_.Try(std::move(proposal), kMaxElements);
    if (!trial || (due != nullptr && trial->results.front().type() != *due)) return std::nullopt;
    for (Operand& operand : trial->proposal.operands) {
      auto* leaf = std::get_if<Leaf>(&operand);
      const bool stays =
          leaf == nullptr ||
          (leaf->constant && (leaf->tensor.shape().empty() || !random_.Chance(odds::kCaptured)));
      if (stays) continue;
      operands.emplace_back(*leaf);
      leaf->constant = false;
    }
    return partial_.Add(*std::move(trial)).results.front();
  }

  ValueId Joined(ValueId a, ValueId b) {
    return Add({Op::kConcat, {a, b}, {{Attr::kAxis, int64_t{0}}}}).value();
  }

  // Always true, or true for some trips, or while the data stays below some number.
  ValueId NextCondition(ValueId data) {
    const TensorType type = partial_.TypeOf(data);
    const bool tests_data = type.element_count() > 0 && type.dtype != DType::kBool &&
                            outer_.support[Op::kReduceMax].contains(type.dtype) &&
                            outer_.support[Op::kLess].contains(type.dtype);
    if (tests_data && outer_.Departs()) {
      const Ints axes(std::from_range, std::views::iota(int64_t{0}, type.rank()));
      const ValueId largest =
          Add({Op::kReduceMax, {data}, {{Attr::kAxes, axes}, {Attr::kKeepDims, false}}}).value();
      const auto first = static_cast<double>(partial_.BoundsOf(largest).At(0).Middle());
      const double limit = std::abs(first) < 32 ? std::floor(2 * std::abs(first)) + 1 : 100;
      return Add({Op::kLess, {largest, Leaf{ScalarOf(type.dtype, limit), true}}}).value();
    }
    return CanCount() && random_.Chance(0.5) ? CounterIsLow()
                                             : partial_.AddLeaf({ScalarOf(DType::kBool, 1), true});
  }

  Region Finish(std::vector<ValueId> outputs) const {
    return AsRegion(Pruned(partial_.graph().WithOutputs(std::move(outputs))));
  }

  std::vector<Operand> operands;

 private:
  bool CanCount() const {
    return counter_ && outer_.support[Op::kLess].contains(partial_.TypeOf(*counter_).dtype);
  }

  ValueId CounterIsLow() {
    const auto limit = static_cast<double>(random_.Between(1, 2));
    return Add({Op::kLess,
                {*counter_, Leaf{ScalarOf(partial_.TypeOf(*counter_).dtype, limit), true}}})
        .value();
  }

  // The trip's number may decide it.
  Proposal Nested(const NodeContext& context) {
    const bool counts = CanCount() && random_.Chance(0.7);
    if (context.op == Op::kLoop)
      return LoopAt(context, depth_ + 1, counts ? counter_ : std::nullopt);
    return IfAt(context, depth_ + 1, counts ? std::optional(CounterIsLow()) : std::nullopt);
  }

  // The data itself, if no node comes up.
  ValueId Step(ValueId data) {
    const TensorType type = partial_.TypeOf(data);
    for (int tries = 0; tries < kTriesForStep && !ops_.empty(); ++tries) {
      const bool nests = depth_ < kDeepestNesting && random_.Chance(odds::kNestedRegion);
      const Op op = nests ? random_.Pick({Op::kIf, Op::kLoop}) : random_.Pick(ops_);
      if (!Suits(type.shape, op)) continue;
      if (nests && op != outer_.op && !outer_.support[op].contains(type.dtype)) continue;
      const NodeContext context = {random_, outer_.profile, outer_.support, partial_, op, data,
                                   type};
      Proposal proposal = nests ? Nested(context) : Propose(context);
      const auto is_hidden = [&](const Operand& operand) {
        return std::holds_alternative<ValueId>(operand) && std::get<ValueId>(operand) == hidden_;
      };
      if (std::ranges::any_of(proposal.operands, is_hidden)) continue;
      if (const std::optional<ValueId> result = Add(std::move(proposal), &type)) return *result;
    }
    return data;
  }

  const NodeContext& outer_;
  Random& random_;
  int depth_;
  std::vector<Op> ops_;
  PartialGraph partial_;
  std::optional<ValueId> counter_;
  std::optional<ValueId> hidden_;
};

// Only at the top, where the shapes that come of it are settled for each step.
bool ChangesShape(const NodeContext& context, int depth) {
  return depth == 0 && context.x.rank() > 0 &&
         context.support[Op::kConcat].contains(context.x.dtype) && context.Departs();
}

Proposal IfAt(const NodeContext& context, int depth, std::optional<ValueId> condition) {
  Random& random = context.random;
  RegionDraft draft(context, depth);
  const ValueId x = draft.AddOperand(context.data);
  draft.CaptureEarlierValue();
  std::array branches = {std::vector{draft.Chain(x)}, std::vector{draft.Chain(x, 0)}};
  if (ChangesShape(context, depth)) branches[1][0] = draft.Joined(branches[1][0], x);
  if (depth == 0 && context.Departs()) {
    for (std::vector<ValueId>& outputs : branches) outputs.push_back(draft.Chain(x, 0));
  }
  random.Shuffle(branches);
  if (!condition) {
    condition =
        context.Existing([](const TensorType& type) { return type == TensorType{DType::kBool}; });
  }
  draft.operands.push_back(condition ? Operand(*condition)
                                     : Leaf{ScalarOf(DType::kBool, random.Chance(0.5) ? 1 : 0),
                                            random.Chance(odds::kConstantDecision)});
  return {Op::kIf,
          draft.operands,
          {{Attr::kThen, draft.Finish(branches[0])},
           {Attr::kElse, draft.Finish(branches[1])},
           {Attr::kResults, TensorTypes()}}};
}

Proposal LoopAt(const NodeContext& context, int depth, std::optional<ValueId> limit) {
  Random& random = context.random;
  RegionDraft draft(context, depth);
  DType counter = limit ? context.partial.TypeOf(*limit).dtype : DType::kI32;
  if (!limit && context.support.dtypes().contains(DType::kI64) && random.Chance(0.5))
    counter = DType::kI64;
  draft.AddCounter(counter);
  const ValueId x = draft.AddOperand(context.data);
  const bool grows = ChangesShape(context, depth);
  std::optional<ValueId> second;
  if (grows || (depth == 0 && context.Departs())) {
    second = draft.AddOperand(context.NewLeaf(context.x.shape));
  }
  if (grows) draft.Hide(*second);
  draft.CaptureEarlierValue();
  const ValueId y = draft.Chain(x);
  std::vector outputs = {y};
  if (second) outputs.push_back(grows ? draft.Joined(*second, y) : x);
  const int64_t carried = std::ssize(outputs);
  if (depth == 0 && context.x.rank() < kMaxRank && context.Departs()) {
    outputs.push_back(draft.Chain(y, 0));
  }
  outputs.push_back(draft.NextCondition(y));

  const auto trips = static_cast<double>(random.PickWeighted(odds::kTrips));
  draft.operands.push_back(
      limit ? Operand(*limit)
            : Leaf{ScalarOf(counter, trips), random.Chance(odds::kConstantDecision)});
  const bool starts = !random.Chance(odds::kFalseAtFirst);
  draft.operands.emplace_back(Leaf{ScalarOf(DType::kBool, starts ? 1 : 0), random.Chance(0.6)});
  return {Op::kLoop,
          draft.operands,
          {{Attr::kCarried, carried},
           {Attr::kBody, draft.Finish(outputs)},
           {Attr::kResults, TensorTypes()}}};
}
// NOLINTEND(misc-no-recursion)

Proposal If(const NodeContext& context) { return IfAt(context, 0, {}); }
Proposal Loop(const NodeContext& context) { return LoopAt(context, 0, {}); }

Proposal Scan(const NodeContext& context) {
  Random& random = context.random;
  const int64_t axis = context.Departs() ? random.Below(context.x.rank()) : 0;
  Shape shape = context.x.shape;
  const bool is_short = shape[axis] <= odds::kLongestNestingScan;
  shape.erase(shape.begin() + axis);
  RegionDraft draft(context, is_short ? 1 : kDeepestNesting);
  const auto add_scanned = [&](const Operand& sequence) {
    draft.operands.push_back(sequence);
    return draft.AddParameter(context.NewLeaf(shape).tensor);
  };
  const auto combined = [&](ValueId a, ValueId b) {
    const Op op = context.x.dtype == DType::kBool ? Op::kXor : Op::kAdd;
    return context.support[op].contains(context.x.dtype) ? draft.Add({op, {a, b}}).value() : a;
  };
  std::vector terms = {add_scanned(context.data)};
  if (context.Departs()) terms.push_back(add_scanned(context.OfShape(context.x.shape)));
  const int64_t scanned = std::ssize(terms);
  if (random.Chance(0.8)) terms.push_back(draft.AddOperand(context.NewLeaf(shape)));
  const int64_t carried = std::ssize(terms) - scanned;
  const ValueId y = draft.Chain(*std::ranges::fold_left_first(terms, combined), 0);
  std::vector<ValueId> outputs(carried, y);
  if (carried == 0 || random.Chance(0.7)) outputs.push_back(draft.Chain(y, 0));
  return {Op::kScan,
          draft.operands,
          {{Attr::kScanned, scanned},
           {Attr::kCarried, carried},
           {Attr::kAxis, axis},
           {Attr::kBody, draft.Finish(outputs)},
           {Attr::kResults, TensorTypes()}}};
}

}  // namespace

OpRules ControlFlowRules() {
  static constexpr auto kRules = std::to_array<std::pair<Op, FormRule>>({
      {Op::kIf, {Form::kControlFlow, If}},
      {Op::kLoop, {Form::kControlFlow, Loop}},
      {Op::kScan, {Form::kControlFlow, Scan, 1, kMaxRank, true, 70}},
  });
  return kRules;
}

}  // namespace lockstep
