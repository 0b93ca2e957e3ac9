// The operators that rearrange, join and cut tensors.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "reference/converters/mslite/operators.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

// Computes the shape in the model. Each size that the data also has is read from the data's shape.
TensorIndex ComputedShape(const Emitter& e, const Shape& shape) {
  const auto vector_of = [](int64_t length) { return TensorType{DType::kI32, {length}}; };
  Ints sizes = e.x.shape;
  sizes.append_range(shape);
  Ints places;
  for (int64_t size : shape) places.push_back(std::ranges::find(sizes, size) - sizes.begin());
  const TensorIndex own = e.Add(Operator::Shape, {e.In(0)}, vector_of(e.x.rank()));
  const TensorIndex all =
      e.Add(Operator::Concat, {own, e.Integers(shape)}, vector_of(std::ssize(sizes)));
  return e.Add(Operator::Gather, {all, e.Integers(places), e.Integers({0})},
               vector_of(std::ssize(shape)));
}

TensorIndex ShapeOperand(const Emitter& e, const Shape& shape) {
  const bool computes =
      e.Uses(Respelling::kComputedShapes) && e.x.rank() > 0 && kFloatOrInt.contains(e.x.dtype);
  return computes ? ComputedShape(e, shape) : e.Integers(shape);
}

std::optional<TensorIndex> AsSpecialReshape(const Emitter& e) {
  if (const Ints axes = e.Axes(ExtraUnitAxes(e.x.shape, e.y.shape)); !axes.empty()) {
    return e.Add({Operator::Squeeze, msl::CreateAxesDirect(e.file, &axes)}, e.operands);
  }
  if (const std::optional<int64_t> axis = ExtraUnitAxis(e.y.shape, e.x.shape)) {
    const Ints axes = {e.Axis(*axis, e.y.rank())};
    if (e.synonym() == 2) return e.Add(Operator::ExpandDims, {e.In(0), e.Integers(axes)});
    return e.Add({Operator::Unsqueeze, msl::CreateAxesDirect(e.file, &axes)}, e.operands);
  }
  if (e.y.rank() == 2 && e.x.rank() > 1 && e.x.shape[0] == e.y.shape[0]) {
    return e.Add(Operator::Flatten, e.operands);
  }
  return std::nullopt;
}

// The runtime takes no empty shape, and Squeeze takes no i64.
TensorIndex AsScalar(const Emitter& e) {
  if (e.x.rank() == 0) return e.In(0);
  if (e.x.dtype != DType::kI64) return e.Add(Operator::Squeeze, e.operands);
  const TensorIndex list = e.Add(Operator::Reshape, {e.In(0), e.Integers({1})}, e.x.WithShape({1}));
  return e.Add(Operator::Gather, {list, e.Integers({0}, Shape{}), e.Integers({0})});
}

Tensors WriteReshape(const Emitter& e) {
  if (e.y.rank() == 0) return {AsScalar(e)};
  if (e.synonym() > 0 && kFloatOrInt.contains(e.x.dtype) && e.y.rank() < kMaxRank) {
    if (const auto special = AsSpecialReshape(e)) return {*special};
  }
  Shape shape = e.y.shape;
  if (e.Uses(Respelling::kImpliedSizes)) {
    for (auto [size, old] : std::views::zip(shape, e.x.shape)) size = size == old ? 0 : size;
    shape.back() = -1;
  }
  return {e.Add(Operator::Reshape, {e.In(0), ShapeOperand(e, shape)})};
}

Tensors WriteTranspose(const Emitter& e) {
  if (e.x.rank() < 2) return e.operands;
  return {e.model.AddTranspose(e.In(0), e.attributes.List(Attr::kPermutation))};
}

std::optional<TensorIndex> AsFilling(const Emitter& e) {
  if (e.x.element_count() != 1 || e.x.rank() > 1 || !kFloatOrInt.contains(e.x.dtype))
    return std::nullopt;
  const TensorIndex shape = ShapeOperand(e, e.y.shape);
  if (!e.ConstantOf(0) || e.x.dtype != DType::kF32) {
    return e.Add(Operator::Fill, {e.In(0), shape});
  }
  const std::vector<float> value(std::from_range, e.ConstantOf(0)->As<float>());
  const auto table =
      msl::CreateConstantOfShapeDirect(e.file, std::to_underlying(msl::TypeId::Float32), &value);
  return e.Add({Operator::ConstantOfShape, table}, {shape});
}

