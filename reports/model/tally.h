#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "specs/ops/op.h"

namespace lockstep {

// Each case is exactly one of the three.
struct Outcomes {
  int64_t compared = 0;
  int64_t unsupported = 0;
  int64_t inconclusive = 0;

  int64_t cases() const { return compared + unsupported + inconclusive; }
  Outcomes& operator+=(const Outcomes& other);
  bool operator==(const Outcomes&) const = default;
};

// The mean of shares between 0 and 1, kept in whole billionths.
struct MeanShare {
  int64_t billionths = 0;
  int64_t count = 0;

  void Add(double share);
  // 0 if nothing was added.
  double Mean() const;
  MeanShare& operator+=(const MeanShare& other);
  bool operator==(const MeanShare&) const = default;
};

// The nodes of one kind that a target refused, and the alphabetically first of its reasons.
struct Refusals {
  int64_t nodes = 0;
  std::string reason;

  Refusals& operator+=(const Refusals& other);
  bool operator==(const Refusals&) const = default;
};

// What a run has counted. Its sums are of integers, so that any order gives the same total.
struct Tally {
  // Over the named targets: a case is compared only if it was on all of them.
  Outcomes outcomes;
  std::map<std::string, Outcomes> outcomes_by_target;
  // Nodes compared, by operator and the dtype of its data operand.
  std::map<std::pair<Op, DType>, int64_t> coverage;
  // Those of any operand or result of these nodes.
  DTypeSet dtypes;
  // By target and then by name: the operators of its format that the cases became.
  std::map<std::string, std::map<std::string, int64_t>> foreign_ops;
  // By target and then by name: the cases that each of its passes or delegates changed.
  std::map<std::string, std::map<std::string, int64_t>> passes;
  // By target, and then as "conv on f32".
  std::map<std::string, std::map<std::string, Refusals>> refusals;
  // For conform: the largest error of a float result, in units in its last place.
  std::map<std::pair<Op, DType>, double> worst_ulps;
  // The cases that were judged node by node on every named target.
  int64_t per_node_cases = 0;
  // Those in which a node quantises, dequantises or rescales.
  int64_t quantized_cases = 0;
  // Those that every named target ran at several sizes, and with control flow or state.
  int64_t resized_cases = 0;
  int64_t stateful_cases = 0;
  // How often the connection to a target was lost, and made again.
  int64_t lost_connections = 0;
  // Tensors by element count. Counts above 256 keep their five leading bits, to bound the map.
  std::map<int64_t, int64_t> tensor_sizes;
  // Over the cases that have such outputs: the share of their elements that are vacuous.
  MeanShare vacuous_floats;
  MeanShare vacuous_quantized;

  void AddTensor(int64_t elements);
  // The lower of the two middle sizes; 0 if there are no tensors.
  int64_t MedianElements() const;
  Tally& operator+=(const Tally& other);
  bool operator==(const Tally&) const = default;
};

}  // namespace lockstep
