// A .pt2 file is a ZIP archive with a graph in JSON, and each weight as raw bytes. Most things in
// that JSON are unions: objects with one key, which names the alternative.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "runtime_under_test/converters/pytorch/archives.h"
#include "runtime_under_test/converters/pytorch/interpreter.h"
#include "runtime_under_test/converters/pytorch/libtorch.h"
#include "runtime_under_test/converters/pytorch/reader.h"
#include "specs/types/limits.h"

namespace lockstep::runtime {
namespace pytorch {
namespace {

using Json = nlohmann::json;
using Records = std::map<std::string, Bytes>;

const Bytes& RecordOf(const Records& records, const std::string& path) {
  const auto record = records.find(path);
  if (record == records.end()) Fail("the file is truncated or corrupt: it lacks {}", path);
  return record->second;
}

// The parser does not recurse. Its callback could count the depth, but takes quadratic time.
Json ParseRecord(const Records& records, const std::string& path) {
  const Bytes& bytes = RecordOf(records, path);
  Json json =
      Json::parse(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  for (std::vector<std::pair<const Json*, int>> pending = {{&json, 0}}; !pending.empty();) {
    const auto [value, depth] = pending.back();
    pending.pop_back();
    CheckDataNesting(depth);
    for (const Json& item : *value) {
      if (item.is_structured()) pending.emplace_back(&item, depth + 1);
    }
  }
  return json;
}

std::pair<std::string, const Json&> AlternativeOf(const Json& choice) {
  if (choice.size() != 1) Fail("the file is truncated or corrupt: a union has no one alternative");
  return {choice.begin().key(), choice.front()};
}

// The library would convert any number, and lose a fraction or the high bits.
int64_t IntegerIn(const Json& number) {
  if (!number.is_number_integer() || (number.is_number_unsigned() && number.get<int64_t>() < 0)) {
    Fail("the file is truncated or corrupt: {:.40} is no 64-bit integer", number.dump());
  }
  return number;
}

// The JSON numbers dtypes from 1, and the later ones not in the order of ScalarType.
DType ExportedDType(const Json& stated) {
  const int64_t code = IntegerIn(stated);
  static const std::map<int64_t, int64_t> kOwnWay = {{13, 15}, {34, 28}, {35, 29}};
  const int64_t number = kOwnWay.contains(code) ? kOwnWay.at(code) : std::max<int64_t>(code, 0) - 1;
  const std::optional<DType> dtype =
      code >= 29 && code <= 33 ? std::nullopt : DTypeNumbered(number);
  if (!dtype) Fail("unsupported: torch.export's dtype number {} (float8 or complex32)", code);
  return *dtype;
}

// Symbolic sizes are open, or else what they were in the export.
Ints SizesIn(const Json& sizes, bool as_exported) {
  Ints numbers;
  for (const Json& size : sizes) {
    const Json& hint =
        size.contains("as_expr") && as_exported ? size.at("as_expr").at("hint") : size;
    numbers.push_back(hint.contains("as_int") ? IntegerIn(hint.at("as_int")) : kOpenSize);
  }
  return numbers;
}

// By axis: the name of a size that is one symbol, and else "".
std::vector<std::string> SymbolsIn(const Json& sizes) {
  constexpr std::string_view kSymbol = "Symbol('";
  std::vector<std::string> names;
  for (const Json& size : sizes) {
    const std::string text = size.value("as_expr", Json::object()).value("expr_str", "");
    const std::string rest = text.starts_with(kSymbol) ? text.substr(kSymbol.size()) : "";
    names.push_back(rest.substr(0, rest.find('\'')));
  }
  return names;
}

// Python's own functions on sizes become TorchScript's.
std::pair<std::string, std::string> KindAndOverload(const std::string& target) {
  static const std::map<std::string, std::string> kOnSizes = {
      {"_operator.truediv", "aten::div"},  {"_operator.mod", "aten::remainder"},
      {"_operator.and_", "aten::__and__"}, {"_operator.or_", "aten::__or__"},
      {"torch.sym_not", "aten::__not__"},  {"torch.sym_int", "aten::Int"},
      {"math.trunc", "aten::Int"},         {"torch.sym_float", "aten::Float"},
      {"torch.sym_min", "prim::min"},      {"torch.sym_max", "prim::max"},
      {"torch._sym_sqrt", "aten::sqrt"}};
  if (kOnSizes.contains(target)) return {kOnSizes.at(target), ""};
  const auto words = target | std::views::split('.') | std::ranges::to<std::vector<std::string>>();
  if (words.size() == 2 && (words[0] == "_operator" || words[0] == "math"))
    return {"aten::" + words[1], ""};
  if (words.size() < 4 || words[1] != "ops") return {target, ""};
  return {StrFormat("{}::{}", words[2], words[3]),
          words.size() == 4 || words[4] == "default" ? "" : words[4]};
}

Datum LiteralOf(const std::string& tag, const Json& value) {
  if (tag == "as_none") return {};
  if (tag == "as_int") return IntegerIn(value);
  if (tag == "as_bool") return value.get<bool>();
  if (tag == "as_string") return value.get<std::string>();
  if (tag == "as_device") return std::string("cpu");
  if (tag == "as_scalar_type") return NumberOf(ExportedDType(value));
  // Infinities and NaN are strings.
  if (tag == "as_float") {
    return value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr)
                             : value.get<double>();
  }
  if (tag == "as_memory_format") {
    static const std::map<int64_t, int64_t> kNumbers = {{1, 0}, {4, 1}};
    const int64_t code = IntegerIn(value);
    return kNumbers.contains(code) ? kNumbers.at(code) : code;
  }
  return Unavailable{StrFormat("an argument {}", tag)};
}

// NOLINTBEGIN(misc-no-recursion): ParseRecord bounds the depth.
// One graph of the file, as a block. Each has its own names.
class GraphTranslator {
 public:
  GraphTranslator(const Json& graph, Program& program) : graph_(graph), program_(program) {}

