// Operators that move, pick or place elements.
#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "reference/converters/onnx/emitter.h"
#include "specs/types/scalars.h"

namespace lockstep::onnx_writer {
namespace {

// Copies the operand, with Identity or with an operator whose arguments make it do nothing.
TensorIndex Unchanged(Emitter& e) {
  if (e.rare() && e.x.rank() >= 2) return e.Emit("Trilu", {e.operands[0], e.Scalar(-kMaxElements)});
  return e.Emit(e.synonyms() && kFloats.contains(e.x.dtype) ? "Dropout" : "Identity",
                {e.operands[0]});
}

std::optional<TensorIndex> ReshapeSynonym(Emitter& e) {
  const TensorIndex x = e.operands[0];
  if (e.x.shape == e.y.shape) return Unchanged(e);
  if (const Ints axes = ExtraUnitAxes(e.x.shape, e.y.shape); !axes.empty()) {
    if (e.implied() && !std::ranges::contains(e.y.shape, 1) && !e.Uses(Respelling::kOpenShapes)) {
      return e.Emit("Squeeze", {x});
    }
    return e.EmitWithAxes("Squeeze", 13, x, e.Axes(axes));
  }
  if (const Ints axes = ExtraUnitAxes(e.y.shape, e.x.shape); !axes.empty()) {
    return e.EmitWithAxes("Unsqueeze", 13, x, axes);
  }
  for (int64_t axis = 0; axis <= e.x.rank(); ++axis) {
    const std::span shape(e.x.shape);
    if (e.y.shape == Shape{ElementCount(shape.first(axis)), ElementCount(shape.subspan(axis))}) {
      return e.Emit("Flatten", {x}, {{"axis", axis < e.x.rank() ? e.Axis(axis) : axis}});
    }
  }
  return std::nullopt;
}

Tensors Reshape(Emitter& e, std::string_view op_type) {
  if (e.synonyms() || e.rare()) {
    if (const std::optional<TensorIndex> result = ReshapeSynonym(e)) return {*result};
  }
  Shape shape = e.y.shape;
  if (!e.implied() || shape.empty() || e.y.element_count() == 0)
    return {e.Reshape(e.operands[0], shape)};
  for (auto [size, old] : std::views::zip(shape, e.x.shape)) size = size == old ? 0 : size;
  if (!e.rare()) shape.back() = -1;
  return {e.Emit(op_type, {e.operands[0], e.Sizes(shape)})};
}

Tensors Transpose(Emitter& e, std::string_view op_type) {
  const Ints& order = e.attributes.List(Attr::kPermutation);
  if (e.rare() && std::ranges::is_sorted(order)) return {Unchanged(e)};
  const bool implied =
      order.empty() || (e.implied() && std::ranges::is_sorted(order, std::greater()));
  return {
      e.Emit(op_type, e.operands, implied ? OnnxAttributes() : OnnxAttributes{{"perm", order}})};
}

Tensors Broadcast(Emitter& e, std::string_view op_type) {
  const bool tiles = e.synonyms() && e.x.rank() == e.y.rank() && e.x.rank() > 0;
  Shape shape = e.y.shape;
  if (tiles || e.implied()) {
    for (int64_t axis = 1; axis <= e.x.rank(); ++axis) {
      if (e.x.shape.end()[-axis] != 1) shape.end()[-axis] = 1;
    }
  }
  return {e.Emit(tiles ? "Tile" : op_type, {e.operands[0], e.Sizes(shape)})};
}

// Negative pads crop.
TensorIndex Cropped(Emitter& e, const Ints& starts) {
  Ints pads(2 * e.x.rank());
  for (int64_t axis = 0; axis < e.x.rank(); ++axis) {
    pads[axis] = -starts[axis];
    pads[e.x.rank() + axis] = starts[axis] + e.y.shape[axis] - e.x.shape[axis];
  }
  return e.Emit("Pad", {e.operands[0], e.List(pads)});
}

Tensors Slice(Emitter& e, std::string_view op_type) {
  using Limits = std::numeric_limits<int64_t>;
  if (e.x.rank() == 0) return {Unchanged(e)};
  Ints starts = e.attributes.List(Attr::kStarts);
  const Ints steps = StepsOf(e);
  const bool plain_steps = e.attributes.List(Attr::kSteps).empty();
  if (e.rare() && plain_steps && e.y.element_count() > 0) return {Cropped(e, starts)};

  Ints ends(starts.size());
  const Ints axes = AllAxes(e.x.rank());
  for (int64_t axis : axes) {
    const int64_t length = e.x.shape[axis];
    const int64_t size = e.y.shape[axis];
    if (size == 0) starts[axis] = 0;
    const int64_t end = starts[axis] + size * steps[axis];
    ends[axis] = end < 0 ? Limits::min() : std::min(end, length);
    if (!e.implied() || size == 0) continue;
    starts[axis] -= length;
    if (end >= 0) ends[axis] = end >= length ? Limits::max() : end - length;
  }
  const bool short_form = e.implied() && plain_steps;
  return {e.Emit(op_type, {e.operands[0], e.List(starts), e.Sizes(ends),
                           short_form ? kNoTensor : e.List(e.Axes(axes)),
                           short_form ? kNoTensor : e.List(steps)})};
}

OnnxAttributes AxisAttribute(const Emitter& e) { return {{"axis", e.Axis(e.axis())}}; }

Tensors AlongAxis(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, e.operands, AxisAttribute(e))};
}

