// Runs a TorchScript graph one node at a time, and records its calls of ATen operators.
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/passes/dead_code_elimination.h>

#include <algorithm>
#include <mutex>
#include <ranges>
#include <unordered_map>

#include "runtime_under_test/converters/pytorch/jit/jit.h"

namespace lockstep::runtime::pytorch {
namespace {

// A trace is also made outside a worker, where LibTorch would print on the user's terminal.
struct NoWarnings : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

class Tracer {
 public:
  aten::Trace Run(const torch::jit::Module& module, std::span<const TensorType> inputs) && {
    const std::shared_ptr<torch::jit::Graph> graph = module.get_method("forward").graph()->copy();
    torch::jit::EliminateDeadCode(graph);
    values_[graph->inputs().front()] = module._ivalue();
    for (const auto [input, type] : std::views::zip(graph->inputs().slice(1), inputs)) {
      const at::Tensor tensor = Recorded(at::empty(type.shape, ScalarTypeOf(type.dtype)));
      trace_.inputs.push_back(IdOf(tensor));
      values_[input] = tensor;
    }
    for (const torch::jit::Node* node : graph->nodes()) {
      torch::jit::Stack stack;
      for (const torch::jit::Value* input : node->inputs()) stack.push_back(values_.at(input));
      const torch::jit::Stack results = ResultsOf(*node, std::move(stack));
      for (const auto [output, value] : std::views::zip(node->outputs(), results)) {
        values_[output] = value;
      }
    }
    trace_.outputs = IdsOf(values_.at(graph->outputs().front()));
    return std::move(trace_);
  }

 private:
  torch::jit::Stack ResultsOf(const torch::jit::Node& node, torch::jit::Stack stack) {
    switch (node.kind()) {
      case c10::prim::Constant:
        return {AsWeight(torch::jit::toIValue(node.output()).value(), false)};
      case c10::prim::GetAttr:
        return {AsWeight(stack.front().toObjectRef().getAttr(node.s(c10::attr::name)), true)};
      case c10::prim::ListConstruct: {
        c10::impl::GenericList list(node.output()->type()->containedType(0));
        for (const c10::IValue& item : stack) list.push_back(item);
        return {list};
      }
      // Only the outputs are put in a dictionary, and they need no keys.
      case c10::prim::DictConstruct:
      case c10::prim::TupleConstruct:
        return {c10::ivalue::Tuple::create(std::move(stack))};
      case c10::prim::ListUnpack:
      case c10::prim::TupleUnpack:
        return LeavesOf(stack.front());
      default:
        if (node.getOperator().isC10Op()) return Called(node, std::move(stack));
        node.getOperation()(stack);
        return stack;
    }
  }

  torch::jit::Stack Called(const torch::jit::Node& node, torch::jit::Stack stack) {
    const c10::FunctionSchema& schema = node.schema();
    aten::Call call = {schema.name(), schema.overload_name()};
    for (const auto& [parameter, value] : std::views::zip(schema.arguments(), stack)) {
      if (!parameter.kwarg_only() || !value.isNone()) {
        call.arguments.push_back(
            {parameter.name(), parameter.kwarg_only(), ValueOf(parameter, value)});
      }
      // Only layouts are recorded, so any values will do that are valid indices and divisors.
      for (const c10::IValue& leaf : LeavesOf(value)) {
        if (leaf.isTensor()) leaf.toTensor().fill_(parameter.name() == "other" ? 1 : 0);
      }
    }
    node.getOperation()(stack);
    call.gives_list = stack.front().isList();
    for (c10::IValue& result : stack) {
      std::vector<at::Tensor> tensors =
          call.gives_list ? result.toTensorVector() : std::vector{result.toTensor()};
      for (at::Tensor& tensor : tensors) tensor = Recorded(tensor);
      result = call.gives_list ? c10::IValue(tensors) : tensors.front();
      call.results.append_range(IdsOf(result));
    }
    trace_.calls.push_back(std::move(call));
    return stack;
  }

  decltype(aten::Argument::value) ValueOf(const c10::Argument& parameter,
                                          const c10::IValue& value) const {
    const std::string type = parameter.real_type()->str();
    if (value.isNone()) return {};
    if (type.starts_with("ScalarType")) return DTypeNumbered(value.toInt()).value();
    if (type.starts_with("MemoryFormat")) return static_cast<aten::MemoryFormat>(value.toInt());
    if (value.isBool()) return value.toBool();
    if (value.isInt()) return value.toInt();
    if (value.isDouble()) return value.toDouble();
    if (value.isString()) return value.toStringRef();
    if (value.isTensor()) return IdOf(value.toTensor());
    if (value.isIntList()) return value.toIntVector();
    if (value.isDoubleList()) return value.toDoubleVector();
    if (type == "Tensor[]") return IdsOf(value);
    aten::OptionalTensorIds ids;
    for (const c10::IValue& item : value.toListRef()) {
      ids.push_back(item.isNone() ? std::nullopt : std::optional(IdOf(item.toTensor())));
    }
    return ids;
  }

  c10::IValue AsWeight(const c10::IValue& value, bool is_buffer) {
    if (!value.isTensor()) return value;
    const at::Tensor& tensor = value.toTensor();
    if (!ids_.contains(tensor.unsafeGetTensorImpl())) {
      trace_.weights.push_back({Add(tensor), FromTorch(tensor), is_buffer});
    }
    return value;
  }

  // An operator may return its operand, so each result gets a tensor object of its own.
  at::Tensor Recorded(const at::Tensor& result) {
    at::Tensor tensor = result.tensor_data();
    Add(tensor);
    return tensor;
  }

  aten::TensorId Add(const at::Tensor& tensor) {
    const auto id = static_cast<aten::TensorId>(trace_.layouts.size());
    trace_.layouts.push_back({TypeOf(tensor).dtype, tensor.sizes().vec(), tensor.strides().vec(),
                              tensor.storage_offset()});
    ids_.try_emplace(tensor.unsafeGetTensorImpl(), tensor, id);
    return id;
  }

  aten::TensorId IdOf(const at::Tensor& tensor) const {
    const auto known = ids_.find(tensor.unsafeGetTensorImpl());
    if (known == ids_.end()) Fail("a tensor comes from an operator that only TorchScript has");
    return known->second.second;
  }

  aten::TensorIds IdsOf(const c10::IValue& value) const {
    aten::TensorIds ids;
    for (const c10::IValue& leaf : LeavesOf(value)) ids.push_back(IdOf(leaf.toTensor()));
    return ids;
  }

  aten::Trace trace_;
  std::unordered_map<const torch::jit::Value*, c10::IValue> values_;
  // It holds each tensor, so that no address is used twice.
  std::unordered_map<const c10::TensorImpl*, std::pair<at::Tensor, aten::TensorId>> ids_;
};

}  // namespace

aten::Trace TraceForward(const torch::jit::Module& module, std::span<const TensorType> inputs) {
  // oneDNN's convolutions crash on some layouts. The switch is the whole process's.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const auto restore = c10::make_scope_exit([was = at::globalContext().userEnabledMkldnn()] {
    at::globalContext().setUserEnabledMkldnn(was);
  });
  at::globalContext().setUserEnabledMkldnn(false);
  NoWarnings handler;
  const c10::WarningUtils::WarningHandlerGuard no_warnings(&handler);
  const at::NoGradGuard no_autograd;
  return Tracer().Run(module, inputs);
}

}  // namespace lockstep::runtime::pytorch
