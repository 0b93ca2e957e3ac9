// Files of one node, built without the writer.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "mslite_msl1_generated.h"
#include "runtime_under_test/converters/mslite/reader.h"
#include "specs/types/scalars.h"

namespace lockstep::mslite_test {

using Numbers = std::vector<double>;

struct Channel {
  double scale = 1;
  int zero_point = 0;
  int bits = 8;
  float variance_correction = 1;
  float mean_correction = 0;
};

struct TensorSpec {
  msl::TypeId type = msl::TypeId::Float32;
  std::vector<int32_t> dims;
  // A tensor without data is an input of the model, if the node reads it.
  std::vector<uint8_t> data;
  std::vector<Channel> channels;
  msl::Compression compression = msl::Compression::None;
  std::vector<float> clusters;
};

TensorSpec Floats(std::vector<int32_t> dims, const Numbers& values = {});
TensorSpec Integers(const std::vector<int32_t>& values);

struct ModelFile {
  enum class Schema : uint8_t { kMsl2, kMsl1, kUnmarked };

  // Attributes are built in `builder`.
  template <class Table = msl::Plain>
  void SetOperator(auto tag, flatbuffers::Offset<Table> table = {}) {
    operators = {std::to_underlying(tag)};
    attributes = table.IsNull() ? msl::CreatePlain(builder).Union() : table.Union();
  }

  // The last call to build.
  Bytes Finish();
  runtime::Model Read() { return runtime::ReadMindSporeLite(Finish()); }
  // The first output, from one input.
  Numbers Run(const Numbers& input);

  flatbuffers::FlatBufferBuilder builder;
  Schema schema = Schema::kMsl2;
  std::string version = "MindSpore Lite 2.0.0";
  // The node is repeated for each.
  std::vector<uint8_t> operators;
  flatbuffers::Offset<void> attributes;
  msl::QuantType quant_type = msl::QuantType::None;
  std::vector<TensorSpec> operands;
  TensorSpec result;
  // In place of the node's own.
  std::optional<std::vector<uint32_t>> input_indices;
  std::optional<std::vector<uint32_t>> output_indices;
};

std::vector<Tensor> RunGraph(const Graph& graph, const std::vector<Numbers>& inputs);

// The message of the Error that reading throws, or an empty one.
std::string Refusal(std::span<const std::byte> file);

}  // namespace lockstep::mslite_test
