// Every node is copied as it is. Beside that copy, a value may have a stored form: a quantised
// tensor with the same real numbers. A quantize whose operand can be computed from stored forms
// takes that instead, and the float nodes that nothing reads any more are pruned.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "reference/converters/common/constants.h"
#include "reference/converters/passes/graph_copy.h"
#include "reference/converters/passes/passes.h"
#include "specs/ops/operand_types.h"
#include "specs/types/scalars.h"

namespace lockstep {
namespace passes {
namespace {

constexpr DTypeSet kEightBits = {DType::kI8, DType::kU8};
// They only move or select the elements of their first operand.
constexpr OpSet kMoves = {Op::kReshape, Op::kTranspose,    Op::kBroadcast,     Op::kSlice,
                          Op::kSplit,   Op::kSpaceToDepth, Op::kDepthToSpace,  Op::kGather,
                          Op::kMaxPool, Op::kReduceMax,    Op::kResizeNearest, Op::kReduceMin};
// How many nodes may lie between an operator and the quantize of its result.
constexpr int kLongestChain = 8;

// The same real numbers in the other 8-bit dtype.
TensorType Shifted(TensorType type, DType dtype) {
  if (!kEightBits.contains(type.dtype) || type.dtype == dtype) return type;
  type.dtype = dtype;
  for (int64_t& zero : type.quantization->zero_points) zero += dtype == DType::kU8 ? 128 : -128;
  return type;
}

class IntegerFusion {
 public:
  // All 8-bit tensors take the dtype `bytes`, since kernels do not mix the two.
  IntegerFusion(const Graph& graph, const Dialect& dialect, DType bytes)
      : graph_(graph), dialect_(dialect), bytes_(bytes), copy_(graph) {}

  // Nothing if no operator became an integer one.
  std::optional<Graph> Run() && {
    for (ValueId id = 0; id < graph_.values().size(); ++id) {
      if (!graph_.values()[id].producer) Adopt(id);
    }
    for (const Node& node : graph_.nodes()) Visit(node);
    return has_fused_ ? std::optional(std::move(copy_).Finish()) : std::nullopt;
  }

 private:
  void Visit(const Node& node) {
    const ValueId x = node.operands.front();
    const ValueId y = node.results.front();
    const TensorType& type = graph_.TypeOf(y);
    std::optional<ValueId> stored;
    if (node.op == Op::kQuantize) stored = Quantize(x, Shifted(type, bytes_));
    if (node.op == Op::kReinterpret) stored = Relabelled(x, type);
    if (stored) {
      stored_[y] = *stored;
      const ValueId same = Requantize(*stored, type);
      // A file's own name for these integers may be on a plain view of them.
      if (node.op == Op::kReinterpret) Name(*stored, x);
      copy_.Define(y, same);
      return;
    }
    if (node.op == Op::kDequantize && stored_.contains(x)) {
      stored_[y] = stored_[x];
      copy_.Define(y, copy_.Add(node.op, {stored_[x]}, {}, node.name));
      return;
    }
    copy_.Copy(node);
    if (kMoves.contains(node.op) && stored_.contains(x) && Move(node)) return;
    for (ValueId id : node.results) Adopt(id);
  }

  void Name(ValueId id, ValueId old) {
    if (copy_.graph().values()[id].name.empty()) copy_.NameValue(id, graph_.values()[old].name);
  }

  void Adopt(ValueId old) {
    const TensorType& type = graph_.TypeOf(old);
    if (!type.quantization || (type.quantization->axis && !copy_.ConstantOf(copy_[old]))) return;
    stored_[old] = Requantize(copy_[old], Shifted(type, bytes_));
  }

  // ONNX's integers are plain, so its reader takes the scale off each result and puts it back on.
  std::optional<ValueId> Relabelled(ValueId x, const TensorType& type) {
    if (!type.quantization) return std::nullopt;
    if (const std::optional<Tensor>& constant = graph_.values()[x].constant) {
      return Requantize(copy_.AddConstant(Tensor(type, constant->bytes())), Shifted(type, bytes_));
    }
    const Node* plain = ProducerOf(graph_, x, {Op::kReinterpret});
    if (!plain || graph_.TypeOf(plain->operands.front()) != type) return std::nullopt;
    return StoredForm(plain->operands.front());
  }

