#include "runtime_under_test/converters/tflite/file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime_under_test/converters/tflite/sparsity.h"

namespace lockstep::runtime::tflite {

const Variant kTflite = {.name = "TFLite",
                         .identifier = "TFL3",
                         .version = 3,
                         .lowest_code = Code::ADD,
                         .lowest_type = wire::TensorType::FLOAT32,
                         .highest_type = wire::TensorType::FLOAT8_E5M2,
                         .blockwise_tag = wire::Details::Tflite,
                         .has_circle_fields = false};

const Variant kCircle = {.name = "Circle",
                         .identifier = "CIR0",
                         .version = 0,
                         .lowest_code = Code::ATTENTION,
                         .lowest_type = wire::TensorType::MXINT8,
                         .highest_type = wire::TensorType::BFLOAT16,
                         .blockwise_tag = wire::Details::Circle,
                         .has_circle_fields = true};

namespace {

std::optional<DType> DTypeFor(wire::TensorType type) {
  using enum wire::TensorType;
  using enum DType;
  // clang-format off
  static constexpr auto kDTypes = std::to_array<std::pair<wire::TensorType, DType>>({
      {BOOL, kBool}, {INT4, kI4}, {INT8, kI8}, {INT16, kI16}, {INT32, kI32}, {INT64, kI64},
      {UINT4, kU4}, {CIRCLE_UINT4, kU4}, {UINT8, kU8}, {UINT16, kU16}, {UINT32, kU32},
      {UINT64, kU64}, {FLOAT16, kF16}, {BFLOAT16, kBF16}, {FLOAT32, kF32}, {FLOAT64, kF64},
      {COMPLEX64, kC64}, {COMPLEX128, kC128}, {INT2, kI2}, {FLOAT8_E4M3FN, kF8E4M3FN},
      {FLOAT8_E5M2, kF8E5M2}});
  // clang-format on
  for (const auto& [code, dtype] : kDTypes) {
    if (code == type) return dtype;
  }
  return std::nullopt;
}

// The short field is all that an old file has, and in Circle it may be negative. So the long one
// counts only where it is set.
int32_t NumberOf(const wire::OperatorCode& entry) {
  const int32_t code = std::to_underlying(entry.code());
  if (code > 0) return std::max<int32_t>(code, entry.short_code());
  return entry.short_code() == 0 ? code : entry.short_code();
}

// Converters leave scales on floats, and scales of 0 on integers that are not quantised.
std::optional<Quantization> QuantizationOf(const wire::Tensor& tensor, DType dtype) {
  const wire::Quantization* stored = tensor.quantization();
  if (!stored || !kIntegers.contains(dtype) || File::BlocksOf(tensor)) return std::nullopt;
  Quantization result = {NumbersIn(stored->scale()), NumbersIn(stored->zero_point())};
  if (std::ranges::all_of(result.scales, [](float scale) { return scale == 0; })) {
    return std::nullopt;
  }
  if (result.zero_points.size() <= 1) {
    const int64_t shared = result.zero_points.empty() ? 0 : result.zero_points.front();
    result.zero_points.assign(result.scales.size(), shared);
  }
  if (result.scales.size() > 1) {
    // Old converters gave a depthwise convolution's bias the axis of its weights.
    const bool is_vector = flatbuffers::VectorLength(tensor.shape()) == 1;
    result.axis = is_vector ? 0 : stored->quantized_dimension();
  }
  ValidateType({dtype, IntsIn(tensor.shape()), result});
  return result;
}

template <class Table>
const Table& Required(const Table* options) {
  if (!options) Fail("the file is corrupt: an operator names none of its subgraphs");
  return *options;
}

}  // namespace

Ints SubgraphsOf(const wire::Operator& op, std::optional<Code> code) {
  if (code == Code::STABLEHLO_COMPOSITE) {
    return {Required(op.later_options_as<wire::CompositeOptions>()).decomposition_subgraph_index()};
  }
  if (code == Code::CALL_ONCE) {
    return {Required(op.options_as<wire::CallOnceOptions>()).init_subgraph()};
  }
  if (code == Code::IF) {
    const auto& options = Required(op.options_as<wire::IfOptions>());
    return {options.then_subgraph(), options.else_subgraph()};
  }
  if (code != Code::WHILE) return {};
  const auto& options = Required(op.options_as<wire::WhileOptions>());
  return {options.condition_subgraph(), options.body_subgraph()};
}

File::File(std::span<const std::byte> bytes, const Variant& variant)
    : bytes_(bytes), variant_(variant) {
  constexpr size_t kHeaderSize = 8;
  if (bytes.size() < kHeaderSize) Fail("the {} file is truncated or corrupt", variant.name);
  if (!flatbuffers::BufferHasIdentifier(bytes.data(), variant.identifier)) {
    Fail("it is not a {} file: it lacks the identifier {}", variant.name, variant.identifier);
  }
  // The constants that follow the flatbuffer may take the file past a flatbuffer's limit.
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // A table takes at least four bytes.
  const flatbuffers::Verifier::Options limits = {.max_tables =
                                                     static_cast<flatbuffers::uoffset_t>(size / 4)};
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size, limits);
  if (!wire::VerifyModelBuffer(verifier)) Fail("the {} file is truncated or corrupt", variant.name);
  model_ = wire::GetModel(bytes.data());
  // ONE does not look at the version, and some of its tools write TFLite's.
  if (model_->version() != variant.version && model_->version() != kTflite.version) {
    Fail("the file has version {} of {}'s schema, not {}", model_->version(), variant.name,
         variant.version);
  }
}

