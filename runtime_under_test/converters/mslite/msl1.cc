// The operators of the older schema. Each is read as the operator of MSL2 that replaced it, which
// has other types for its attributes, and takes many of them as inputs.
#include <algorithm>
#include <array>
#include <ranges>
#include <type_traits>

#include "mslite_msl1_generated.h"
#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {
namespace {

using New = msl::Operator;

Ints IntsOf(const auto* list) { return {std::from_range, ListOf(list)}; }

// Unless the node has an input at that position already.
void SetInput(Call& call, size_t position, const Ints& list) {
  if (call.operand_count() != position) return;
  call.AddOperand(IntsConstant(call.to, list, {std::ssize(list)}, DType::kI64));
}

Values ReadAs(Call& call, New tag) {
  const OperatorReader& reader = *FindMsl2Operator(std::to_underlying(tag));
  call.op = reader.op;
  return reader.read(call);
}

// For an operator that has no attributes, or the same ones in both schemas.
template <New kTag>
Values As(Call& call) {
  return ReadAs(call, kTag);
}

template <class Field>
Field AsField(const auto& value) {
  if constexpr (std::is_pointer_v<Field>) {
    return &value;
  } else {
    return static_cast<Field>(value);
  }
}

// `create` is the schema's function for the new attributes, and takes every one of these fields.
template <class Table, class... Fields>
Values Restated(Call& call, New tag,
                flatbuffers::Offset<Table> (*create)(flatbuffers::FlatBufferBuilder&, Fields...),
                const auto&... fields) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(create(builder, AsField<Fields>(fields)...));
  call.SetAttributes(flatbuffers::GetRoot<Table>(builder.GetBufferPointer()));
  return ReadAs(call, tag);
}

template <New kTag, class Table = msl1::Axis>
Values WithAxis(Call& call) {
  return Restated(call, kTag, msl::CreateAxis, call.Get<Table>().axis());
}

template <New kTag>
Values WithAxes(Call& call) {
  return Restated(call, kTag, msl::CreateAxesDirect, IntsOf(call.Get<msl1::List>().values()));
}

template <New kTag>
Values WithListAsInput(Call& call) {
  SetInput(call, 1, IntsOf(call.Get<msl1::List>().values()));
  return As<kTag>(call);
}

template <New kTag>
Values WithEpsilon(Call& call) {
  return Restated(call, kTag, msl::CreateEpsilon, call.Get<msl1::Epsilon>().epsilon());
}

struct OldWindow {
  explicit OldWindow(const auto& window)
      : kernel{window.kernel_h(), window.kernel_w()},
        strides{window.stride_h(), window.stride_w()},
        pads{window.top(), window.bottom(), window.left(), window.right()} {
    if (window.padding() == msl1::PadMode::SameLower) Fail("SAME_LOWER padding is not supported");
    if (window.padding() == msl1::PadMode::SameUpper) padding = msl::WindowPadding::Same;
  }

  Ints kernel;
  Ints strides;
  Ints pads;
  msl::WindowPadding padding = msl::WindowPadding::Explicit;
};

int64_t GroupsOf(Call& /*call*/, const msl1::Conv2D& conv) { return conv.groups(); }

int64_t GroupsOf(Call& call, const msl1::DepthwiseConv2D& /*conv*/) {
  return call.to.ShapeOf(call.Image(0))[1];
}

template <class Table>
Values ReadOldConv(Call& call) {
  const auto& conv = call.Get<Table>();
  const OldWindow window(conv);
  return Restated(call, New::Conv2DFusion, msl::CreateConvDirect, msl::Layout::NHWC, window.kernel,
                  window.strides, Ints{conv.dilation_h(), conv.dilation_w()}, window.padding,
                  window.pads, GroupsOf(call, conv), 0, 0, conv.activation());
}

