#include "reference/spread/perturbed_node.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <ranges>

#include "reference/evaluation/evaluate.h"
#include "reference/evaluation/quantized_fusion.h"
#include "reference/spread/estimate.h"
#include "specs/ir/decompose.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep::reference {
namespace {

// A result that jumps does so in few runs, so a few runs would miss a jump that the target makes.
// So such a node may take any operand within this many times the run's own error.
constexpr double kReachOfJumps = 16;
// For a rounding to steps, no further than this share of a step. Larger errors cause many jumps
// without help, and must not grow at each node.
constexpr double kLargestReachInSteps = 1.0 / 16;

// An integer whose interval is wider than this counts as unknown.
constexpr int kMostChoices = 8;

// Errors are not all independent: a rounded reciprocal scales a whole tensor. So this share of each
// one is common to the tensor.
constexpr double kCommonShare = 0.5;

Numbers Share(std::vector<double> numbers) {
  return std::make_shared<const std::vector<double>>(std::move(numbers));
}

class Noise {
 public:
  Noise(ValueId value, int run) : state_(std::mt19937_64(value * 64 + run)()) {}

  // From the standard normal distribution.
  double Next() { return normals_[Bits() >> 52]; }
  // In [0, 1).
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

 private:
  using Table = std::array<double, 1 << 12>;

  // By the Box-Muller transform, on a lattice.
  static const Table& Normals() {
    static const Table kNormals = [] {
      Table table = {};
      for (size_t i = 0; i < table.size() / 2; ++i) {
        const auto k = static_cast<double>(i);
        const double radius = std::sqrt(-2 * std::log((k + 0.5) * 2 / table.size()));
        table[2 * i] = radius * std::cos(2 * std::numbers::pi * std::numbers::phi * k);
        table[2 * i + 1] = -table[2 * i];
      }
      return table;
    }();
    return kNormals;
  }

  // Knuth's linear congruential generator, whose high bits are good.
  uint64_t Bits() { return state_ = state_ * 6364136223846793005U + 1442695040888963407U; }