  void Bind(const Json& argument, Register source) { names_[NameIn(argument)] = source; }
  void AddParameter(const Json& argument) {
    Bind(argument, block_.parameters.emplace_back(program_.register_count++));
  }
  Register AddConstant(Datum value) { return program_.AppendConstant(block_, std::move(value)); }

  Block Finish(const Json& outputs) && {
    CheckNodeCount(graph_.at("nodes").size());
    for (const Json& node : graph_.at("nodes")) AddNode(node);
    for (const Json& output : outputs) block_.results.push_back(Source(output));
    return std::move(block_);
  }

  // Empty for a literal.
  static std::string NameIn(const Json& argument) {
    if (!argument.is_object()) return "";
    if (argument.contains("as_name")) return argument.at("as_name");
    return argument.contains("name") ? argument.at("name").get<std::string>()
                                     : NameIn(AlternativeOf(argument).second);
  }

  Program::Input TypeOf(const std::string& name) const {
    const Json& known = graph_.at("tensor_values");
    if (!known.contains(name)) return {name};
    const Json& sizes = known.at(name).at("sizes");
    return {
        name,
        {ExportedDType(known.at(name).at("dtype")), SizesIn(sizes, false), {}, SymbolsIn(sizes)},
        SizesIn(sizes, true)};
  }

 private:
  Register Named(const std::string& name) const {
    if (!names_.contains(name)) Fail("the file is truncated or corrupt: {:?} is not defined", name);
    return names_.at(name);
  }

  Register Source(const std::string& tag, const Json& value) {
    if (value.is_array()) {
      Statement list = {"prim::ListConstruct"};
      for (const Json& item : value)
        list.arguments.push_back({.source = Source(tag.substr(0, tag.size() - 1), item)});
      return program_.Append(block_, std::move(list));
    }
    if (tag == "as_name") return Named(value);
    if (tag == "as_tensor") return Named(value.at("name"));
    if (tag.starts_with("as_sym_") || tag == "as_optional_tensor") return Source(value);
    return AddConstant(LiteralOf(tag, value));
  }

  Register Source(const Json& argument) {
    const auto [tag, value] = AlternativeOf(argument);
    return Source(tag, value);
  }

  Result Define(const Json& argument) {
    const std::string name = NameIn(argument);
    return {names_[name] = program_.register_count++, name, TypeOf(name).declared};
  }

  Block Subgraph(const Json& argument) {
    const Json& graph = argument.at("as_graph").at("graph");
    GraphTranslator inner(graph, program_);
    for (const Json& input : graph.at("inputs")) inner.AddParameter(input);
    return std::move(inner).Finish(graph.at("outputs"));
  }

