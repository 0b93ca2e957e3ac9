#include "harness/triage/reducer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "generators/scales.h"
#include "harness/triage/identity.h"
#include "reference/domain.h"
#include "specs/scalars.h"

namespace lockstep {
namespace {

// Each run that keeps a crash or a hang costs a new worker.
constexpr int kCostOfLostWorker = 60;
constexpr int kDraws = 4;
// Runs are quick at this many elements, and there are still enough for a fault to survive an edit.
constexpr int64_t kRoomyTensor = 512;

// An edit may leave the fault no room, as one group does to a leak between channels.
TracedCase RedrawnInLongerRows(const TracedCase& source, uint64_t seed) {
  return WithValuesRedrawn(WithLongerRows(source), seed);
}

// Each is applied to the result of the one before, so those that lose the old values come last.
constexpr std::array kSecondChances = {WithValuesRedrawn, WithValuesRedrawn, RedrawnInLongerRows,
                                       WithValuesRedrawn, WithValuesRedrawn, WithSmallIntegers,
                                       WithSmallIntegers};

bool LosesTheWorker(FindingKind kind) {
  return kind == FindingKind::kCrash || kind == FindingKind::kTimeout ||
         kind == FindingKind::kMemory;
}

// Data that other dtypes can hold, and that leaves each operand something to do. There are several
// draws, since one may miss the fault by chance.
Variants PlainData(const TracedCase& source) {
  for (const std::optional<TracedCase>& shaped : {WithoutEmptyAxes(source), {source}}) {
    for (int draw = 0; shaped && draw < kDraws; ++draw) co_yield WithSmallIntegers(*shaped, draw);
  }
  // A NaN that leaks may have come in through any operand, and so would keep that one alive.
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

// As the value would be stored in a tensor of the type.
Scalar StoredAs(const TensorType& type, Scalar value) {
  const DType dtype = type.dtype;
  if (type.quantization) return StoredInteger(type, static_cast<double>(value));
  if (HasFloatScalars(dtype)) return RoundToFloat(value, ScalarDType(dtype));
  if (dtype == DType::kBool || !(std::abs(value) < 0x1p100L)) return value;
  return WrapTo<Scalar>(static_cast<uint64_t>(static_cast<Int128>(value)), dtype);
}

}  // namespace

Reducer::Reducer(Prober& prober, FailingCase failing, Seconds short_limit)
    : prober_(prober), current_(std::move(failing)), short_limit_(short_limit) {}

void Reducer::Isolate() {
  // The prober may have grown more patient.
  passed_.clear();
  TakeFirst(SingleNodes);
  RemoveNodes();
  BlameWrongOperand();
  Try(LastNodeOnTargetsValues());
  TakeFirst(LoneConstants);
  while (LargestTensor(current_.traced.graph()) > 8 * kRoomyTensor &&
         TakeFirst(SmallerShapes, &Reducer::StaysRoomy)) {
  }
  // A respelling may have needed nodes of its own.
  if (Respell() && current_.traced.origins.size() > 1) RemoveNodes();
  do {
    Simplify();
  } while (Respell());
  // An attribute may be needed only at these sizes, as one that puts a coordinate on a tie is. A
  // replay of the shrunk case would drop it, and so give the fault another id.
  while (current_.fault.kind == FindingKind::kValue &&
         std::ranges::any_of(current_.traced.graph().nodes(), HasOptionalAttributes) &&
         TakeAll(SmallerShapes, &Reducer::KeepsItsNodes)) {
    Simplify();
  }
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

// A wrong value may become a divisor of zero or a stray index, which a target rightly stops at.
void Reducer::BlameWrongOperand() {
  const Graph& graph = current_.traced.graph();
  if (current_.fault.kind == FindingKind::kValue || graph.nodes().size() < 2) return;
  const Node& last = graph.nodes().back();
  if (!HasDomain(last.op, graph.TypeOf(last.operands.back()).dtype)) return;
  Sketch before(current_.traced);
  before.outputs = {last.operands.back()};
  std::optional<TracedCase> producers = before.Build();
  std::optional<Fault> fault = producers ? prober_.Probe(producers->test_case) : std::nullopt;
  if (!fault || fault->kind != FindingKind::kValue) return;
  current_ = {*std::move(producers), *std::move(fault)};
  RemoveNodes();
}

void Reducer::Simplify() {
  // A fault may need certain values in certain places, which the next edits can move by accident.
  // So plain values are preferred, and each edit gets several arrangements of them.
  TakeFirst(PlainData, &Reducer::StillNeedsTheGroup);
  // A file that is turned down, though, mostly is so before any value is seen.
  gives_second_chances_ =
      current_.fault.kind != FindingKind::kRefused || prober_.worker.info().format.empty();
  bool progress = true;
  while (progress) {
    progress = false;
    for (VariantSource* source :
         {PlainerOps, FewerOperands, DefaultAttributes, FewerConstants, PlainerQuantization}) {
      progress |= TakeAll(*source, &Reducer::StillNeedsTheGroup);
    }
    if (progress && current_.traced.origins.size() > 1) RemoveNodes();
  }
  gives_second_chances_ = false;
  while (TakeFirst(PlainerDTypes, &Reducer::IsWrongAlike)) {
  }
}

// A smaller case may fail without something that the id names, and so be another fault's. That is
// rare, and costly to rule out, so each step is checked only if the last has strayed.
void Reducer::Shrink() {
  const FailingCase isolated = current_;
  ShrinkWhile(&Reducer::KeepsItsNodes);
  const bool replays_cheaply = prober_.patience == 1 && !LosesTheWorker(current_.fault.kind);
  if (!replays_cheaply || KeepsItsId(current_) || !KeepsItsId(isolated)) return;
  current_ = isolated;
  ShrinkWhile(&Reducer::KeepsItsId);
}

void Reducer::ShrinkWhile(Condition holds) {
  runs_left_ = kMostRuns;
  TakeAll(SmallerShapes, holds);
  runs_left_ = kMostRuns / 3;
  TakeAll(PlainerValues, holds);
  runs_left_ = kMostRuns / 3;
  TakeAll(SmallerShapes, holds);
}

// Most faults need no respelling, so it begins by dropping all at once.
bool Reducer::Respell() {
  const auto can_do_without = [&](Spelling dropped) {
    const Spelling plainer = prober_.spelling - dropped;
    std::optional<Fault> fault = Probe(current_.traced.test_case, plainer);
    if (!fault || fault->kind != current_.fault.kind) return false;
    prober_.spelling = plainer;
    current_.fault = *std::move(fault);
    return true;
  };
  const Spelling before = prober_.spelling;
  if (before.Members().size() > 1 && can_do_without(before)) return true;
  for (Respelling respelling : before.Members()) can_do_without({respelling});
  return prober_.spelling != before;
}

bool Reducer::IsFlaky(int runs) const {
  Prober once = prober_;
  once.patience = 1;
  for (int run = 0; run < runs; ++run) {
    if (!once.Probe(current_.traced.test_case)) return true;
  }
  return false;
}

bool Reducer::Needs(const PassInfo& pass) const {
  const std::optional<Fault> fault = prober_.Probe(current_.traced.test_case, {pass.name});
  if (!fault) return true;
  if (fault->kind != FindingKind::kValue || current_.fault.kind == FindingKind::kValue)
    return false;
  // Once a refusal is out of the way, the run may meet another fault. Damaged memory may give a
  // crash and wrong values by turns, so there the other fault must show in a node alone.
  return current_.fault.kind == FindingKind::kRefused ||
         !StillNeedsTheGroup({current_.traced, *fault});
}

std::vector<std::string> Reducer::NeededPasses() const {
  std::vector<std::string> names;
  for (const PassInfo& pass : prober_.worker.info().passes) {
    if (Needs(pass)) names.push_back(pass.name);
  }
  return names;
}

// Where the reference allows many values, the fault may need those that the target computed.
std::optional<TracedCase> Reducer::LastNodeOnTargetsValues() const {
  const Graph& graph = current_.traced.graph();
  if (graph.nodes().size() < 2) return std::nullopt;
  Sketch before(current_.traced);
  before.outputs = graph.nodes().back().operands;
  const std::optional<TracedCase> producers = before.Build();
  if (!producers) return std::nullopt;
  const RunResult run = prober_.Run(producers->graph(), producers->test_case.inputs);
  if (!run) return std::nullopt;

  Sketch last(current_.traced);
  last.outputs = graph.nodes().back().results;
  for (const auto& [id, computed] : std::views::zip(before.outputs, *run)) {
    const TensorType& type = graph.TypeOf(id);
    if (computed.dtype() != type.dtype || computed.shape() != type.shape) return std::nullopt;
    if (!last.leaves[id]) last.leaves[id] = Leaf{Tensor(type, computed.bytes()), false};
  }
  return last.Build();
}

std::optional<Fault> Reducer::Probe(const Case& variant, Spelling spelling) const {
  const uint64_t fingerprint = Fingerprint(variant, spelling);
  if (passed_.contains(fingerprint)) return std::nullopt;
  Prober respelt = prober_;
  respelt.spelling = spelling;
  std::optional<Fault> fault = respelt.Probe(variant);
  if (!fault) passed_.insert(fingerprint);
  if (fault && fault->kind == FindingKind::kTimeout) {
    prober_.limit = std::min(prober_.limit, short_limit_);
  }
  return fault;
}

bool Reducer::Try(std::optional<TracedCase> variant, Condition also) {
  if (!variant || runs_left_ <= 0) return false;
  std::optional<Fault> fault = Probe(variant->test_case, prober_.spelling);
  for (const auto [seed, chance] : std::views::enumerate(kSecondChances)) {
    if (fault || !gives_second_chances_) break;
    variant = chance(*variant, seed + 1);
    fault = Probe(variant->test_case, prober_.spelling);
  }
  runs_left_ -= fault && LosesTheWorker(fault->kind) ? kCostOfLostWorker : 1;
  if (!fault) return false;
  // What follows a tensor of the wrong type may fail in any way, but only as its consequence.
  const bool is_cause =
      (fault->kind == FindingKind::kShape || fault->kind == FindingKind::kDType) &&
      variant->origins.size() < current_.traced.origins.size();
  if (fault->kind != current_.fault.kind && !is_cause) return false;
  FailingCase candidate = {*std::move(variant), *std::move(fault)};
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

// Refitting to smaller shapes must not change what the id is made from.
bool Reducer::KeepsItsNodes(const FailingCase& candidate) const {
  const auto defaults = [](const Node& node) {
    std::vector<bool> flags;
    for (const Attribute& attribute : node.attributes)
      flags.push_back(IsDefault(node.op, attribute));
    return flags;
  };
  return std::ranges::equal(candidate.traced.graph().nodes(), current_.traced.graph().nodes(), {},
                            defaults, defaults) &&
         StillNeedsTheGroup(candidate);
}

bool Reducer::KeepsItsId(const FailingCase& candidate) const {
  const auto id = [](const Reducer& reducer) {
    const auto& [traced, fault] = reducer.current_;
    return Identify(reducer.prober_.worker, fault.kind, traced.graph(), reducer.prober_.spelling)
        .id;
  };
  if (!KeepsItsNodes(candidate)) return false;
  Prober prober = prober_;
  Reducer replay(prober, candidate, short_limit_);
  replay.Isolate();
  runs_left_ -= kMostRuns - replay.runs_left_;
  prober_.limit = prober.limit;
  return id(replay) == id(*this);
}

bool Reducer::StaysRoomy(const FailingCase& candidate) const {
  return LargestTensor(candidate.traced.graph()) >= kRoomyTensor && StillNeedsTheGroup(candidate);
}

// Otherwise an edit could slip from a rare fault of a group into a frequent one of a single node.
bool Reducer::StillNeedsTheGroup(const FailingCase& candidate) const {
  return std::ranges::none_of(SingleNodes(candidate.traced), [&](std::optional<TracedCase> node) {
    const std::optional<Fault> fault =
        node ? Probe(node->test_case, prober_.spelling) : std::nullopt;
    return fault && fault->kind == candidate.fault.kind;
  });
}

// Each dtype may have a kernel, and a fault, of its own. Two are taken for one only if they give
// about the same wrong answers: nearer to each other than to what is allowed.
bool Reducer::IsWrongAlike(const FailingCase& candidate) const {
  if (!StillNeedsTheGroup(candidate)) return false;
  if (!current_.fault.wrong) return true;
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
    if (old_value == new_value || (std::isnan(old_value) && std::isnan(new_value))) return true;
    const Scalar error = std::abs(old_value - before.allowed.At(position).Middle());
    return std::isfinite(error) && std::abs(new_value - old_value) <= error / 4;
  };
  // Only the real parts of complex numbers are carried over, and some values may not fit.
  return 4 * std::ranges::count_if(before.positions, alike) >= std::ssize(before.positions);
}

}  // namespace lockstep
