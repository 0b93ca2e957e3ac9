#include "reference/converters/tflite/serialize.h"

#include <algorithm>
#include <ranges>

#include "reference/converters/common/constants.h"

namespace lockstep::tflite {
namespace {

// Runtimes use constants where they lie, with vector loads.
constexpr size_t kAlignment = 16;
// A flatbuffer ends at 2 GiB, and constants beyond this much would leave the rest too little.
constexpr size_t kMostInlineBytes = size_t{3} << 29;

size_t Aligned(size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }

std::span<const std::byte> DataOf(const Listing::Entry& entry) {
  return entry.constant ? entry.constant->bytes() : std::span<const std::byte>();
}

class FileBuilder {
 public:
  // The constants follow the flatbuffer from `data_start` on, or lie within it.
  FileBuilder(const Variant& variant, Spelling spelling, std::optional<size_t> data_start)
      : variant_(variant), spelling_(spelling), next_offset_(data_start) {}

  Bytes Build(const Listing& listing, std::span<const Operator> operators) && {
    buffers_.push_back(wire::CreateBuffer(builder_));
    std::vector<flatbuffers::Offset<wire::Tensor>> tensors;
    tensors.reserve(listing.tensors.size());
    for (const Listing::Entry& entry : listing.tensors) tensors.push_back(AddTensor(entry));
    std::vector<flatbuffers::Offset<wire::Operator>> steps;
    steps.reserve(listing.steps.size());
    for (const auto& [step, op] : std::views::zip(listing.steps, operators)) {
      steps.push_back(AddOperator(listing, step, op));
    }
    const std::vector subgraphs = {wire::CreateSubGraphDirect(builder_, &tensors, &listing.inputs,
                                                              &listing.outputs, &steps, "main")};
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

  flatbuffers::Offset<wire::Tensor> AddTensor(const Listing::Entry& entry) {
    const auto& [dtype, sizes, quantization] = entry.type;
    flatbuffers::Offset<wire::Quantization> parameters;
    if (quantization) {
      parameters = wire::CreateQuantizationDirect(
          builder_, &quantization->scales, &quantization->zero_points, /*details_type=*/0,
          static_cast<int32_t>(quantization->axis.value_or(0)));
    }
    const std::vector<int32_t> shape(sizes.begin(), sizes.end());
    std::vector<int32_t> signature = shape;
    const bool is_open =
        spelling_.contains(Respelling::kOpenShapes) && !entry.constant && !shape.empty();
    if (is_open) signature.front() = -1;
    const uint32_t buffer = entry.constant ? AddBuffer(DataOf(entry)) : 0;
    return wire::CreateTensorDirect(builder_, &shape, variant_.TypeFor(dtype), buffer,
                                    entry.name.c_str(), parameters, /*is_variable=*/false,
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

  flatbuffers::Offset<wire::Operator> AddOperator(const Listing& listing, const Listing::Step& step,
                                                  const Operator& op) {
    std::vector<const TensorType*> types;
    for (TensorIndex index : step.inputs) {
      if (index != kNoTensor) types.push_back(&listing.tensors[index].type);
    }
    const uint32_t code =
        CodeIndex(op.code, std::max(op.least_version, VersionFor(op.code, types)));
    const auto options = op.options.build ? op.options.build(builder_) : 0;
    return wire::CreateOperatorDirect(builder_, code, &step.inputs, &step.outputs, op.options.tag,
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

// One for each step. A transpose's permutation becomes its second input.
std::vector<Operator> OperatorsOfSteps(Listing& listing, std::span<const Operator> operators) {
  std::vector<Operator> by_step;
  for (Listing::Step& step : listing.steps) {
    by_step.push_back(step.detail ? operators[*step.detail] : Operator{Code::TRANSPOSE});
    if (step.detail) continue;
    const Tensor permutation = IntegerTensor(step.permutation, DType::kI32);
    step.inputs.push_back(static_cast<TensorIndex>(listing.tensors.size()));
    listing.tensors.push_back({permutation.type(), permutation,
                               listing.tensors[step.outputs.front()].name + "/permutation"});
  }
  return by_step;
}

}  // namespace

WrittenModel Serialize(Listing listing, std::span<const Operator> operators, const Variant& variant,
                       Spelling spelling) {
  const std::vector<Operator> by_step = OperatorsOfSteps(listing, operators);
  WrittenModel written;
  for (const Operator& op : by_step) {
    written.operators.emplace_back(wire::EnumNameBuiltinOperator(op.code));
  }
  const auto build = [&](std::optional<size_t> data_start) {
    return FileBuilder(variant, spelling, data_start).Build(listing, by_step);
  };
  size_t data_size = 0;
  for (const Listing::Entry& entry : listing.tensors) data_size += DataOf(entry).size();
  if (data_size <= kMostInlineBytes && !spelling.contains(Respelling::kOtherStorage)) {
    written.bytes = build(std::nullopt);
    return written;
  }
  // The flatbuffer is as long whatever offsets it holds, so a trial finds where it ends.
  written.bytes = build(Aligned(build(kAlignment).size()));
  for (const Listing::Entry& entry : listing.tensors) {
    if (DataOf(entry).empty()) continue;
    written.bytes.resize(Aligned(written.bytes.size()));
    written.bytes.append_range(DataOf(entry));
  }
  return written;
}

}  // namespace lockstep::tflite
