// From LibTorch's graph to a Program. Nothing is frozen or folded: the interpreter does that.
#include <ATen/ops/empty.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <ranges>
#include <unordered_map>

#include "runtime_under_test/converters/pytorch/jit/jit.h"
#include "specs/types/limits.h"

namespace lockstep::runtime::pytorch {
namespace {

namespace jit = torch::jit;

// NOLINTBEGIN(misc-no-recursion): tuples and blocks nest, as deep as LibTorch has parsed them.
c10::IValue ArgumentOfType(const c10::TypePtr& type, const std::string& name,
                           const std::function<at::Tensor(const std::string&)>& tensor) {
  if (c10::TensorType::get()->isSubtypeOf(*type)) return tensor(name);
  if (type->kind() != c10::TypeKind::TupleType) {
    Fail("unsupported: the input {:?} is of the type {}, and a graph takes only tensors", name,
         type->annotation_str());
  }
  std::vector<c10::IValue> members;
  for (const c10::TypePtr& member : type->containedTypes()) {
    members.push_back(ArgumentOfType(member, StrFormat("{}.{}", name, members.size()), tensor));
  }
  return c10::ivalue::Tuple::create(std::move(members));
}

Datum DetailOf(const jit::Node& node) {
  if (node.kind() == c10::prim::Constant) {
    // The names of inlined functions stay behind as constants.
    if (node.output()->type()->kind() == c10::TypeKind::FunctionType) return {};
    return DatumOf(jit::toIValue(node.output()).value());
  }
  if (node.kind() == c10::prim::GetAttr || node.kind() == c10::prim::SetAttr) {
    return node.s(c10::attr::name);
  }
  if (node.kind() != c10::prim::isinstance) return {};
  List names = MakeList({});
  for (const c10::TypePtr& type : node.tys(c10::attr::types)) {
    names->emplace_back(type->annotation_str());
  }
  return names;
}

class Describer {
 public:
  Program Describe(const jit::Module& module) && {
    const std::shared_ptr<jit::Graph> graph = module.get_method("forward").graph()->copy();
    jit::Inline(*graph);
    // Empty tensors stand for the inputs, to show where in the arguments they go.
    const std::vector<c10::IValue> arguments = ArgumentsOf(module, [&](const std::string& name) {
      program_.inputs.push_back({name});
      return placeholders_.emplace_back(at::empty({0}));
    });
    registers_[graph->inputs()[0]] =
        program_.AppendConstant(program_.body, DatumOf(module._ivalue()));
    for (size_t i = 0; i < arguments.size(); ++i) {
      registers_[graph->inputs()[i + 1]] = Bound(arguments[i]);
    }
    AddBody(*graph->block(), program_.body);
    return std::move(program_);
  }

 private:
  Register Bound(const c10::IValue& argument) {
    if (argument.isTuple()) {
      Statement tuple = {"prim::TupleConstruct"};
      for (const c10::IValue& member : argument.toTupleRef().elements()) {
        tuple.arguments.push_back({.source = Bound(member)});
      }
      return program_.Append(program_.body, std::move(tuple));
    }
    const size_t next = program_.body.parameters.size();
    if (next < placeholders_.size() && argument.is(placeholders_[next])) {
      return program_.body.parameters.emplace_back(program_.register_count++);
    }
    return program_.AppendConstant(program_.body, DatumOf(argument));
  }

  Register Define(const jit::Value* value) { return registers_[value] = program_.register_count++; }

  void AddBody(const jit::Block& source, Block& block, int depth = 0) {
    CheckNesting(depth);
    for (const jit::Node* node : source.nodes()) {
      block.statements.push_back(StatementOf(*node, depth));
    }
    for (const jit::Value* value : source.outputs()) block.results.push_back(registers_.at(value));
  }

  Statement StatementOf(const jit::Node& node, int depth) {
    CheckNodeCount(++statement_count_);
    Statement statement = {.kind = node.kind().toQualString(), .detail = DetailOf(node)};
    const c10::FunctionSchema* schema = node.inputs().empty() ? nullptr : node.maybeSchema();
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      Argument& argument = statement.arguments.emplace_back("", registers_.at(node.inputs()[i]));
      if (!schema || i >= schema->arguments().size()) continue;
      const c10::Argument& parameter = schema->arguments()[i];
      argument.name = parameter.name();
      argument.is_written = parameter.alias_info() != nullptr && parameter.alias_info()->isWrite();
    }
    for (const jit::Block* source : node.blocks()) {
      Block& block = statement.blocks.emplace_back();
      for (const jit::Value* value : source->inputs()) block.parameters.push_back(Define(value));
      AddBody(*source, block, depth + 1);
    }
    for (const jit::Value* value : node.outputs()) {
      statement.results.push_back({Define(value), value->hasDebugName() ? value->debugName() : ""});
    }
    return statement;
  }

  Program program_;
  std::vector<at::Tensor> placeholders_;
  std::unordered_map<const jit::Value*, Register> registers_;
  int64_t statement_count_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::vector<c10::IValue> ArgumentsOf(const jit::Module& module,
                                     const std::function<at::Tensor(const std::string&)>& tensor) {
  std::vector<c10::IValue> arguments;
  const c10::FunctionSchema& schema = module.get_method("forward").function().getSchema();
  for (const c10::Argument& parameter : schema.arguments() | std::views::drop(1)) {
    arguments.push_back(parameter.default_value()
                            ? *parameter.default_value()
                            : ArgumentOfType(parameter.type(), parameter.name(), tensor));
  }
  return arguments;
}

Program DescribeForward(const jit::Module& module) { return Describer().Describe(module); }

}  // namespace lockstep::runtime::pytorch
