// Android's conformance vectors, through the C ABI of the shared library.
#include <gmock/gmock.h>

#include <cstdlib>
#include <print>
#include <ranges>

#include "harness/formats/nnapi_test_vector.h"
#include "harness/verdict/stored_outputs.h"
#include "reference/converters/nnapi/session.h"
#include "runtime_under_test/nnapi/reader/operands.h"
#include "specs/io/files.h"

namespace lockstep::nnapi {
namespace {

namespace fs = std::filesystem;
namespace reader = runtime::nnapi;
using client::CallStyle;

// Android's tests run each vector in these ways too.
struct Variation {
  std::string name;
  CallStyle style;
  void (*change)(TestVector& vector) = [](TestVector& /*vector*/) {};
};

void ForgetOutputShapes(TestVector& vector) {
  for (uint32_t index : vector.model.outputs) vector.model.operands[index].dimensions.clear();
}

void FeedConstants(TestVector& vector) {
  for (auto [index, operand] : std::views::enumerate(vector.model.operands)) {
    if (!operand.value || operand.value->empty()) continue;
    vector.model.inputs.push_back(static_cast<uint32_t>(index));
    vector.inputs.emplace_back(reader::TensorOf(operand, *std::exchange(operand.value, {})));
  }
}

std::vector<Tensor> RunVector(const client::Library& library, const TestVector& vector,
                              CallStyle style) {
  std::vector<client::Buffer> inputs(vector.inputs.size());
  for (const auto& [buffer, input] : std::views::zip(inputs, vector.inputs)) {
    if (input) buffer = {{std::from_range, input->shape()}, {std::from_range, input->bytes()}};
  }
  std::vector<OperandSpec> operands;
  std::vector<size_t> lengths;
  for (uint32_t index : vector.model.outputs) {
    const OperandSpec& operand = operands.emplace_back(vector.model.operands[index]);
    // Where the shape is open, the library has to ask for more room.
    lengths.push_back(reader::HasKnownShape(operand) ? reader::ByteSize(operand) : 1);
  }
  const auto buffers = client::Session(library, client::ChooseDevice(library), vector.model, style)
                           .Run(inputs, lengths);
  std::vector<Tensor> outputs;
  for (const auto& [operand, buffer] : std::views::zip(operands, buffers)) {
    operand.dimensions = buffer.dimensions;
    outputs.emplace_back(reader::TensorTypeOf(operand), buffer.bytes);
  }
  return outputs;
}

void CheckVector(const client::Library& library, const fs::path& path) {
  static const std::vector<Variation> kVariations = {
      {"as it is"},
      {"with open outputs", {CallStyle::Compute::kWithEvent}, ForgetOutputShapes},
      {"with constants as inputs", {CallStyle::Compute::kInBurst}, FeedConstants},
      {"in shared memory", {.shares_memory = true}},
  };
  const Bytes file = ReadFile(path);
  const TestVector original = ParseTestVector(file);
  const Graph graph = ReadTestVector(file, {}).graph;
  std::vector<StoredOutput> stored;
  for (size_t k = 0; k < original.outputs.size(); ++k) {
    if (!original.outputs[k]) continue;
    stored.push_back(
        {"the vector", k, *original.outputs[k], ConformanceTolerance(graph, graph.outputs()[k])});
  }
  for (const auto& [name, style, change] : kVariations) {
    TestVector vector = original;
    change(vector);
    const std::vector<Tensor> outputs = RunVector(library, vector, style);
    for (const StoredOutput& each : stored) {
      EXPECT_EQ(Mismatch(each, each.tolerance.value(), outputs[each.index]), std::nullopt)
          << path << " " << name;
    }
  }
}

TEST(NnapiCorpus, EveryVectorPassesThroughTheCAbi) {
  const char* root = std::getenv("LOCKSTEP_CORPUS");
  if (!root) GTEST_SKIP() << "LOCKSTEP_CORPUS is not set";
  const client::Library library(NNAPI_LIBRARY);
  int vectors = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(fs::path(root) / "nnapi")) {
    if (path.extension() != ".json") continue;
    ++vectors;
    EXPECT_NO_THROW(CheckVector(library, path)) << path;
  }
  std::println("{} vectors were run", vectors);
  EXPECT_GT(vectors, 0);
}

}  // namespace
}  // namespace lockstep::nnapi
