#include "reports/model/tally.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lockstep {
namespace {

constexpr double kBillion = 1e9;
constexpr int64_t kLargestExactSize = 256;
constexpr int kLeadingBits = 5;

template <class Map>
void AddEach(Map& sum, const Map& terms) {
  for (const auto& [key, term] : terms) sum[key] += term;
}

}  // namespace

Outcomes& Outcomes::operator+=(const Outcomes& other) {
  compared += other.compared;
  unsupported += other.unsupported;
  inconclusive += other.inconclusive;
  return *this;
}

Refusals& Refusals::operator+=(const Refusals& other) {
  reason = nodes == 0 ? other.reason : std::min(reason, other.reason);
  nodes += other.nodes;
  return *this;
}

void MeanShare::Add(double share) { *this += {std::llround(share * kBillion), 1}; }

double MeanShare::Mean() const {
  return count == 0 ? 0 : static_cast<double>(billionths) / static_cast<double>(count) / kBillion;
}

MeanShare& MeanShare::operator+=(const MeanShare& other) {
  billionths += other.billionths;
  count += other.count;
  return *this;
}

void Tally::AddTensor(int64_t elements) {
  if (elements > kLargestExactSize) {
    const int dropped = std::bit_width(static_cast<uint64_t>(elements)) - kLeadingBits;
    elements = elements >> dropped << dropped;
  }
  ++tensor_sizes[elements];
}

int64_t Tally::MedianElements() const {
  int64_t total = 0;
  for (const auto& [elements, tensors] : tensor_sizes) total += tensors;
  int64_t seen = 0;
  for (const auto& [elements, tensors] : tensor_sizes) {
    seen += tensors;
    if (2 * seen >= total) return elements;
  }
  return 0;
}

Tally& Tally::operator+=(const Tally& other) {
  outcomes += other.outcomes;
  AddEach(outcomes_by_target, other.outcomes_by_target);
  AddEach(coverage, other.coverage);
  dtypes = dtypes | other.dtypes;
  for (const auto& [target, counts] : other.foreign_ops) AddEach(foreign_ops[target], counts);
  for (const auto& [target, counts] : other.passes) AddEach(passes[target], counts);
  for (const auto& [target, kinds] : other.refusals) AddEach(refusals[target], kinds);
  for (const auto& [pair, ulps] : other.worst_ulps)
    worst_ulps[pair] = std::max(worst_ulps[pair], ulps);
  quantized_cases += other.quantized_cases;
  resized_cases += other.resized_cases;
  per_node_cases += other.per_node_cases;
  lost_connections += other.lost_connections;
  stateful_cases += other.stateful_cases;
  AddEach(tensor_sizes, other.tensor_sizes);
  vacuous_floats += other.vacuous_floats;
  vacuous_quantized += other.vacuous_quantized;
  return *this;
}

}  // namespace lockstep
