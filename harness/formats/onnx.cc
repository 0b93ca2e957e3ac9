#include "generators/native/onnx.h"

#include "harness/formats/format.h"
#include "reference/converters/onnx/writer.h"
#include "runtime_under_test/converters/onnx/added_outputs.h"
#include "runtime_under_test/converters/onnx/external_data.h"
#include "runtime_under_test/converters/onnx/random_draws.h"
#include "runtime_under_test/converters/onnx/reader.h"

namespace lockstep {
namespace {

// The criterion of ONNX's backend tests, which allow bf16 more. Integers must be equal.
Tolerance OnnxTolerance(const Graph& graph, ValueId output) {
  const DType dtype = graph.TypeOf(output).dtype;
  if (!HasFloatScalars(dtype)) return {};
  return {.absolute = 1e-7, .of_element = dtype == DType::kBF16 ? 0x1p-6 : 1e-3};
}

Graph ReadNative(ByteView file, std::span<const Tensor> inputs) {
  runtime::ReadOptions options = {.compute = ComputeOnReference};
  for (const Tensor& input : inputs) options.inputs.push_back(runtime::GivenInput::Of(input));
  return runtime::ReadOnnx(file, options).graph;
}

}  // namespace

std::vector<Format> OnnxFormats() {
  return {{.name = "onnx",
           .extensions = {".onnx"},
           .read = runtime::ReadOnnx,
           .write = WriteOnnx,
           .dialect = OnnxDialect,
           .tolerance = OnnxTolerance,
           .read_tensor = runtime::ReadOnnxTensor,
           .add_outputs = runtime::AddOnnxOutputs,
           .size_of_external_data = runtime::SizeOfExternalData,
           .with_external_data = runtime::WithExternalDataInside,
           .with_draws = runtime::WithOnnxDraws,
           .native_ops = NativeOnnxOperators,
           .draw_native = std::bind_front(DrawOnnxNode, ReadNative),
           .similar_native = std::bind_front(SimilarOnnxNodes, ReadNative)}};
}

}  // namespace lockstep