  uint64_t state_;
  const Table& normals_ = Normals();
};

// Adds the estimate's errors, and that of rounding to the dtype.
void Perturb(Estimate& estimate, DType dtype, const Accuracy& accuracy, Noise noise) {
  if (!kFloats.contains(dtype)) return;
  const FloatFormat format = FormatOf(dtype);
  const double u = RoundoffOf(dtype);
  const double underflow = (1 + accuracy.ulps) * format.min_subnormal;
  const double common = kCommonShare * noise.Next();
  for (size_t i = 0; i < estimate.values.size(); ++i) {
    double& y = estimate.values[i];
    const double size = std::abs(y);
    if (!(size <= format.max)) {
      y = RoundToFloat(y, dtype);
      continue;
    }
    const double error = (estimate.errors.empty() ? 0 : estimate.errors[i]) +
                         estimate.relative_error * size + accuracy.absolute / 2;
    // In f64, what is exact shows only in that it has few digits.
    if (error == 0 && RoundToFloat(y, dtype == DType::kF64 ? DType::kF32 : dtype) == y) continue;
    const double deviations = noise.Next() + std::copysign(1.0, y) * common;
    const double moved = y + (error + u * size + underflow) * deviations;
    // A result that underflows keeps its sign.
    y = estimate.errors.empty() && accuracy.absolute == 0 && std::signbit(moved) != std::signbit(y)
            ? std::copysign(0.0, y)
            : std::clamp(moved, -format.max, format.max);
  }
}

// An allowance's roundings add little to those of the steps themselves, and are left out. Its share
// of a row is the limit of an even distribution.
void AllowFor(const Allowance& allowance, const TensorType& type, Noise noise, Numbers& numbers) {
  const auto is_past_limit = [&](double x) {
    return allowance.limit && (allowance.is_mask ? x : std::abs(x)) > *allowance.limit;
  };
  if (numbers->empty() ||
      (allowance.share_of_row == 0 && std::ranges::none_of(*numbers, is_past_limit))) {
    return;
  }
  std::vector<double> moved = *numbers;
  for (const auto row : moved | std::views::chunk(type.rank() == 0 ? 1 : type.shape.back())) {
    double largest = 0;
    for (double x : row) largest = std::max(largest, std::abs(x));
    const double error =
        allowance.share_of_row > 0 ? allowance.share_of_row * largest / std::numbers::sqrt3 : 0;
    for (double& x : row) x = is_past_limit(x) ? NAN : x + error * noise.Next();
  }
  numbers = Share(std::move(moved));
}

// Whether its result holds only elements of its operands, up to their sign, and zeros.
bool OnlyMoves(Op op) {
  return OpSet{Op::kTranspose, Op::kBroadcast, Op::kWhere, Op::kRelu, Op::kNeg}.contains(op);
}

// Where an error may carry a divisor, or the operand of a root or a logarithm, to 0 or past it, the
// result may be anything.
void MarkPoles(const Node& node, std::span<PerturbedValue> operands) {
  if (!HasTrait(node.op, Trait::kSeesSignOfZero) && !HasTrait(node.op, Trait::kNeedsNonNegative)) {
    return;
  }
  const auto is_natural = [](double x) { return x >= 0 && std::rint(x) == x; };
  if (node.op == Op::kPow && std::ranges::all_of(*operands[1].truth, is_natural)) return;
  PerturbedValue& operand = node.op == Op::kPow ? operands.front() : operands.back();
  for (Numbers& run : operand.runs) {
    if (run == operand.truth) continue;
    std::vector<double> marked = *run;
    for (auto [x, truth] : std::views::zip(marked, *operand.truth)) {
      if (2 * std::abs(x - truth) > std::abs(truth)) x = NAN;
    }
    run = Share(std::move(marked));
  }
}

// The largest reach of a jump, in the units of the node's operands.
double LargestReach(const Graph& graph, const Node& node) {
  const TensorType& result = graph.TypeOf(node.results[0]);
  if (node.op == Op::kQuantize && result.element_count() > 0) {
    return kLargestReachInSteps * std::ranges::max(result.quantization->scales);
  }
  const bool rounds = OpSet{Op::kRound, Op::kFloor, Op::kCeil, Op::kTrunc}.contains(node.op) ||
                      (node.op == Op::kCast && kIntegers.contains(result.dtype));
  return rounds ? kLargestReachInSteps : HUGE_VAL;
}

// Such a difference is an earlier jump, and no rounding error.
bool AreWhole(double a, double b) {
  return std::rint(a) == a && std::rint(b) == b && std::abs(a) < 0x1p16;
}

// `reach` is the largest by which a float is widened.
Bounds OperandBounds(const TensorType& type, const std::vector<double>& truth,
                     const std::vector<double>& run, double reach) {
  const bool is_float = HasFloatScalars(type.dtype);
  Intervals<double> intervals(run.size());
  for (size_t i = 0; i < run.size(); ++i) {
    if (std::isnan(run[i]) || std::isnan(truth[i]) || (std::isinf(run[i]) && run[i] != truth[i])) {
      intervals[i] = Interval<double>::Anything(type.dtype);
    } else if (is_float && run[i] == 0 && truth[i] == 0) {
      // The sign of a computed zero is not portable.
      intervals[i] = {-0.0, 0.0};
    } else if (is_float && reach > 0 && run[i] != truth[i] && !AreWhole(run[i], truth[i])) {
      const double margin = std::min(kReachOfJumps * std::abs(run[i] - truth[i]), reach);
      intervals[i] = Interval<double>::Of(run[i]).Widened(margin);
    } else {
      intervals[i] = Interval<double>::Of(run[i]);
    }
  }
  return {type, std::move(intervals)};
}

std::vector<const Bounds*> PointersTo(const std::vector<Bounds>& bounds) {
  return {std::from_range, bounds | std::views::transform([](const Bounds& x) { return &x; })};
}

double ExactOrNaN(Scalar integer) {
  return std::abs(integer) <= 0x1p53 ? static_cast<double>(integer) : NAN;
}

Numbers MiddlesOf(const Bounds& bounds) {
  if (!HasFloatScalars(bounds.type().dtype)) return NumbersOf(bounds.Representative());
  return bounds.Visit([](const auto& intervals) {
    std::vector<double> middles(intervals.size());
    std::ranges::transform(intervals, middles.begin(), [](const auto& x) {
      return x.HasNumbers() && !x.nan ? static_cast<double>(x.Middle()) : NAN;
    });
    return Share(std::move(middles));
  });
}

// A value within each interval, mostly near an end. Of two neighbouring integers, odd and even runs
// take different ones, so that any two runs show every jump.
Numbers DrawnFrom(const Bounds& bounds, double further_steps, int most_choices, ValueId id,
                  int run) {
  const DType dtype = bounds.type().dtype;
  const bool is_float = HasFloatScalars(dtype);
  const auto range = Interval<double>::Anything(dtype);
  Noise of_pair(id, run / 2);
  // What the reference's own f64 arithmetic may have left in later nodes.
  const double least_share = ScalarDType(dtype) == DType::kF64 ? RoundoffOf(DType::kF64) : 0;
  const auto draw = [&](const auto& x) -> double {
    const double fraction = run % 2 == 0 ? of_pair.Fraction() : 1 - of_pair.Fraction();
    if (!x.HasNumbers() || x.nan) return NAN;
    auto lo = static_cast<double>(x.lo);
    auto hi = static_cast<double>(x.hi);
    if (!is_float) {
      if (x.hi - x.lo > most_choices || std::isnan(ExactOrNaN(x.Magnitude()))) return NAN;
      lo = std::max(lo - further_steps, range.lo);
      hi = std::min(hi + further_steps, range.hi);
      if (hi - lo > 2) return fraction < 0.5 ? lo : hi;
      return std::min(lo + std::floor(fraction * (hi - lo + 1)), hi);
    }
    if (x.lo == x.hi) return hi;
    if (!std::isfinite(hi - lo)) return NAN;
    return fraction < 0.5 ? lo - least_share * std::abs(lo) : hi + least_share * std::abs(hi);
  };
  return bounds.Visit([&](const auto& intervals) {
    std::vector<double> drawn(intervals.size());
    std::ranges::transform(intervals, drawn.begin(), draw);
    return Share(std::move(drawn));
  });
}

// The rows of a table that exact indices pick. Nothing for other gathers.
std::optional<Tensor> RowsOfTable(const Graph& graph, const Node& node,
                                  std::span<const PerturbedValue> operands) {
  if (node.op != Op::kGather || node.attributes.Int(Attr::kAxis) != 0) return std::nullopt;
  const Tensor* table = operands[0].exact;
  const PerturbedValue& picks = operands[1];
  const Numbers indices = picks.exact != nullptr ? NumbersOf(*picks.exact) : picks.truth;
  if (table == nullptr || table->bytes().empty() || kPacked.contains(table->dtype()) ||
      std::ranges::any_of(picks.runs, [&](const Numbers& run) { return *run != *indices; })) {
    return std::nullopt;
  }
  const auto rows = static_cast<double>(table->shape()[0]);
  const size_t row_size = table->bytes().size() / table->shape()[0];
  Bytes bytes;
  for (double index : *indices) {
    if (std::isnan(index) || index < -rows || index >= rows) return std::nullopt;
    const auto row = static_cast<size_t>(index < 0 ? index + rows : index);
    bytes.append_range(table->bytes().subspan(row * row_size, row_size));
  }
  return Tensor(graph.TypeOf(node.results[0]), bytes);
}

}  // namespace

