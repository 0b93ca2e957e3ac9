#include "harness/triage/identity.h"

#include <xxhash.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "harness/runner/features.h"
#include "specs/io/case_folder.h"

namespace lockstep {
namespace {

std::string DTypeClass(const Graph& graph) {
  if (graph.nodes().empty()) return std::string(ClassOf(graph.TypeOf(graph.outputs()[0]).dtype));
  const Node& first = graph.nodes().front();
  const TensorType& data = graph.TypeOf(first.operands[DataOperand(first.op)]);
  if (data.quantization) return StrFormat("quantised {}-bit", BitsOf(data.dtype));
  std::string text(ClassOf(data.dtype));
  for (const Node& node : graph.nodes()) {
    if (node.op == Op::kCast) text += StrFormat(" to {}", ClassOf(node.attributes.Type(Attr::kTo)));
  }
  return text;
}

// Baselines hold these ids, so the text that is hashed must never change.
std::string Hash(const Finding& finding) {
  const std::string text =
      StrFormat("{}|{}|{}|{}|{}", finding.family, ToString(finding.kind),
                std::set(std::from_range, finding.ops), finding.dtype_class, finding.attributes);
  return StrFormat("{:012x}", XXH3_64bits(text.data(), text.size()) >> 16);
}

// The graph has an input for each of the file's, and a node that has none gives a constant.
Signature SignatureOfNative(const Graph& graph, const NativeFile& file) {
  const ValueId data = graph.inputs().empty() ? graph.outputs().front() : graph.inputs().front();
  return {{file.op}, std::string(ClassOf(graph.TypeOf(data).dtype)), file.tags};
}

}  // namespace

std::string_view ClassOf(DType dtype) {
  static constexpr ByDType<std::string_view> kClasses = {
      {DType::kBool, "bool"},         {DType::kI4, "int4"},       {DType::kI8, "int"},
      {DType::kI16, "int"},           {DType::kI32, "int"},       {DType::kI64, "int64"},
      {DType::kU4, "int4"},           {DType::kU8, "int"},        {DType::kU16, "int"},
      {DType::kU32, "int"},           {DType::kU64, "int64"},     {DType::kF16, "half"},
      {DType::kBF16, "half"},         {DType::kF32, "f32"},       {DType::kF64, "f64"},
      {DType::kC64, "complex"},       {DType::kC128, "complex"},  {DType::kI2, "int2"},
      {DType::kU2, "int2"},           {DType::kF4E2M1, "float4"}, {DType::kF8E4M3FN, "float8"},
      {DType::kF8E4M3FNUZ, "float8"}, {DType::kF8E5M2, "float8"}, {DType::kF8E5M2FNUZ, "float8"},
      {DType::kF8E8M0, "e8m0"}};
  return kClasses[dtype];
}

Signature SignatureOf(const Case& isolated) {
  if (const std::optional<NativeFile>& file = isolated.graph.native_file())
    return SignatureOfNative(isolated.graph, *file);
  Signature signature = {.dtype_class = DTypeClass(isolated.graph)};
  for (const Node& node : isolated.graph.nodes()) {
    const std::string name(ToString(node.op));
    if (!std::ranges::contains(signature.ops, name)) signature.ops.push_back(name);
  }
  signature.attributes.assign_range(NodeFeatures(isolated.graph));
  for (const std::string& name : NamesOf(isolated.spelling)) {
    signature.attributes.push_back("spelling=" + name);
  }
  return signature;
}

Signature SignatureOf(const PassInfo& pass) { return {.attributes = {"the pass " + pass.name}}; }

Finding Identify(const Runner& runner, FindingKind kind, Signature signature) {
  Finding finding = {.family = runner.info().family,
                     .kind = kind,
                     .ops = std::move(signature.ops),
                     .dtype_class = std::move(signature.dtype_class),
                     .attributes = std::move(signature.attributes),
                     .target = runner.target(),
                     .targets = {runner.target()},
                     .severity = SeverityOf(kind)};
  finding.id = Hash(finding);
  return finding;
}

void GiveFreeId(const std::function<bool(const std::string& id)>& is_taken, Finding& finding) {
  const size_t own_attributes = finding.attributes.size();
  for (int cause = 1; is_taken(finding.id); ++cause) {
    finding.attributes.resize(own_attributes);
    finding.attributes.push_back(cause == 1 ? std::string(kAnotherCause)
                                            : StrFormat("{} {}", kAnotherCause, cause));
    finding.id = Hash(finding);
  }
}

uint64_t Fingerprint(const Case& test_case) {
  const Bytes graph = EncodeModelOf(test_case);
  uint64_t hash =
      XXH3_64bits_withSeed(graph.data(), graph.size(), test_case.sequence.before.size());
  for (const Tensor& input : StepsOf(test_case) | std::views::join) {
    hash = XXH3_64bits_withSeed(input.bytes().data(), input.bytes().size(), hash + 1);
  }
  return XXH3_64bits_withSeed(&test_case.spelling, sizeof test_case.spelling, hash);
}

}  // namespace lockstep
