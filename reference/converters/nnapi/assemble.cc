// From a legal graph to a flat model, and from that to operands and operations.
#include <algorithm>
#include <ranges>
#include <utility>

#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/writer.h"

namespace lockstep::nnapi::client {
namespace {

class Builder final : public FlatModelBuilder {
 public:
  Tensors AddNode(const NodeEmitter& node) override {
    return OnlyLowering(Tables(), node.node.op).write({{node, *this}, details});
  }

  // Each output must be the result of an operation of its own. CAST can copy any tensor.
  TensorIndex SeparateOutput(TensorIndex index) override {
    const TensorType type = (*this)[index].type;
    if (IsPerAxis(type)) throw ExportError("NNAPI cannot hold an output with scales per axis");
    details.push_back({OperationCode::kCast, {index}});
    return AddOperator(details.size() - 1, {index}, {&type, 1}).front();
  }

  std::vector<Detail> details;
};

OperandCode CodeOf(const TensorType& type) {
  using enum OperandCode;
  if (IsPerAxis(type)) return kTensorQuant8SymmPerChannel;
  // clang-format off
  switch (type.dtype) {
    case DType::kBool: return kTensorBool8;
    case DType::kU8: return kTensorQuant8Asymm;
    case DType::kI8: return kTensorQuant8AsymmSigned;
    case DType::kF16: return kTensorFloat16;
    case DType::kF32: return kTensorFloat32;
    default: return kTensorInt32;
  }
  // clang-format on
}

OperandSpec OperandFor(const TensorType& type) {
  OperandSpec operand = {CodeOf(type),
                         {std::from_range, AtLeastRankOne(type.shape)},
                         kBytes.contains(type.dtype) ? 1.0F : 0};
  if (!type.quantization) return operand;
  const auto& [scales, zero_points, axis] = *type.quantization;
  operand.scale = axis ? 0 : scales.front();
  operand.zero_point = static_cast<int32_t>(zero_points.front());
  if (axis) {
    operand.channel_axis = static_cast<uint32_t>(*axis);
    operand.channel_scales = scales;
  }
  return operand;
}

class Assembler {
 public:
  Assembler(const FlatModel& flat, std::span<const Detail> details, Spelling spelling)
      : flat_(flat), details_(details), spelling_(spelling), operands_(flat.tensors.size()) {}

  // Otherwise an input is added when it is first used.
  void AddAllInputs() {
    for (TensorIndex index : flat_.inputs) OperandOf(index);
  }

  WrittenGraph Run() && {
    for (const FlatOperator& op : flat_.operators) AddOperation(op);
    for (TensorIndex index : flat_.outputs) model().outputs.push_back(OperandOf(index));
    // Android wants a model to have an input.
    const auto has_value = [](const OperandSpec& operand) {
      return operand.value && !operand.value->empty();
    };
    if (model().inputs.empty()) {
      Feed(static_cast<uint32_t>(std::ranges::find_if(model().operands, has_value) -
                                 model().operands.begin()));
    }
    if (spelling_.contains(Respelling::kRareSynonyms)) std::ranges::reverse(model().operations);
    return std::move(written_);
  }

 private:
  ModelSpec& model() { return written_.model; }

  uint32_t Add(OperandSpec operand) {
    model().operands.push_back(std::move(operand));
    return static_cast<uint32_t>(model().operands.size() - 1);
  }

  // Turns a constant into an input.
  void Feed(uint32_t index) {
    OperandSpec& operand = model().operands[index];
    model().inputs.push_back(index);
    written_.feeds.emplace_back(Buffer{operand.dimensions, *std::exchange(operand.value, {})});
  }

  uint32_t AddParameter(const OperandSpec& parameter) {
    const uint32_t index = Add(parameter);
    if (spelling_.contains(Respelling::kComputedShapes) && parameter.value) Feed(index);
    return index;
  }

  uint32_t AddResult(const TensorType& type, bool is_open) {
    OperandSpec operand = OperandFor(type);
    if (is_open || spelling_.contains(Respelling::kOpenShapes)) Open(operand.dimensions);
    return Add(std::move(operand));
  }

  void Open(Dimensions& dimensions) const {
    dimensions.assign(spelling_.contains(Respelling::kImpliedSizes) ? 0 : dimensions.size(), 0);
  }