Numbers NumbersOf(const Tensor& tensor) {
  if (BitsOf(tensor.dtype()) < 64 || HasFloatScalars(tensor.dtype())) {
    return Share(ReadScalars<double>(tensor));
  }
  return Share({std::from_range, ReadScalars(tensor) | std::views::transform(ExactOrNaN)});
}

bool MayJump(const Graph& graph, const Node& node) {
  const auto is_whole = [&](ValueId id) { return !HasFloatScalars(graph.TypeOf(id).dtype); };
  return HasTrait(node.op, Trait::kStepped) ||
         (std::ranges::any_of(node.results, is_whole) &&
          (ComputesQuantized(node) || !std::ranges::all_of(node.operands, is_whole)));
}

NodePerturber::NodePerturber(const Graph& graph, const Contract& contract, int first_run, int runs)
    : graph_(graph),
      contract_(contract),
      of_truth_(contract),
      first_run_(first_run),
      runs_(runs),
      quantized_next_(NodesBeforeQuantize(graph)) {
  std::erase_if(of_truth_.relaxations, [](const Relaxation& relaxation) {
    using enum Relaxation::Kind;
    return !std::ranges::contains(std::array{kDoubleRounding, kSingleRounding, kNarrowed},
                                  relaxation.kind);
  });
}

void NodePerturber::Convert(PerturbedValue& value) const {
  if (value.truth) return;
  value.truth = NumbersOf(*value.exact);
  value.runs.assign(runs_, value.truth);
}

