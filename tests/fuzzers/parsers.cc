#include "tests/fuzzers/parsers.h"

#include <lockstep_adapter.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "harness/formats/nnapi_test_vector.h"
#include "harness/formats/without_libtorch/pickle.h"
#include "harness/formats/zip_archive.h"
#include "harness/targets/adapter_protocol.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/converters/mslite/reader.h"
#include "runtime_under_test/converters/onnx/reader.h"
#include "runtime_under_test/converters/pytorch/reader.h"
#include "runtime_under_test/converters/tflite/reader.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/io/lsir.h"
#include "specs/io/npy.h"
#include "specs/ir/graph_text.h"
#include "tests/fuzzers/nnapi_calls.h"

namespace lockstep::fuzzers {
namespace {

std::string_view TextOf(ByteView input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

// Whatever a reader lets through goes on to the runtime and the reference.
void RunIfSmall(const Graph& graph) {
  ToString(graph);
  if (graph.nodes().size() > 64 || LargestTensor(graph) > 1024) return;
  std::vector<Tensor> zeros;
  for (ValueId id : graph.inputs()) zeros.emplace_back(graph.TypeOf(id));
  runtime::Plan(graph).Run(zeros);
  EvaluateGraph(graph, zeros);
}

std::optional<runtime::GivenInput> SizesOfTwo(size_t /*k*/, const std::string& /*name*/,
                                              const runtime::DeclaredType& declared) {
  if (!declared.shape || !std::ranges::contains(*declared.shape, runtime::kOpenSize)) return {};
  runtime::GivenInput input = {*declared.shape, declared.dtype};
  std::ranges::replace(input.shape, runtime::kOpenSize, 2);
  return input;
}

template <auto kRead>
void FeedModel(ByteView input) {
  RunIfSmall(kRead(input, {.folder = "/nonexistent", .ask = SizesOfTwo}).graph);
}

void FeedLsir(ByteView input) { RunIfSmall(DecodeGraph(input)); }

void FeedTfliteOrCircle(ByteView input) {
  const bool is_circle = TextOf(input).substr(0, 8).ends_with("CIR0");
  (is_circle ? FeedModel<runtime::ReadCircle> : FeedModel<runtime::ReadTflite>)(input);
}

void FeedTensors(ByteView input) {
  const auto feed_array = [](ByteView file) {
    const Tensor array = DecodeNpy(file);
    ArrayAs(array, {array.dtype() == DType::kF32 ? DType::kBF16 : DType::kI4, array.shape()});
  };
  if (TextOf(input).starts_with("PK")) {
    for (const auto& [name, file] : Unzip(input)) feed_array(file);
  } else if (TextOf(input).starts_with(kNpyMagic)) {
    feed_array(input);
  } else {
    runtime::ReadOnnxTensor(input);
  }
}

void FeedPickle(ByteView input) {
  runtime::pytorch::PickledTensors(
      {{"data.pkl", Bytes(std::from_range, input)}, {"data/0", Bytes(96)}, {"data/1", Bytes(4)}});
}

// In pieces of a size that follows from the input, for a pipe may cut a message anywhere.
void FeedAdapterStream(ByteView input) {
  std::string_view rest = TextOf(input);
  const auto read = [&](std::span<char> buffer) {
    const size_t count = rest.copy(buffer.data(), std::min(buffer.size(), input.size() % 61 + 1));
    rest.remove_prefix(count);
    return count;
  };
  adapter::Decoder decoder(read, [](std::string_view /*stray*/) {});
  decoder.TakeGreeting();
  while (true) decoder.TakeReply();
}

// What the header for adapters in C++ reads.
void FeedAdapterRequests(ByteView input) {
  std::string text(TextOf(input));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(
      fmemopen(text.data(), text.size(), "rb"), std::fclose);
  try {
    for (lockstep_adapter::internal::Message message; stream && Receive(stream.get(), message);) {
    }
  } catch (const std::runtime_error& error) {
    Fail("{}", std::string_view(error.what()));
  }
}

constexpr auto kParsers = std::to_array<Parser>({
    {"lsir", Syntax::kFlatBuffer, FeedLsir},
    {"onnx", Syntax::kProtobuf, FeedModel<runtime::ReadOnnx>},
    {"tflite", Syntax::kFlatBuffer, FeedTfliteOrCircle},
    {"mslite", Syntax::kFlatBuffer, FeedModel<runtime::ReadMindSporeLite>},
    {"torchscript", Syntax::kZip, FeedModel<runtime::ReadTorchScript>},
    {"pt2", Syntax::kZip, FeedModel<runtime::ReadExportedProgram>},
    {"pickle", Syntax::kText, FeedPickle},
    {"nnapi-vector", Syntax::kText, FeedModel<nnapi::ReadTestVector>},
    {"nnapi-calls", Syntax::kText, [](ByteView input) { MakeNnapiCalls(TextOf(input)); }},
    {"tensors", Syntax::kZip, FeedTensors},
    {"adapter", Syntax::kText, FeedAdapterStream},
    {"requests", Syntax::kText, FeedAdapterRequests},
});

}  // namespace

const Parser& FindParser(std::string_view name) {
  const auto* parser = std::ranges::find(kParsers, name, &Parser::name);
  if (parser != kParsers.end()) return *parser;
  Fail("{:?} is none of {:n:s}", name, kParsers | std::views::transform(&Parser::name));
}

}  // namespace lockstep::fuzzers
