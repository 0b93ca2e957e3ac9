#include "lsir_generated.h"
#include "specs/io/lsir.h"

namespace lockstep {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

template <class Table>
auto WriteEach(FlatBufferBuilder& out, const auto& items, auto write) {
  std::vector<Offset<Table>> tables;
  tables.reserve(std::ranges::distance(items));
  for (const auto& item : items) tables.push_back(write(out, item));
  return out.CreateVector(tables);
}

auto WriteIds(FlatBufferBuilder& out, std::span<const ValueId> ids) {
  return out.CreateVectorScalarCast<uint32_t>(ids.data(), ids.size());
}

Offset<flatbuffers::String> WriteName(FlatBufferBuilder& out, std::string_view name) {
  return name.empty() ? 0 : out.CreateString(name);
}

Offset<lsir::Quantization> WriteQuantization(FlatBufferBuilder& out,
                                             const std::optional<Quantization>& quantization) {
  if (!quantization) return 0;
  return lsir::CreateQuantizationDirect(out, &quantization->scales, &quantization->zero_points,
                                        quantization->axis);
}

Offset<flatbuffers::Vector<uint8_t>> WriteData(FlatBufferBuilder& out, const Tensor* tensor) {
  if (!tensor) return 0;
  const std::span<const uint8_t> data = tensor->As<uint8_t>();
  constexpr size_t kRoomForTables = size_t{1} << 24;
  if (out.GetSize() + data.size() + kRoomForTables > FLATBUFFERS_MAX_BUFFER_SIZE) {
    Fail("the tensors of one graph must total less than 2 GiB");
  }
  return out.CreateVector(data.data(), data.size());
}

// Parts are written in separate statements here and below, so that the bytes do not depend on the
// compiler's order of evaluation.
Offset<lsir::Value> WriteTyped(FlatBufferBuilder& out, std::string_view name,
                               const TensorType& type, const Tensor* tensor,
                               std::optional<uint64_t> shared_offset = {},
                               const std::vector<std::string>* dimensions = nullptr) {
  const auto name_text = WriteName(out, name);
  const auto dtype = out.CreateString(ToString(type.dtype));
  const auto shape = out.CreateVector(type.shape);
  const auto quantization = WriteQuantization(out, type.quantization);
  const auto names = dimensions ? out.CreateVectorOfStrings(*dimensions) : 0;
  return lsir::CreateValue(out, name_text, dtype, shape, quantization, WriteData(out, tensor),
                           shared_offset, names);
}

Offset<lsir::Value> WriteType(FlatBufferBuilder& out, const TensorType& type) {
  return WriteTyped(out, {}, type, nullptr);
}

Offset<lsir::Value> WriteTensor(FlatBufferBuilder& out, const Tensor& tensor) {
  return WriteTyped(out, {}, tensor.type(), &tensor);
}

// NOLINTBEGIN(misc-no-recursion): kMaxNesting bounds it.
Offset<lsir::Graph> WriteGraph(FlatBufferBuilder& out, const Graph& graph,
                               const SharedBytes& shared = {}, const DimensionNames& names = {},
                               std::span<const State> state = {});

Offset<lsir::Attribute> WriteAttribute(FlatBufferBuilder& out, const Attribute& attribute) {
  const AttributeSpec& spec = SpecOf(attribute.attr);
  const auto name = out.CreateString(spec.name);
  const auto write = [&]<class T>(const T& value) {
    if constexpr (std::integral<T>) {
      return lsir::CreateAttribute(out, name, value);
    } else if constexpr (std::same_as<T, double>) {
      return lsir::CreateAttribute(out, name, 0, value);
    } else if constexpr (std::same_as<T, Ints>) {
      return lsir::CreateAttribute(out, name, 0, {}, out.CreateVector(value));
    } else if constexpr (std::same_as<T, DType>) {
      return lsir::CreateAttribute(out, name, 0, {}, 0, out.CreateString(ToString(value)));
    } else if constexpr (std::same_as<T, std::string>) {
      return lsir::CreateAttribute(out, name, 0, {}, 0, out.CreateString(value));
    } else if constexpr (std::same_as<T, Choice>) {
      return lsir::CreateAttribute(out, name, 0, {}, 0,
                                   out.CreateString(spec.choices[value.index]));
    } else if constexpr (std::same_as<T, Region>) {
      return lsir::CreateAttribute(out, name, 0, {}, 0, 0, 0, WriteGraph(out, *value.graph));
    } else if constexpr (std::same_as<T, TensorTypes>) {
      return lsir::CreateAttribute(out, name, 0, {}, 0, 0, 0, 0,
                                   WriteEach<lsir::Value>(out, value, WriteType));
    } else {
      return lsir::CreateAttribute(out, name, 0, {}, 0, 0, WriteQuantization(out, value));
    }
  };
  return std::visit(write, attribute.value);
}

Offset<lsir::Node> WriteNode(FlatBufferBuilder& out, const Node& node) {
  const auto name = WriteName(out, node.name);
  const auto op = out.CreateString(ToString(node.op));
  const auto operands = WriteIds(out, node.operands);
  const auto results = WriteIds(out, node.results);
  const auto attributes = WriteEach<lsir::Attribute>(out, node.attributes, WriteAttribute);
  return lsir::CreateNode(out, name, op, operands, results, attributes);
}

Offset<lsir::NativeFile> WriteNativeFile(FlatBufferBuilder& out,
                                         const std::optional<NativeFile>& file) {
  if (!file) return 0;
  const auto format = out.CreateString(file->format);
  const auto data =
      out.CreateVector(reinterpret_cast<const uint8_t*>(file->bytes.data()), file->bytes.size());
  const auto op = out.CreateString(file->op);
  const auto tags = out.CreateVectorOfStrings(file->tags);
  return lsir::CreateNativeFile(out, format, data, op, tags, out.CreateString(file->text));
}

Offset<lsir::Graph> WriteGraph(FlatBufferBuilder& out, const Graph& graph,
                               const SharedBytes& shared, const DimensionNames& names,
                               std::span<const State> state) {
  auto next_names = names.begin();
  const auto write_value = [&](FlatBufferBuilder& /*out*/, const Value& value) {
    if (!value.constant) {
      const bool is_named = !value.producer && next_names != names.end();
      return WriteTyped(out, value.name, value.type, nullptr, {},
                        is_named ? &*next_names++ : nullptr);
    }
    const std::optional<size_t> offset = shared.OffsetOf(value.constant->bytes());
    return WriteTyped(out, value.name, value.type, offset ? nullptr : &*value.constant, offset);
  };
  const auto values = WriteEach<lsir::Value>(out, graph.values(), write_value);
  const auto nodes = WriteEach<lsir::Node>(out, graph.nodes(), WriteNode);
  const auto outputs = WriteIds(out, graph.outputs());
  std::vector<lsir::State> links;
  for (const auto& [input, output] : state) links.emplace_back(input, output);
  const auto native_file = WriteNativeFile(out, graph.native_file());
  return lsir::CreateGraph(out, kLsirVersion, values, nodes, outputs,
                           links.empty() ? 0 : out.CreateVectorOfStructs(links), native_file);
}
// NOLINTEND(misc-no-recursion)

Bytes Finished(const FlatBufferBuilder& out) {
  const auto* first = reinterpret_cast<const std::byte*>(out.GetBufferPointer());
  return {first, first + out.GetSize()};
}

}  // namespace

Bytes EncodeGraph(const Graph& graph, const SharedBytes& shared) {
  FlatBufferBuilder out;
  lsir::FinishGraphBuffer(out, WriteGraph(out, graph, shared));
  return Finished(out);
}

Bytes EncodeModel(const Model& model) {
  FlatBufferBuilder out;
  lsir::FinishGraphBuffer(out, WriteGraph(out, model.graph(), {}, model.dimensions, model.state));
  return Finished(out);
}

Bytes EncodeTensors(std::span<const Tensor> tensors) {
  FlatBufferBuilder out;
  out.Finish(lsir::CreateTensors(out, WriteEach<lsir::Value>(out, tensors, WriteTensor)));
  return Finished(out);
}

}  // namespace lockstep