// NOLINTBEGIN(misc-no-recursion): a decomposition has only primitives.
std::vector<PerturbedValue> NodePerturber::EvaluateSteps(const Node& composite,
                                                         std::vector<PerturbedValue> values) const {
  const Decomposition decomposition(composite.op, TypesOf(graph_, composite.operands),
                                    composite.attributes);
  const Graph steps = GraphOf(decomposition);
  const Contract contract = contract_.Within(composite.op, graph_.DTypeOf(composite));
  NodePerturber perturber(steps, contract, first_run_, runs_);
  perturber.first_id_ = (composite.results[0] + 1) << 24;
  std::vector<int> uses = decomposition.CountUses();
  for (const Value& value : steps.values().subspan(values.size())) {
    if (!value.producer) {
      values.push_back({&value.constant.value()});
      continue;
    }
    const Node& step = steps.nodes()[*value.producer];
    std::vector<PerturbedValue> operands;
    operands.reserve(step.operands.size());
    for (ValueId id : step.operands) {
      operands.push_back(--uses[id] == 0 ? std::move(values[id]) : values[id]);
    }
    const ValueId id = values.size();
    values.push_back(std::move(perturber.Evaluate(step, std::move(operands)).front()));
    if (const std::optional<Allowance>& allowance = decomposition.values()[id].allowance) {
      for (int run = first_run_; Numbers& numbers : values[id].runs) {
        AllowFor(*allowance, value.type, Noise(perturber.first_id_ + id, run++), numbers);
      }
    }
  }
  std::vector<PerturbedValue> results;
  for (ValueId id : steps.outputs()) {
    Convert(values[id]);
    results.push_back({nullptr, values[id].truth, values[id].runs});
  }
  return results;
}

std::vector<PerturbedValue> NodePerturber::Evaluate(const Node& node,
                                                    std::vector<PerturbedValue> operands) const {
  if (IsComposite(node.op)) return EvaluateSteps(node, std::move(operands));
  const bool is_relaxed = AccuracyOf(graph_, node, contract_) != AccuracyOf(graph_, node, {});
  if (const auto rows = is_relaxed ? std::nullopt : RowsOfTable(graph_, node, operands)) {
    const Numbers numbers = NumbersOf(*rows);
    return {{nullptr, numbers, std::vector(runs_, numbers)}};
  }
  for (PerturbedValue& operand : operands) Convert(operand);
  if (!is_relaxed && (node.op == Op::kReshape || node.op == Op::kReinterpret)) {
    return {{nullptr, operands[0].truth, operands[0].runs}};
  }

  MarkPoles(node, operands);
  std::vector<PerturbedValue> results;
  for (Numbers& truth : TrueResults(node, operands)) results.push_back({nullptr, std::move(truth)});
  const bool is_float = kFloats.contains(graph_.TypeOf(node.results[0]).dtype);
  for (int run = 0; run < runs_; ++run) {
    const bool has_errors = std::ranges::any_of(
        operands, [&](const PerturbedValue& x) { return x.runs[run] != x.truth; });
    const bool stays_exact = !has_errors && !is_relaxed && is_float && OnlyMoves(node.op);
    const std::vector<Numbers> of_run =
        stays_exact ? std::vector{results[0].truth} : ResultsOfRun(node, operands, run);
    for (const auto& [result, numbers] : std::views::zip(results, of_run)) {
      result.runs.push_back(numbers == result.truth || *numbers == *result.truth ? result.truth
                                                                                 : numbers);
    }
  }
  return results;
}
// NOLINTEND(misc-no-recursion)

std::vector<Numbers> NodePerturber::TrueResults(const Node& node,
                                                std::span<const PerturbedValue> operands) const {
  const Accuracy accuracy = AccuracyOf(graph_, node, of_truth_);
  const TensorType& first = graph_.TypeOf(node.results[0]);
  EstimateCall call = {node, first, accuracy};
  for (const auto& [id, x] : std::views::zip(node.operands, operands)) {
    call.operands.push_back({graph_.TypeOf(id), *x.truth});
  }
  if (std::optional<Estimate> estimate = EstimateResult(call)) {
    return {Share(std::move(estimate->values))};
  }
  std::vector<Bounds> bounds;
  for (const auto& [id, x] : std::views::zip(node.operands, operands)) {
    bounds.push_back(x.exact != nullptr ? Bounds(*x.exact)
                                        : OperandBounds(graph_.TypeOf(id), *x.truth, *x.truth, 0));
  }
  const std::vector<Bounds> results =
      HasFloatScalars(first.dtype) && !accuracy.narrowed
          ? EvaluateWithoutErrors(node.op, PointersTo(bounds), node.attributes)
          : EvaluateOp(node.op, PointersTo(bounds), node.attributes, of_truth_);
  return {std::from_range, results | std::views::transform(MiddlesOf)};
}