// The depthwise one takes the size of its result from the stated pads, whatever its mode is.
template <class Table>
Values ReadOldDeconv(Call& call) {
  const auto& conv = call.Get<Table>();
  OldWindow window(conv);
  if (conv.padding() == msl1::PadMode::Valid) window.padding = msl::WindowPadding::Valid;
  if (std::is_same_v<Table, msl1::DepthwiseConv2D>) window.padding = msl::WindowPadding::Explicit;
  return Restated(call, New::Conv2dTransposeFusion, msl::CreateConvTransposeDirect,
                  msl::Layout::NHWC, window.kernel, window.strides,
                  Ints{conv.dilation_h(), conv.dilation_w()}, window.padding, window.pads,
                  GroupsOf(call, conv), 0, 0, conv.activation(), Ints(2));
}

Values ReadOldPooling(Call& call) {
  const auto& pool = call.Get<msl1::Pooling>();
  if (pool.counts_padding() != 0) Fail("a mean that counts padding is not supported");
  const OldWindow window(pool);
  return Restated(call, pool.averages() ? New::AvgPoolFusion : New::MaxPoolFusion,
                  msl::CreatePoolDirect, window.kernel, window.strides, window.pads, window.padding,
                  pool.round_mode(), msl::Layout::NHWC, pool.global(), pool.activation());
}

Values ReadOldResize(Call& call) {
  using enum msl1::CoordinateMode;
  const auto& resize = call.Get<msl1::Resize>();
  const msl1::CoordinateMode stated = resize.align_corners() ? AlignCorners : resize.coordinates();
  if (!std::ranges::contains(std::array{Common, HalfPixel, AlignCorners, Asymmetric}, stated)) {
    Fail("the coordinate mode {} is not supported", int{std::to_underlying(stated)});
  }
  msl::CoordinateMode mode = msl::CoordinateMode::Asymmetric;
  if (stated == AlignCorners) mode = msl::CoordinateMode::AlignCorners;
  if (stated == HalfPixel) mode = msl::CoordinateMode::HalfPixel;
  return Restated(call, New::Resize, msl::CreateResize, msl::Layout::NHWC, resize.method(),
                  resize.height(), resize.width(), mode);
}

template <New kTag>
Values ReadOldDepthMove(Call& call) {
  return Restated(call, kTag, msl::CreateDepthToSpace, call.Get<msl1::Number>().value(),
                  msl::Layout::NHWC, 0U);
}

template <New kTag>
Values ReadOldBatchMove(Call& call) {
  const auto& move = call.Get<msl1::Blocks>();
  SetInput(call, 1, IntsOf(move.block()));
  SetInput(call, 2, IntsOf(move.margins()));
  return Restated(call, kTag, msl::CreatePlain);
}

Values ReadOldFullConnection(Call& call) {
  const auto& layer = call.Get<msl1::FullConnection>();
  return Restated(call, New::FullConnection, msl::CreateFullConnection, true, layer.use_axis(),
                  layer.axis(), layer.activation());
}

Values ReadOldMatMul(Call& call) {
  const auto& product = call.Get<msl1::MatMul>();
  return Restated(call, New::MatMulFusion, msl::CreateMatMul, product.transpose_a(),
                  product.transpose_b(), msl::ActivationType::None);
}

Values ReadOldReduce(Call& call) {
  const auto& reduce = call.Get<msl1::Reduce>();
  SetInput(call, 1, IntsOf(reduce.axes()));
  return Restated(call, New::ReduceFusion, msl::CreateReduce, reduce.keep_dims() != 0,
                  reduce.mode(), reduce.to_end(), reduce.coefficient());
}

Values ReadOldMean(Call& call) {
  const auto& mean = call.Get<msl1::Mean>();
  SetInput(call, 1, IntsOf(mean.axes()));
  return Restated(call, New::ReduceFusion, msl::CreateReduce, mean.keep_dims(),
                  msl::ReduceMode::Mean, false, 1);
}

