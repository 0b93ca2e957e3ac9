#include "reference/converters/pytorch/writer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "reference/converters/pytorch/special_cases.h"
#include "specs/types/scalars.h"

namespace lockstep::torchscript {
namespace {

// Many of PyTorch's operators refuse empty tensors, but these take them.
constexpr OpSet kFineWhenEmpty = {Op::kAdd,    Op::kMul,   Op::kCast,  Op::kReshape, Op::kTranspose,
                                  Op::kConcat, Op::kSlice, Op::kSplit, Op::kTopK};

Code Spelled(Emitter& e) {
  if (e.output.element_count() == 0 && !kFineWhenEmpty.contains(e.node.op)) return e.Filled("0");
  if (e.Uses(Respelling::kFusedActivations)) {
    if (std::optional<Code> special = AsSpecialCase(e)) return *std::move(special);
  }
  return SpellerOf(e.node.op)->spell(e);
}

void WriteNode(const Graph& graph, const Node& node, Spelling spelling, Body& body) {
  Emitter e(graph, node, spelling, body);
  const Code value = Spelled(e);
  const bool gives_several = node.op == Op::kSplit || node.op == Op::kTopK;
  const std::vector<Code> names =
      gives_several ? e.Unpack(value, node.results.size()) : std::vector{e.Let(value)};
  for (const auto& [id, name] : std::views::zip(node.results, names)) body.names[id] = name;
}

Code StoredConstant(const Tensor& constant, Spelling spelling, Script& script) {
  Tensor plain({constant.dtype(), constant.shape()}, constant.bytes());
  // The compiler pools equal constants, and takes -0 for 0 there. It leaves attributes alone.
  const auto is_minus_zero = [](Scalar value) { return value == 0 && std::signbit(value); };
  if (spelling.contains(Respelling::kOtherStorage) &&
      std::ranges::none_of(ReadScalars(plain), is_minus_zero)) {
    script.constants.push_back(std::move(plain));
    return StrFormat("CONSTANTS.c{}", script.constants.size() - 1);
  }
  const std::string name = StrFormat("weight_{}", script.attributes.size());
  script.attributes.emplace_back(name, std::move(plain));
  return "self." + name;
}

// The type that `forward` returns, and the expression.
std::pair<Code, Code> Returned(const std::vector<Code>& outputs, Spelling spelling) {
  if (!spelling.contains(Respelling::kRareSynonyms)) {
    if (outputs.size() == 1) return {"Tensor", outputs.front()};
    return {StrFormat("Tuple{}", Literal(std::vector<Code>(outputs.size(), "Tensor"))),
            StrFormat("({:n:s})", outputs)};
  }
  if (!spelling.contains(Respelling::kSynonyms)) return {"List[Tensor]", Literal(outputs)};
  std::vector<Code> entries;
  entries.reserve(outputs.size());
  for (const Code& output : outputs)
    entries.push_back(StrFormat("\"output_{}\": {}", entries.size(), output));
  return {"Dict[str, Tensor]", StrFormat("{{{:n:s}}}", entries)};
}

std::vector<std::string> OperatorsIn(std::string_view text) {
  std::set<std::string> operators;
  for (const auto call :
       std::views::split(text, std::string_view("torch.")) | std::views::drop(1)) {
    const std::string_view rest(call);
    operators.insert(StrFormat("aten::{}", rest.substr(0, rest.find('('))));
  }
  return {std::from_range, operators};
}

}  // namespace

const Speller* SpellerOf(Op op) {
  static const std::vector<Speller> kSpellers = [] {
    std::vector<Speller> all = ElementwiseSpellers();
    all.append_range(ComputationSpellers());
    all.append_range(MovementSpellers());
    return all;
  }();
  const auto speller =
      std::ranges::find_if(kSpellers, [&](const Speller& row) { return row.ops.contains(op); });
  return speller == kSpellers.end() ? nullptr : &*speller;
}

Script WriteScript(const Graph& graph, Spelling spelling) {
  const Graph legal = Legalize(graph, TorchScriptDialect(), spelling);
  Script script;
  Body body = {.names = std::vector<Code>(legal.values().size())};
  std::string parameters;
  for (const auto& [k, id] : std::views::enumerate(legal.inputs())) {
    body.names[id] = StrFormat("input_{}", k);
    parameters += StrFormat(",\n    {}: Tensor", body.names[id]);
    if (!spelling.contains(Respelling::kOpenShapes))
      script.traced_inputs.push_back(legal.TypeOf(id));
  }
  for (const auto& [id, value] : std::views::enumerate(legal.values())) {
    if (value.constant) body.names[id] = StoredConstant(*value.constant, spelling, script);
  }
  for (const Node& node : legal.nodes()) WriteNode(legal, node, spelling, body);

  std::vector<Code> outputs;
  for (ValueId id : legal.outputs()) outputs.push_back(body.names[id]);
  const auto [type, result] = Returned(outputs, spelling);
  std::string buffers;
  std::string declarations;
  for (const std::string& name : script.attributes | std::views::keys) {
    buffers += Quoted(name) + ", ";
    declarations += StrFormat("  {} : Tensor\n", name);
  }
  script.code = StrFormat(
      "class Model(Module):\n"
      "  __parameters__ = []\n"
      "  __buffers__ = [{}]\n"
      "  training : bool\n"
      "{}"
      "  def forward(self: __torch__.Model{}) -> {}:\n"
      "{}"
      "    return {}\n",
      buffers, declarations, parameters, type, body.text, result);
  script.operators = OperatorsIn(body.text);
  return script;
}

}  // namespace lockstep::torchscript