std::vector<Numbers> NodePerturber::ResultsOfRun(const Node& node,
                                                 std::span<const PerturbedValue> operands,
                                                 int run) const {
  const Accuracy accuracy = AccuracyOf(graph_, node, contract_);
  const TensorType& first = graph_.TypeOf(node.results[0]);
  EstimateCall call = {node, first, accuracy, {}, true};
  for (const auto& [id, x] : std::views::zip(node.operands, operands)) {
    call.operands.push_back({graph_.TypeOf(id), *x.runs[run]});
  }
  if (quantized_next_.contains(&node) && MayRoundWeights(graph_, node, contract_)) {
    const auto step_of = [&](size_t operand) -> std::optional<double> {
      const Quantization* quantization = QuantizationBehind(graph_, node.operands[operand]);
      if (quantization == nullptr || quantization->scales.empty()) return std::nullopt;
      return std::ranges::max(quantization->scales);
    };
    call.quantized_data_step = step_of(0);
    call.quantized_weights_step = step_of(1);
  }
  if (std::optional<Estimate> estimate = EstimateResult(call)) {
    if (!OnlyMoves(node.op) || accuracy.absolute > 0) {
      Perturb(*estimate, first.dtype, accuracy,
              Noise(first_id_ + node.results[0], first_run_ + run));
    }
    return {Share(std::move(estimate->values))};
  }

  const double reach = MayJump(graph_, node) ? LargestReach(graph_, node) : 0;
  std::vector<Bounds> bounds;
  for (const auto& [id, x] : std::views::zip(node.operands, operands)) {
    bounds.push_back(x.exact != nullptr
                         ? Bounds(*x.exact)
                         : OperandBounds(graph_.TypeOf(id), *x.truth, *x.runs[run], reach));
  }
  const double further_steps = StepsOfQuantizedOperator(graph_, node, contract_) +
                               std::ceil(StepsOfMergedQuantization(graph_, node, contract_));
  const bool has_unknown = std::ranges::any_of(operands, [&](const PerturbedValue& x) {
    return std::ranges::any_of(*x.runs[run], [](double number) { return std::isnan(number); });
  });
  std::vector<Numbers> drawn;
  for (const Bounds& result : EvaluateOp(node.op, PointersTo(bounds), node.attributes, contract_)) {
    drawn.push_back(DrawnFrom(result, further_steps, has_unknown ? 0 : kMostChoices,
                              first_id_ + node.results[drawn.size()], first_run_ + run));
  }
  return drawn;
}

PerturbedValue NodePerturber::Reported(ValueId id, const Tensor& tensor) const {
  const DType dtype = tensor.dtype();
  if (!kFloats.contains(dtype)) return {&tensor};
  PerturbedValue value = {nullptr, NumbersOf(tensor)};
  // Whole numbers are mostly counts and masks, which are exact. In f16 and bf16, most large numbers
  // are whole, and 0 may have underflowed.
  const double u = RoundoffOf(dtype);
  const double largest = FormatOf(dtype).max / 2;
  const auto is_exact = [&](double x) {
    if (!(std::abs(x) < largest)) return true;
    return kHalves.contains(dtype) ? std::abs(x) == 1 : std::rint(x) == x;
  };
  const double underflow = FormatOf(dtype).min_subnormal / 2;
  for (int run = 0; run < runs_; ++run) {
    // Other draws than the node's own errors have.
    Noise noise(graph_.values().size() + id, first_run_ + run);
    std::vector<double> numbers = *value.truth;
    for (double& x : numbers) {
      if (is_exact(x)) continue;
      const double moved = x + (u * std::abs(x) + underflow) / 2 * noise.Next();
      x = x == 0 ? moved : std::copysign(moved, x);
    }
    value.runs.push_back(Share(std::move(numbers)));
  }
  return value;
}

}  // namespace lockstep::reference