template <New kTag, auto kCreate>
Values ReadOldArgExtremum(Call& call) {
  const auto& arg = call.Get<msl1::ArgExtremum>();
  return Restated(call, kTag, kCreate, arg.axis(), arg.top_k(), arg.keep_dims(),
                  arg.gives_values());
}

Values ReadOldTopK(Call& call) {
  const auto& top = call.Get<msl1::TopK>();
  SetInput(call, 1, {top.k()});
  return Restated(call, New::TopKFusion, msl::CreateTopK, top.sorted(), -1, 1);
}

Values ReadOldActivation(Call& call) {
  const auto& a = call.Get<msl1::Activation>();
  return Restated(call, New::Activation, msl::CreateActivation, a.type(), a.alpha(), a.low(),
                  a.high(), false);
}

Values ReadOldElu(Call& call) {
  return Restated(call, New::Elu, msl::CreateAlpha, call.Get<msl1::Elu>().alpha());
}

Values ReadOldPower(Call& call) {
  const auto& power = call.Get<msl1::Power>();
  if (call.operand_count() == 1) call.AddOperand(ScalarLike(call.to, call.Real(0), power.power()));
  return Restated(call, New::PowFusion, msl::CreatePow, power.scale(), power.shift());
}

Values ReadOldScale(Call& call) {
  const auto& scale = call.Get<msl1::Scale>();
  return Restated(call, New::ScaleFusion, msl::CreateScale, scale.axis(), scale.activation());
}

Values ReadOldSoftMax(Call& call) {
  return Restated(call, New::Softmax, msl::CreateAxesDirect,
                  Ints{call.Get<msl1::SoftMax>().axis()});
}

Values ReadOldFusedBatchNorm(Call& call) {
  return Restated(call, New::FusedBatchNorm, msl::CreateFusedBatchNorm,
                  call.Get<msl1::Epsilon>().epsilon());
}

Values ReadOldL2Norm(Call& call) {
  const auto& norm = call.Get<msl1::L2Norm>();
  return Restated(call, New::L2NormalizeFusion, msl::CreateL2NormDirect, IntsOf(norm.axes()),
                  norm.epsilon(), norm.activation());
}

Values ReadOldLayerNorm(Call& call) {
  const auto& norm = call.Get<msl1::LayerNorm>();
  const Shape shape = IntsOf(norm.shape());
  if (call.operand_count() == 1) {
    for (double neutral : {1, 0}) {
      call.AddOperand(BroadcastTo(call.to, ScalarLike(call.to, call.Real(0), neutral), shape));
    }
  }
  return Restated(call, New::LayerNormFusion, msl::CreateLayerNorm, -std::ssize(shape),
                  norm.epsilon(), true, -std::ssize(shape));
}

Values ReadOldLocalResponse(Call& call) {
  const auto& norm = call.Get<msl1::LocalResponse>();
  return Restated(call, New::LRN, msl::CreateLRN, norm.radius(), norm.bias(), norm.alpha(),
                  norm.beta());
}

Values ReadOldReshape(Call& call) {
  SetInput(call, 1, ListOf(call.Get<msl1::Reshape>().shape()));
  return As<New::Reshape>(call);
}

Values ReadOldFlatten(Call& call) { return Restated(call, New::Flatten, msl::CreateFlatten, 1); }

Values ReadOldExpandDims(Call& call) {
  SetInput(call, 1, {call.Get<msl1::Number>().value()});
  return As<New::ExpandDims>(call);
}

Values ReadPermute(Call& call) {
  return {Transpose(call.to, call.Operand(0), ListOf(call.Get<msl::Axes>().axes()))};
}

Values ReadToNchw(Call& call) { return {call.Image(0)}; }

Values ReadToNhwc(Call& call) { return {Transpose(call.to, call.Operand(0), {0, 2, 3, 1})}; }

Values ReadIdentity(Call& call) { return {call.Operand(0)}; }

