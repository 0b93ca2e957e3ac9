// What `diff` found, and its files. docs/diff.md defines the terms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "specs/ir/graph.h"

namespace lockstep {

enum class PairedBy : uint8_t { kName, kValues, kEffect, kPosition };

// What accounts for most of a layer's own error. The gravest comes last.
enum class Loss : uint8_t { kRounding, kQuantization, kClipping, kFault };
std::string_view ToString(Loss loss);

// A constant of a layer, in either model or in both.
struct DiffWeight {
  std::optional<std::string> original;
  std::optional<std::string> converted;
  std::string type;
  std::optional<double> sqnr_db;
};

struct DiffSample {
  // In the original's shape, such as "[0, 3]".
  std::string index;
  std::string original;
  // The original layer's result on the converted model's operands.
  std::string local;
  std::string converted;
};

struct DiffLayer {
  std::string original;
  std::string converted;
  double sqnr_db = 0;
  double local_sqnr_db = 0;
  // The least local SQNR that roundings explain. None if the error is too small to need it.
  std::optional<double> allowed_sqnr_db;
  // For a quantised result: the local error's RMS in steps, and the share that is out of range.
  std::optional<double> local_steps;
  std::optional<double> clipped_share;
  Loss cause = Loss::kRounding;
  PairedBy paired_by = PairedBy::kValues;
  std::string original_type;
  std::string converted_type;
  std::vector<std::string> original_operators;
  std::vector<std::string> converted_operators;
  std::vector<std::string> observations;
  std::vector<DiffWeight> weights;

  // Only for the page.
  std::vector<DiffSample> samples;
  std::vector<NodeId> original_nodes;
  std::vector<NodeId> converted_nodes;
};

struct DiffOutput {
  std::string original;
  // None if the converted model has no output of its size.
  std::optional<std::string> converted;
  std::optional<double> sqnr_db;
  std::optional<double> budget_db;
  bool passed = false;
};

struct UnpairedTensor {
  // "original" or "converted".
  std::string model;
  std::string name;
  std::string op;
  std::string type;
};

struct DiffModel {
  std::string path;
  std::string target;
  Graph graph;
};

struct DiffReport {
  DiffModel original;
  DiffModel converted;
  std::optional<double> min_sqnr_db;
  std::vector<DiffOutput> outputs;
  std::vector<DiffLayer> layers;
  // Positions in `layers`, the likeliest cause first.
  std::vector<size_t> suspects;
  std::vector<UnpairedTensor> unpaired;
  std::vector<std::string> notes;
  // Why there is no verdict, if there is none.
  std::vector<std::string> no_verdict;
  bool failed = false;

  int ExitStatus() const;
};

// diff.json and diff.html.
std::string DiffJsonText(const DiffReport& report);
std::string DiffPageText(const DiffReport& report);

}  // namespace lockstep
