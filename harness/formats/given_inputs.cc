#include "harness/formats/given_inputs.h"

#include <algorithm>
#include <ranges>
#include <regex>

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// A path that exists is taken whole, whatever is in it.
std::pair<std::string, fs::path> NameAndFile(const fs::path& word) {
  const size_t sign = word.native().find('=');
  std::error_code error;
  if (sign == std::string::npos || fs::exists(word, error)) return {"", word};
  return {word.native().substr(0, sign), word.native().substr(sign + 1)};
}

// The position of the first item that is still free and has the first of these names that any has.
std::optional<size_t> TakeNamed(auto& items, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    const auto item = std::ranges::find_if(
        items, [&](const auto& each) { return !each.is_taken && each.name == name; });
    if (item == items.end()) continue;
    item->is_taken = true;
    return item - items.begin();
  }
  return std::nullopt;
}

std::string InputLabel(size_t k, const std::string& name) {
  return name.empty() ? StrFormat("input {}", k) : StrFormat("input {} ({:?})", k, name);
}

[[noreturn]] void RefuseSurplus(const Graph& graph, std::string_view what,
                                const std::string& name) {
  std::vector<std::string> names;
  for (ValueId id : graph.inputs()) names.push_back(graph.values()[id].name);
  if (name.empty()) Fail("{} is one too many: the model takes {} inputs", what, names.size());
  if (std::ranges::contains(names, name)) Fail("the input {:?} is given twice", name);
  Fail("the model has no input {:?}; its inputs are {:n}", name, names);
}

}  // namespace

InputShape ParseInputShape(std::string_view text) {
  static const std::regex kShape(R"(([a-z]\w*)?[[(]?(\d{1,10}( ?[,x] ?\d{1,10})*,?)?[\])]?)");
  static const std::regex kSize(R"(\d+)");
  const size_t sign = text.rfind('=');
  InputShape given = {.name =
                          std::string(text.substr(0, sign == std::string_view::npos ? 0 : sign))};
  const std::string sizes(text.substr(sign + 1, 200));
  std::smatch parts;
  if (!std::regex_match(sizes, parts, kShape) || (parts[1].matched && !sizes.contains('['))) {
    Fail("--shape takes sizes such as 1,3,224,224, or with a dtype i64[1,128], not {:?}", text);
  }
  if (parts[1].matched) given.dtype = ParseDType(parts.str(1));
  for (std::sregex_iterator it(parts[2].first, parts[2].second, kSize), end; it != end; ++it) {
    given.shape.push_back(std::stoll(it->str()));
  }
  ValidateShape(given.shape);
  return given;
}

GivenInputs::GivenInputs(const InputChoice& choice) {
  for (const InputShape& shape : choice.shapes) shapes_.push_back({shape});
  for (const fs::path& word : choice.files) {
    const auto [name, file] = NameAndFile(word);
    std::vector<StoredArray> arrays = ReadArrays(file);
    if (!name.empty() && arrays.size() > 1) {
      std::erase_if(arrays, [&](const StoredArray& array) { return array.name != name; });
      if (arrays.empty()) Fail("{:?} holds several arrays, but no {:?}", file.native(), name);
    }
    for (StoredArray& array : arrays) {
      const bool is_archived = name.empty() && !array.name.empty();
      if (!name.empty()) array.name = name;
      arrays_.push_back({std::move(array), is_archived});
    }
  }
  for (const StoredArray& array : choice.fed) {
    std::erase_if(arrays_, [&](const Array& given) { return given.name == array.name; });
    arrays_.push_back({array});
  }
}

std::optional<size_t> GivenInputs::TakeArray(size_t k, const std::string& name) {
  // arr_K is what numpy.savez calls an array that it is given without a name.
  const auto array =
      TakeNamed(arrays_, {name, "", StrFormat("arr_{}", k), StrFormat("input_{}", k)});
  if (array || arrays_.empty()) return array;
  // The key of a lone array says nothing.
  if (k == 0 && arrays_.size() == 1 && arrays_[0].is_archived) {
    return TakeNamed(arrays_, {arrays_[0].name});
  }
  std::vector<std::string> left;
  for (const Array& each : arrays_) {
    if (!each.is_taken) left.push_back(each.name);
  }
  if (left.empty()) Fail("nothing was given for {}", InputLabel(k, name));
  Fail("nothing was given for {}; the other names given are {:n}", InputLabel(k, name), left);
}

const GivenInputs::Match& GivenInputs::MatchOf(size_t k, const std::string& name) {
  if (!matches_.contains(k)) matches_[k] = {TakeArray(k, name), TakeNamed(shapes_, {name, ""})};
  return matches_[k];
}

std::optional<runtime::GivenInput> GivenInputs::Ask(size_t k, const std::string& name,
                                                    const runtime::DeclaredType& declared) {
  const auto [array, shape] = MatchOf(k, name);
  runtime::DeclaredType type = declared;
  if (shape)
    type = {declared.dtype ? declared.dtype : shapes_[*shape].dtype, shapes_[*shape].shape};
  if (!array)
    return shape ? std::optional(runtime::GivenInput{*type.shape, type.dtype}) : std::nullopt;
  const Tensor tensor = arrays_[*array].Read(type);
  if (!type.dtype && tensor.dtype() == DType::kF64) {
    advice_ =
        StrFormat("; {} holds f64, so if the model takes f32, convert it with astype('float32')",
                  arrays_[*array].source);
  }
  return runtime::GivenInput::Of(tensor);
}

std::vector<Tensor> GivenInputs::Settle(runtime::Model& model) {
  const Graph& graph = model.graph;
  std::vector<Tensor> inputs;
  for (const auto& [k, id] : std::views::enumerate(graph.inputs())) {
    const Value& input = graph.values()[id];
    const auto [array, shape] = MatchOf(k, input.name);
    if (shape) {
      const TensorType given = {shapes_[*shape].dtype.value_or(input.type.dtype),
                                shapes_[*shape].shape};
      if (given.dtype != input.type.dtype || given.shape != input.type.shape) {
        Fail("{} is {}, but --shape gave {}", InputLabel(k, input.name), input.type, given);
      }
    }
    if (array) inputs.push_back(arrays_[*array].As(input.type));
  }
  for (const Array& array : arrays_) {
    if (array.is_taken) continue;
    if (!array.is_archived) RefuseSurplus(graph, array.source, array.name);
    model.notes.push_back(StrFormat("No input takes {}.", array.source));
  }
  for (const Size& size : shapes_) {
    if (!size.is_taken) RefuseSurplus(graph, StrFormat("--shape {}", size.shape), size.name);
  }
  return inputs;
}

}  // namespace lockstep
