#include "harness/triage/reducer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "generators/random/scales.h"
#include "generators/shrink/subgraph.h"
#include "generators/shrink/variants.h"
#include "harness/triage/identity.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr int kMostRuns = 3000;
// What restarting the process after a crash or a hang costs, counted in runs.
constexpr int kCostOfNewProcess = 60;
constexpr int kDraws = 4;
// Runs are quick at this many elements, and there are still enough for a fault to survive an edit.
constexpr int64_t kLargeEnough = 512;

// An edit may leave too few elements for the fault to show. For example, a leak between channels
// disappears when only one group is left.
TracedCase RedrawnInLongerRows(const TracedCase& source, uint64_t seed) {
  return WithValuesRedrawn(WithLongerRows(source), seed);
}

// Each is applied to the result of the one before, so those that lose the old values come last.
constexpr std::array kResamplings = {WithValuesRedrawn, WithValuesRedrawn, RedrawnInLongerRows,
                                     WithValuesRedrawn, WithValuesRedrawn, WithSmallIntegers,
                                     WithSmallIntegers};

// Variants on simple values, which other dtypes can hold too and with which every operand affects
// the result. There are several draws, since one may miss the fault by chance.
Variants PlainData(const TracedCase& source) {
  for (const std::optional<TracedCase>& shaped : {WithoutEmptyAxes(source), {source}}) {
    for (int draw = 0; shaped && draw < kDraws; ++draw) co_yield WithSmallIntegers(*shaped, draw);
  }
  // Try a single NaN or infinity. With one in each operand, the fault might seem to need them all.
  const TracedCase longer = WithLongerRows(source);
  for (int draw = 0; draw < kDraws; ++draw) co_yield WithOneNonFinite(longer, draw);
  co_yield WithSmallMagnitudes(source);
}

bool HasOptionalAttributes(const Node& node) {
  return std::ranges::any_of(SpecOf(node.op).attributes, [&](const auto& entry) {
    const auto& [attr, default_value] = entry;
    return default_value && attr != Attr::kQuantization &&
           node.attributes.At(attr) != *default_value;
  });
}

// Whether it would also fail if the wrong elements were left as fresh memory has them.
bool ShowsOnZeros(const Fault& fault) {
  return !fault.wrong || std::ranges::any_of(fault.wrong->positions, [&](int64_t at) {
    return !fault.wrong->allowed.At(at).Contains(0);
  });
}

// As the value would be stored in a tensor of the type.
Scalar StoredAs(const TensorType& type, Scalar value) {
  const DType dtype = type.dtype;
  if (type.quantization) return StoredInteger(type, static_cast<double>(value));
  if (HasFloatScalars(dtype)) return RoundToFloat(value, ScalarDType(dtype));
  if (dtype == DType::kBool || !(std::abs(value) < 0x1p100L)) return value;
  return WrapTo<Scalar>(static_cast<uint64_t>(static_cast<Int128>(value)), dtype);
}

