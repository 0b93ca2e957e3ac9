// State as resource variables, which a subgraph sets once.
#include <algorithm>
#include <ranges>

#include "reference/converters/tflite/serialize.h"

namespace lockstep::tflite {
namespace {

// It stands first in the subgraph.
TensorIndex AddHandle(Subgraph& subgraph, size_t number) {
  const Options table = {
      wire::Options::VarHandleOptions, [=](flatbuffers::FlatBufferBuilder& builder) {
        const std::string name = StrFormat("state_{}", number);
        return wire::CreateVarHandleOptionsDirect(builder, "", name.c_str()).Union();
      }};
  const TensorIndex handle = subgraph.AddTensor({{DType::kI32}});
  subgraph.Insert(0, {Code::VAR_HANDLE, table}, {}, {handle});
  return handle;
}

void Assign(Subgraph& subgraph, TensorIndex handle, TensorIndex value) {
  subgraph.Insert(subgraph.model.operators.size(), {Code::ASSIGN_VARIABLE}, {handle, value}, {});
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
bool HasVariableTensors(const Subgraph& subgraph) {
  for (const Operator& op : subgraph.operators) {
    if (!op.variables.empty()) return true;
    for (const Subgraph& called : op.subgraphs) {
      if (HasVariableTensors(called)) return true;
    }
  }
  return false;
}

void KeepState(const Model& model, Subgraph& main) {
  const Tensors inputs = main.model.inputs;
  Subgraph start;
  for (const auto& [number, state] : std::views::enumerate(model.state)) {
    const Tensor& first = model.initial_state[number];
    const TensorIndex value = start.AddTensor({first.type(), first});
    Assign(start, AddHandle(start, number), value);
    const TensorIndex handle = AddHandle(main, number);
    main.Insert(1, {Code::READ_VARIABLE}, {handle}, {inputs[state.input]});
    Assign(main, handle, main.model.outputs[state.output]);
    std::erase(main.model.inputs, inputs[state.input]);
  }
  main.Insert(0, {.code = Code::CALL_ONCE, .subgraphs = {start}}, {}, {});
}

}  // namespace lockstep::tflite
