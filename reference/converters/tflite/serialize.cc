#include "reference/converters/tflite/serialize.h"

#include <algorithm>
#include <ranges>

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

class FileBuilder {
 public:
  // The constants follow the flatbuffer from `data_start` on, or lie within it.
  FileBuilder(const Variant& variant, Spelling spelling, std::optional<size_t> data_start)
      : variant_(variant), spelling_(spelling), next_offset_(data_start) {}

  Bytes Build(const FlatModel& model, std::span<const Operator> operators) && {
    buffers_.push_back(wire::CreateBuffer(builder_));
    std::vector<flatbuffers::Offset<wire::Tensor>> tensors;
    tensors.reserve(model.tensors.size());
    for (const FlatTensor& tensor : model.tensors) tensors.push_back(AddTensor(tensor));
    std::vector<flatbuffers::Offset<wire::Operator>> tables;
    tables.reserve(model.operators.size());
    for (const auto& [flat, op] : std::views::zip(model.operators, operators)) {
      tables.push_back(AddOperator(model, flat, op));
    }
    const std::vector subgraphs = {wire::CreateSubGraphDirect(builder_, &tensors, &model.inputs,
                                                              &model.outputs, &tables, "main")};
    builder_.Finish(wire::CreateModelDirect(builder_, variant_.version, &code_tables_, &subgraphs,
                                            "Lockstep", &buffers_),
                    variant_.identifier);
    return {std::from_range,
            std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize()))};
  }

 private:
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

  flatbuffers::Offset<wire::Tensor> AddTensor(const FlatTensor& tensor) {
    const auto& [dtype, sizes, quantization] = tensor.type;
    flatbuffers::Offset<wire::Quantization> parameters;
    if (quantization) {
      parameters = wire::CreateQuantizationDirect(
          builder_, &quantization->scales, &quantization->zero_points, /*details_type=*/0,
          static_cast<int32_t>(quantization->axis.value_or(0)));
    }
    const std::vector<int32_t> shape(sizes.begin(), sizes.end());
    std::vector<int32_t> signature = shape;
    const bool is_open =
        spelling_.contains(Respelling::kOpenShapes) && !tensor.constant && !shape.empty();
    if (is_open) signature.front() = -1;
    const uint32_t buffer = tensor.constant ? AddBuffer(DataOf(tensor)) : 0;
    return wire::CreateTensorDirect(builder_, &shape, variant_.TypeFor(dtype), buffer,
                                    tensor.name.c_str(), parameters, /*is_variable=*/false,
                                    /*sparsity=*/{}, is_open ? &signature : nullptr,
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
                                                  const Operator& op) {
    std::vector<const TensorType*> types;
    for (TensorIndex index : flat.inputs) {
      if (index != kNoTensor) types.push_back(&model.tensors[index].type);
    }
    const uint32_t code =
        CodeIndex(op.code, std::max(op.least_version, VersionFor(op.code, types)));
    const auto options = op.options.build ? op.options.build(builder_) : 0;
    return wire::CreateOperatorDirect(builder_, code, &flat.inputs, &flat.outputs, op.options.tag,
                                      options);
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

// One for each of the model's operators. A transpose's permutation becomes its second input.
std::vector<Operator> DetailsInOrder(FlatModel& model, std::span<const Operator> operators) {
  std::vector<Operator> details;
  for (FlatOperator& flat : model.operators) {
    details.push_back(flat.detail ? operators[*flat.detail] : Operator{Code::TRANSPOSE});
    if (flat.detail) continue;
    const Tensor permutation = IntegerTensor(flat.permutation, DType::kI32);
    flat.inputs.push_back(static_cast<TensorIndex>(model.tensors.size()));
    model.tensors.push_back({permutation.type(), permutation,
                             model.tensors[flat.outputs.front()].name + "/permutation"});
  }
  return details;
}

}  // namespace

WrittenModel Serialize(FlatModel model, std::span<const Operator> operators, const Variant& variant,
                       Spelling spelling) {
  const std::vector<Operator> details = DetailsInOrder(model, operators);
  WrittenModel written = {.applied = spelling};
  for (const Operator& op : details) {
    written.operators.emplace_back(wire::EnumNameBuiltinOperator(op.code));
  }
  const auto build = [&](std::optional<size_t> data_start) {
    return FileBuilder(variant, spelling, data_start).Build(model, details);
  };
  size_t data_size = 0;
  for (const FlatTensor& tensor : model.tensors) data_size += DataOf(tensor).size();
  if (data_size <= kMostInlineBytes && !spelling.contains(Respelling::kOtherStorage)) {
    written.bytes = build(std::nullopt);
    return written;
  }
  // The flatbuffer's size does not depend on the offsets in it, so a first build measures it.
  written.bytes = build(Aligned(build(kAlignment).size()));
  for (const FlatTensor& tensor : model.tensors) {
    if (DataOf(tensor).empty()) continue;
    written.bytes.resize(Aligned(written.bytes.size()));
    written.bytes.append_range(DataOf(tensor));
  }
  return written;
}

}  // namespace lockstep::tflite
