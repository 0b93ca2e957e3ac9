// write_seeds FOLDER: writes small generated cases into a folder for each parser.
#include <bit>
#include <nlohmann/json.hpp>
#include <print>
#include <ranges>

#include "generators/graphs/generator.h"
#include "harness/formats/format.h"
#include "reference/converters/nnapi/writer.h"
#include "runtime_under_test/nnapi/reader/operands.h"
#include "specs/io/files.h"
#include "specs/types/scalars.h"

namespace lockstep::fuzzers {
namespace {

using Json = nlohmann::json;
using nnapi::ModelSpec;
using nnapi::OperandSpec;
using Buffers = std::vector<nnapi::client::Buffer>;

// A list as MakeNnapiCalls takes it.
template <class T>
std::string Words(const std::vector<T>& items) {
  std::string words = std::to_string(items.size());
  for (const T item : items) {
    using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, uint32_t>;
    words += StrFormat(" {}", std::bit_cast<Bits>(item));
  }
  return words;
}

std::string TypeWords(const OperandSpec& operand, const nnapi::Dimensions& dimensions) {
  return StrFormat("{} {} {} {}", std::to_underlying(operand.type), Words(dimensions),
                   std::bit_cast<uint32_t>(operand.scale), operand.zero_point);
}

std::string ModelCalls(const ModelSpec& model, bool shares_memory) {
  std::string calls = "Model_create\n";
  for (const auto& [k, operand] : std::views::enumerate(model.operands)) {
    calls += StrFormat("Model_addOperand {}\n", TypeWords(operand, operand.dimensions));
    if (!operand.channel_scales.empty()) {
      calls += StrFormat("Model_setOperandSymmPerChannelQuantParams {} {} {}\n", k,
                         operand.channel_axis, Words(operand.channel_scales));
    }
    if (!operand.value) continue;
    calls += shares_memory
                 ? StrFormat("Memory_createFromFd 1 {}\nModel_setOperandValueFromMemory {} 0 {}\n",
                             Words(*operand.value), k, operand.value->size())
                 : StrFormat("Model_setOperandValue {} {}\n", k, Words(*operand.value));
  }
  for (const auto& [type, inputs, outputs] : model.operations) {
    calls += StrFormat("Model_addOperation {} {} {}\n", std::to_underlying(type), Words(inputs),
                       Words(outputs));
  }
  return calls + StrFormat("Model_identifyInputsAndOutputs {} {}\nModel_finish\n",
                           Words(model.inputs), Words(model.outputs));
}

std::string NnapiCalls(const ModelSpec& model, const Buffers& inputs, int64_t index) {
  constexpr std::array kCompilations = {
      "Compilation_create\nCompilation_setPreference 1\nCompilation_setPriority 100\n",
      "Model_relaxComputationFloat32toFloat16 1\nModel_getSupportedOperationsForDevices\n"
      "Compilation_createForDevices 0\nCompilation_setTimeout 1000000000\nModel_free\n"};
  constexpr std::array kEndings = {
      "Execution_compute\nExecution_getOutputOperandDimensions 0\nExecution_getDuration 0\n",
      "Burst_create\nCompilation_free\nExecution_burstCompute\nBurst_free\nExecution_compute\n",
      "Execution_startCompute\nEvent_wait\nExecution_startComputeWithDependencies 0\nEvent_free\n",
      "Execution_setTimeout 1\nExecution_setLoopTimeout "
      "1\nExecution_startCompute\nExecution_free\n",
      "MemoryDesc_create\nMemoryDesc_addInputRole 0 1065353216\nMemoryDesc_setDimensions 0\n"
      "MemoryDesc_addOutputRole 0 1065353216\nMemoryDesc_finish\nMemory_createFromDesc\n"
      "Memory_copy 0\nExecution_create\nExecution_setInputFromMemory 0 -1 0 0\n"
      "Execution_setOutputFromMemory 0 -1 0 0\nMemory_free\nExecution_compute\n"};
  const bool shares_memory = index % 3 == 0;
  std::string calls = ModelCalls(model, shares_memory) + kCompilations[index % 2] +
                      "Compilation_finish\nExecution_create\nExecution_setReusable 1\n"
                      "Execution_setMeasureTiming 1\nExecution_enableInputAndOutputPadding 1\n";
  for (const auto& [k, input] : std::views::enumerate(inputs)) {
    const std::string type = TypeWords(model.operands[model.inputs[k]], input.dimensions);
    calls += shares_memory
                 ? StrFormat("Memory_createFromFd 3 {}\nExecution_setInputFromMemory {} {} 0 {}\n",
                             Words(input.bytes), k, type, input.bytes.size())
                 : StrFormat("Execution_setInput {} {} {}\n", k, type, Words(input.bytes));
  }
  for (size_t k = 0; k < model.outputs.size(); ++k) {
    calls += StrFormat("Execution_setOutput {} -1 512\n", k);
  }
  return calls + kEndings[index % kEndings.size()];
}

Json ValuesOf(const OperandSpec& operand, const Bytes& bytes) {
  Json values = Json::array();
  if (bytes.empty()) return values;
  for (double value : ReadScalars<double>(Tensor(runtime::nnapi::TensorTypeOf(operand), bytes))) {
    values.push_back(std::isfinite(value) ? Json(value) : Json(StrFormat("{}", value)));
  }
  return values;
}

std::string NnapiVector(ModelSpec model, const Buffers& inputs) {
  Json vector = {{"inputs", model.inputs},
                 {"outputs", model.outputs},
                 {"inputValues", Json::array()},
                 {"expectedOutputs", std::vector<Json>(model.outputs.size())}};
  for (const auto& [index, input] : std::views::zip(model.inputs, inputs)) {
    model.operands[index].dimensions = input.dimensions;
    vector["inputValues"].push_back(ValuesOf(model.operands[index], input.bytes));
  }
  for (const OperandSpec& operand : model.operands) {
    Json& item = vector["operands"].emplace_back(Json{{"type", NameOf(operand.type)},
                                                      {"dims", operand.dimensions},
                                                      {"scale", operand.scale},
                                                      {"zeroPoint", operand.zero_point},
                                                      {"lifetime", "TEMPORARY_VARIABLE"}});
    if (!operand.channel_scales.empty()) {
      item["channelQuant"] = {{"channelDim", operand.channel_axis},
                              {"scales", operand.channel_scales}};
    }
    if (!operand.value) continue;
    item["lifetime"] = operand.value->empty() ? "NO_VALUE" : "CONSTANT_COPY";
    item["value"] = ValuesOf(operand, *operand.value);
  }
  for (const auto& [type, operands, results] : model.operations) {
    vector["operations"].push_back(
        {{"type", NameOf(type)}, {"inputs", operands}, {"outputs", results}});
  }
  return vector.dump();
}

void WriteNnapi(const std::filesystem::path& folder, const Case& seed, int64_t index) {
  const auto [model, feeds] = nnapi::client::WriteGraph(seed.graph, seed.spelling);
  Buffers inputs;
  for (const auto& feed : feeds) {
    const size_t* position = std::get_if<size_t>(&feed);
    inputs.push_back(position ? nnapi::client::BufferOf(seed.inputs[*position])
                              : std::get<1>(feed));
  }
  WriteFile(folder / StrFormat("nnapi-calls/{}", index), NnapiCalls(model, inputs, index));
  WriteFile(folder / StrFormat("nnapi-vector/{}", index), NnapiVector(model, inputs));
}

void WriteSeeds(const std::filesystem::path& folder, const Format& format) {
  const std::string parser = format.name == "circle" ? "tflite" : format.name;
  const std::vector dialects =
      format.dialect ? std::vector{format.dialect({})} : std::vector<Dialect>();
  for (int64_t index = 0; index < 600; ++index) {
    Case seed =
        GenerateCase({.nodes = 1 + index % 2, .dialects = dialects, .size_class = odds::kTiny},
                     index)
            .test_case;
    seed.spelling = RandomSpelling(0, index);
    try {
      if (format.write) {
        WriteFile(folder / parser / StrFormat("{}.{}", index, format.name),
                  format.write(seed.graph, seed.spelling).bytes);
      } else {
        WriteNnapi(folder, seed, index);
      }
    } catch (const ExportError& refusal) {
      std::println("No {} seed {}: {}", format.name, index, refusal.what());
    }
  }
}

}  // namespace
}  // namespace lockstep::fuzzers

// NOLINTNEXTLINE(bugprone-exception-escape): the message is all that a caller needs.
int main(int count, char** arguments) {
  if (count != 2) return 2;
  for (const char* name : {"lsir", "onnx", "tflite", "circle", "mslite", "torchscript", "nnapi"}) {
    lockstep::fuzzers::WriteSeeds(arguments[1], lockstep::FindFormat(name));
  }
}
