#include "harness/triage/evidence.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "harness/triage/conditions.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace {

constexpr size_t kMostWrongSamples = 12;
constexpr size_t kMostSamples = 16;
constexpr int64_t kMostRows = 32;
constexpr int64_t kMostColumns = 64;

std::string PositionText(const TensorType& type, int64_t scalar) {
  int64_t element = scalar / ScalarsPerElement(type.dtype);
  Ints index(type.rank());
  for (int64_t axis = type.rank(); axis-- > 0;) {
    index[axis] = element % type.shape[axis];
    element /= type.shape[axis];
  }
  if (!kComplexes.contains(type.dtype)) return StrFormat("{}", index);
  return StrFormat("{}.{}", index, scalar % 2 == 0 ? "real" : "imag");
}

// Empty if the witness gives no such tensor.
std::vector<Scalar> WitnessScalars(const FailingCase& failing, Runner& witness) {
  const auto& [graph, inputs, spelling, sequence] = failing.traced.test_case;
  const RunResult run = witness.Run({graph.WithOutputs({*failing.fault.value}), inputs});
  if (!run) return {};
  const Tensor& output = run->first().front();
  const Tensor& wrong = failing.fault.wrong->actual;
  if (output.dtype() != wrong.dtype() || output.bytes().size() != wrong.bytes().size()) return {};
  return ReadScalars(output);
}

std::vector<Sample> Samples(const WrongValues& wrong, const std::vector<Scalar>& witness) {
  const TensorType& type = wrong.allowed.type();
  const std::vector<Scalar> actual = ReadScalars(wrong.actual);
  const auto is_wrong = [&](int64_t at) { return std::ranges::binary_search(wrong.positions, at); };
  Ints shown(std::from_range, wrong.positions | std::views::take(kMostWrongSamples));
  for (int64_t at = 0; at < std::ssize(actual) && shown.size() < kMostSamples; ++at) {
    if (!is_wrong(at)) shown.push_back(at);
  }
  std::vector<Sample> samples;
  for (int64_t at : shown) {
    samples.push_back({PositionText(type, at), ToString(wrong.allowed.At(at), type.dtype),
                       witness.empty() ? "" : ScalarToString(witness[at], type.dtype),
                       ScalarToString(actual[at], type.dtype), is_wrong(at)});
  }
  return samples;
}

HeatMap MapErrors(const WrongValues& wrong) {
  const TensorType& type = wrong.allowed.type();
  const int64_t width = (type.rank() == 0 ? 1 : type.shape.back()) * ScalarsPerElement(type.dtype);
  const int64_t height = type.scalar_count() / width;
  HeatMap map = {std::min(height, kMostRows), std::min(width, kMostColumns)};
  const auto cell = [&](int64_t at) {
    return at / width * map.rows / height * map.columns + at % width * map.columns / width;
  };
  Ints sizes(map.rows * map.columns);
  Ints errors(sizes.size());
  for (int64_t at = 0; at < type.scalar_count(); ++at) ++sizes[cell(at)];
  for (int64_t at : wrong.positions) ++errors[cell(at)];
  for (size_t i = 0; i < sizes.size(); ++i) {
    map.wrong_share.push_back(static_cast<double>(errors[i]) / static_cast<double>(sizes[i]));
  }
  return map;
}

}  // namespace

void ShowCase(const FailingCase& failing, Finding& finding) {
  finding.message = failing.fault.message;
  if (failing.plan.options.threads > 1) {
    finding.message += StrFormat(" (on {} threads)", failing.plan.options.threads);
  }
  finding.reproducer = failing.traced.test_case;
  finding.evidence.output = failing.fault.output;
}

Evidence GatherEvidence(const FailingCase& failing, Runner& witness) {
  Evidence evidence = GatherEvidence(failing);
  evidence.conditions = ConditionsOf(failing);
  if (const std::optional<WrongValues>& wrong = failing.fault.wrong) {
    evidence.samples = Samples(*wrong, WitnessScalars(failing, witness));
  }
  return evidence;
}

Evidence GatherEvidence(const FailingCase& failing) {
  const Fault& fault = failing.fault;
  Evidence evidence = {.output = fault.output};
  // Reduction has removed every node that the fault can do without.
  evidence.guilty_nodes.resize(failing.traced.graph().nodes().size());
  std::ranges::iota(evidence.guilty_nodes, 0);
  if (!fault.wrong) return evidence;
  evidence.wrong_value = fault.value;
  evidence.wrong_scalars = std::ssize(fault.wrong->positions);
  evidence.samples = Samples(*fault.wrong, {});
  evidence.heat_map = MapErrors(*fault.wrong);
  return evidence;
}

}  // namespace lockstep
