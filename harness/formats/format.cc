#include "harness/formats/format.h"

#include <algorithm>
#include <ranges>

#include "harness/formats/narrowed_format.h"
#include "reference/evaluation/domain.h"
#include "reference/evaluation/evaluate.h"
#include "specs/io/lsir.h"

namespace lockstep {
namespace {

runtime::Model ReadLsir(ByteView file, const runtime::ReadOptions& options) {
  const Model model = DecodeModel(file);
  const Graph& graph = model.graph();
  if (model.dimensions.empty()) return {graph};
  TensorTypes types = TypesOf(graph, graph.inputs());
  std::vector<runtime::DeclaredType> declared;
  for (auto [id, type, names] : std::views::zip(graph.inputs(), types, model.dimensions)) {
    Shape shape = type.shape;
    for (auto [size, name] : std::views::zip(shape, names))
      size = name.empty() ? size : runtime::kOpenSize;
    declared.emplace_back(type.dtype, shape, type.quantization, names);
    if (const auto given =
            options.Given(declared.size() - 1, graph.values()[id].name, declared.back())) {
      type.shape = given->shape;
    }
  }
  CheckDimensions(graph, model.dimensions, types);
  return {.graph = Resized(graph, types), .declared_inputs = std::move(declared)};
}

// The file holds only the first instance, and the others must follow from their inputs' sizes.
bool FollowsFrom(const Graph& first, const Graph& instance) try {
  return Resized(first, TypesOf(instance, instance.inputs())) == instance;
} catch (const Error&) {
  return false;
}

WrittenModel WriteLsir(const Model& model, const WriteOptions& /*options*/) {
  for (const Graph& instance : model.instances | std::views::drop(1)) {
    if (!FollowsFrom(model.graph(), instance)) {
      throw ExportError("a node or a constant depends on a size that is open");
    }
  }
  return {EncodeModel(model)};
}

Dialect LsirDialect(const WriteOptions& /*options*/) {
  const auto accept = [](const auto&...) { return UnsupportedReason(); };
  return {.name = ".lsir",
          .check_type = accept,
          .check_node = accept,
          .fixed_point = true,
          .dynamic_range = true};
}

Format LsirFormat() {
  return {.name = "lsir",
          .extensions = {".lsir"},
          .read = ReadLsir,
          .write = WriteLsir,
          .dialect = LsirDialect,
          .is_own = true};
}

std::vector<Format> AllFormats() {
  std::vector<Format> formats = {LsirFormat()};
  for (auto more : {TfliteFormats, MindSporeFormats, OnnxFormats, PyTorchFormats, NnapiFormats}) {
    formats.append_range(more());
  }
  const auto torchscript = std::ranges::find(formats, "torchscript", &Format::name);
  if (torchscript != formats.end()) formats.push_back(NarrowedFormat(*torchscript));
  return formats;
}

}  // namespace

std::span<const Format> Formats() {
  static const std::vector<Format> kFormats = AllFormats();
  return kFormats;
}

const Format& FindFormat(std::string_view name) {
  const auto format = std::ranges::find(Formats(), name, &Format::name);
  if (format == Formats().end()) {
    Fail("unknown format {:?}; the formats are {:n:s}", name,
         Formats() | std::views::transform(&Format::name));
  }
  return *format;
}

std::vector<Tensor> ComputeOnReference(const Case& node) {
  const std::vector<Bounds> bounds = EvaluateGraph(node.graph, node.inputs);
  if (!InDomain(node.graph, bounds))
    Fail("a constant index is out of range, or a constant divisor is 0");
  std::vector<Tensor> results;
  for (ValueId id : node.graph.outputs()) results.push_back(bounds[id].Representative());
  return results;
}

DTypeSet DTypesOf(const Format& format) {
  const Dialect dialect = format.dialect({});
  DTypeSet dtypes;
  for (DType dtype : kAllDTypes.Members()) {
    const bool quantized =
        kIntegers.contains(dtype) && !dialect.check_type({dtype, {2}, Quantization{{1}, {0}}});
    if (quantized || !dialect.check_type({dtype, {2}})) dtypes.Insert(dtype);
  }
  return dtypes;
}

Graph WithSpareInput(const Graph& graph) {
  GraphBuilder builder;
  const ValueId spare = builder.AddInput({DType::kF32, {1}});
  std::vector<ValueId> outputs = builder.Inline(graph, {});
  // A runtime that is driven by data may wait for ever if no node takes an input.
  outputs.push_back(spare);
  return std::move(builder).Build(std::move(outputs));
}

}  // namespace lockstep
