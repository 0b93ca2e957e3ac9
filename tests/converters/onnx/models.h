// Models for tests, written in ONNX's own text syntax.
#pragma once

#include <gmock/gmock.h>
#include <onnx/defs/parser.h>

#include <string>
#include <vector>

#include "runtime_under_test/converters/onnx/reader.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/types/scalars.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {

inline onnx::ModelProto ParseModel(const std::string& graph, int opset = 23) {
  const std::string text =
      StrFormat(R"(<ir_version: 10, opset_import: ["": {}, "own": 1]> main {})", opset, graph);
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return model;
}

inline Bytes BytesOf(const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  return {std::from_range, std::as_bytes(std::span(bytes))};
}

inline runtime::Model ReadText(const std::string& graph, int opset = 23,
                               const runtime::ReadOptions& options = {}) {
  return runtime::ReadOnnx(BytesOf(ParseModel(graph, opset)), options);
}

// The first output of a model with no inputs.
inline std::vector<Scalar> Computed(const std::string& graph, int opset = 23) {
  return ReadScalars(runtime::Plan(ReadText(graph, opset).graph).Run({}).front());
}

}  // namespace lockstep
