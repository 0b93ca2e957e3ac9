#include "runtime_under_test/converters/mslite/tensors.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/converters/mslite/compression.h"

namespace lockstep::runtime::mslite {
namespace {

// From TypeId::Bool on. The generic integers and the generic float have 32 bits.
constexpr std::array kDTypesById = {DType::kBool, DType::kI32, DType::kI8,  DType::kI16,
                                    DType::kI32,  DType::kI64, DType::kU32, DType::kU8,
                                    DType::kU16,  DType::kU32, DType::kU64, DType::kF32,
                                    DType::kF16,  DType::kF32, DType::kF64};

bool IsDType(int64_t type_id) {
  return type_id >= std::to_underlying(msl::TypeId::Bool) &&
         type_id <= std::to_underlying(msl::TypeId::Float64);
}

DType StoredDType(const msl::Tensor& tensor) {
  return DTypeOfId(std::to_underlying(tensor.data_type()));
}

Shape StoredShape(const msl::Tensor& tensor) { return {std::from_range, ListOf(tensor.dims())}; }

// Converters leave a blank entry on tensors of every type, and may not mark a real one as inited.
bool HasParameters(const msl::Tensor& tensor, DTypeSet dtypes) {
  const DType dtype = StoredDType(tensor);
  if (flatbuffers::VectorLength(tensor.quant_params()) == 0 || !dtypes.contains(dtype))
    return false;
  const msl::QuantParam& first = *tensor.quant_params()->Get(0);
  return dtype == DType::kI8 || first.inited() || first.scale() != 1;
}

Quantization ParametersOf(const msl::Tensor& tensor) {
  Quantization quantization;
  for (const msl::QuantParam* channel : *tensor.quant_params()) {
    quantization.scales.push_back(static_cast<float>(channel->scale()));
    quantization.zero_points.push_back(channel->zero_point());
  }
  return quantization;
}

// Whether the parameters say more than a Quantization can.
bool NeedsFloats(const msl::Tensor& tensor, const TensorType& type) {
  const int64_t limit = int64_t{1} << (BitsOf(type.dtype) - 1);
  return std::ranges::any_of(*tensor.quant_params(), [&](const msl::QuantParam* channel) {
    const bool corrected = channel->variance_correction() != 1 || channel->mean_correction() != 0;
    return (corrected && type.quantization->axis) || static_cast<float>(channel->scale()) == 0 ||
           channel->zero_point() < -limit || channel->zero_point() >= limit;
  });
}

Tensor CorrectedWeights(const msl::Tensor& tensor, const Tensor& stored,
                        std::optional<int64_t> axis) {
  const int64_t run = ElementCount(std::span(stored.shape()).subspan(axis ? *axis + 1 : 0));
  const auto& channels = *tensor.quant_params();
  Tensor weights({DType::kF32, stored.shape()});
  for (auto [i, weight] : std::views::enumerate(weights.As<float>())) {
    const msl::QuantParam& channel = *channels[static_cast<uint32_t>(i / run % channels.size())];
    const double q =
        stored.dtype() == DType::kI8 ? stored.As<int8_t>()[i] : stored.As<int16_t>()[i];
    double real = (q - channel.zero_point()) * channel.scale();
    if (axis) {
      // The loader ignores a correction that it finds implausible.
      const float variance = channel.variance_correction();
      real = real * (variance < 0 || variance > 10 ? 1 : variance) + channel.mean_correction();
    }
    weight = static_cast<float>(real);
  }
  return weights;
}

Tensor ClusteredWeights(const Tensor& stored, const std::vector<float>& centres) {
  Tensor weights({DType::kF32, stored.shape()});
  for (auto [weight, code] : std::views::zip(weights.As<float>(), stored.As<int8_t>())) {
    const size_t index = code + 128;
    if (index >= centres.size()) Fail("a weight is in cluster {} of {}", index, centres.size());
    weight = centres[index];
  }
  return weights;
}

}  // namespace

DType DTypeOfId(int64_t type_id) {
  if (!IsDType(type_id)) Fail("the data type {} is not supported", type_id);
  return kDTypesById[type_id - std::to_underlying(msl::TypeId::Bool)];
}

std::string NameOf(const msl::Tensor& tensor) { return flatbuffers::GetString(tensor.name()); }

// An empty constant has no data, and old files give their inputs the node type of a constant.
bool HoldsConstant(const msl::Tensor& tensor) {
  return flatbuffers::VectorLength(tensor.data()) > 0 ||
         (tensor.node_type() == msl::NodeType::Constant &&
          std::ranges::contains(flatbuffers::make_span(tensor.dims()), 0));
}

std::optional<std::string> UnsupportedFeature(const msl::Tensor& tensor) {
  const msl::TypeId id = tensor.data_type();
  if (id != msl::TypeId::Unknown && !IsDType(std::to_underlying(id))) {
    if (id == msl::TypeId::String) return "string tensors";
    if (id == msl::TypeId::TensorList) return "tensor lists";
    return StrFormat("data type {}", std::to_underlying(id));
  }
  if (flatbuffers::VectorLength(tensor.external_data()) > 0) return "external data";
  return UnsupportedCompression(tensor);
}

DeclaredType DeclaredTypeOf(const msl::Tensor& tensor) {
  DeclaredType declared;
  // Both stand for a shape that was not inferred, though the first may also be a scalar's.
  if (const Shape shape = StoredShape(tensor); !shape.empty() && shape != Shape{kOpenSize}) {
    declared.shape = shape;
  }
  if (tensor.data_type() == msl::TypeId::Unknown) return declared;
  declared.dtype = StoredDType(tensor);
  if (HasParameters(tensor, kActivations)) declared.quantization = ParametersOf(tensor);
  return declared;
}

Tensor DecodeConstant(const msl::Tensor& tensor, int64_t channel_axis, bool weights_only) {
  TensorType type = {StoredDType(tensor), StoredShape(tensor)};
  ValidateType(type);
  Tensor stored = StoredElements(tensor, type);
  if (flatbuffers::VectorLength(tensor.clusters()) > 0 && type.dtype == DType::kI8) {
    return ClusteredWeights(stored, ListOf(tensor.clusters()));
  }
  if (!HasParameters(tensor, kQuantizable)) return stored;

  type.quantization = ParametersOf(tensor);
  if (const int64_t channels = std::ssize(type.quantization->scales); channels > 1) {
    const int64_t axis = PositiveAxis(channel_axis, type.rank());
    if (type.shape[axis] != channels) {
      Fail("{} scales for axis {} of the constant {:?}, of shape {}", channels, axis,
           NameOf(tensor), type.shape);
    }
    type.quantization->axis = axis;
  }
  if (weights_only && (type.dtype == DType::kI8 || type.dtype == DType::kI16) &&
      NeedsFloats(tensor, type)) {
    return CorrectedWeights(tensor, stored, type.quantization->axis);
  }
  return Tensor(type, stored.bytes());
}

}  // namespace lockstep::runtime::mslite
