#include "reference/converters/pytorch/writer.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "reference/converters/common/control_flow.h"
#include "reference/converters/pytorch/special_cases.h"
#include "specs/types/scalars.h"

namespace lockstep::torchscript {
namespace {

// Many of PyTorch's operators refuse empty tensors, but these take them.
constexpr OpSet kFineWhenEmpty = {Op::kAdd,    Op::kMul,   Op::kCast,  Op::kReshape, Op::kTranspose,
                                  Op::kConcat, Op::kSlice, Op::kSplit, Op::kTopK};

UnsupportedReason CheckKernel(DTypeSet dtypes, const NodeView& v) {
  if (ComputesQuantized(v.node) && v.node.op != Op::kReinterpret)
    return "it has no quantised arithmetic";
  return Unless(dtypes.contains(v.x.dtype), "it only stores and converts u16, u32 and u64");
}

std::array<std::span<const Row>, 5> Tables() {
  return {ElementwiseLowerings(), ComputationLowerings(), MovementLowerings(), RecurrentLowerings(),
          DynamicLowerings()};
}

Code ExpressionFor(Emitter& e) {
  if (IsDynamic(e.node.op)) return OnlyLowering(Tables(), e.node.op).write(e);
  if (e.y.element_count() == 0 && !kFineWhenEmpty.contains(e.node.op)) return e.Filled("0");
  if (e.Uses(Respelling::kFusedActivations)) {
    if (std::optional<Code> special = AsSpecialCase(e)) return *std::move(special);
  }
  return OnlyLowering(Tables(), e.node.op).write(e);
}

Code StoredConstant(const Tensor& constant, Spelling spelling, Script& script) {
  Tensor plain({constant.dtype(), constant.shape()}, constant.bytes());
  // The compiler merges equal constants, and counts -0 as equal to 0. It does not merge attributes.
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

class Builder final : public ModelBuilder {
 public:
  explicit Builder(const WriteOptions& options)
      : spelling_(options.spelling),
        is_traced_(!options.is_open && !spelling_.contains(Respelling::kOpenShapes)) {
    body.write_region = std::bind_front(&Builder::WriteRegion, this);
  }

  TensorIndex AddLeaf(const Value& value) override {
    if (value.constant) return Named(StoredConstant(*value.constant, spelling_, script));
    if (!arguments_.empty()) {
      const TensorIndex index = Named(std::move(arguments_.front()));
      arguments_.erase(arguments_.begin());
      return index;
    }
    if (is_traced_) script.traced_inputs.push_back(value.type);
    return Named(StrFormat("input_{}", inputs_++));
  }

  Tensors AddNode(const NodeEmitter& node) override {
    Emitter e(node, body);
    const Code value = ExpressionFor(e);
    if (e.node.op != Op::kSplit && e.node.results.size() == 1) return {Named(e.Let(value))};
    Tensors results;
    for (const Code& name : e.Unpack(value, e.node.results.size())) results.push_back(Named(name));
    return results;
  }

  // `forward` may return any tensor, so no output needs a copy.
  bool IsConstant(TensorIndex /*index*/) const override { return false; }
  TensorIndex SeparateOutput(TensorIndex index) override { return index; }

  Script script;
  Body body;

 private:
  std::vector<Code> WriteRegion(const Graph& region, std::vector<Code> arguments,
                                const WriteOptions& options) {
    arguments_ = std::move(arguments);
    std::vector<Code> outputs;
    for (TensorIndex index :
         LowerGraph(Legalize(region, TorchScriptDialect(), spelling_), options, *this).outputs) {
      outputs.push_back(body.names[index]);
    }
    return outputs;
  }

  TensorIndex Named(Code name) {
    body.names.push_back(std::move(name));
    return static_cast<TensorIndex>(body.names.size() - 1);
  }

  Spelling spelling_;
  bool is_traced_;
  int64_t inputs_ = 0;
  // For the inputs of a region that are still to be added.
  std::vector<Code> arguments_;
};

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

Script ScriptFor(const Occasion& occasion, const Dialect& dialect) {
  const auto& [graph, options] = occasion;
  const Spelling spelling = options.spelling;
  Builder builder(options);
  const ModelInterface model = LowerGraph(Legalize(graph, dialect, spelling), options, builder);
  const Body& body = builder.body;
  Script script = std::move(builder.script);

  std::string parameters;
  for (TensorIndex index : model.inputs)
    parameters += StrFormat(",\n    {}: Tensor", body.names[index]);
  std::vector<Code> outputs;
  outputs.reserve(model.outputs.size());
  for (TensorIndex index : model.outputs) outputs.push_back(body.names[index]);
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

Dialect TorchScriptDialect() {
  const auto check_type = [](const TensorType& type) {
    return Unless(!(kPacked | kLowBit).contains(type.dtype),
                  "it has no packed or 8-bit float tensors");
  };
  const auto check_node = [](const Graph& graph, const Node& node) {
    return ReasonOf(FindLowering(Tables(), {graph, node}, CheckKernel));
  };
  std::vector<Rewrite> rewrites = OwnRewrites();
  rewrites.push_back({{Op::kScan}, ScanAsLoop});
  return {"TorchScript", check_type, check_node, std::move(rewrites)};
}

Script WriteScript(std::span<const Occasion> occasions) {
  const auto script_for = std::bind_back(ScriptFor, TorchScriptDialect());
  std::vector scripts(std::from_range, occasions | std::views::transform(script_for));
  if (scripts.size() > 1) scripts.front().code = WithSizesOpen(scripts, occasions);
  return std::move(scripts.front());
}

}  // namespace lockstep::torchscript