const wire::SubGraph& File::Subgraph(int64_t index) const {
  return EntryOf(model_->subgraphs(), index, "subgraph");
}

const wire::OperatorCode& File::CodeEntryOf(const wire::Operator& op) const {
  return EntryOf(model_->operator_codes(), op.opcode_index(), "operator code");
}

std::optional<Code> File::CodeOf(const wire::Operator& op) const {
  const auto code = static_cast<Code>(NumberOf(CodeEntryOf(op)));
  if (code < variant_.lowest_code || *wire::EnumNameBuiltinOperator(code) == '\0') return {};
  return code;
}

std::string File::OperatorName(const wire::Operator& op) const {
  const std::optional<Code> code = CodeOf(op);
  if (!code) return StrFormat("operator code {}", NumberOf(CodeEntryOf(op)));
  if (code != Code::CUSTOM) return wire::EnumNameBuiltinOperator(*code);
  const std::string quoted =
      StrFormat("{:?}", flatbuffers::GetStringView(CodeEntryOf(op).custom_code()));
  return "CUSTOM/" + quoted.substr(1, quoted.size() - 2);
}

bool File::Defines(wire::TensorType type) const {
  return type >= variant_.lowest_type && type <= variant_.highest_type;
}

std::set<std::string> File::UnsupportedStorage(const wire::SubGraph& subgraph) const {
  std::set<std::string> features;
  const bool circle = variant_.has_circle_fields;
  if (circle && subgraph.channels_first()) features.insert("the data format CHANNELS_FIRST");
  if (!circle && flatbuffers::VectorLength(model_->external_buffers()) > 0) {
    features.insert("constants in other files");
  }
  for (size_t i = 0; i < flatbuffers::VectorLength(subgraph.tensors()); ++i) {
    const wire::Tensor& tensor = EntryOf(subgraph.tensors(), i, "tensor");
    if (!Defines(tensor.type())) {
      features.insert(StrFormat("tensor type {:d}", std::to_underlying(tensor.type())));
    } else if (!DTypeFor(tensor.type()) && tensor.type() != wire::TensorType::RESOURCE) {
      features.insert(StrFormat("{} tensors", wire::EnumNameTensorType(tensor.type())));
    }
    if (circle && tensor.compression_type() != 0) features.insert("compressed tensors");
    const wire::Details tag =
        tensor.quantization() ? tensor.quantization()->details_type() : wire::Details::NONE;
    if (tag != wire::Details::NONE && tag != variant_.blockwise_tag) {
      features.insert(StrFormat("quantisation scheme {}", std::to_underlying(tag)));
    }
  }
  return features;
}

const wire::Blockwise* File::BlocksOf(const wire::Tensor& tensor) {
  const wire::Quantization* stored = tensor.quantization();
  if (!stored) return nullptr;
  return stored->details_as_Tflite() ? stored->details_as_Tflite() : stored->details_as_Circle();
}

DeclaredType File::TypeOf(const wire::Tensor& tensor) {
  if (tensor.type() == wire::TensorType::RESOURCE) {
    Fail("unsupported: a resource as an input or an output of a subgraph");
  }
  DeclaredType type = {DTypeFor(tensor.type())};
  type.quantization = QuantizationOf(tensor, *type.dtype);
  Shape shape = IntsIn(tensor.shape_signature());
  if (shape.empty()) shape = IntsIn(tensor.shape());
  // Without has_rank, a scalar looks just like a tensor of unknown rank.
  if (!shape.empty() || tensor.has_rank()) type.shape = std::move(shape);
  return type;
}

std::span<const std::byte> File::DataOf(const wire::Tensor& tensor) const {
  if (tensor.buffer() == 0) return {};
  const wire::Buffer& buffer = EntryOf(model_->buffers(), tensor.buffer(), "buffer");
  if (buffer.offset() <= 1) {
    if (!buffer.data()) return {};
    return std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()));
  }
  if (buffer.offset() > bytes_.size() || buffer.size() > bytes_.size() - buffer.offset()) {
    Fail("the file is truncated or corrupt: the data of {:?} lies past its end", NameOf(tensor));
  }
  return bytes_.subspan(buffer.offset(), buffer.size());
}

std::optional<Tensor> File::ConstantOf(const wire::Tensor& tensor) const {
  const DeclaredType declared = TypeOf(tensor);
  const TensorType type = {*declared.dtype, IntsIn(tensor.shape()), declared.quantization};
  ValidateType(type);
  const std::span<const std::byte> data = DataOf(tensor);
  if (tensor.sparsity()) return Densified(type, *tensor.sparsity(), data);
  if (data.empty() && type.element_count() > 0) return std::nullopt;
  if (std::ssize(data) < type.byte_size()) {
    Fail("the file is corrupt: {:?} is {}, but has {} bytes", NameOf(tensor), type, data.size());
  }
  Tensor constant(type, data.first(type.byte_size()));
  if (type.dtype == DType::kBool) {
    for (uint8_t& flag : constant.As<uint8_t>()) flag = flag == 0 ? 0 : 1;
  }
  return constant;
}

}  // namespace lockstep::runtime::tflite
