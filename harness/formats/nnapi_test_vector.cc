#include "harness/formats/nnapi_test_vector.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <utility>

#include "runtime_under_test/nnapi/reader/translate.h"
#include "runtime_under_test/nnapi/reader/validate.h"
#include "specs/types/limits.h"
#include "specs/types/scalars.h"

namespace lockstep::nnapi {
namespace {

using Json = nlohmann::json;
namespace reader = runtime::nnapi;

const Json::array_t& ListOf(const Json& json) { return json.get_ref<const Json::array_t&>(); }

// JSON has no numbers that are not finite, so those are text.
double NumberOf(const Json& json) {
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (!json.is_string()) return json.get<double>();
  const auto& text = json.get_ref<const std::string&>();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != 0) Fail("{:?} is not a number", text.substr(0, 40));
  return number;
}

double WholeNumberOf(const Json& json, DType dtype) {
  const double number = NumberOf(json);
  if (number != std::trunc(number) || number < static_cast<double>(LowestInteger(dtype)) ||
      number > static_cast<double>(HighestInteger(dtype))) {
    Fail("{} is not a value of {}", number, dtype);
  }
  return number;
}

std::vector<uint32_t> CountsOf(const Json& json) {
  std::vector<uint32_t> counts;
  for (const Json& count : ListOf(json)) {
    counts.push_back(static_cast<uint32_t>(WholeNumberOf(count, DType::kU32)));
  }
  return counts;
}

Tensor ValuesOf(const Json& json, const OperandSpec& operand) {
  const TensorType type = reader::TensorTypeOf(operand);
  ValidateType(type);
  if (ListOf(json).size() != type.element_count()) {
    Fail("{:?} is {}, but has {} values", operand.name, type, json.size());
  }
  std::vector<double> numbers;
  for (const Json& value : json) {
    numbers.push_back(kFloats.contains(type.dtype) ? NumberOf(value)
                                                   : WholeNumberOf(value, type.dtype));
  }
  return MakeTensor(type, numbers);
}

template <class Code>
std::optional<Code> CodeNamed(const Json& item, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, item.at("type").get<std::string>());
  if (found == names.end()) return std::nullopt;
  return static_cast<Code>(found - names.begin());
}

void RefuseUnknownNames(const Json& json) {
  std::set<std::string> unknown;
  for (const Json& operand : ListOf(json.at("operands"))) {
    if (!CodeNamed<OperandCode>(operand, kOperandNames))
      unknown.insert(operand.at("type").get<std::string>());
  }
  for (const Json& operation : ListOf(json.at("operations"))) {
    const auto code = CodeNamed<OperationCode>(operation, kOperationNames);
    if (!code || !reader::IsSupported(*code))
      unknown.insert(operation.at("type").get<std::string>());
  }
  runtime::RefuseUnsupported(unknown);
}

OperandSpec OperandFrom(const Json& json) {
  OperandSpec operand = {
      .type = *CodeNamed<OperandCode>(json, kOperandNames),
      .dimensions = CountsOf(json.at("dims")),
      .scale = static_cast<float>(NumberOf(json.at("scale"))),
      .zero_point = static_cast<int32_t>(WholeNumberOf(json.at("zeroPoint"), DType::kI32)),
      .name = json.value("name", "")};
  if (json.contains("channelQuant")) {
    const Json& channels = json.at("channelQuant");
    operand.channel_axis =
        static_cast<uint32_t>(WholeNumberOf(channels.at("channelDim"), DType::kU32));
    for (const Json& scale : ListOf(channels.at("scales"))) {
      operand.channel_scales.push_back(static_cast<float>(NumberOf(scale)));
    }
  }
  const auto lifetime = json.at("lifetime").get<std::string>();
  if (lifetime == "NO_VALUE") operand.value.emplace();
  if (lifetime.starts_with("CONSTANT")) {
    operand.value.emplace(std::from_range, ValuesOf(json.at("value"), operand).bytes());
  }
  return operand;
}

std::vector<std::optional<Tensor>> TensorsFrom(const Json& lists, const ModelSpec& model,
                                               const OperandIndices& indices) {
  if (ListOf(lists).size() != indices.size()) {
    Fail("there are {} lists of values for {} operands", lists.size(), indices.size());
  }
  std::vector<std::optional<Tensor>> tensors(indices.size());
  for (size_t k = 0; k < indices.size(); ++k) {
    if (!lists[k].is_null()) tensors[k] = ValuesOf(lists[k], model.operands[indices[k]]);
  }
  return tensors;
}

TestVector VectorFrom(const Json& json) {
  if (!json.contains("operands") || !json.contains("operations")) {
    Fail("it is JSON, but no NNAPI test vector, which has operands and operations");
  }
  CheckNodeCount(json.at("operations").size());
  RefuseUnknownNames(json);
  ModelSpec model = {.inputs = CountsOf(json.at("inputs")),
                     .outputs = CountsOf(json.at("outputs"))};
  for (const Json& operand : json.at("operands")) model.operands.push_back(OperandFrom(operand));
  for (const Json& operation : json.at("operations")) {
    model.operations.push_back({*CodeNamed<OperationCode>(operation, kOperationNames),
                                CountsOf(operation.at("inputs")),
                                CountsOf(operation.at("outputs"))});
  }
  reader::ValidateModel(model);
  TestVector vector = {model, TensorsFrom(json.at("inputValues"), model, model.inputs),
                       TensorsFrom(json.at("expectedOutputs"), model, model.outputs)};
  for (std::optional<Tensor>& input : vector.inputs) {
    if (input && input->bytes().empty()) input.reset();
  }
  return vector;
}

}  // namespace

TestVector ParseTestVector(ByteView file) {
  try {
    const auto* text = reinterpret_cast<const char*>(file.data());
    return VectorFrom(Json::parse(text, text + file.size()));
  } catch (const Json::exception& error) {
    Fail("the NNAPI test vector is truncated or corrupt: {:.200}", std::string_view(error.what()));
  }
}

runtime::Model ReadTestVector(ByteView file, const runtime::ReadOptions& options) {
  TestVector vector = ParseTestVector(file);
  std::vector<Tensor> examples;
  std::vector<std::optional<runtime::GivenInput>> given(vector.inputs.size());
  for (const auto& [k, input] : std::views::enumerate(vector.inputs)) {
    if (!input) continue;
    given[k] = options.Given(examples.size(), "", {input->dtype()})
                   .value_or(runtime::GivenInput::Of(*input));
    examples.push_back(*input);
  }
  runtime::Model model =
      reader::Translate(vector.model, reader::ValidateModel(vector.model), given).model;
  model.graph = model.graph.WithOutputs(
      {std::from_range, model.graph.outputs().first(vector.model.outputs.size())});
  if (!options.GivesInputs()) {
    model.example_inputs = std::move(examples);
    model.stored_outputs = std::move(vector.outputs);
  }
  return model;
}

Tolerance ConformanceTolerance(const Graph& graph, ValueId output) {
  const DType dtype = graph.TypeOf(output).dtype;
  if (!kFloats.contains(dtype)) return {.absolute = dtype == DType::kBool ? 0.0 : 1.0};
  const bool has_halves = std::ranges::any_of(
      graph.values(), [](const Value& value) { return value.type.dtype == DType::kF16; });
  if (has_halves) return {.absolute = 5 * 0x1p-10, .of_element = 5 * 0x1p-10};
  return {.absolute = 1e-5, .of_element = 5 * 0x1p-23};
}

}  // namespace lockstep::nnapi
