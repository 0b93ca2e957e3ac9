// Writes the parameters of LibTorch's operators, as the rows of a table in C++. A .pt2 file leaves
// their defaults out.
#include <ATen/core/dispatch/Dispatcher.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::json;

// NOLINTNEXTLINE(misc-no-recursion): a default is at most a list of numbers.
Json JsonOf(const c10::IValue& value) {
  if (value.isNone()) return nullptr;
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isString()) return value.toStringRef();
  Json items = Json::array();
  for (const c10::IValue& item : value.toListRef()) items.push_back(JsonOf(item));
  return items;
}

Json ParametersIn(const c10::FunctionSchema& schema) {
  Json parameters = Json::array();
  for (const c10::Argument& argument : schema.arguments()) {
    Json& parameter = parameters.emplace_back(Json{{"name", argument.name()}});
    if (const auto& value = argument.default_value()) parameter["default"] = JsonOf(*value);
    if (argument.alias_info() != nullptr && argument.alias_info()->isWrite())
      parameter["is_written"] = true;
  }
  return parameters;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the build, as it should.
int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  std::map<std::string, Json> rows;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (const auto known = dispatcher.findSchema(name))
      rows[name.name + "." + name.overload_name] = ParametersIn(known->schema());
  }
  std::ofstream file(argv[1]);
  for (const auto& [name, parameters] : rows)
    file << "{\"" << name << "\", R\"json(" << parameters << ")json\"},\n";
  return file.flush() ? EXIT_SUCCESS : EXIT_FAILURE;
}