  // Both become prim::If, whose arguments after the condition go to the block that is taken.
  Statement Branch(const Json& inputs, bool is_conditional) {
    Statement branch = {"prim::If"};
    const Register condition = is_conditional ? Source(inputs.at(0).at("arg")) : AddConstant(true);
    branch.arguments.push_back(
        {.source = program_.Append(block_, {"aten::Bool", {{"", condition}}})});
    for (size_t i = 1; i < inputs.size(); ++i) {
      const Json& argument = inputs.at(i).at("arg");
      const auto [tag, value] = AlternativeOf(argument);
      if (tag == "as_graph") {
        branch.blocks.push_back(Subgraph(argument));
      } else if (value.is_array()) {
        for (const Json& item : value) branch.arguments.push_back({.source = Named(NameIn(item))});
      } else {
        branch.arguments.push_back({.source = Source(argument)});
      }
    }
    branch.blocks.resize(2);
    return branch;
  }

  // The file leaves defaults out, so they come from the schema.
  Statement CallOf(const std::string& target, const Json& inputs) {
    const auto [kind, overload] = KindAndOverload(target);
    Statement call = {kind};
    std::vector<Argument> given;
    for (const Json& input : inputs) given.push_back({input.at("name"), Source(input.at("arg"))});
    const auto parameters = target.starts_with("torch.ops.")
                                ? LoadLibTorch().ParametersOf(kind, overload)
                                : std::nullopt;
    if (!parameters) return {kind, given};
    for (const auto& [name, default_value, is_written] : *parameters) {
      const auto argument = std::ranges::find(given, name, &Argument::name);
      if (argument == given.end() && !default_value)
        Fail("{} lacks its argument {:?}", target, name);
      call.arguments.push_back(
          {name, argument == given.end() ? AddConstant(*default_value) : argument->source,
           is_written});
    }
    for (const Argument& argument : given) {
      if (!std::ranges::contains(*parameters, argument.name, &Parameter::name)) {
        Fail("{} has no argument {:?}", target, argument.name);
      }
    }
    return call;
  }

  // Decompositions mark a tensor as channels last by changing the strides of its axes of size 1.
  bool KeepsLayout(const Json& node) const {
    const auto layout_of = [&](const Json& argument) {
      const Json& type = graph_.at("tensor_values").at(NameIn(argument));
      Json strides = type.at("strides");
      for (const auto& [axis, size] : std::views::enumerate(SizesIn(type.at("sizes"), false))) {
        if (size == 1) strides.at(axis) = nullptr;
      }
      return Json{type.at("sizes"), strides, type.at("storage_offset")};
    };
    return layout_of(node.at("inputs").at(0).at("arg")) == layout_of(node.at("outputs").at(0));
  }

  void AddNode(const Json& node) {
    const std::string target = node.at("target");
    const bool is_conditional = target == "torch.ops.higher_order.cond";
    const bool branches =
        is_conditional || target == "torch.ops.higher_order.wrap_with_set_grad_enabled";
    Statement statement =
        branches ? Branch(node.at("inputs"), is_conditional) : CallOf(target, node.at("inputs"));
    if (statement.kind == "aten::as_strided" && KeepsLayout(node)) statement.kind = "aten::alias";
    const Json& outputs = node.at("outputs");
    const bool gives_list = outputs.size() == 1 && outputs.at(0).contains("as_tensors");
    if (gives_list && !branches) {
      statement = {"prim::ListUnpack", {{"", program_.Append(block_, std::move(statement))}}};
    }
    for (const Json& output : gives_list ? outputs.at(0).at("as_tensors") : outputs) {
      statement.results.push_back(Define(output));
    }
    block_.statements.push_back(std::move(statement));
  }

