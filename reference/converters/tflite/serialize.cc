#include "reference/converters/tflite/serialize.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "reference/converters/common/constants.h"

namespace lockstep::tflite {
namespace {

// Runtimes read constants in place, with vector loads.
constexpr size_t kAlignment = 16;
// A flatbuffer holds at most 2 GiB. If the constants take more than this, they are stored after it.
constexpr size_t kMostInlineBytes = size_t{3} << 29;

size_t Aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

std::span<const std::byte> DataOf(const FlatTensor& tensor) {
  return tensor.constant ? tensor.constant->bytes() : std::span<const std::byte>();
}

// Where a sparse tensor's stored values lie along its last axis.
struct SparseRows {
  std::vector<int32_t> segments = {0};
  std::vector<int32_t> indices;
};

// A subgraph with all the tensors that the file has, and an Operator for each of its operators.
struct StoredSubgraph : Subgraph {
  std::map<TensorIndex, SparseRows> sparse;
  // For weights: the tensor of their scales, and the size of their blocks.
  std::map<TensorIndex, std::pair<TensorIndex, int32_t>> blocks;
  std::set<TensorIndex> variables;
  std::set<TensorIndex> resources;
  // For each operator: the index of the first subgraph that it calls.
  std::vector<int32_t> first_called;
  bool is_decomposition = false;
};

// Leaves only the stored values in the constant. The first is always one, so that there is a
// buffer.
SparseRows Compress(FlatTensor& tensor) {
  const size_t width = BitsOf(tensor.type.dtype) / 8;
  SparseRows rows;
  Bytes stored;
  for (auto row : DataOf(tensor) | std::views::chunk(width * tensor.type.shape.back())) {
    for (auto [column, value] : row | std::views::chunk(width) | std::views::enumerate) {
      if (!stored.empty() && std::ranges::count(value, std::byte{0}) == std::ssize(value)) continue;
      rows.indices.push_back(static_cast<int32_t>(column));
      stored.append_range(value);
    }
    rows.segments.push_back(static_cast<int32_t>(rows.indices.size()));
  }
  tensor.constant = Tensor({tensor.type.dtype, {std::ssize(rows.indices)}}, stored);
  return rows;
}

StoredSubgraph Stored(Subgraph given) {
  StoredSubgraph stored = {{std::move(given.model)}};
  std::vector<FlatTensor>& tensors = stored.model.tensors;
  const auto add = [&](const Tensor& constant, TensorIndex owner, std::string_view role) {
    tensors.push_back({constant.type(), constant, StrFormat("{}/{}", tensors[owner].name, role)});
    return static_cast<TensorIndex>(tensors.size() - 1);
  };
  for (FlatOperator& flat : stored.model.operators) {
    const Operator& op = stored.operators.emplace_back(flat.detail ? given.operators[*flat.detail]
                                                                   : Operator{Code::TRANSPOSE});
    if (!flat.detail) {
      flat.inputs.push_back(
          add(IntegerTensor(flat.permutation, DType::kI32), flat.outputs.front(), "permutation"));
    }
    if (op.blocks) {
      stored.blocks[flat.inputs[1]] = {add(op.blocks->scales, flat.inputs[1], "scales"),
                                       op.blocks->size};
    }
    for (size_t position : op.variables) stored.variables.insert(flat.inputs[position]);
    if (op.code == Code::VAR_HANDLE) stored.resources.insert(flat.outputs.front());
    if (op.code == Code::DENSIFY) stored.sparse[flat.inputs[0]] = Compress(tensors[flat.inputs[0]]);
  }
  return stored;
}

Options OptionsFor(const Operator& op, int32_t called) {
  if (op.code == Code::IF) return OptionsOf(wire::CreateIfOptions, called, called + 1);
  if (op.code == Code::WHILE) return OptionsOf(wire::CreateWhileOptions, called, called + 1);
  return op.code == Code::CALL_ONCE ? OptionsOf(wire::CreateCallOnceOptions, called) : op.options;
}

class FileBuilder {
 public:
  // The constants follow the flatbuffer from `data_start` on, or lie within it.
  FileBuilder(const Variant& variant, Spelling spelling, std::optional<size_t> data_start)
      : variant_(variant), spelling_(spelling), next_offset_(data_start) {}

  // The first is the main one.
  Bytes Build(std::span<const StoredSubgraph> stored) && {
    buffers_.push_back(wire::CreateBuffer(builder_));
    std::vector<flatbuffers::Offset<wire::SubGraph>> subgraphs;
    for (const StoredSubgraph& subgraph : stored) {
      subgraphs.push_back(AddSubgraph(
          subgraph, subgraphs.empty() ? "main" : StrFormat("subgraph_{}", subgraphs.size())));
    }
    builder_.Finish(wire::CreateModelDirect(builder_, variant_.version, &code_tables_, &subgraphs,
                                            "Lockstep", &buffers_),
                    variant_.identifier);
    return {std::from_range,
            std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()))};
  }

