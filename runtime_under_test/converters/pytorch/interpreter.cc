#include "runtime_under_test/converters/pytorch/interpreter.h"

#include <algorithm>
#include <ranges>

#include "runtime_under_test/converters/pytorch/memory.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

// NOLINTBEGIN(misc-no-recursion): kMaxNesting and kMaxDataNesting bound it.
void CollectUnsupported(const Block& block, std::set<std::string>& kinds) {
  for (const Statement& statement : block.statements) {
    const bool branches = statement.kind == "prim::If" || statement.kind == "prim::Loop";
    if (!branches && !FindOperator(statement, false)) kinds.insert(statement.kind);
    for (const Block& inner : statement.blocks) CollectUnsupported(inner, kinds);
  }
}

class Interpreter {
 public:
  Interpreter(const Program& program, const ReadOptions& options)
      : program_(program), to_(options), registers_(program.register_count) {}

  Model Run() && {
    std::vector<Datum> inputs;
    inputs.reserve(program_.inputs.size());
    for (const auto& [name, declared, usual_shape] : program_.inputs) {
      inputs.push_back(Memory::Input(to_.Input(declared, name, usual_shape), name));
    }
    if (std::optional<Model> model = to_.FinishIfOnlyInputs()) return *std::move(model);
    for (const std::string& note : program_.notes) to_.Note(note);
    std::vector<ValueId> outputs;
    CollectOutputs(MakeList(RunBlock(program_.body, inputs)), outputs);
    return std::move(to_).Finish(std::move(outputs));
  }

 private:
  void CollectOutputs(const Datum& datum, std::vector<ValueId>& outputs) {
    if (datum.Is<List>()) {
      for (const Datum& item : ItemsOf(datum)) CollectOutputs(item, outputs);
    } else if (const auto* record = datum.If<Record>()) {
      for (const Datum& item : **record | std::views::values) CollectOutputs(item, outputs);
    } else if (!datum.IsNone()) {
      const std::array value = {memory_.Read(datum)};
      const DType dtype = datum.If<double>() ? DType::kF64 : CommonDType(to_, value);
      outputs.push_back(Converted(to_, value.front(), dtype));
    }
  }

  std::vector<Datum> RunBlock(const Block& block, std::span<const Datum> arguments) {
    for (const auto& [parameter, argument] : std::views::zip(block.parameters, arguments)) {
      registers_[parameter] = argument;
    }
    for (const Statement& statement : block.statements) RunStatement(statement);
    std::vector<Datum> results;
    results.reserve(block.results.size());
    for (Register result : block.results) results.push_back(registers_[result]);
    return results;
  }

  // A loop's body takes the count and gives whether to go on, before the values that it carries.
  std::vector<Datum> RunLoop(const Call& call) {
    std::vector<Datum> carried(call.arguments.begin() + 1, call.arguments.end());
    for (int64_t i = 0; i < call.Int(0) && Expect<bool>(carried.front(), "a bool"); ++i) {
      if (++iterations_ > kMaxIterations) {
        Fail("unsupported: prim::Loop with more than {} iterations", kMaxIterations);
      }
      carried.front() = i;
      carried = RunBlock(call.statement.blocks.front(), carried);
    }
    return {carried.begin() + 1, carried.end()};
  }

  std::vector<Datum> RunOperator(const Call& call) {
    const Statement& statement = call.statement;
    const Operator* op =
        FindOperator(statement, std::ranges::any_of(call.arguments, &Datum::IsTensor));
    // An unknown operator is an error only when it is reached, since scripts are full of branches
    // that inference never takes.
    if (!op) {
      std::set<std::string> kinds = {statement.kind};
      CollectUnsupported(program_.body, kinds);
      RefuseUnsupported(kinds);
    }
    std::vector<Datum> results;
    const std::string name = statement.results.empty() ? "" : statement.results.front().name;
    const std::string label =
        name.empty() ? statement.kind : StrFormat("{} {:?}", statement.kind, name);
    to_.Within(label, name, [&] {
      const Datum result = memory_.Apply(*op, call);
      const bool unpacks = statement.results.size() > 1 || statement.kind.ends_with("Unpack");
      results = unpacks ? ItemsOf(result) : std::vector(statement.results.size(), result);
    });
    return results;
  }

  void RunStatement(const Statement& statement) {
    Call call = {to_, statement};
    for (const Argument& argument : statement.arguments) {
      call.arguments.push_back(registers_[argument.source]);
    }
    std::vector<Datum> results;
    if (statement.kind == "prim::If") {
      results = RunBlock(statement.blocks[Expect<bool>(call[0], "a bool") ? 0 : 1],
                         std::span(call.arguments).subspan(1));
    } else {
      results = statement.kind == "prim::Loop" ? RunLoop(call) : RunOperator(call);
    }
    if (results.size() != statement.results.size()) {
      Fail("{} gives {} results, but the file takes {}", statement.kind, results.size(),
           statement.results.size());
    }
    for (const auto& [result, datum] : std::views::zip(statement.results, results)) {
      registers_[result.target] = datum;
      if (const auto* variable = datum.If<std::shared_ptr<Variable>>()) {
        to_.Declare((*variable)->value, result.declared, result.name);
      }
    }
  }

  const Program& program_;
  Importer to_;
  Memory memory_{to_};
  std::vector<Datum> registers_;
  int64_t iterations_ = 0;
};
// NOLINTEND(misc-no-recursion)

bool IsAllZeros(const Tensor& tensor) {
  return std::ranges::all_of(tensor.bytes(), [](std::byte byte) { return byte == std::byte{0}; });
}

}  // namespace

Model Interpret(const Program& program, const ReadOptions& options) {
  // Zeros only stand for a shape, and would test little.
  if (options.GivesInputs() || std::ranges::all_of(program.examples, IsAllZeros)) {
    return Interpreter(program, options).Run();
  }
  const ReadOptions as_traced = {
      {std::from_range, program.examples | std::views::transform(GivenInput::Of)}};
  Model model = Interpreter(program, as_traced).Run();
  model.example_inputs = program.examples;
  return model;
}

}  // namespace lockstep::runtime::pytorch
