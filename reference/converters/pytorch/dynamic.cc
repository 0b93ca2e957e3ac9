// Control flow, and the operators that select by value.
#include <algorithm>

#include "reference/converters/common/control_flow.h"
#include "reference/converters/pytorch/emitter.h"
#include "reference/converters/pytorch/writer.h"
#include "specs/ir/regions.h"

namespace lockstep::torchscript {
namespace {

using Codes = std::vector<Code>;

Code NonZero(Emitter& e) { return Torch("nonzero", e.self); }

Code Compress(Emitter& e) {
  return Torch("index_select", e.self, e.Axis(e.axis()),
               Torch("squeeze", Torch("nonzero", e.operand(1)), 1));
}

UnsupportedReason CheckUnique(const NodeView& v) {
  return Unless(v.attributes.Flag(Attr::kSorted), "it does not keep the order of first places");
}

Code Unique(Emitter& e) {
  Codes results = e.Unpack(Torch("_unique2", e.self, true, true, true), 3);
  results.resize(e.node.results.size());
  return Literal(results);
}

Codes OperandsOf(const Emitter& e, size_t count) {
  Codes operands;
  for (size_t k = 0; k < count; ++k) operands.push_back(e.operand(k));
  return operands;
}

// All at once, since a value may be another variable.
void Assign(Emitter& e, const Codes& variables, const Codes& values) {
  e.Do(StrFormat("{:n:s}, = ({:n:s},)", variables, values));
}

// A result may be an operand, which a later node must not overwrite.
Code CopiesOf(const Emitter& e, Codes variables) {
  for (Code& variable : variables) variable = Torch("clone", variable);
  return e.node.results.size() == 1 ? variables.front() : Literal(variables);
}

UnsupportedReason CheckRegions(const NodeView& v) {
  return Unless(std::ranges::all_of(
                    RegionsOf(v.attributes),
                    [](const Graph* region) { return CanLegalize(*region, TorchScriptDialect()); }),
                "it lacks a node of a region");
}

Code If(Emitter& e) {
  const size_t count = e.operand_count() - 1;
  Codes results(e.node.results.size());
  for (Code& result : results) result = e.NewName();
  for (Attr branch : {Attr::kThen, Attr::kElse}) {
    e.Block(branch == Attr::kThen ? StrFormat("if bool({})", e.operand(count)) : "else", [&] {
      Assign(e, results, e.Region(e.attributes.GraphOf(branch), OperandsOf(e, count)));
    });
  }
  return CopiesOf(e, results);
}

Code Loop(Emitter& e) {
  const size_t count = e.operand_count() - 2;
  const size_t carried = e.attributes.Int(Attr::kCarried);
  Codes arguments = OperandsOf(e, count);
  Codes variables;
  for (const TensorType& type : e.ResultTypes()) {
    const size_t k = variables.size();
    Shape no_rows = type.shape;
    if (k >= carried) no_rows.front() = 0;
    variables.push_back(
        e.Let(k < carried ? arguments[k] : Torch("zeros", no_rows, Keyword("dtype", type.dtype))));
    if (k < carried) arguments[k] = variables.back();
  }
  const Code trip = e.Let("0");
  const Code goes_on = e.Let(StrFormat("bool({})", e.operand(count + 1)));
  const Code is_early = Torch("lt", trip, StrFormat("int({})", e.operand(count)));
  e.Block("while " + Torch("__and__", is_early, goes_on), [&] {
    arguments.insert(arguments.begin(),
                     e.Let(Torch("full", Ints(), trip, Keyword("dtype", e.TypeOf(count).dtype))));
    Codes outputs = e.Region(BodyToWrite(e), arguments);
    e.Do(StrFormat("{} = bool({})", goes_on, outputs.back()));
    outputs.pop_back();
    for (size_t k = carried; k < outputs.size(); ++k) {
      outputs[k] = Torch("cat", Codes{variables[k], Torch("unsqueeze", outputs[k], 0)});
    }
    Assign(e, variables, outputs);
    e.Do(StrFormat("{} = {}", trip, Torch("add", trip, 1)));
  });
  return CopiesOf(e, variables);
}

}  // namespace

std::span<const Row> DynamicLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kNonZero}, kComputed, NonZero},
      {{kCompress}, kComputed, Compress},
      {{kUnique}, kComputed, Unique, CheckUnique},
      {{kIf}, kComputed, If, CheckRegions},
      {{kLoop}, kComputed, Loop, CheckRegions},
  });
  return kLowerings;
}

}  // namespace lockstep::torchscript
