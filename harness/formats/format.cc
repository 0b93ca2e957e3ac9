#include "harness/formats/format.h"

#include <algorithm>
#include <ranges>

#include "harness/formats/narrowed_format.h"
#include "specs/io/lsir.h"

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