 private:
  flatbuffers::Offset<wire::SubGraph> AddSubgraph(const StoredSubgraph& subgraph,
                                                  const std::string& name) {
    const FlatModel& model = subgraph.model;
    std::vector<flatbuffers::Offset<wire::Tensor>> tensors;
    tensors.reserve(model.tensors.size());
    for (TensorIndex i = 0; i < std::ssize(model.tensors); ++i)
      tensors.push_back(AddTensor(subgraph, i));
    std::vector<flatbuffers::Offset<wire::Operator>> tables;
    tables.reserve(model.operators.size());
    for (const auto& [flat, op, called] :
         std::views::zip(model.operators, subgraph.operators, subgraph.first_called)) {
      tables.push_back(AddOperator(model, flat, op, called));
    }
    return wire::CreateSubGraphDirect(builder_, &tensors, &model.inputs, &model.outputs, &tables,
                                      name.c_str());
  }

  flatbuffers::Offset<wire::Sparsity> AddSparsity(const Shape& shape, const SparseRows& rows) {
    std::vector<flatbuffers::Offset<wire::SparseLevel>> levels;
    for (int64_t size : std::span(shape).first(shape.size() - 1)) {
      levels.push_back(wire::CreateSparseLevel(builder_, false, static_cast<int32_t>(size)));
    }
    const auto segments = wire::CreateInt32ListDirect(builder_, &rows.segments).Union();
    const auto indices = wire::CreateInt32ListDirect(builder_, &rows.indices).Union();
    levels.push_back(wire::CreateSparseLevel(builder_, true, 0, wire::IndexList::Int32List,
                                             segments, wire::IndexList::Int32List, indices));
    const std::vector<int32_t> order(std::from_range,
                                     std::views::iota(0, static_cast<int32_t>(shape.size())));
    return wire::CreateSparsityDirect(builder_, &order, nullptr, &levels);
  }

  flatbuffers::Offset<void> AddComposite(const Composite& composite, int32_t decomposition) {
    flexbuffers::Builder attributes;
    attributes.Map([&] {
      for (const auto& [name, value] : composite.attributes) attributes.Float(name.c_str(), value);
    });
    attributes.Finish();
    return wire::CreateCompositeOptionsDirect(builder_, composite.name.c_str(), decomposition,
                                              &attributes.GetBuffer())
        .Union();
  }

  // An empty constant has a buffer too, which is how some runtimes tell that it is one.
  uint32_t AddBuffer(std::span<const std::byte> data) {
    if (next_offset_ && !data.empty()) {
      buffers_.push_back(wire::CreateBuffer(builder_, {}, *next_offset_, data.size()));
      *next_offset_ += Aligned(data.size());
    } else {
      builder_.ForceVectorAlignment(data.size(), 1, kAlignment);
      const auto bytes =
          builder_.CreateVector(reinterpret_cast<const uint8_t*>(data.data()), data.size());
      buffers_.push_back(wire::CreateBuffer(builder_, bytes));
    }
    return static_cast<uint32_t>(buffers_.size() - 1);
  }

  flatbuffers::Offset<wire::Tensor> AddTensor(const StoredSubgraph& subgraph, TensorIndex index) {
    const FlatTensor& tensor = subgraph.model.tensors[index];
    const auto& [dtype, sizes, quantization] = tensor.type;
    flatbuffers::Offset<wire::Quantization> parameters;
    if (quantization) {
      parameters = wire::CreateQuantizationDirect(
          builder_, &quantization->scales, &quantization->zero_points, wire::Details::NONE, {},
          static_cast<int32_t>(quantization->axis.value_or(0)));
    }
    if (subgraph.blocks.contains(index)) {
      const auto [scales, size] = subgraph.blocks.at(index);
      parameters = wire::CreateQuantization(
          builder_, {}, {}, variant_.blockwise_tag,
          wire::CreateBlockwise(builder_, scales, kNoTensor, size).Union());
    }
    const auto sparsity =
        subgraph.sparse.contains(index) ? AddSparsity(sizes, subgraph.sparse.at(index)) : 0;
    const std::vector<int32_t> shape(sizes.begin(), sizes.end());
    std::vector<int32_t> signature = shape;
    if (spelling_.contains(Respelling::kOpenShapes) && !tensor.constant && !shape.empty()) {
      signature.front() = -1;
    }
    for (auto [size, is_open] : std::views::zip(signature, tensor.open)) size = is_open ? -1 : size;
    const bool is_variable = subgraph.variables.contains(index);
    if (is_variable && std::ranges::contains(tensor.open, true)) {
      throw ExportError("a recurrent layer's state has a fixed size");
    }
    const wire::TensorType type =
        subgraph.resources.contains(index) ? wire::TensorType::RESOURCE : variant_.TypeFor(dtype);
    const uint32_t buffer = tensor.constant ? AddBuffer(DataOf(tensor)) : 0;
    return wire::CreateTensorDirect(builder_, &shape, type, buffer, tensor.name.c_str(), parameters,
                                    is_variable, sparsity,
                                    signature != shape && !is_variable ? &signature : nullptr,
                                    /*has_rank=*/!spelling_.contains(Respelling::kOlderVersion));
  }

