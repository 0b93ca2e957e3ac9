// Files put together by hand, so that they can hold what the writer never would.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "reference/converters/tflite/serialize.h"
#include "runtime_under_test/converters/common/model.h"

namespace lockstep::tflite {

using Numbers = std::vector<double>;
using Indices = std::vector<int32_t>;

struct TestFile {
  struct Entry {
    TensorType type;
    Bytes data;
    Indices signature;
    // In place of the dtype's own code.
    std::optional<wire::TensorType> type_code;
    wire::Details details_type = wire::Details::NONE;
  };
  struct Step {
    Code code;
    Indices inputs;
    Indices outputs;
    Options options;
    // For a composite.
    int32_t subgraph = 0;
  };
  struct Subgraph {
    std::vector<Entry> tensors;
    std::vector<Step> steps;
    Indices inputs;
    Indices outputs;
  };

  // These add to the last subgraph.
  int32_t Input(TensorType type);
  int32_t Constant(const TensorType& type, const Numbers& numbers);
  int32_t List(const Numbers& numbers) {
    return Constant({DType::kI32, {std::ssize(numbers)}}, numbers);
  }
  // Its result becomes the only output.
  int32_t Add(Code code, Indices inputs, TensorType result, Options options = {});
  Subgraph& last() { return subgraphs.back(); }

  Bytes Encode() const;
  runtime::Model Read(const runtime::ReadOptions& options = {}) const;
  // The first output, from a list of numbers for each input.
  Numbers Run(const std::vector<Numbers>& inputs = {}) const;
  // Empty if it is read.
  std::string Refusal() const;

  const Variant* variant = &kTflite;
  // As in the oldest files.
  bool short_codes_only = false;
  std::vector<Subgraph> subgraphs = {{}};
  // The keys of the first subgraphs.
  std::vector<std::string> signatures;
};

Numbers FirstOutput(const Graph& graph, const std::vector<Numbers>& inputs);
runtime::Model ReadAs(const Variant& variant, std::span<const std::byte> bytes,
                      const runtime::ReadOptions& options = {});

}  // namespace lockstep::tflite