  // Gives the node's results stored forms, by moving the stored form of its operand.
  bool Move(const Node& node) {
    Values operands = node.operands;
    for (ValueId& id : operands) id = copy_[id];
    operands.front() = stored_[node.operands.front()];
    const std::optional<Tensor> constant = copy_.ConstantOf(operands.front());
    if (constant && node.op == Op::kTranspose) {
      const ValueId moved =
          copy_.AddConstant(Transposed(*constant, node.attributes.List(Attr::kPermutation)),
                            copy_.graph().values()[operands.front()].name);
      stored_[node.results.front()] = moved;
      return true;
    }
    if (!CanHold(dialect_, copy_.graph(), {node.op, operands, node.attributes})) return false;
    const Values results = copy_.AddNode(node.op, operands, node.attributes, node.name);
    for (size_t k = 0; k < results.size(); ++k) stored_[node.results[k]] = results[k];
    return true;
  }

  std::optional<ValueId> StoredForm(ValueId old) const {
    return stored_.contains(old) ? std::optional(stored_.at(old)) : std::nullopt;
  }

  // Those of a constant, whether it is stored as floats or as integers.
  std::optional<std::vector<double>> NumbersOf(ValueId old) const {
    return copy_.ConstantOf(StoredForm(old).value_or(copy_[old])).transform(RealsOf);
  }

  ValueId Requantize(ValueId id, const TensorType& type) {
    if (copy_.TypeOf(id) == type) return id;
    if (const std::optional<Tensor> constant = copy_.ConstantOf(id)) {
      return copy_.AddConstant(TensorOfReals(type, RealsOf(*constant)));
    }
    return copy_.Add(Op::kRequantize, {id},
                     {{Attr::kTo, type.dtype}, {Attr::kQuantization, type.quantization}});
  }

  std::optional<ValueId> Quantize(ValueId x, const TensorType& type) {
    if (auto numbers = NumbersOf(x)) return copy_.AddConstant(TensorOfReals(type, *numbers));
    if (type.quantization->axis || !kActivations.contains(type.dtype)) return std::nullopt;
    if (const std::optional<ValueId> result = Compute(x, type, kLongestChain)) return result;
    // Ties to even would cost several float operators, and the integer ones do not keep to it.
    return copy_.Add(Op::kQuantize, {copy_[x]},
                     {{Attr::kTo, type.dtype},
                      {Attr::kQuantization, type.quantization},
                      {Attr::kTies, Ties::kUnspecified}});
  }

  // The value, with the dtype and scale of `wanted`, from integer operators alone.
  // NOLINTBEGIN(misc-no-recursion): `depth` bounds it.
  std::optional<ValueId> Compute(ValueId old, const TensorType& wanted, int depth) {
    const TensorType type = wanted.WithShape(graph_.TypeOf(old).shape);
    if (const std::optional<ValueId> stored = StoredForm(old)) return Requantize(*stored, type);
    if (auto numbers = NumbersOf(old)) return copy_.AddConstant(TensorOfReals(type, *numbers));
    const Node* node = ProducerOf(graph_, old);
    if (!node || depth == 0 || node->results.size() > 1) return std::nullopt;
    if (kWeightedOps.contains(node->op)) return Product(*node, std::nullopt, type);
    if (const std::optional<ValueId> result = ProductWithBias(*node, type)) return result;
    if (const std::optional<ValueId> result = Rescaled(*node, type)) return result;

    // Rounding keeps the order of numbers, so it may come before these as well as after.
    const OpSet monotone = {Op::kRelu,    Op::kClamp,  Op::kMaximum,
                            Op::kMinimum, Op::kConcat, Op::kPad};
    if (!(kMoves | monotone).contains(node->op)) return std::nullopt;
    Values operands = node->operands;
    for (ValueId& id : operands) {
      const bool is_data = kFloats.contains(graph_.TypeOf(id).dtype);
      const std::optional<ValueId> operand = is_data ? Compute(id, type, depth - 1) : copy_[id];
      if (!operand) return std::nullopt;
      id = *operand;
    }
    return Emit(*node, operands, type);
  }
  // NOLINTEND(misc-no-recursion)