// Whether each element of a constant of rank 2 has the value that its row and its column call for.
bool IsMatrixOf(const Tensor* matrix, const auto& element) {
  if (matrix == nullptr || matrix->type().rank() != 2 || matrix->bytes().empty()) return false;
  const std::vector<lockstep::Scalar> values = ReadScalars(*matrix);
  const int64_t columns = matrix->shape()[1];
  return std::ranges::all_of(std::views::iota(int64_t{0}, std::ssize(values)), [&](int64_t i) {
    return values[i] == element(values, i / columns, i % columns);
  });
}

// Indices that count up to the end of the axis are computed from its length, as in x[:, 2:].
TensorIndex IndicesOf(Emitter& e) {
  const Tensor* indices = e.ConstantOf(1);
  if (!e.Uses(Respelling::kComputedShapes) || indices == nullptr || indices->type().rank() != 1)
    return e.operands[1];
  const int64_t length = e.x.shape[e.axis()];
  const int64_t first = length - indices->shape()[0];
  if (first < 0 || !std::ranges::equal(ReadScalars(*indices), std::views::iota(first, length)))
    return e.operands[1];
  const TensorIndex end =
      e.Emit("Gather", {e.Emit("Shape", {e.operands[0]}, {}, DType::kI64), e.Scalar(e.axis())});
  return e.Emit("Range", {e.Scalar(first), end, e.Scalar(1)});
}

// Picking rows of a table that has one value on its diagonal, and another elsewhere, is OneHot.
Tensors Gather(Emitter& e, std::string_view op_type) {
  const auto of_diagonal = [](const auto& values, int64_t row, int64_t column) {
    return values[row == column ? 0 : 1];
  };
  if (!e.synonyms() || e.x.dtype != DType::kF32 || e.x.rank() != 2 || e.x.shape[0] < 2 ||
      e.x.shape[0] != e.x.shape[1] || !IsMatrixOf(e.ConstantOf(0), of_diagonal)) {
    e.operands[1] = IndicesOf(e);
    return AlongAxis(e, op_type);
  }
  const std::vector<lockstep::Scalar> table = ReadScalars(*e.ConstantOf(0));
  const TensorIndex off_and_on =
      e.Constant(MakeTensor({DType::kF32, {2}}, std::vector{table[1], table[0]}));
  return {e.Emit("OneHot", {e.Cast(e.operands[1], DType::kI64), e.Scalar(e.x.shape[0]), off_and_on},
                 {{"axis", e.axis() == 0 ? -1 : 0}}, DType::kF32)};
}

// The diagonal, counted upwards from the main one, at which a constant mask of the last two axes
// begins or ends.
std::optional<int64_t> EdgeOfTriangle(const NodeView& v, bool upper) {
  const Shape& shape = v.TypeOf(0).shape;
  if (shape.size() != 2 || v.x.rank() < 2 || v.x.shape != v.y.shape ||
      !std::ranges::equal(shape, std::span(v.x.shape).last(2)) || v.ScalarOf(2) != 0) {
    return std::nullopt;
  }
  for (int64_t k = -shape[0]; k <= shape[1]; ++k) {
    const auto is_kept = [&](const auto& /*values*/, int64_t row, int64_t column) {
      return static_cast<int>(upper ? column - row >= k : column - row <= k);
    };
    if (IsMatrixOf(v.ConstantOf(0), is_kept)) return k;
  }
  return std::nullopt;
}

UnsupportedReason CheckTriangle(const NodeView& v) {
  return Unless(!v.x.quantization && (EdgeOfTriangle(v, true) || EdgeOfTriangle(v, false)),
                "the mask is no triangle");
}

Tensors Triangle(Emitter& e, std::string_view op_type) {
  const std::optional<int64_t> upper = EdgeOfTriangle(e, true);
  const int64_t k = upper ? *upper : EdgeOfTriangle(e, false).value();
  return {e.Emit(op_type, {e.operands[1], k == 0 && e.implied() ? kNoTensor : e.Scalar(k)},
                 {{"upper", upper ? 1 : 0}})};
}

Tensors Split(Emitter& e, std::string_view op_type) {
  const Ints& sizes = e.attributes.List(Attr::kSizes);
  const int64_t count = std::ssize(sizes);
  const int64_t share = (e.x.shape[e.attributes.Int(Attr::kAxis)] + count - 1) / count;
  // From opset 18 on, the last of equal pieces may be short.
  const bool even = std::count(sizes.begin(), sizes.end() - 1, share) == count - 1 &&
                    sizes.back() > 0 && (e.opset >= 18 || sizes.back() == share);
  OnnxAttributes attrs = AxisAttribute(e);
  if (e.implied() && even) {
    if (e.opset >= 18) attrs.emplace_back("num_outputs", count);
  } else if (e.opset >= 13) {
    e.operands.push_back(e.Sizes(sizes));
  } else {
    attrs.emplace_back("split", sizes);
  }
  return e.EmitMany(op_type, e.operands, attrs, std::vector<std::optional<DType>>(count));
}

