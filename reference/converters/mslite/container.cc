#include "reference/converters/mslite/container.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/mslite/compression.h"

namespace lockstep::mslite {
namespace {

using flatbuffers::Offset;

Ints PermutationTo(msl::Layout layout) {
  return layout == msl::Layout::NHWC ? ToChannelsLast(4) : ToChannelsFirst(4);
}

// The runtime gives each result the layout label of an input, unless it comes from one of the two
// transposes between NCHW and NHWC, and some kernels check that label.
class Serializer {
 public:
  Serializer(flatbuffers::FlatBufferBuilder& file, FlatModel model, Spelling spelling)
      : file_(file), model_(std::move(model)), spelling_(spelling) {}

  WrittenModel Run(std::span<const Primitive> primitives) && {
    for (const FlatOperator& op : model_.operators) {
      if (op.detail) {
        const Primitive& primitive = primitives[*op.detail];
        Tensors inputs = op.inputs;
        for (TensorIndex& input : inputs) {
          if (primitive.layout && TensorAt(input).type.rank() == 4) {
            input = Labelled(input, *primitive.layout);
          }
        }
        AddNode(primitive, inputs, op.outputs);
      } else {
        AddTranspose(op.inputs[0], op.permutation, op.outputs[0]);
      }
    }
    FinishFile();
    return {{std::from_range, std::as_bytes(std::span(file_.GetBufferPointer(), file_.GetSize()))},
            std::move(operators_),
            spelling_};
  }

 private:
  const FlatTensor& TensorAt(TensorIndex index) const { return model_.tensors[index]; }

  TensorIndex AddTensor(TensorType type, std::optional<Tensor> constant = {}) {
    const auto index = static_cast<TensorIndex>(model_.tensors.size());
    std::string name = StrFormat("added_{}", index);
    while (std::ranges::contains(model_.tensors, name, &FlatTensor::name)) name += '_';
    model_.tensors.push_back({std::move(type), std::move(constant), std::move(name)});
    return index;
  }

  TensorIndex AddIntegers(const Ints& values) {
    const Tensor tensor = IntegerTensor(values, DType::kI32);
    return AddTensor(tensor.type(), tensor);
  }

  Offset<flatbuffers::Vector<uint32_t>> IndexList(const auto& indices) {
    return file_.CreateVector(std::vector<uint32_t>(std::from_range, indices));
  }

  msl::QuantType QuantTypeOf(msl::Operator tag, std::span<const TensorIndex> inputs,
                             TensorIndex output) const {
    const auto is_quantized = [&](TensorIndex i) {
      return TensorAt(i).type.quantization.has_value();
    };
    if (is_quantized(output) || tag == msl::Operator::QuantDTypeCast) return msl::QuantType::Full;
    return std::ranges::any_of(inputs, is_quantized) ? msl::QuantType::Weights
                                                     : msl::QuantType::None;
  }

  void AddNode(const Primitive& primitive, const Tensors& inputs, const Tensors& outputs) {
    const bool nhwc =
        std::ranges::none_of(inputs, [&](TensorIndex i) { return nchw_.contains(i); });
    for (TensorIndex output : outputs) {
      if (!nhwc) nchw_[output] = false;
    }
    const std::string& kind = operators_.emplace_back(EnumNameOperator(primitive.tag));
    const auto name = file_.CreateString(StrFormat("{}_{}", kind, nodes_.size()));
    const auto table = msl::CreatePrimitive(
        file_, primitive.tag,
        primitive.attributes.IsNull() ? msl::CreatePlain(file_).Union() : primitive.attributes);
    const auto input_list = IndexList(inputs);
    nodes_.push_back(msl::CreateNode(file_, name, table, input_list, IndexList(outputs),
                                     QuantTypeOf(primitive.tag, inputs, outputs.front())));
  }

  void AddTranspose(TensorIndex x, const Ints& permutation, TensorIndex result) {
    AddNode(msl::Operator::Transpose, {x, AddIntegers(permutation)}, {result});
    if (permutation == PermutationTo(msl::Layout::NHWC)) nchw_.erase(result);
    if (permutation == PermutationTo(msl::Layout::NCHW)) nchw_[result] = true;
  }

  TensorIndex Reshaped(TensorIndex x, const Shape& shape) {
    const TensorIndex result = AddTensor(TensorAt(x).type.WithShape(shape));
    AddNode(msl::Operator::Reshape, {x, AddIntegers(shape)}, {result});
    return result;
  }

  // Where the label may be wrong, a transpose that moves no element sets it.
  TensorIndex Labelled(TensorIndex x, msl::Layout layout) {
    const auto label = nchw_.find(x);
    if (label == nchw_.end() ? layout == msl::Layout::NHWC
                             : layout == msl::Layout::NCHW && label->second) {
      return x;
    }
    const TensorType type = TensorAt(x).type;
    const TensorIndex row = Reshaped(x, {1, 1, 1, type.element_count()});
    const TensorIndex turned = AddTensor(Transposed(TensorAt(row).type, PermutationTo(layout)));
    AddTranspose(row, PermutationTo(layout), turned);
    return Reshaped(turned, type.shape);
  }