// The least number in the range that is enough, given that `high` is.
size_t Bisect(size_t low, size_t high, const std::function<bool(size_t)>& is_enough) {
  while (low < high) {
    const size_t middle = std::midpoint(low, high);
    if (is_enough(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

class Reducer {
 public:
  Reducer(FailingCase failing, const FailureTest& test)
      : test_(test), current_(std::move(failing)) {}

  FailingCase Result() && { return std::move(current_); }

  void IsolateNodes();
  void IsolateAttributes();
  // Returns whether a dtype has changed.
  bool IsolateDTypes();
  void Shrink(bool keep_id);
  // Returns whether the spelling has changed.
  bool Respell();
  bool NeedsAllItsNodes(const FailingCase& candidate);

 private:
  // What a variant must meet, beside failing in the same way.
  using Condition = bool (Reducer::*)(const FailingCase& candidate);

  void BisectNodes();
  void RemoveNodes();
  void BlameWrongOperand();
  void BlameWrongInput();
  void Simplify();
  void ShrinkWhile(Condition holds);

  std::optional<Fault> FaultIn(const Case& variant);
  // Edits know nothing of spelling, so this gives their result the current one first.
  std::optional<Fault> FaultInEdited(TracedCase& variant);
  bool Try(std::optional<TracedCase> variant, Condition also = nullptr);
  bool TakeFirst(VariantSource& source, Condition also = nullptr);
  bool TakeAll(VariantSource& source, Condition also = nullptr);

  std::optional<TracedCase> LastNodeOnTargetsValues() const;

  bool KeepsItsNodes(const FailingCase& candidate);
  bool KeepsItsId(const FailingCase& candidate);
  bool StaysLargeEnough(const FailingCase& candidate);
  bool IsWrongAlike(const FailingCase& candidate);

  const FailureTest& test_;
  FailingCase current_;
  int runs_left_ = kMostRuns;
  // Whether a variant that passes is tried on other values too.
  bool resamples_ = false;
  // The fingerprints of the variants that have passed, since many edits lead to the same one.
  std::set<uint64_t> passed_;
};

void Reducer::IsolateNodes() {
  BisectNodes();
  TakeFirst(SingleNodes);
  RemoveNodes();
  BlameWrongOperand();
  Try(LastNodeOnTargetsValues());
  TakeFirst(LoneConstants);
  BlameWrongInput();
}

void Reducer::IsolateAttributes() {
  TakeAll(FewerSteps);
  TakeAll(FewerTrips);
  while (LargestTensor(current_.traced.graph()) > 8 * kLargeEnough &&
         TakeFirst(SmallerShapes, &Reducer::StaysLargeEnough)) {
  }
  // A respelling may have needed nodes of its own.
  if (Respell() && current_.traced.origins.size() > 1) RemoveNodes();
  do {
    Simplify();
  } while (Respell());
  // Only now may a constant be an output, or be wrong by itself.
  const std::optional<ValueId> wrong = current_.fault.value;
  if (wrong && current_.traced.graph().values()[*wrong].constant) TakeFirst(LoneConstants);
  // An attribute may be needed only at these sizes, as one that puts a coordinate on a tie is. A
  // replay of the shrunk case would drop it, and so give the fault another id.
  while (current_.fault.kind == FindingKind::kValue &&
         std::ranges::any_of(current_.traced.graph().nodes(), HasOptionalAttributes) &&
         TakeAll(SmallerShapes, &Reducer::KeepsItsNodes)) {
    Simplify();
  }
}

// Most faults need one node or two. So this searches for the last that is needed, and then for the
// first.
void Reducer::BisectNodes() {
  constexpr size_t kFewestNodes = 4;
  const TracedCase from = current_.traced;
  const size_t count = from.graph().nodes().size();
  if (count < kFewestNodes) return;
  const ValueSource values = ReferenceValues(from.test_case);
  const auto fails_on = [&](const auto& ids) {
    std::vector<bool> keep(count);
    for (size_t id : ids) keep[id] = true;
    return Try(Subgraph(from, keep, values));
  };
  const auto fails_between = [&](size_t first, size_t last) {
    return fails_on(std::views::iota(first, last + 1));
  };
  const size_t last = Bisect(0, count - 1, [&](size_t id) { return fails_between(0, id); });
  if (last == 0 || fails_on(std::array{last})) return;
  const size_t first = Bisect(0, last - 1, [&](size_t id) { return !fails_between(id + 1, last); });
  if (last - first > 1) fails_on(std::array{first, last});
}

void Reducer::RemoveNodes() {
  bool progress = true;
  while (progress) {
    progress = TakeAll(FewerOutputs);
    progress |= TakeAll(FewerNodes);
    progress |= TakeAll(FoldedNodes);
    progress |= TakeAll(BypassedNodes);
  }
}

// If the last node stops at a zero divisor or a bad index that an earlier node computed wrongly,
// reports that wrong value instead of the crash.
void Reducer::BlameWrongOperand() {
  const Graph& graph = current_.traced.graph();
  if (current_.fault.kind == FindingKind::kValue || graph.nodes().size() < 2) return;
  EditableCase before(current_.traced);
  before.outputs = OperandsWithDomain(graph, graph.nodes().back());
  if (before.outputs.empty()) return;
  std::optional<TracedCase> producers = before.Build();
  std::optional<Fault> fault = producers ? FaultInEdited(*producers) : std::nullopt;
  if (!fault || fault->kind != FindingKind::kValue) return;
  current_ = {*std::move(producers), *std::move(fault), current_.plan};
  RemoveNodes();
}

// A target that corrupts its inputs would get one finding for each operator. But it may also be
// wrong only in copying an input to an output, so the nodes must be right on the inputs that it
// shows.
void Reducer::BlameWrongInput() {
  const auto& [graph, inputs, spelling, sequence] = current_.traced.test_case;
  const Fault& fault = current_.fault;
  if (!fault.wrong || graph.nodes().empty() || inputs.empty() || !sequence.empty()) return;
  EditableCase editable(current_.traced);
  editable.outputs.assign_range(graph.inputs());
  std::optional<TracedCase> copies = editable.Build();
  if (!copies) return;
  copies->test_case.spelling = spelling;
  const std::optional<std::vector<Tensor>> run = test_.outputs_of(copies->test_case);
  if (!run) return;
  std::vector<Tensor> shown;
  for (const auto& [input, copy] : std::views::zip(inputs, *run)) {
    if (copy.dtype() != input.dtype() || copy.shape() != input.shape()) return;
    shown.emplace_back(input.type(), copy.bytes());
  }
  if (shown == inputs) return;
  const std::vector<Bounds> bounds = EvaluateGraph(graph, shown);
  if (!InDomain(graph, bounds) || Compare(*fault.value, bounds[*fault.value], fault.wrong->actual))
    return;
  if (Try(std::move(copies))) TakeAll(FewerOutputs);
}

void Reducer::Simplify() {
  // A fault may need certain values in certain places, which the next edits can move by accident.
  // So plain values are preferred, and each edit gets several arrangements of them.
  TakeFirst(PlainData, &Reducer::NeedsAllItsNodes);
  resamples_ = current_.fault.kind != FindingKind::kRefused || !test_.takes_files;
  bool progress = true;
  while (progress) {
    progress = false;
    for (VariantSource* source : {PlainerOps, SimplerRegions, FewerOperands, DefaultAttributes,
                                  FewerConstants, PlainerQuantization}) {
      progress |= TakeAll(*source, &Reducer::NeedsAllItsNodes);
    }
    if (progress && current_.traced.origins.size() > 1) RemoveNodes();
  }
  resamples_ = false;
  IsolateDTypes();
}

bool Reducer::IsolateDTypes() {
  bool has_changed = false;
  while (TakeFirst(PlainerDTypes, &Reducer::IsWrongAlike)) has_changed = true;
  return has_changed;
}

// A smaller case may fail because of a different fault, with a different id. That is rare, and
// costly to rule out. So shrink freely first, and check the id at each edit only if the result has
// another.
void Reducer::Shrink(bool keep_id) {
  const FailingCase isolated = current_;
  ShrinkWhile(&Reducer::KeepsItsNodes);
  if (!keep_id || KeepsItsId(current_) || !KeepsItsId(isolated)) return;
  current_ = isolated;
  ShrinkWhile(&Reducer::KeepsItsId);
}

void Reducer::ShrinkWhile(Condition holds) {
  runs_left_ = kMostRuns;
  for (VariantSource* source : {FewerSteps, SmallerShapes, SmallerSteps}) TakeAll(*source, holds);
  runs_left_ = kMostRuns / 3;
  TakeAll(PlainerValues, holds);
  runs_left_ = kMostRuns / 3;
  TakeAll(SmallerShapes, holds);
}

// Most faults need no respelling, so it begins by dropping all at once.
bool Reducer::Respell() {
  Spelling& spelling = current_.traced.test_case.spelling;
  const auto can_do_without = [&](Spelling dropped) {
    Case plainer = current_.traced.test_case;
    plainer.spelling = spelling - dropped;
    std::optional<Fault> fault = FaultIn(plainer);
    if (!fault || !fault->IsLike(current_.fault)) return false;
    spelling = plainer.spelling;
    current_.fault = *std::move(fault);
    return true;
  };
  const Spelling before = spelling;
  if (before.Members().size() > 1 && can_do_without(before)) return true;
  for (Respelling respelling : before.Members()) can_do_without({respelling});
  return spelling != before;
}

// Where the reference allows many values, the fault may need those that the target computed.
std::optional<TracedCase> Reducer::LastNodeOnTargetsValues() const {
  const Graph& graph = current_.traced.graph();
  if (graph.nodes().size() < 2 || !current_.traced.test_case.sequence.empty()) return std::nullopt;
  EditableCase before(current_.traced);
  before.outputs = graph.nodes().back().operands;
  std::optional<TracedCase> producers = before.Build();
  if (!producers) return std::nullopt;
  producers->test_case.spelling = current_.traced.test_case.spelling;
  const std::optional<std::vector<Tensor>> run = test_.outputs_of(producers->test_case);
  if (!run) return std::nullopt;

  EditableCase last(current_.traced);
  last.outputs = graph.nodes().back().results;
  for (const auto& [id, computed] : std::views::zip(before.outputs, *run)) {
    const TensorType& type = graph.TypeOf(id);
    if (computed.dtype() != type.dtype || computed.shape() != type.shape) return std::nullopt;
    if (!last.leaves[id]) last.leaves[id] = Leaf{Tensor(type, computed.bytes()), false};
  }
  return last.Build();
}

std::optional<Fault> Reducer::FaultIn(const Case& variant) {
  const uint64_t fingerprint = Fingerprint(variant);
  if (passed_.contains(fingerprint)) return std::nullopt;
  std::optional<Fault> fault = test_.fault_in(variant);
  if (!fault) passed_.insert(fingerprint);
  return fault;
}

std::optional<Fault> Reducer::FaultInEdited(TracedCase& variant) {
  variant.test_case.spelling = current_.traced.test_case.spelling;
  return FaultIn(variant.test_case);
}

bool Reducer::Try(std::optional<TracedCase> variant, Condition also) {
  if (!variant || runs_left_ <= 0) return false;
  // Many runtimes fail on empty tensors, so a case that gained one would show that fault instead.
  if (HasEmptyTensor(variant->graph()) && !HasEmptyTensor(current_.traced.graph())) return false;
  std::optional<Fault> fault = FaultInEdited(*variant);
  for (const auto [seed, resample] : std::views::enumerate(kResamplings)) {
    if (fault || !resamples_) break;
    variant = resample(*variant, seed + 1);
    fault = FaultInEdited(*variant);
  }
  runs_left_ -= fault && CostsProcess(fault->kind) ? kCostOfNewProcess : 1;
  if (!fault) return false;
  // What follows a tensor of the wrong type may fail in any way, but only as its consequence.
  const bool is_cause =
      (fault->kind == FindingKind::kShape || fault->kind == FindingKind::kDType) &&
      variant->origins.size() < current_.traced.origins.size();
  if (!fault->IsLike(current_.fault) && !is_cause) return false;
  FailingCase candidate = {*std::move(variant), *std::move(fault), current_.plan};
  if (also != nullptr && !(this->*also)(candidate)) return false;
  current_ = std::move(candidate);
  return true;
}

bool Reducer::TakeFirst(VariantSource& source, Condition also) {
  const TracedCase from = current_.traced;
  for (std::optional<TracedCase> variant : source(from)) {
    if (Try(std::move(variant), also)) return true;
  }
  return false;
}

// After a success it goes on from the same place, since the variants before it have just failed.
bool Reducer::TakeAll(VariantSource& source, Condition also) {
  bool any = false;
  size_t resume_at = 0;
  while (runs_left_ > 0) {
    const TracedCase from = current_.traced;
    size_t position = 0;
    bool taken = false;
    for (std::optional<TracedCase> variant : source(from)) {
      taken = position >= resume_at && Try(std::move(variant), also);
      if (taken || runs_left_ <= 0) break;
      ++position;
    }
    if (!taken && resume_at == 0) break;
    any |= taken;
    resume_at = taken ? position : 0;
  }
  return any;
}

// Refitting to smaller shapes must not change what the id is made from, or make the fault depend on
// what memory held.
bool Reducer::KeepsItsNodes(const FailingCase& candidate) {
  const auto defaults = [](const Node& node) {
    std::vector<bool> flags;
    for (const Attribute& attribute : node.attributes)
      flags.push_back(IsDefault(node.op, attribute));
    return flags;
  };
  return std::ranges::equal(candidate.traced.graph().nodes(), current_.traced.graph().nodes(), {},
                            defaults, defaults) &&
         (ShowsOnZeros(candidate.fault) || !ShowsOnZeros(current_.fault)) &&
         NeedsAllItsNodes(candidate);
}

bool Reducer::KeepsItsId(const FailingCase& candidate) {
  if (!KeepsItsNodes(candidate)) return false;
  Reducer replay(candidate, test_);
  replay.IsolateNodes();
  replay.IsolateAttributes();
  runs_left_ -= kMostRuns - replay.runs_left_;
  return replay.current_.fault.IsLike(current_.fault) &&
         SignatureOf(replay.current_.traced.test_case) == SignatureOf(current_.traced.test_case);
}

bool Reducer::StaysLargeEnough(const FailingCase& candidate) {
  return LargestTensor(candidate.traced.graph()) >= kLargeEnough && NeedsAllItsNodes(candidate);
}

// Whether no single node fails in the same way. Without this check, an edit could turn a rare fault
// that needs several nodes into a frequent one that needs only one.
bool Reducer::NeedsAllItsNodes(const FailingCase& candidate) {
  return std::ranges::none_of(SingleNodes(candidate.traced), [&](std::optional<TracedCase> node) {
    const std::optional<Fault> fault = node ? FaultInEdited(*node) : std::nullopt;
    return fault && fault->IsLike(candidate.fault);
  });
}

// Each dtype may have a kernel, and a fault, of its own. Faults in two dtypes count as one only if
// they give about the same wrong answers: nearer to each other than to what is allowed.
bool Reducer::IsWrongAlike(const FailingCase& candidate) {
  if (!NeedsAllItsNodes(candidate)) return false;
  if (!current_.fault.wrong || !candidate.fault.wrong) return true;
  const WrongValues& before = *current_.fault.wrong;
  const WrongValues& after = *candidate.fault.wrong;
  if (before.actual.shape() != after.actual.shape()) return false;
  const DType dtype = before.actual.dtype();
  const std::vector<Scalar> old_values = ReadScalars(before.actual);
  const std::vector<Scalar> new_values = ReadScalars(after.actual);
  const auto alike = [&](int64_t position) {
    const int64_t at =
        position / ScalarsPerElement(dtype) * ScalarsPerElement(after.actual.dtype());
    if (!std::ranges::binary_search(after.positions, at)) return false;
    const Scalar old_value = old_values[position];
    const Scalar new_value = StoredAs(before.actual.type(), new_values[at]);
    if (IsSameScalar(old_value, new_value)) return true;
    const Scalar error = std::abs(old_value - before.allowed.At(position).Middle());
    return std::isfinite(error) && std::abs(new_value - old_value) <= error / 4;
  };
  // Only the real parts of complex numbers are carried over, and some values may not fit.
  return 4 * std::ranges::count_if(before.positions, alike) >= std::ssize(before.positions);
}

}  // namespace

std::optional<FailingCase> WithFewerRespellings(FailingCase failing, const FailureTest& test) {
  Reducer reducer(std::move(failing), test);
  if (!reducer.Respell()) return std::nullopt;
  return std::move(reducer).Result();
}

FailingCase IsolateNodes(FailingCase failing, const FailureTest& test) {
  Reducer reducer(std::move(failing), test);
  reducer.IsolateNodes();
  return std::move(reducer).Result();
}

FailingCase IsolateAttributes(FailingCase failing, const FailureTest& test) {
  Reducer reducer(std::move(failing), test);
  reducer.IsolateAttributes();
  return std::move(reducer).Result();
}

std::optional<FailingCase> InPlainerTerms(FailingCase failing, const FailureTest& test) {
  Reducer reducer(std::move(failing), test);
  const bool is_respelled = reducer.Respell();
  if (!reducer.IsolateDTypes() && !is_respelled) return std::nullopt;
  return std::move(reducer).Result();
}

FailingCase Shrink(FailingCase isolated, const FailureTest& test, bool keep_id) {
  Reducer reducer(std::move(isolated), test);
  reducer.Shrink(keep_id);
  return std::move(reducer).Result();
}

bool FailsInOneNode(const FailingCase& failing, const FailureTest& test) {
  return !Reducer(failing, test).NeedsAllItsNodes(failing);
}

}  // namespace lockstep
