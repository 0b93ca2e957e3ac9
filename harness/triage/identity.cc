#include "harness/triage/identity.h"

#include <xxhash.h>

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "specs/lsir.h"
#include "specs/operand_types.h"
#include "specs/signature.h"

namespace lockstep {
namespace {

// Dtypes that usually share their kernels.
std::string_view ClassOf(DType dtype) {
  // clang-format off
  constexpr std::array<std::string_view, kDTypeTable.size()> kClasses = {
      "bool",
      "int4", "int", "int", "int", "int64",
      "int4", "int", "int", "int", "int64",
      "half", "half", "f32", "f64",
      "complex", "complex"};
  // clang-format on
  return kClasses[static_cast<size_t>(dtype)];
}

std::string DTypeClass(const Graph& graph) {
  if (graph.nodes().empty()) return std::string(ClassOf(graph.TypeOf(graph.outputs()[0]).dtype));
  const Node& first = graph.nodes().front();
  const TensorType& data = graph.TypeOf(first.operands[DataOperand(first.op)]);
  if (data.quantization) return std::format("quantised {}-bit", BitsOf(data.dtype));
  std::string text(ClassOf(data.dtype));
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kCast)
      text += std::format(" to {}", ClassOf(node.attributes.Type(Attr::kTo)));
  }
  return text;
}

void AddPeculiarities(const Graph& graph, const Node& node, std::set<std::string>& found) {
  const OpSpec& spec = SpecOf(node.op);
  for (const auto& [attr, default_value] : spec.attributes) {
    const Attribute attribute = {attr, node.attributes.At(attr)};
    if (!default_value || attribute.value == *default_value || attr == Attr::kQuantization)
      continue;
    const bool chosen = SpecOf(attr).kind == AttributeKind::kChoice;
    found.insert(chosen ? ToString(attribute) : std::string(SpecOf(attr).name));
  }
  const bool has_parameters = spec.form != Form::kConcat && spec.form != Form::kPad;
  if (has_parameters && node.operands.size() > FewestOperands(spec.form)) {
    found.insert(node.operands.size() == 3 ? "bias" : "scale");
  }
  if (kWeightedOps.contains(node.op) && kPacked.contains(graph.TypeOf(node.operands[1]).dtype))
    found.insert("4-bit weights");
}

// What reduction could not take away. Numbers are left out, since they vary from case to case.
std::set<std::string> Peculiarities(const Graph& graph) {
  std::set<std::string> found;
  for (const Node& node : graph.nodes()) AddPeculiarities(graph, node, found);
  for (const Value& value : graph.values()) {
    if (value.constant) found.insert("a constant");
    const std::optional<Quantization>& quantization = value.type.quantization;
    if (!value.producer && quantization && quantization->axis) found.insert("per-axis scales");
  }
  return found;
}

void Describe(const Graph& graph, Finding& finding) {
  for (const Node& node : graph.nodes()) {
    const std::string name(ToString(node.op));
    if (!std::ranges::contains(finding.ops, name)) finding.ops.push_back(name);
  }
  finding.dtype_class = DTypeClass(graph);
  finding.attributes.assign_range(Peculiarities(graph));
}

// Baselines hold these ids, so the text that is hashed must never change.
std::string Hash(const Finding& finding) {
  const std::string text =
      std::format("{}|{}|{}|{}|{}", finding.family, ToString(finding.kind),
                  std::set(std::from_range, finding.ops), finding.dtype_class, finding.attributes);
  return std::format("{:012x}", XXH3_64bits(text.data(), text.size()) >> 16);
}

Finding Unnamed(const Worker& target, FindingKind kind) {
  return {.family = target.info().family,
          .kind = kind,
          .target = target.target(),
          .targets = {target.target()}};
}

}  // namespace

Finding Identify(const Worker& target, FindingKind kind, const Graph& isolated, Spelling spelling) {
  Finding finding = Unnamed(target, kind);
  Describe(isolated, finding);
  for (const std::string& name : NamesOf(spelling))
    finding.attributes.push_back("spelling=" + name);
  finding.id = Hash(finding);
  return finding;
}

Finding Identify(const Worker& target, FindingKind kind, std::string cause) {
  Finding finding = Unnamed(target, kind);
  finding.attributes = {std::move(cause)};
  finding.id = Hash(finding);
  return finding;
}

uint64_t Fingerprint(const Case& test_case, Spelling spelling) {
  const Bytes graph = EncodeGraph(test_case.graph);
  uint64_t hash = XXH3_64bits(graph.data(), graph.size());
  for (const Tensor& input : test_case.inputs) {
    hash = XXH3_64bits_withSeed(input.bytes().data(), input.bytes().size(), hash);
  }
  return XXH3_64bits_withSeed(&spelling, sizeof spelling, hash);
}

}  // namespace lockstep