Tensors Pad(Emitter& e, std::string_view op_type) {
  static constexpr auto kModes =
      std::to_array<std::string_view>({"constant", "reflect", "edge", "", "wrap"});
  if (e.x.rank() == 0) return {Unchanged(e)};
  const auto mode = e.attributes.Chosen<PadMode>(Attr::kMode);
  e.Require(mode != PadMode::kSymmetric && (mode != PadMode::kWrap || e.opset >= 19),
            "Pad lacks this mode");
  Ints pads = e.attributes.List(Attr::kPads);
  TensorIndex axes = kNoTensor;
  if (e.implied() && e.opset >= 18 && e.x.rank() > 1 && e.x.shape[0] == e.y.shape[0]) {
    pads.erase(pads.begin() + e.x.rank());
    pads.erase(pads.begin());
    axes = e.List(e.Axes({std::from_range, std::views::iota(int64_t{1}, e.x.rank())}));
  }
  const TensorIndex fill = e.operands.size() == 2 ? e.operands[1] : kNoTensor;
  return {e.Emit(op_type, {e.operands[0], e.List(pads), fill, axes},
                 {{"mode", std::string(kModes[static_cast<size_t>(mode)])}})};
}

Tensors MoveBlocks(Emitter& e, std::string_view op_type) {
  const Ints& block = e.attributes.List(Attr::kBlock);
  const bool blocks_first = e.attributes.Flag(Attr::kBlocksFirst);
  e.Require(block.size() == 2 && block[0] == block[1], "its blocks are squares");
  e.Require(blocks_first || e.node.op == Op::kDepthToSpace, "SpaceToDepth puts the blocks first");
  OnnxAttributes attrs = {{"blocksize", block[0]}};
  if (!blocks_first) attrs.emplace_back("mode", "CRD");
  return {e.Emit(op_type, e.operands, attrs)};
}

Tensors GatherElements(Emitter& e, std::string_view op_type) {
  // Along the last axis, it is a GatherND whose batch is all the others.
  const int64_t last = e.x.rank() - 1;
  if (!e.synonyms() || e.opset < 12 || e.x.rank() == kMaxRank || e.axis() != last ||
      !std::equal(e.x.shape.begin(), e.x.shape.end() - 1, e.y.shape.begin())) {
    return AlongAxis(e, op_type);
  }
  const TensorIndex rows =
      e.EmitWithAxes("Unsqueeze", 13, e.Cast(e.operands[1], DType::kI64), {-1});
  return {e.Emit("GatherND", {e.operands[0], rows}, {{"batch_dims", last}})};
}

Tensors GatherNd(Emitter& e, std::string_view op_type) {
  return {e.Emit(op_type, {e.operands[0], e.Cast(e.operands[1], DType::kI64)})};
}

Tensors Scatter(Emitter& e, std::string_view op_type) {
  static constexpr auto kReductions =
      std::to_array<std::string_view>({"none", "add", "mul", "max", "min"});
  const bool by_rows = e.node.op == Op::kScatterNd;
  OnnxAttributes attrs = by_rows ? OnnxAttributes() : AxisAttribute(e);
  if (const auto reduction = e.attributes.Chosen<size_t>(Attr::kReduction); reduction != 0) {
    e.Require(e.opset >= 18, "the reductions came with opsets 16 and 18");
    attrs.emplace_back("reduction", std::string(kReductions[reduction]));
  }
  const TensorIndex indices = by_rows ? e.Cast(e.operands[2], DType::kI64) : e.operands[2];
  return {e.Emit(op_type, {e.operands[0], indices, e.operands[1]}, attrs)};
}

}  // namespace

std::span<const Row> MovementLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReshape}, "Reshape", Reshape},
      {{kTranspose}, "Transpose", Transpose},
      {{kBroadcast}, "Expand", Broadcast},
      {{kSlice}, "Slice", Slice},
      {{kConcat}, "Concat", AlongAxis},
      {{kSplit}, "Split", Split},
      {{kPad}, "Pad", Pad},
      {{kSpaceToDepth}, "SpaceToDepth", MoveBlocks},
      {{kDepthToSpace}, "DepthToSpace", MoveBlocks},
      {{kWhere}, "Trilu", Triangle, CheckTriangle, Respelling::kSynonyms},
      {{kGather}, "Gather", Gather},
      {{kGatherElements}, "GatherElements", GatherElements},
      {{kGatherNd}, "GatherND", GatherNd},
      {{kScatterElements}, "ScatterElements", Scatter},
      {{kScatterNd}, "ScatterND", Scatter},
  });
  return kLowerings;
}

}  // namespace lockstep::onnx_writer