  std::optional<ValueId> Rescaled(const Node& node, const TensorType& type) {
    if (SpecOf(node.op).quantized != Quantized::kRescaled) return std::nullopt;
    Values operands;
    for (ValueId id : node.operands) {
      if (!stored_.contains(id)) return std::nullopt;
      operands.push_back(stored_[id]);
    }
    return Emit(node, operands, type);
  }

  std::optional<ValueId> ProductWithBias(const Node& sum, const TensorType& type) {
    for (size_t k = 0; sum.op == Op::kAdd && k < 2; ++k) {
      const Node* product = ProducerOf(graph_, sum.operands[k], {Op::kMatMul});
      if (product != nullptr && product->operands.size() == 2 &&
          graph_.TypeOf(sum.operands[1 - k]).shape == Shape{type.shape.back()} &&
          graph_.TypeOf(sum.operands[k]).shape == type.shape) {
        return Product(*product, sum.operands[1 - k], type);
      }
    }
    return std::nullopt;
  }

  std::optional<ValueId> Product(const Node& node, std::optional<ValueId> bias,
                                 const TensorType& type) {
    const std::optional<ValueId> x = StoredForm(node.operands[0]);
    const std::optional<ValueId> weights = StoredForm(node.operands[1]);
    if (!x || !weights) return std::nullopt;
    if (node.operands.size() == 3) bias = node.operands[2];
    if (!bias) return Emit(node, {*x, *weights}, type);

    std::optional<std::vector<double>> steps = NumbersOf(*bias);
    if (!steps) return std::nullopt;
    const double data_scale = copy_.TypeOf(*x).quantization->scales.front();
    const std::vector<float> scales = copy_.TypeOf(*weights).quantization->scales;
    for (size_t i = 0; i < steps->size(); ++i) {
      double& step = (*steps)[i];
      step = std::nearbyint(step / (data_scale * scales[i % scales.size()]));
      if (!std::isless(std::abs(step), 0x1p31)) return std::nullopt;
    }
    const ValueId integers =
        copy_.AddConstant(MakeTensor({DType::kI32, {std::ssize(*steps)}}, *steps));
    Name(integers, *bias);
    return Emit(node, {*x, *weights, integers}, type);
  }

  std::optional<ValueId> Emit(Node node, Values operands, const TensorType& type) {
    node.operands = std::move(operands);
    const bool rescales = SpecOf(node.op).quantized == Quantized::kRescaled;
    if (rescales) node.attributes.Set(Attr::kQuantization, type.quantization);
    if (copy_.TypeOf(node.operands.front()).dtype != type.dtype ||
        !CanHold(dialect_, copy_.graph(), node)) {
      return std::nullopt;
    }
    has_fused_ |= rescales;
    return copy_.Add(node.op, node.operands, node.attributes, node.name);
  }

  const Graph& graph_;
  const Dialect& dialect_;
  DType bytes_;
  GraphCopy copy_;
  // From values of the source to values of the copy.
  std::map<ValueId, ValueId> stored_;
  bool has_fused_ = false;
};

int64_t FloatProducts(const Graph& graph) {
  return std::ranges::count_if(graph.nodes(), [&](const Node& node) {
    return kWeightedOps.contains(node.op) && kFloats.contains(graph.DTypeOf(node));
  });
}

}  // namespace
}  // namespace passes

Graph WithIntegerOperators(const Graph& graph, const Dialect& dialect,
                           std::vector<std::string>& notes) {
  if (!dialect.fixed_point || !std::ranges::contains(graph.nodes(), Op::kQuantize, &Node::op)) {
    return graph;
  }
  // i8 takes only weights with no zero point, and u8 only weights with one scale.
  std::optional<Graph> best;
  for (DType bytes : {DType::kI8, DType::kU8}) {
    if (best && passes::FloatProducts(*best) == 0) break;
    std::optional<Graph> fused = passes::IntegerFusion(graph, dialect, bytes).Run();
    if (fused && (!best || passes::FloatProducts(*fused) < passes::FloatProducts(*best))) {
      best = std::move(fused);
    }
  }
  if (const int64_t left = passes::FloatProducts(best.value_or(graph)); left > 0) {
    notes.push_back(StrFormat(
        "{} of its {} matmuls and convolutions in floats stay so: an operand or the result is not "
        "quantised, or not in a way that {} takes.",
        left, passes::FloatProducts(graph), dialect.name));
  }
  return best.value_or(graph);
}

}  // namespace lockstep