  std::vector<int32_t> StatedDims(TensorIndex index) const {
    std::vector<int32_t> dims(TensorAt(index).type.shape.begin(), TensorAt(index).type.shape.end());
    const bool has_names = std::ranges::any_of(
        model_.inputs, [&](TensorIndex input) { return !TensorAt(input).open.empty(); });
    if (TensorAt(index).constant || !(has_names || spelling_.contains(Respelling::kOpenShapes)))
      return dims;
    if (!std::ranges::contains(model_.inputs, index)) return {-1};
    if (!has_names && dims.size() > 1) dims.front() = -1;
    for (auto [size, is_open] : std::views::zip(dims, TensorAt(index).open))
      size = is_open ? -1 : size;
    return dims;
  }

  // Kernels read the data in place, although the schema guarantees an alignment of only 4 bytes.
  Offset<flatbuffers::Vector<uint8_t>> Data(const std::vector<uint8_t>& bytes) {
    file_.ForceVectorAlignment(bytes.size(), 1, sizeof(int64_t));
    if (spelling_.contains(Respelling::kOtherStorage)) file_.Pad(sizeof(int32_t));
    return file_.CreateVector(bytes);
  }

  Offset<msl::Tensor> WriteTensor(TensorIndex index) {
    const auto& [type, constant, name, open] = TensorAt(index);
    const Encoded encoded = constant ? Encode(*constant, spelling_) : Encoded();
    std::vector<Offset<msl::QuantParam>> channels;
    if (const auto& quantization = type.quantization) {
      for (auto [scale, zero] : std::views::zip(quantization->scales, quantization->zero_points)) {
        channels.push_back(
            msl::CreateQuantParam(file_, scale, static_cast<int32_t>(zero), encoded.bits, true));
      }
    }
    const auto dims = file_.CreateVector(StatedDims(index));
    const auto data = constant ? Data(encoded.data) : 0;
    const auto parameters = channels.empty() ? 0 : file_.CreateVector(channels);
    return msl::CreateTensor(file_, constant ? msl::NodeType::Constant : msl::NodeType::Computed,
                             TypeIdOf(type.dtype), dims,
                             nchw_.contains(index) ? msl::Layout::NCHW : msl::Layout::NHWC, data,
                             parameters, 0, file_.CreateString(name), false, encoded.compression);
  }

  void FinishFile() {
    const auto all = std::views::iota(0, static_cast<TensorIndex>(model_.tensors.size()));
    std::vector<Offset<msl::Tensor>> tensors;
    for (TensorIndex index : all) tensors.push_back(WriteTensor(index));
    const auto name = file_.CreateString("main_graph");
    const auto inputs = IndexList(model_.inputs);
    const auto outputs = IndexList(model_.outputs);
    const auto node_indices = IndexList(std::views::iota(size_t{0}, nodes_.size()));
    const auto subgraph =
        msl::CreateSubGraph(file_, name, inputs, outputs, node_indices, IndexList(all));
    const auto [major, minor] = ReleaseFor(spelling_);
    const auto version = file_.CreateString(StrFormat("MindSpore Lite {}.{}.0", major, minor));
    const auto node_list = file_.CreateVector(nodes_);
    const auto tensor_list = file_.CreateVector(tensors);
    msl::FinishMetaGraphBuffer(
        file_, msl::CreateMetaGraph(file_, name, version, inputs, outputs, node_list, tensor_list,
                                    file_.CreateVector(&subgraph, 1)));
  }

  flatbuffers::FlatBufferBuilder& file_;
  FlatModel model_;
  Spelling spelling_;
  // The tensors that may be labelled NCHW, and whether that is certain.
  std::map<TensorIndex, bool> nchw_;
  std::vector<Offset<msl::Node>> nodes_;
  std::vector<std::string> operators_;
};

}  // namespace

msl::TypeId TypeIdOf(DType dtype) {
  using enum msl::TypeId;
  static const std::map<DType, msl::TypeId> kIds = {
      {DType::kBool, Bool}, {DType::kI8, Int8},     {DType::kU8, UInt8},   {DType::kI32, Int32},
      {DType::kI64, Int64}, {DType::kF16, Float16}, {DType::kF32, Float32}};
  return kIds.at(dtype);
}

std::pair<int, int> ReleaseFor(Spelling spelling) {
  const bool older = spelling.contains(Respelling::kOlderVersion);
  if (spelling.contains(Respelling::kOldestVersion)) return {1, older ? 3 : 5};
  return older ? std::pair(1, 7) : std::pair(2, 0);
}

WrittenModel Serialize(flatbuffers::FlatBufferBuilder& file, FlatModel model,
                       std::span<const Primitive> primitives, Spelling spelling) {
  return Serializer(file, std::move(model), spelling).Run(primitives);
}

}  // namespace lockstep::mslite