Tensors WriteBroadcast(const Emitter& e) {
  if (e.y.rank() == 0) return e.operands;
  if (const auto filled = e.synonym() > 0 ? AsFilling(e) : std::nullopt) return {*filled};

  if (e.synonym() > 0 && e.x.rank() == e.y.rank() && !CheckRankUpTo<5>(e)) {
    const Ints multiples(std::from_range,
                         std::views::zip_transform(std::divides(), e.y.shape, e.x.shape));
    return {e.Add(Operator::TileFusion, {e.In(0), e.Integers(multiples)})};
  }
  if (e.Uses(Respelling::kComputedShapes)) {
    return {e.Add(Operator::BroadcastTo, {e.In(0), ShapeOperand(e, e.y.shape)})};
  }
  return {
      e.Add({Operator::BroadcastTo, msl::CreateBroadcastToDirect(e.file, &e.y.shape)}, e.operands)};
}

// Whether pieces of this type may be stacked or unstacked, without their axis.
bool AreLayers(const Emitter& e, const TensorType& piece, const TensorType& whole, size_t count) {
  return e.synonym() > 0 && kFloatOrInt.contains(piece.dtype) && piece.rank() > 1 &&
         whole.shape[e.attributes.Int(Attr::kAxis)] == count;
}

TensorType LayerOf(const NodeView& v, TensorType piece) {
  piece.shape.erase(piece.shape.begin() + v.attributes.Int(Attr::kAxis));
  return piece;
}

Tensors WriteConcat(const Emitter& e) {
  const auto table = msl::CreateAxis(e.file, e.Axis(e.axis()));
  Tensors pieces = e.operands;
  if (!AreLayers(e, e.x, e.y, pieces.size())) return {e.Add({Operator::Concat, table}, pieces)};
  const TensorType layer = LayerOf(e, e.x);
  for (TensorIndex& piece : pieces) {
    piece = e.Add(Operator::Reshape, {piece, e.Integers(layer.shape)}, layer);
  }
  return {e.Add({Operator::Stack, table}, pieces)};
}

Tensors WriteSplit(const Emitter& e) {
  Ints sizes = e.attributes.List(Attr::kSizes);
  if (AreLayers(e, e.y, e.x, sizes.size())) {
    Tensors pieces = e.AddSeveral({Operator::Unstack, msl::CreateAxis(e.file, e.Axis(e.axis()))},
                                  e.operands, std::vector(sizes.size(), LayerOf(e, e.y)));
    for (TensorIndex& piece : pieces)
      piece = e.Add(Operator::Reshape, {piece, e.Integers(e.y.shape)});
    return pieces;
  }
  const bool implied = e.Uses(Respelling::kImpliedSizes);
  const bool even = std::ranges::count(sizes, sizes.front()) == std::ssize(sizes);
  if (implied) sizes.back() = -1;
  const auto table = msl::CreateSplitDirect(e.file, std::ssize(sizes),
                                            implied && even ? nullptr : &sizes, e.Axis(e.axis()));
  return e.AddSeveral({Operator::Split, table}, e.operands, e.ResultTypes());
}

UnsupportedReason CheckPad(const NodeView& v) {
  const auto mode = v.attributes.Chosen<PadMode>(Attr::kMode);
  if (mode == PadMode::kEdge || mode == PadMode::kWrap) return "it has no such mode";
  if (v.x.quantization && mode == PadMode::kConstant &&
      v.ScalarOf(1) != v.x.quantization->zero_points.front()) {
    return "it pads quantised values with zeros";
  }
  if (v.x.rank() == 0) return "it pads no scalar";
  return v.x.quantization ? CheckRankFour(v) : CheckRankUpTo<6>(v);
}

Tensors WritePad(const Emitter& e) {
  Tensors inputs = {e.In(0), e.Constant(PadPairsTensor(e.attributes.List(Attr::kPads)))};
  auto mode = msl::PaddingMode::Constant;
  float fill = 0;
  if (e.operand_count() == 1) {
    const bool reflects = e.attributes.Chosen<PadMode>(Attr::kMode) == PadMode::kReflect;
    mode = reflects ? msl::PaddingMode::Reflect : msl::PaddingMode::Symmetric;
  } else if (!e.x.quantization) {
    // A field that equals its default is left out, which would lose the sign of a zero.
    fill = static_cast<float>(e.ScalarOf(1).value_or(0));
    if (!e.ConstantOf(1) || (fill == 0 && std::signbit(fill))) inputs.push_back(e.In(1));
  }
  return {e.Add({Operator::PadFusion, msl::CreatePad(e.file, mode, fill)}, inputs)};
}

}  // namespace

std::span<const Row> ShapeLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kReshape}, kReshaped, WriteReshape},
      {{kTranspose}, kFloatOrInt | kBools | kByte | kQuantized, WriteTranspose},
      {{kBroadcast}, kFloatOrInt | kBools | kByte, WriteBroadcast},
      {{kConcat}, kFloatOrInt | kBools | kQuantized, WriteConcat},
      {{kSplit}, kFloatOrInt | kLong | kQuantized, WriteSplit},
      {{kPad}, kFloat | kQuantized, WritePad, CheckPad},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
