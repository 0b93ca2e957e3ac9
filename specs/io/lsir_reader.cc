#include <algorithm>
#include <utility>

#include "lsir_generated.h"
#include "specs/io/lsir.h"
#include "specs/ir/graph_text.h"
#include "specs/ir/regions.h"
#include "specs/types/limits.h"

namespace lockstep {
namespace {

template <class Root>
const Root& Verified(std::span<const std::byte> bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  // A table takes at least four bytes. The default would refuse a graph within our own limits.
  const flatbuffers::Verifier::Options limits = {
      .max_tables = static_cast<flatbuffers::uoffset_t>(bytes.size() / 4)};
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !flatbuffers::Verifier(data, bytes.size(), limits).VerifyBuffer<Root>(nullptr)) {
    Fail("the data is truncated or corrupt");
  }
  return *flatbuffers::GetRoot<Root>(data);
}

// The verifier does not check that 8-byte elements are aligned, so they are copied as bytes.
template <class T>
std::vector<T> ReadList(const flatbuffers::Vector<T>* list) {
  if (!list) return {};
  std::vector<T> items(list->size());
  std::copy_n(list->Data(), items.size() * sizeof(T), reinterpret_cast<uint8_t*>(items.data()));
  return items;
}

std::vector<ValueId> ReadIds(const flatbuffers::Vector<uint32_t>& ids) {
  return {ids.begin(), ids.end()};
}

std::optional<Quantization> ReadQuantization(const lsir::Quantization* stored) {
  if (!stored) return std::nullopt;
  return Quantization{ReadList(stored->scales()), ReadList(stored->zero_points()), stored->axis()};
}

TensorType ReadType(const lsir::Value& value) {
  return {ParseDType(value.dtype()->string_view()), ReadList(value.shape()),
          ReadQuantization(value.quantization())};
}

Tensor ReadTensor(const lsir::Value& value) {
  if (!value.data()) Fail("a tensor has no data");
  return {ReadType(value), std::as_bytes(std::span(value.data()->data(), value.data()->size()))};
}

TensorTypes ReadTypes(const lsir::Attribute& stored) {
  TensorTypes types;
  if (!stored.types()) return types;
  for (const lsir::Value* value : *stored.types()) types.push_back(ReadType(*value));
  return types;
}

// NOLINTBEGIN(misc-no-recursion): the verifier bounds the depth of tables.
Graph ReadGraph(const lsir::Graph& file, const SharedBytes& shared);

Region ReadRegion(const lsir::Attribute& stored) {
  if (!stored.region()) Fail("a region has no graph");
  return AsRegion(ReadGraph(*stored.region(), {}));
}

AttributeValue ReadAttributeValue(Attr attr, const lsir::Attribute& stored) {
  const std::string_view text = flatbuffers::GetStringView(stored.text());
  // clang-format off
  switch (SpecOf(attr).kind) {
    case AttributeKind::kFlag: return stored.integer() != 0;
    case AttributeKind::kInt: return stored.integer();
    case AttributeKind::kReal: return stored.real().value_or(0);
    case AttributeKind::kInts: return ReadList(stored.integers());
    case AttributeKind::kDType: return ParseDType(text);
    case AttributeKind::kChoice: return ParseChoice(attr, text);
    case AttributeKind::kQuantization: return ReadQuantization(stored.quantization());
    case AttributeKind::kText: return std::string(text);
    case AttributeKind::kRegion: return ReadRegion(stored);
    case AttributeKind::kTypes: return ReadTypes(stored);
  }
  // clang-format on
  std::unreachable();
}

Tensor SharedTensor(const lsir::Value& value, const SharedBytes& shared) {
  TensorType type = ReadType(value);
  ValidateType(type);
  const uint64_t offset = *value.shared_offset();
  if (!shared.owner || offset > shared.view.size() ||
      type.byte_size() > shared.view.size() - offset) {
    Fail("its data is not in the file");
  }
  SharedBytes bytes = shared.Part(offset, type.byte_size());
  return Tensor::Sharing(std::move(type), std::move(bytes));
}

void AddLeaf(GraphBuilder& builder, const lsir::Value& value, const SharedBytes& shared) {
  std::string name = flatbuffers::GetString(value.name());
  try {
    if (value.shared_offset()) {
      builder.AddConstant(SharedTensor(value, shared), std::move(name));
    } else if (value.data()) {
      builder.AddConstant(ReadTensor(value), std::move(name));
    } else {
      builder.AddInput(ReadType(value), std::move(name));
    }
  } catch (const Error& error) {
    Fail("value %{}: {}", builder.graph().values().size(), error.what());
  }
}

// Adds the node, and holds the results that the file declares to the inferred ones.
void AddNode(GraphBuilder& builder, const lsir::Node& stored, const lsir::Graph& file) {
  Attributes attributes;
  for (const lsir::Attribute* attribute : *stored.attributes()) {
    const Attr attr = ParseAttr(attribute->name()->string_view());
    attributes.Set(attr, ReadAttributeValue(attr, *attribute));
  }
  const std::vector<ValueId> results =
      builder.AddNode(ParseOp(stored.op()->string_view()), ReadIds(*stored.operands()),
                      std::move(attributes), flatbuffers::GetString(stored.name()));
  const Graph& graph = builder.graph();
  const auto label = [&] { return NodeLabel(graph.nodes().back(), graph.nodes().size() - 1); };
  if (results != ReadIds(*stored.results()) || results.back() >= file.values()->size()) {
    Fail("{}: its results should be the values {}", label(), results);
  }
  for (ValueId id : results) {
    const lsir::Value& declared = *file.values()->Get(static_cast<uint32_t>(id));
    if (ReadType(declared) != graph.TypeOf(id)) {
      Fail("{}: the file declares {}, but the result is {}", label(), ReadType(declared),
           graph.TypeOf(id));
    }
    builder.NameValue(id, flatbuffers::GetString(declared.name()));
  }
}

NativeFile ReadNativeFile(const lsir::NativeFile& stored) {
  const auto bytes = std::as_bytes(std::span(stored.data()->data(), stored.data()->size()));
  NativeFile file = {stored.format()->str(), {bytes.begin(), bytes.end()}, stored.op()->str()};
  for (const flatbuffers::String* tag : *stored.tags()) file.tags.push_back(tag->str());
  file.text = stored.text()->str();
  return file;
}

Graph ReadGraph(const lsir::Graph& file, const SharedBytes& shared) {
  CheckNodeCount(file.nodes()->size());
  GraphBuilder builder;
  const auto add_leaves_before = [&](uint32_t end) {
    end = std::min(end, file.values()->size());
    for (auto id = static_cast<uint32_t>(builder.graph().values().size()); id < end; ++id) {
      AddLeaf(builder, *file.values()->Get(id), shared);
    }
  };
  for (const lsir::Node* node : *file.nodes()) {
    if (!node->results()->empty()) add_leaves_before(node->results()->Get(0));
    AddNode(builder, *node, file);
  }
  add_leaves_before(file.values()->size());
  Graph graph = std::move(builder).Build(ReadIds(*file.outputs()));
  if (file.native_file() == nullptr) return graph;
  return graph.WithNativeFile(ReadNativeFile(*file.native_file()));
}
// NOLINTEND(misc-no-recursion)

const lsir::Graph& RootOf(std::span<const std::byte> bytes) {
  constexpr size_t kHeaderSize = 8;
  if (bytes.size() < kHeaderSize) Fail("the data is truncated: it has {} bytes", bytes.size());
  if (!lsir::GraphBufferHasIdentifier(bytes.data())) Fail("not a .lsir file: no LSIR identifier");
  const auto& file = Verified<lsir::Graph>(bytes);
  if (file.format_version() == 0 || file.format_version() > kLsirVersion) {
    Fail("the format version is {}, and this release reads 1 to {}", file.format_version(),
         kLsirVersion);
  }
  return file;
}

DimensionNames ReadDimensions(const lsir::Graph& file, const Graph& graph) {
  DimensionNames names;
  bool any = false;
  for (ValueId id : graph.inputs()) {
    std::vector<std::string>& of_input = names.emplace_back(graph.TypeOf(id).rank());
    const auto* stored = file.values()->Get(static_cast<uint32_t>(id))->dimensions();
    if (!stored) continue;
    if (stored->size() != of_input.size()) Fail("value %{} names other axes than it has", id);
    std::ranges::transform(*stored, of_input.begin(), &flatbuffers::String::str);
    any = true;
  }
  return any ? names : DimensionNames();
}

}  // namespace

Graph DecodeGraph(std::span<const std::byte> bytes, const SharedBytes& shared) {
  return ReadGraph(RootOf(bytes), shared);
}

Model DecodeModel(std::span<const std::byte> bytes) {
  const lsir::Graph& file = RootOf(bytes);
  Model model = ReadGraph(file, {});
  const Graph& graph = model.graph();
  model.dimensions = ReadDimensions(file, graph);
  for (uint32_t k = 0; k < flatbuffers::VectorLength(file.state()); ++k) {
    const State state = {file.state()->Get(k)->input(), file.state()->Get(k)->output()};
    if (state.input >= graph.inputs().size() || state.output >= graph.outputs().size()) {
      Fail("its state is input {} and output {}, which it lacks", state.input, state.output);
    }
    model.state.push_back(state);
  }
  return model;
}

std::vector<Tensor> DecodeTensors(std::span<const std::byte> bytes) {
  std::vector<Tensor> tensors;
  for (const lsir::Value* value : *Verified<lsir::Tensors>(bytes).values()) {
    tensors.push_back(ReadTensor(*value));
  }
  return tensors;
}

}  // namespace lockstep