Values ReadRank(Call& call) {
  return {IntsConstant(call.to, {call.to.RankOf(call.Operand(0))}, {1}, DType::kI32)};
}

Values ReadOldTile(Call& call) {
  const auto& tile = call.Get<msl1::Tile>();
  SetInput(call, 1, IntsOf(tile.multiples()));
  return Restated(call, New::TileFusion, msl::CreateAxesDirect, IntsOf(tile.axes()));
}

Values ReadOldSplit(Call& call) {
  const auto& split = call.Get<msl1::Split>();
  return Restated(call, New::Split, msl::CreateSplitDirect, split.count(), IntsOf(split.sizes()),
                  split.axis());
}

// A list that is too short is for the last axes.
Values ReadOldPad(Call& call) {
  const auto& pad = call.Get<msl1::Pad>();
  Ints amounts = IntsOf(pad.amounts());
  const int64_t lacking = 2 * call.to.RankOf(call.Operand(0)) - std::ssize(amounts);
  amounts.insert(amounts.begin(), std::max<int64_t>(lacking, 0), 0);
  SetInput(call, 1, amounts);
  return Restated(call, New::PadFusion, msl::CreatePad, pad.mode(), pad.fill());
}

Values ReadOldSlice(Call& call) {
  const auto& slice = call.Get<msl1::Slice>();
  SetInput(call, 1, IntsOf(slice.begin()));
  SetInput(call, 2, IntsOf(slice.sizes()));
  return Restated(call, New::SliceFusion, msl::CreateAxesDirect, IntsOf(slice.axes()));
}

Values ReadOldStridedSlice(Call& call) {
  const auto& slice = call.Get<msl1::StridedSlice>();
  SetInput(call, 1, IntsOf(slice.begin()));
  SetInput(call, 2, IntsOf(slice.end()));
  SetInput(call, 3, IntsOf(slice.strides()));
  return Restated(call, New::StridedSlice, msl::CreateStridedSlice, slice.begin_mask(),
                  slice.end_mask(), slice.ellipsis(), slice.new_axis(), slice.shrink());
}

Values ReadOldGather(Call& call) {
  const auto& gather = call.Get<msl1::Gather>();
  if (gather.batch_dims() != 0) Fail("batch axes are not supported");
  SetInput(call, 2, {gather.axis()});
  return As<New::Gather>(call);
}

Values ReadOldGatherNd(Call& call) {
  if (call.Get<msl1::Number>().value() != 0) Fail("batch axes are not supported");
  return As<New::GatherNd>(call);
}

Values ReadOldRange(Call& call) {
  const auto& range = call.Get<msl1::Range>();
  if (call.operand_count() == 1) Fail("it has one input, and takes none or three");
  if (call.operand_count() == 0) {
    const DType dtype = call.results.front().dtype.value_or(DType::kI32);
    for (int64_t number : {range.start(), range.limit(), range.step()}) {
      call.AddOperand(IntsConstant(call.to, {number}, {}, dtype));
    }
  }
  return As<New::Range>(call);
}

Values ReadOldConstantOfShape(Call& call) {
  const auto& constant = call.Get<msl1::ConstantOfShape>();
  return Restated(call, New::ConstantOfShape, msl::CreateConstantOfShapeDirect,
                  constant.data_type(), ListOf(constant.value()));
}

Values ReadOldQuantDTypeCast(Call& call) {
  const auto& cast = call.Get<msl1::Cast>();
  return Restated(call, New::QuantDTypeCast, msl::CreateQuantDTypeCast, cast.source(),
                  cast.destination(), 0);
}

