#include "generators/conformance/invalid_nodes.h"

#include <utility>

#include "generators/graphs/generator.h"
#include "specs/ops/signature.h"

namespace lockstep {
namespace {

class Spoiler {
 public:
  Spoiler(Op op, std::vector<InvalidNode>& spoiled) : valid_{op}, spoiled_(spoiled) {
    const Graph graph = GenerateCase({.nodes = 1, .support = Support::Of({op})}, 0).test_case.graph;
    for (ValueId id : graph.nodes()[0].operands) valid_.operands.push_back(graph.TypeOf(id));
    valid_.attributes = graph.nodes()[0].attributes;
  }

  void SpoilOperands() {
    const OpSpec& spec = SpecOf(valid_.op);
    const bool is_exact = IsComposite(spec.op) || IsDynamic(spec.op);
    const size_t count = valid_.operands.size();
    Copy("too few operands").operands.resize((is_exact ? count : FewestOperands(spec.form)) - 1);
    if (spec.form != Form::kConcat) {
      Copy("too many operands")
          .operands.resize((is_exact ? count : MostOperands(spec.form)) + 1, Data(valid_));
    }
    for (DType dtype : (kAllDTypes - spec.dtypes).Members()) {
      Data(Copy(StrFormat("plain {}", dtype))) = {dtype, Data(valid_).shape};
    }
    for (DType dtype : (kIntegers - spec.quantized_dtypes).Members()) {
      Data(Copy(StrFormat("quantised {}", dtype))) = {dtype, Data(valid_).shape,
                                                      Quantization{{1}, {0}}};
    }
    const DType foreign = Data(valid_).dtype == DType::kC64 ? DType::kC128 : DType::kC64;
    for (size_t i = 0; i < valid_.operands.size(); ++i) {
      if (i != DataOperand(spec.op))
        Copy(StrFormat("operand {} of another dtype", i)).operands[i] = {foreign,
                                                                         valid_.operands[i].shape};
    }
    if (spec.form == Form::kBinary || spec.form == Form::kComparison) {
      InvalidNode& node = Copy("shapes that do not broadcast");
      node.operands[0].shape = {2, 3};
      node.operands[1].shape = {2};
    }
    Data(Copy("a negative dimension")).shape.push_back(-1);
  }

  void SpoilAttributes() {
    const bool has_k = valid_.attributes.Find(Attr::kK) != nullptr;
    Copy("a foreign attribute").attributes.Set(has_k ? Attr::kBias : Attr::kK, 1);
    for (const auto& [attr, default_value] : SpecOf(valid_.op).attributes) {
      const AttributeSpec& spec = SpecOf(attr);
      const auto set = [&](std::string_view what, AttributeValue value) {
        Copy(StrFormat("{} {}", spec.name, what)).attributes.Set(attr, std::move(value));
      };
      set("of the wrong kind", spec.kind == AttributeKind::kFlag ? AttributeValue(0.5) : true);
      if (spec.kind == AttributeKind::kChoice) set("past its choices", Choice(spec.choices.size()));
      if (spec.kind == AttributeKind::kInt) set("negative", -1);
      if (spec.kind == AttributeKind::kTypes) set("empty", TensorTypes());
      if (spec.kind == AttributeKind::kInts) set("long and negative", Ints(2 * kMaxRank + 1, -1));
      if (spec.kind == AttributeKind::kText) set("malformed", std::string("?"));
      if (attr == Attr::kAxis) set("past the rank", Data(valid_).rank());
      if (default_value) continue;
      Attributes& others = Copy(StrFormat("{} missing", spec.name)).attributes = {};
      for (const Attribute& kept : valid_.attributes) {
        if (kept.attr != attr) others.Set(kept.attr, kept.value);
      }
    }
  }

 private:
  static TensorType& Data(InvalidNode& node) { return node.operands[DataOperand(node.op)]; }

  InvalidNode& Copy(std::string flaw) {
    return spoiled_.emplace_back(valid_.op, valid_.operands, valid_.attributes, std::move(flaw));
  }

  InvalidNode valid_;
  std::vector<InvalidNode>& spoiled_;
};

}  // namespace

std::vector<InvalidNode> InvalidNodes(OpSet ops) {
  std::vector<InvalidNode> nodes;
  for (Op op : ops.Members()) {
    Spoiler spoiler(op, nodes);
    spoiler.SpoilOperands();
    spoiler.SpoilAttributes();
  }
  return nodes;
}

bool IsRefused(const InvalidNode& node) try {
  GraphBuilder builder;
  std::vector<ValueId> operands;
  operands.reserve(node.operands.size());
  for (const TensorType& type : node.operands) operands.push_back(builder.AddInput(type));
  builder.AddNode(node.op, operands, node.attributes);
  return false;
} catch (const Error&) {
  return true;
}

}  // namespace lockstep
