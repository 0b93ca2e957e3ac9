#include "reports/baseline/stored_case.h"

#include <charconv>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>

#include "reports/model/finding.h"
#include "reports/model/text.h"
#include "specs/io/case_folder.h"
#include "specs/io/lsir.h"
#include "specs/io/npy.h"
#include "specs/ir/graph_text.h"

namespace lockstep {
namespace {

constexpr std::array kOtherSteps = {std::pair("steps_before", &Sequence::before),
                                    std::pair("steps_after", &Sequence::after)};

std::string ToHex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (std::byte byte : bytes) {
    hex += kDigits[std::to_integer<size_t>(byte) / 16];
    hex += kDigits[std::to_integer<size_t>(byte) % 16];
  }
  return hex;
}

auto DecodeHex(const JsonInput& input, auto decode) {
  const std::string hex = input.Text();
  if (hex.size() % 2 != 0) input.Refuse("is damaged: it has an odd number of digits");
  Bytes bytes;
  for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
    uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) {
      input.Refuse("is damaged: it should be all hexadecimal digits");
    }
    bytes.push_back(std::byte{byte});
  }
  try {
    return decode(bytes);
  } catch (const Error& error) {
    input.Refuse(StrFormat("cannot be loaded: {}", error.what()));
  }
}

}  // namespace

Json EncodeStoredCase(const Case& test_case) {
  Json json;
  const std::vector lines = Lines(ToString(test_case.graph));
  // The first line has all of a native node, whose graph may have hundreds more.
  json["graph"] = test_case.graph.native_file() ? std::vector{lines.front()} : lines;
  json["inputs"] = InputLines(test_case);
  json["model_lsir"] = ToHex(EncodeModelOf(test_case));
  json["inputs_npy"] = EncodeArrays(test_case.inputs);
  if (!test_case.spelling.empty()) json["spelling"] = NamesOf(test_case.spelling);
  for (const auto& [key, steps] : kOtherSteps) {
    for (const std::vector<Tensor>& step : test_case.sequence.*steps)
      json[key].push_back(EncodeArrays(step));
  }
  return json;
}

Case DecodeStoredCase(const JsonInput& input) {
  input.AllowKeys({"graph", "inputs", "model_lsir", "inputs_npy", "spelling", kOtherSteps[0].first,
                   kOtherSteps[1].first});
  const Model model = DecodeHex(input["model_lsir"], DecodeModel);
  Case test_case = {.graph = model.graph(), .sequence = {.state = model.state}};
  const TensorTypes types = TypesOf(test_case.graph, test_case.graph.inputs());
  const auto decode_inputs = [&](const JsonInput& list, auto decode) {
    const std::vector<JsonInput> arrays = list.Items();
    if (arrays.size() != types.size()) {
      list.Refuse(StrFormat("has {} arrays, but the model takes {}", arrays.size(), types.size()));
    }
    std::vector<Tensor> tensors;
    for (const auto& [array, type] : std::views::zip(arrays, types)) {
      tensors.push_back(DecodeHex(array, std::bind_back(decode, type)));
    }
    return tensors;
  };
  test_case.inputs = decode_inputs(
      input["inputs_npy"],
      [](const Bytes& bytes, const TensorType& type) { return DecodeNpy(bytes, type); });
  for (const auto& [key, steps] : kOtherSteps) {
    for (const JsonInput& step : input.ItemsOf(key)) {
      (test_case.sequence.*steps).push_back(decode_inputs(step, DecodeInputOfStep));
    }
  }
  if (const std::optional<JsonInput> spelling = input.Find("spelling")) {
    for (const JsonInput& name : spelling->Items()) {
      test_case.spelling.Insert(static_cast<Respelling>(name.Choice(kRespellingNames)));
    }
  }
  return test_case;
}

Json EncodeArrays(std::span<const Tensor> tensors) {
  Json arrays = Json::array();
  for (const Tensor& tensor : tensors) arrays.push_back(ToHex(EncodeNpy(tensor)));
  return arrays;
}

std::vector<Tensor> DecodeArrays(const JsonInput& input) {
  std::vector<Tensor> tensors;
  for (const JsonInput& item : input.Items()) {
    tensors.push_back(DecodeHex(item, [](const Bytes& bytes) { return DecodeNpy(bytes); }));
  }
  return tensors;
}

}  // namespace lockstep
