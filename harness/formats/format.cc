#include "harness/formats/format.h"

#include <algorithm>
#include <ranges>

#include "harness/formats/narrowed_format.h"
#include "specs/io/lsir.h"
#include "specs/ops/operand_types.h"
#include "specs/types/number_format.h"

namespace lockstep {
namespace {

Format LsirFormat() {
  return {
      .name = "lsir",
      .extensions = {".lsir"},
      .read =
          [](ByteView file, const runtime::ReadOptions& /*options*/) {
            return runtime::Model{DecodeGraph(file)};
          },
      .write = [](const Graph& graph,
                  const WriteOptions& /*options*/) { return WrittenModel{EncodeGraph(graph)}; }};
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

// A cast to a wider float keeps the rounding errors of the narrower one.
double UnitRoundoffOf(const Graph& graph, ValueId id) {
  double roundoff = 0;
  while (HasFloatScalars(graph.TypeOf(id).dtype)) {
    roundoff = std::max(roundoff, FormatOf(graph.TypeOf(id).dtype).unit_roundoff);
    const std::optional<NodeId> producer = graph.values()[id].producer;
    if (!producer || graph.nodes()[*producer].op != Op::kCast) break;
    id = graph.nodes()[*producer].operands.front();
  }
  return roundoff;
}

}  // namespace

Tolerance UsualTolerance(const Graph& graph, ValueId output) {
  const TensorType& type = graph.TypeOf(output);
  const auto roundings = std::ranges::count_if(graph.nodes(), [](const Node& node) {
    return ComputesQuantized(node) && node.op != Op::kDequantize;
  });
  const double steps = roundings > 1 ? 3 : static_cast<double>(roundings);
  if (!HasFloatScalars(type.dtype)) return {.absolute = type.quantization ? steps : 0};

  Tolerance tolerance = {.of_largest = std::max(1e-4, 4 * UnitRoundoffOf(graph, output))};
  // Whoever stored the output may have rounded the data to 8 bits, or not.
  if (std::ranges::any_of(graph.nodes(), IsDynamicRange, &Node::attributes))
    tolerance.of_largest = 0.02;
  const std::optional<NodeId> producer = graph.values()[output].producer;
  if (producer && graph.nodes()[*producer].op == Op::kDequantize) {
    const TensorType& stored = graph.TypeOf(graph.nodes()[*producer].operands.front());
    tolerance.absolute = steps * std::ranges::max(stored.quantization->scales);
  }
  return tolerance;
}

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

}  // namespace lockstep
