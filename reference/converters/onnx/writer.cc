#include "reference/converters/onnx/writer.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "reference/converters/onnx/emitter.h"

namespace lockstep::onnx_writer {
namespace {

std::array<const Rule*, kOpCount> RulesByOp() {
  std::array<const Rule*, kOpCount> rules = {};
  for (auto table :
       {ElementwiseRules, MovementRules, QuantizedRules, ReductionRules, WindowRules}) {
    for (const Rule& rule : table()) rules[static_cast<size_t>(rule.op)] = &rule;
  }
  return rules;
}

Wires Spell(Emitter e) {
  static const auto kRules = RulesByOp();
  if (e.x.quantization && SpecOf(e.node.op).quantized == Quantized::kRescaled) {
    return {WriteRescaled(e)};
  }
  const Rule* rule = kRules[static_cast<size_t>(e.node.op)];
  Need(rule != nullptr, "it has no such operator");
  return rule->write(e, rule->op_type);
}

// A respelling applies only where the operators that it needs take the node's dtype.
Wires WriteNode(Program& program, const Graph& graph, const Node& node, const Wires& operands,
                Spelling spelling) {
  const size_t slots = program.slots.size();
  const size_t steps = program.steps.size();
  try {
    return Spell({program, graph, node, operands, spelling});
  } catch (const ExportError&) {
    program.slots.resize(slots);
    program.steps.resize(steps);
  }
  return Spell({program, graph, node, operands, {}});
}

Dialect DialectOf(int64_t opset, Spelling spelling) {
  const auto check_type = [=](const TensorType& type) -> UnsupportedReason {
    if (Admits(opset, "Identity", type.dtype)) return std::nullopt;
    return StrFormat("opset {} lacks it", opset);
  };
  const auto check_node = [=](const Graph& graph, const Node& node) -> UnsupportedReason {
    Program trial = {opset};
    Wires operands;
    for (ValueId id : node.operands) operands.push_back(trial.Add({graph.TypeOf(id).dtype}));
    try {
      WriteNode(trial, graph, node, operands, spelling);
      return std::nullopt;
    } catch (const ExportError& objection) {
      return objection.what();
    }
  };
  return {"ONNX", check_type, check_node, OwnRewrites()};
}

Program ProgramOf(const Graph& original, int64_t opset, Spelling spelling) {
  const Graph graph = Legalize(original, DialectOf(opset, spelling), spelling);
  Program program = {opset};
  Wires wires;
  for (const auto& [name, type, constant, producer] : graph.values()) {
    wires.push_back(producer ? kNoWire : program.Add({type.dtype, type.shape, constant, name}));
  }
  for (ValueId id : graph.inputs()) program.inputs.push_back(wires[id]);
  for (const Node& node : graph.nodes()) {
    Wires operands;
    for (ValueId id : node.operands) operands.push_back(wires[id]);
    const Wires results = WriteNode(program, graph, node, operands, spelling);
    for (const auto& [id, wire] : std::views::zip(node.results, results)) {
      wires[id] = wire;
      program.slots[wire].shape = graph.TypeOf(id).shape;
      program.slots[wire].name = graph.values()[id].name;
    }
  }
  // Each output is a node's result, with a name of its own.
  for (ValueId id : graph.outputs()) {
    Wire wire = wires[id];
    if (!graph.values()[id].producer || std::ranges::contains(program.outputs, wire)) {
      wire = program.Add({graph.TypeOf(id).dtype, graph.TypeOf(id).shape});
      program.steps.push_back({"Identity", {wires[id]}, {wire}});
    }
    program.outputs.push_back(wire);
  }
  return program;
}

}  // namespace
}  // namespace lockstep::onnx_writer

namespace lockstep {

Dialect OnnxDialect(Spelling spelling) {
  return onnx_writer::DialectOf(onnx_writer::kPlainOpset, spelling);
}

WrittenModel WriteOnnx(const Graph& graph, Spelling spelling) {
  using namespace onnx_writer;
  int64_t opset = OpsetFor(spelling);
  if (opset != kPlainOpset && !CanLegalize(graph, DialectOf(opset, spelling))) opset = kPlainOpset;
  WrittenModel written;
  written.bytes = Encode(ProgramOf(graph, opset, spelling), spelling, written.operators);
  return written;
}

}  // namespace lockstep
