// From a legal graph to a listing, and from that to operands and operations.
#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "reference/converters/nnapi/operators.h"
#include "reference/converters/nnapi/writer.h"

namespace lockstep::nnapi::client {
namespace {

void WriteNodes(const Graph& graph, Draft& draft) {
  std::vector<std::optional<Fusion>> fusions(graph.nodes().size());
  if (draft.spelling.contains(Respelling::kFusedActivations)) fusions = PossibleFusions(graph);
  std::set<NodeId> fused;
  for (const auto& [id, node] : std::views::enumerate(graph.nodes())) {
    if (fused.contains(id)) continue;
    const std::optional<Fusion>& fusion = fusions[id];
    Emitter emitter({graph, node}, draft,
                    fusion ? std::optional(fusion->activation) : std::nullopt);
    const Results results = FindOperator(node.op)->write(emitter);
    const Node& last = emitter.has_fused() ? graph.nodes()[fusion->node] : node;
    if (emitter.has_fused()) fused.insert(fusion->node);
    for (const auto& [value, index] : std::views::zip(last.results, results)) {
      draft.listing.Define(value, index);
    }
  }
}

OperandCode CodeOf(const TensorType& type) {
  using enum OperandCode;
  if (type.quantization && type.quantization->axis) return kTensorQuant8SymmPerChannel;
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
  OperandSpec operand = {
      CodeOf(type), {std::from_range, Lifted(type.shape)}, kBytes.contains(type.dtype) ? 1.0F : 0};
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
  Assembler(const Listing& listing, std::span<const Detail> details, Spelling spelling)
      : listing_(listing),
        details_(details),
        spelling_(spelling),
        operands_(listing.tensors.size()) {}

  WrittenGraph Run() && {
    for (const Listing::Step& step : listing_.steps) AddStep(step);
    for (TensorIndex index : listing_.outputs) AddOutput(index);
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
    if (spelling_.contains(Respelling::kComputedShapes)) Feed(index);
    return index;
  }

  uint32_t AddResult(const TensorType& type) {
    OperandSpec operand = OperandFor(type);
    if (spelling_.contains(Respelling::kOpenShapes)) Open(operand.dimensions);
    return Add(std::move(operand));
  }

  void Open(Dimensions& dimensions) const {
    dimensions.assign(spelling_.contains(Respelling::kImpliedSizes) ? 0 : dimensions.size(), 0);
  }

  // An input or a constant is added when it is first used.
  uint32_t OperandOf(TensorIndex index) {
    if (operands_[index]) return *operands_[index];
    const Listing::Entry& entry = listing_.tensors[index];
    OperandSpec operand = OperandFor(entry.type);
    if (entry.constant) {
      operand.value = BufferOf(*entry.constant).bytes;
    } else {
      if (spelling_.contains(Respelling::kOpenShapes) && operand.channel_scales.empty()) {
        Open(operand.dimensions);
      }
      model().inputs.push_back(static_cast<uint32_t>(model().operands.size()));
      written_.feeds.emplace_back(
          static_cast<size_t>(std::ranges::find(listing_.inputs, index) - listing_.inputs.begin()));
    }
    return operands_[index].emplace(Add(std::move(operand)));
  }

  Detail DetailOf(const Listing::Step& step) const {
    if (step.detail) return details_[*step.detail];
    // Android's own kernel reverses the axes only of a matrix.
    const bool implied =
        spelling_.contains(Respelling::kImpliedSizes) && step.permutation == Ints{1, 0};
    return {OperationCode::kTranspose,
            {step.inputs.front(), implied ? OmittedList() : List(step.permutation)}};
  }

  void AddStep(const Listing::Step& step) {
    const Detail detail = DetailOf(step);
    OperationSpec operation = {detail.code};
    // The listing has numbered its tensors anew since the arguments were given.
    auto tensor = step.inputs.begin();
    for (const Argument& argument : detail.arguments) {
      const auto* parameter = std::get_if<OperandSpec>(&argument);
      operation.inputs.push_back(parameter ? AddParameter(*parameter) : OperandOf(*tensor++));
    }
    for (TensorIndex index : step.outputs) {
      operands_[index] = detail.code == OperationCode::kRank
                             ? Add({OperandCode::kInt32})
                             : AddResult(listing_.tensors[index].type);
      operation.outputs.push_back(*operands_[index]);
      unclaimed_results_.insert(*operands_[index]);
    }
    model().operations.push_back(std::move(operation));
  }

  // Each output is an operation's result, and no two are the same. CAST can copy any other.
  void AddOutput(TensorIndex index) {
    uint32_t output = OperandOf(index);
    if (unclaimed_results_.erase(output) == 0) {
      if (!model().operands[output].channel_scales.empty()) {
        throw ExportError("NNAPI cannot hold an output with scales per axis");
      }
      const uint32_t source = std::exchange(output, AddResult(listing_.tensors[index].type));
      model().operations.push_back({OperationCode::kCast, {source}, {output}});
    }
    model().outputs.push_back(output);
  }

  const Listing& listing_;
  std::span<const Detail> details_;
  Spelling spelling_;
  WrittenGraph written_;
  // By TensorIndex.
  std::vector<std::optional<uint32_t>> operands_;
  std::set<uint32_t> unclaimed_results_;
};

}  // namespace

WrittenGraph WriteGraph(const Graph& graph, Spelling spelling) {
  if (graph.outputs().empty()) throw ExportError("NNAPI cannot hold a graph with no outputs");
  const Graph legal = Legalize(graph, NnapiDialect(), spelling);
  Draft draft = {ListingBuilder(legal), spelling};
  WriteNodes(legal, draft);
  std::vector<TensorIndex> outputs;
  for (ValueId id : legal.outputs()) outputs.push_back(draft.listing.Of(id));
  const Listing listing = std::move(draft.listing).Finish(std::move(outputs));
  return Assembler(listing, draft.details, spelling).Run();
}

Buffer BufferOf(const Tensor& tensor) {
  Buffer buffer = {{std::from_range, Lifted(tensor.shape())}, {std::from_range, tensor.bytes()}};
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