  const Json& graph_;
  Program& program_;
  Block block_;
  std::map<std::string, Register> names_;
};
// NOLINTEND(misc-no-recursion)

std::map<std::string, Datum> WeightsOf(const Records& records, const std::string& model) {
  std::map<std::string, Datum> weights;
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string index = StrFormat("data/{0}/{1}_{0}_config.json", kind, model);
    if (!records.contains(index))
      Fail("unsupported: a .pt2 file from before PyTorch 2.9, without {}", index);
    const Json config = ParseRecord(records, index).at("config");
    for (const auto& [name, entry] : config.items()) {
      if (entry.at("use_pickle")) {
        weights[name] = Unavailable{StrFormat("the pickled object {:?}", name)};
        continue;
      }
      const Json& type = entry.at("tensor_meta");
      const aten::StridedLayout layout = {
          ExportedDType(type.at("dtype")), SizesIn(type.at("sizes"), true),
          SizesIn(type.at("strides"), true), IntegerIn(type.at("storage_offset").at("as_int"))};
      const std::string path =
          StrFormat("data/{}/{}", kind, entry.at("path_name").get<std::string>());
      weights[name] = LoadLibTorch().WeightIn(RecordOf(records, path), layout, name);
    }
  }
  return weights;
}

// They are only a convenience, and may be of classes that nothing but Python can unpickle.
void AddSampleInputs(const Records& records, const std::string& model, Program& program) {
  const auto samples = records.find(StrFormat("data/sample_inputs/{}.pt", model));
  if (samples == records.end() || samples->second.empty()) return;
  try {
    program.examples = LoadLibTorch().SavedTensors(samples->second);
  } catch (const Error& error) {
    program.notes.push_back(StrFormat("The sample inputs are not used: {}.", error.what()));
  }
  const auto fits = [](const Tensor& example, const Program::Input& input) {
    return example.dtype() == input.declared.dtype && example.shape() == input.usual_shape;
  };
  if (!std::ranges::equal(program.examples, program.inputs, fits)) program.examples.clear();
}

// After run_decompositions, what the model writes to is listed among its outputs.
Json UserOutputs(const Json& module, Program& program) {
  Json outputs = Json::array();
  for (const Json& spec : module.at("signature").at("output_specs")) {
    const auto [role, details] = AlternativeOf(spec);
    if (role == "user_output") {
      outputs.push_back(details.at("arg"));
    } else if (role == "user_input_mutation") {
      program.notes.push_back(
          StrFormat("The original may overwrite its input {:?}; the graph does not.",
                    details.at("user_input_name").get<std::string>()));
    } else {
      Fail("unsupported: an output of the kind {}; a graph keeps no state", role);
    }
  }
  return outputs;
}

Program ProgramIn(const Records& records) {
  const std::vector paths(std::from_range, records | std::views::keys);
  if (!records.contains("archive_format")) RefuseOtherArchive(paths);
  const auto path = std::ranges::find_if(paths, [](const std::string& candidate) {
    return candidate.starts_with("models/") && candidate.ends_with(".json");
  });
  if (path == paths.end()) Fail("unsupported: a .pt2 file with no graph, as AOTInductor writes");
  const std::string model = std::filesystem::path(*path).stem();
  const Json module = ParseRecord(records, *path).at("graph_module");
  const std::map<std::string, Datum> weights = WeightsOf(records, model);

  Program program;
  GraphTranslator translator(module.at("graph"), program);
  for (const Json& spec : module.at("signature").at("input_specs")) {
    const auto [role, details] = AlternativeOf(spec);
    // Its value is already in the graph, wherever it is used.
    if (role == "constant_input") continue;
    const Json& argument = details.at("arg");
    const std::string name = details.value(role + "_name", GraphTranslator::NameIn(argument));
    if (role != "user_input") {
      translator.Bind(
          argument,
          translator.AddConstant(
              weights.contains(name)
                  ? weights.at(name)
                  : Unavailable{StrFormat("the {} {:?}, which the file lacks", role, name)}));
    } else if (argument.contains("as_tensor")) {
      translator.AddParameter(argument);
      program.inputs.push_back(translator.TypeOf(name));
    } else if (!name.empty()) {
      Fail("unsupported: the input {:?} is a number, and a graph takes only tensors", name);
    }
  }
  program.body = std::move(translator).Finish(UserOutputs(module, program));
  AddSampleInputs(records, model, program);
  return program;
}

}  // namespace
}  // namespace pytorch

Model ReadExportedProgram(std::span<const std::byte> file, const ReadOptions& options) {
  pytorch::RequireZip(file);
  try {
    return pytorch::Interpret(pytorch::ProgramIn(pytorch::LoadLibTorch().Unzip(file)), options);
  } catch (const nlohmann::json::exception& error) {
    Fail("the file is truncated or corrupt: {}", std::string_view(error.what()));
  }
}

}  // namespace lockstep::runtime