  uint32_t CodeIndex(Code code, int32_t version) {
    const size_t index = std::ranges::find(codes_, std::pair(code, version)) - codes_.begin();
    if (index == codes_.size()) {
      const Code short_code = std::min(code, Code::PLACEHOLDER_FOR_GREATER_OP_CODES);
      const bool short_only = short_code == code && spelling_.contains(Respelling::kOlderVersion);
      codes_.emplace_back(code, version);
      code_tables_.push_back(wire::CreateOperatorCode(builder_, static_cast<int8_t>(short_code), {},
                                                      version, short_only ? Code::ADD : code));
    }
    return static_cast<uint32_t>(index);
  }

  flatbuffers::Offset<wire::Operator> AddOperator(const FlatModel& model, const FlatOperator& flat,
                                                  const Operator& op, int32_t called) {
    std::vector<const TensorType*> types;
    for (TensorIndex index : flat.inputs) {
      if (index != kNoTensor) types.push_back(&model.tensors[index].type);
    }
    const uint32_t code = CodeIndex(
        op.code, std::max(op.least_version, types.empty() ? 1 : VersionFor(op.code, types)));
    const auto [tag, build] = OptionsFor(op, called);
    const auto options = build ? build(builder_) : 0;
    return wire::CreateOperatorDirect(
        builder_, code, &flat.inputs, &flat.outputs, tag, options, {}, {},
        op.composite ? wire::LaterOptions::CompositeOptions : wire::LaterOptions::NONE,
        op.composite ? AddComposite(*op.composite, called) : 0);
  }

  const Variant& variant_;
  Spelling spelling_;
  std::optional<size_t> next_offset_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<flatbuffers::Offset<wire::Buffer>> buffers_;
  // With their versions.
  std::vector<std::pair<Code, int32_t>> codes_;
  std::vector<flatbuffers::Offset<wire::OperatorCode>> code_tables_;
};

}  // namespace

TensorIndex Subgraph::AddTensor(FlatTensor tensor) {
  const auto index = static_cast<TensorIndex>(model.tensors.size());
  tensor.name = StrFormat("added_{}", index);
  model.tensors.push_back(std::move(tensor));
  return index;
}

void Subgraph::Insert(size_t position, Operator op, Tensors inputs, Tensors outputs) {
  model.operators.insert(model.operators.begin() + static_cast<std::ptrdiff_t>(position),
                         {operators.size(), std::move(inputs), std::move(outputs)});
  operators.push_back(std::move(op));
}

WrittenModel Serialize(Subgraph main, const Variant& variant, Spelling spelling) {
  std::vector<StoredSubgraph> subgraphs;
  subgraphs.push_back(Stored(std::move(main)));
  WrittenModel written = {.applied = spelling};
  for (size_t index = 0; index < subgraphs.size(); ++index) {
    for (const Operator& op : std::vector(subgraphs[index].operators)) {
      if (!subgraphs[index].is_decomposition) {
        written.operators.emplace_back(op.composite ? op.composite->name
                                                    : wire::EnumNameBuiltinOperator(op.code));
      }
      subgraphs[index].first_called.push_back(static_cast<int32_t>(subgraphs.size()));
      for (const Subgraph& called : op.subgraphs) {
        subgraphs.emplace_back(Stored(called)).is_decomposition = op.composite.has_value();
      }
    }
  }
  auto tensors = subgraphs | std::views::transform(&Subgraph::model) |
                 std::views::transform(&FlatModel::tensors) | std::views::join;
  const auto build = [&](std::optional<size_t> data_start) {
    return FileBuilder(variant, spelling, data_start).Build(subgraphs);
  };
  size_t data_size = 0;
  for (const FlatTensor& tensor : tensors) data_size += DataOf(tensor).size();
  if (data_size <= kMostInlineBytes && !spelling.contains(Respelling::kOtherStorage)) {
    written.bytes = build(std::nullopt);
    return written;
  }
  // The flatbuffer's size does not depend on the offsets in it, so a first build measures it.
  written.bytes = build(Aligned(build(kAlignment).size()));
  for (const FlatTensor& tensor : tensors) {
    if (DataOf(tensor).empty()) continue;
    written.bytes.resize(Aligned(written.bytes.size()));
    written.bytes.append_range(DataOf(tensor));
  }
  return written;
}

}  // namespace lockstep::tflite