  uint32_t OperandOf(TensorIndex index) {
    if (operands_[index]) return *operands_[index];
    const FlatTensor& tensor = flat_.tensors[index];
    OperandSpec operand = OperandFor(tensor.type);
    if (tensor.constant) {
      operand.value = BufferOf(*tensor.constant).bytes;
    } else {
      if (spelling_.contains(Respelling::kOpenShapes) && operand.channel_scales.empty()) {
        Open(operand.dimensions);
      }
      model().inputs.push_back(static_cast<uint32_t>(model().operands.size()));
      written_.feeds.emplace_back(
          static_cast<size_t>(std::ranges::find(flat_.inputs, index) - flat_.inputs.begin()));
    }
    return operands_[index].emplace(Add(std::move(operand)));
  }

  Detail DetailOf(const FlatOperator& op) const {
    if (op.detail) return details_[*op.detail];
    // Android's own kernel reverses the axes only of a matrix.
    const bool implied =
        spelling_.contains(Respelling::kImpliedSizes) && op.permutation == Ints{1, 0};
    return {OperationCode::kTranspose,
            {op.inputs.front(), implied ? OmittedList() : List(op.permutation)}};
  }

  void AddOperation(const FlatOperator& op) {
    const Detail detail = DetailOf(op);
    OperationSpec operation = {detail.code};
    // The tensors were renumbered after the arguments were recorded, so their indices come from
    // here.
    auto tensor = op.inputs.begin();
    for (const Argument& argument : detail.arguments) {
      const auto* parameter = std::get_if<OperandSpec>(&argument);
      operation.inputs.push_back(parameter ? AddParameter(*parameter) : OperandOf(*tensor++));
    }
    // Android wants a condition's shape stated.
    if (detail.code == OperationCode::kIf)
      model().operands[operation.inputs.front()].dimensions = {1};
    for (TensorIndex index : op.outputs) {
      operands_[index] = detail.code == OperationCode::kRank
                             ? Add({OperandCode::kInt32})
                             : AddResult(flat_.tensors[index].type, detail.has_open_results);
      operation.outputs.push_back(*operands_[index]);
    }
    model().operations.push_back(std::move(operation));
  }

  const FlatModel& flat_;
  std::span<const Detail> details_;
  Spelling spelling_;
  WrittenGraph written_;
  // By TensorIndex.
  std::vector<std::optional<uint32_t>> operands_;
};

WrittenGraph Assemble(const Graph& graph, Spelling spelling, bool keeps_all_inputs) {
  if (graph.outputs().empty()) throw ExportError("NNAPI cannot hold a graph with no outputs");
  Builder builder;
  const FlatModel flat = builder.Build(Legalize(graph, NnapiDialect(), spelling), spelling);
  Assembler assembler(flat, builder.details, spelling);
  if (keeps_all_inputs) assembler.AddAllInputs();
  return std::move(assembler).Run();
}

}  // namespace

WrittenGraph WriteGraph(const Graph& graph, Spelling spelling) {
  return Assemble(graph, spelling, false);
}

ModelSpec WriteRegion(const Graph& graph, Spelling spelling) {
  return Assemble(graph, spelling - Spelling{Respelling::kComputedShapes}, true).model;
}

// NOLINTNEXTLINE(misc-no-recursion): kMaxNesting bounds it.
bool AreAlike(ModelSpec a, const ModelSpec& b) {
  for (auto [x, y] : std::views::zip(a.operands, b.operands)) {
    if (x.referenced && y.referenced && AreAlike(*x.referenced, *y.referenced))
      x.referenced = y.referenced;
  }
  return a == b;
}

Buffer BufferOf(const Tensor& tensor) {
  Buffer buffer = {{std::from_range, AtLeastRankOne(tensor.shape())},
                   {std::from_range, tensor.bytes()}};
  if (tensor.dtype() != DType::kI64) return buffer;
  std::vector<int32_t> words;
  for (int64_t element : tensor.As<int64_t>()) {
    if (!std::in_range<int32_t>(element)) {
      throw ExportError(StrFormat("NNAPI cannot hold the i64 value {}", element));
    }
    words.push_back(static_cast<int32_t>(element));
  }
  buffer.bytes.assign_range(std::as_bytes(std::span(words)));
  return buffer;
}

}  // namespace lockstep::nnapi::client