Values ReadOldCast(Call& call) {
  const auto& cast = call.Get<msl1::Cast>();
  const DType source = DTypeOfId(std::to_underlying(cast.source()));
  const DType destination = DTypeOfId(std::to_underlying(cast.destination()));
  const ValueId x = call.Stored(0);
  if (call.to.DTypeOf(x) != source) {
    Fail("its srcT is {}, but its input is {}", source, call.to.DTypeOf(x));
  }
  // Converters of the time labelled the output with the input's type.
  if (DeclaredType& result = call.results.front();
      result.dtype == source && source != destination) {
    call.to.Note(StrFormat("The file labels the output of a Cast {}; it is read as its dstT, {}.",
                           source, destination));
    result = {destination, result.shape};
  }
  return {Cast(call.to, x, destination, Overflow::kWrap)};
}

}  // namespace

OperatorTable Msl1Operators() {
  using enum msl1::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {Abs, 1, 1, As<New::Abs>},
      {Ceil, 1, 1, As<New::Ceil>},
      {Cos, 1, 1, As<New::Cos>},
      {Floor, 1, 1, As<New::Floor>},
      {Log, 1, 1, As<New::Log>},
      {LogicalNot, 1, 1, As<New::LogicalNot>},
      {Neg, 1, 1, As<New::Neg>},
      {Round, 1, 1, As<New::Round>},
      {Rsqrt, 1, 1, As<New::Rsqrt>},
      {Sin, 1, 1, As<New::Sin>},
      {Sqrt, 1, 1, As<New::Sqrt>},
      {Square, 1, 1, As<New::Square>},
      {Exp, 1, 1, As<New::ExpFusion>},
      {Activation, 1, 1, ReadOldActivation},
      {Clip, 1, 1, As<New::Clip>},
      {Elu, 1, 1, ReadOldElu},
      {LeakyReLU, 1, 1, As<New::LeakyRelu>},
      {PReLU, 2, 2, As<New::PReLUFusion>},
      {Cast, 1, 1, ReadOldCast, Op::kCast},
      {QuantDTypeCast, 1, 1, ReadOldQuantDTypeCast},

      {Add, 2, 2, As<New::AddFusion>},
      {Div, 2, 2, As<New::DivFusion>},
      {Mul, 2, 2, As<New::MulFusion>},
      {Sub, 2, 2, As<New::SubFusion>},
      {BiasAdd, 2, 2, As<New::BiasAdd>},
      {FloorDiv, 2, 2, As<New::FloorDiv>},
      {FloorMod, 2, 2, As<New::FloorMod>},
      {Maximum, 2, 2, As<New::Maximum>},
      {Minimum, 2, 2, As<New::Minimum>},
      {RealDiv, 2, 2, As<New::RealDiv>},
      {SquaredDifference, 2, 2, As<New::SquaredDifference>},
      {Equal, 2, 2, As<New::Equal>},
      {Greater, 2, 2, As<New::Greater>},
      {GreaterEqual, 2, 2, As<New::GreaterEqual>},
      {Less, 2, 2, As<New::Less>},
      {LessEqual, 2, 2, As<New::LessEqual>},
      {NotEqual, 2, 2, As<New::NotEqual>},
      {LogicalAnd, 2, 2, As<New::LogicalAnd>},
      {LogicalOr, 2, 2, As<New::LogicalOr>},
      {AddN, 2, kAnyNumber, As<New::AddN>},
      {Eltwise, 2, kAnyNumber, As<New::Eltwise>},
      {Power, 1, 2, ReadOldPower},
      {Scale, 2, 3, ReadOldScale},
      {Where, 1, 3, As<New::Where>},

      {Conv2D, 2, 3, ReadOldConv<msl1::Conv2D>},
      {DepthwiseConv2D, 2, 3, ReadOldConv<msl1::DepthwiseConv2D>},
      {DeConv2D, 2, 3, ReadOldDeconv<msl1::Conv2D>},
      {DeDepthwiseConv2D, 2, 3, ReadOldDeconv<msl1::DepthwiseConv2D>},
      {Pooling, 1, 1, ReadOldPooling},
      {Resize, 1, 2, ReadOldResize},
      {DepthToSpace, 1, 1, ReadOldDepthMove<New::DepthToSpace>},
      {SpaceToDepth, 1, 1, ReadOldDepthMove<New::SpaceToDepth>},
      {BatchToSpace, 1, 1, ReadOldBatchMove<New::BatchToSpace>},
      {BatchToSpaceND, 1, 1, ReadOldBatchMove<New::BatchToSpaceND>},
      {SpaceToBatch, 1, 1, ReadOldBatchMove<New::SpaceToBatch>},
      {SpaceToBatchND, 1, 1, ReadOldBatchMove<New::SpaceToBatchND>},

      {FullConnection, 2, 3, ReadOldFullConnection},
      {MatMul, 2, 3, ReadOldMatMul},
      {Mean, 1, 1, ReadOldMean},
      {Reduce, 1, 2, ReadOldReduce},
      {ArgMax, 1, 1, ReadOldArgExtremum<New::ArgMaxFusion, msl::CreateArgMax>},
      {ArgMin, 1, 1, ReadOldArgExtremum<New::ArgMinFusion, msl::CreateArgMin>},
      {TopK, 1, 2, ReadOldTopK},

      {SoftMax, 1, 1, ReadOldSoftMax},
      {BatchNorm, 3, 3, WithEpsilon<New::BatchNorm>},
      {FusedBatchNorm, 5, 5, ReadOldFusedBatchNorm},
      {InstanceNorm, 3, 3, WithEpsilon<New::InstanceNorm>},
      {L2Norm, 1, 1, ReadOldL2Norm},
      {LayerNorm, 1, 3, ReadOldLayerNorm},
      {LocalResponseNormalization, 1, 1, ReadOldLocalResponse},

      {Dropout, 1, 1, ReadIdentity},
      {Identity, 1, 1, ReadIdentity},
      {ExpandDims, 1, 2, ReadOldExpandDims},
      {Flatten, 1, 1, ReadOldFlatten},
      {Reshape, 1, 2, ReadOldReshape},
      {Squeeze, 1, 1, WithAxes<New::Squeeze>},
      {Unsqueeze, 1, 1, WithAxes<New::Unsqueeze>},
      {Nchw2Nhwc, 1, 1, ReadToNhwc},
      {Nhwc2Nchw, 1, 1, ReadToNchw},
      {Permute, 1, 1, ReadPermute},
      {Transpose, 1, 2, WithListAsInput<New::Transpose>},
      {BroadcastTo, 1, 2, WithListAsInput<New::BroadcastTo>},
      {Tile, 1, 2, ReadOldTile},
      {Concat, 1, kAnyNumber, WithAxis<New::Concat>},
      {Stack, 1, kAnyNumber, WithAxis<New::Stack>},
      {Split, 1, 1, ReadOldSplit},
      {Unstack, 1, 1, WithAxis<New::Unstack, msl1::Unstack>},
      {Pad, 1, 2, ReadOldPad},
      {Rank, 1, 1, ReadRank},
      {Shape, 1, 1, As<New::Shape>},
      {ConstantOfShape, 1, 1, ReadOldConstantOfShape},
      {Fill, 1, 2, WithListAsInput<New::Fill>},
      {OnesLike, 1, 1, As<New::OnesLike>},
      {ZerosLike, 1, 1, As<New::ZerosLike>},

      {Crop, 2, 2, As<New::Crop>},
      {Reverse, 1, 1, WithAxes<New::ReverseV2>},
      {Slice, 1, 3, ReadOldSlice},
      {StridedSlice, 1, 4, ReadOldStridedSlice},
      {Gather, 2, 3, ReadOldGather},
      {GatherNd, 2, 2, ReadOldGatherNd},
      {ScatterND, 3, 3, As<New::ScatterNd>},
      {OneHot, 3, 4, WithAxis<New::OneHot>},
      {Range, 0, 3, ReadOldRange},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
