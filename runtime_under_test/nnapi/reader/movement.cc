#include "runtime_under_test/converters/common/movement.h"

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

std::vector<ValueId> InputsIn(const Call& call, size_t first, size_t end) {
  std::vector<ValueId> values;
  for (size_t k = first; k < end; ++k) values.push_back(call[k]);
  return values;
}

std::vector<ValueId> ReadReshape(Call& call) { return {Reshape(call.to, call[0], call.List(1))}; }

std::vector<ValueId> ReadSqueeze(Call& call) {
  return {Squeeze(call.to, call[0], call.Has(1) ? call.List(1) : Ints{})};
}

std::vector<ValueId> ExpandDims(Call& call) { return {Unsqueeze(call.to, call[0], {call.Int(1)})}; }

std::vector<ValueId> ReadTranspose(Call& call) {
  if (call.Has(1)) return {Transpose(call.to, call[0], call.List(1))};
  Ints reversed;
  for (int64_t axis = call.to.RankOf(call[0]); axis-- > 0;) reversed.push_back(axis);
  return {Transpose(call.to, call[0], reversed)};
}

std::vector<ValueId> ShuffleChannels(Call& call) {
  Importer& to = call.to;
  const Shape shape = to.ShapeOf(call[0]);
  const int64_t groups = call.Int(1);
  const int64_t axis = call.Axis(2);
  if (groups <= 0 || shape[axis] % groups != 0) {
    Fail("{} channels do not form {} groups", shape[axis], groups);
  }
  const ValueId grouped =
      Reshape(to, call[0],
              {ElementCount(std::span(shape).first(axis)), groups, shape[axis] / groups,
               ElementCount(std::span(shape).subspan(axis + 1))});
  return {Reshape(to, Transpose(to, grouped, {0, 2, 1, 3}), shape)};
}

std::vector<ValueId> Concatenate(Call& call) {
  const size_t pieces = call.inputs.size() - 1;
  return {Compute(call.to, Op::kConcat, InputsIn(call, 0, pieces),
                  {{Attr::kAxis, call.Axis(pieces)}}, call.result)};
}

std::vector<ValueId> Pack(Call& call) {
  return {Stack(call.to, InputsIn(call, 1, call.inputs.size()), call.Int(0), call.result)};
}

std::vector<ValueId> Split(Call& call) {
  const int64_t count = call.Int(2);
  if (count != std::ssize(call.operation.outputs)) {
    Fail("it has {} outputs for {} pieces", call.operation.outputs.size(), count);
  }
  return SplitEvenly(call.to, call[0], call.Int(1), count);
}

std::vector<ValueId> ReadSlice(Call& call) {
  return {SliceBySize(call.to, call[0], call.List(1), call.List(2))};
}

std::vector<ValueId> ReadStridedSlice(Call& call) {
  return {StridedSlice(call.to, call[0], call.List(1), call.List(2), call.List(3),
                       {.begin = call.Int(4), .end = call.Int(5), .shrink = call.Int(6)})};
}

std::vector<ValueId> ReadTile(Call& call) { return {Tile(call.to, call[0], call.List(1))}; }

std::vector<ValueId> ReadReverse(Call& call) { return {Reverse(call.to, call[0], {call.Int(1)})}; }

ValueId Gathered(Call& call, ValueId x, int64_t axis, ValueId indices) {
  call.index_checks.push_back({indices, call.to.ShapeOf(x)[axis]});
  return call.to.Add(Op::kGather, {x, indices}, {{Attr::kAxis, axis}});
}

std::vector<ValueId> Gather(Call& call) { return {Gathered(call, call[0], call.Axis(1), call[2])}; }

std::vector<ValueId> LookUp(Call& call) {
  if (call.to.RankOf(call[0]) != 1) Fail("the indices {} are no list", call.to.TypeOf(call[0]));
  return {Gathered(call, call[1], 0, call[0])};
}

ValueId PaddedWithZeros(Importer& to, ValueId x, const Ints& pads) {
  return to.Add(Op::kPad, {x, ScalarLike(to, x, 0)}, {{Attr::kPads, pads}});
}

std::vector<ValueId> Pad(Call& call) {
  return {PaddedWithZeros(call.to, call[0], call.Pads(1, call.to.RankOf(call[0])))};
}

std::vector<ValueId> PadWithValue(Call& call) {
  Importer& to = call.to;
  const TensorType x = to.TypeOf(call[0]);
  const ValueId fill =
      Reinterpret(to, Cast(to, call[2], x.dtype, Overflow::kSaturate), x.quantization);
  return {to.Add(Op::kPad, {call[0], fill}, {{Attr::kPads, call.Pads(1, x.rank())}})};
}

std::vector<ValueId> MirrorPad(Call& call) {
  const auto mode = static_cast<MirrorMode>(call.Int(2));
  if (mode != MirrorMode::kReflect && mode != MirrorMode::kSymmetric) {
    Fail("there is no mode {}", call.Int(2));
  }
  return {call.to.Add(
      Op::kPad, {call[0]},
      {{Attr::kPads, call.Pads(1, call.to.RankOf(call[0]))},
       {Attr::kMode, mode == MirrorMode::kReflect ? PadMode::kReflect : PadMode::kSymmetric}})};
}

template <Op kOp>
std::vector<ValueId> MoveDepth(Call& call) {
  const Attributes attributes = {{Attr::kBlock, Ints(2, call.Int(1))}, {Attr::kBlocksFirst, true}};
  return {call.InLayout(call.to.Add(kOp, {call.Image(2)}, attributes), 2)};
}

std::vector<ValueId> SpaceToBatch(Call& call) {
  const Ints pads = call.Pads(2, 2);
  const ValueId x =
      PaddedWithZeros(call.to, call.Image(3), {0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3]});
  return {call.InLayout(call.to.Add(Op::kSpaceToBatch, {x}, {{Attr::kBlock, call.List(1)}}), 3)};
}

std::vector<ValueId> BatchToSpace(Call& call) {
  const ValueId y = call.to.Add(Op::kBatchToSpace, {call.Image(2)}, {{Attr::kBlock, call.List(1)}});
  return {call.InLayout(y, 2)};
}

std::vector<ValueId> Fill(Call& call) { return {BroadcastTo(call.to, call[1], call.List(0))}; }

std::vector<ValueId> Rank(Call& call) {
  return {IntsConstant(call.to, {call.to.RankOf(call[0])}, {}, DType::kI32)};
}

}  // namespace

std::span<const Operator> MovementOperators() {
  using enum OperationCode;
  using enum ResultScale;
  constexpr OperandCodes kTensors =
      kNumbers | kTruths |
      OperandCodes{OperandCode::kTensorQuant8Symm, OperandCode::kTensorQuant8SymmPerChannel,
                   OperandCode::kTensorQuant16Symm, OperandCode::kTensorQuant16Asymm};
  static constexpr auto kOperators = std::to_array<Operator>({
      {kReshape, kNumbers, kUpTo4d, "xL>x", ReadReshape, kAsData},
      {kSqueeze, kRealsOrQuant8, kUpTo4d, "xL>x", ReadSqueeze, kAsData},
      {kExpandDims, kNumbers, kAnyRank, "xI>x", ExpandDims, kAsData},
      {kTranspose, kRealsOrQuant8, kUpTo4d, "xL>x", ReadTranspose, kAsData},
      {kChannelShuffle, kRealsOrQuant8, kUpTo4d, "xII>x", ShuffleChannels, kAsData},
      {kConcatenation, kRealsOrQuant8, kUpTo4d, "x+I>x", Concatenate},
      {kPack, kNumbers, kAnyRank, "Ix+>x", Pack, kAsData},
      {kSplit, kNumbers, kAnyRank, "xII>x+", Split, kAsData},
      {kSlice, kNumbers, kAnyRank, "xLL>x", ReadSlice, kAsData},
      {kStridedSlice, kRealsOrQuant8, kUpTo4d, "xLLLIII>x", ReadStridedSlice, kAsData},
      {kTile, kNumbers, kAnyRank, "xL>x", ReadTile, kAsData},
      {kReverse, kNumbers, kAnyRank, "xL>x", ReadReverse, kAsData},
      {kGather, kNumbers, kAnyRank, "xIj>x", Gather, kAsData},
      {kEmbeddingLookup, kNumbers, {2}, "jx>x", LookUp, kAsData},
      {kPad, kRealsOrQuant8, kUpTo4d, "xL>x", Pad, kAsData},
      {kPadV2, kRealsOrQuant8, kUpTo4d, "xLv>x", PadWithValue, kAsData},
      {kMirrorPad, kNumbers, kAnyRank, "xLI>x", MirrorPad, kAsData},
      {kSpaceToDepth, kRealsOrQuant8, kOnly4d, "xI[B>x", MoveDepth<Op::kSpaceToDepth>, kAsData},
      {kDepthToSpace, kRealsOrQuant8, kOnly4d, "xI[B>x", MoveDepth<Op::kDepthToSpace>, kAsData},
      {kSpaceToBatchNd, kRealsOrQuant8, kOnly4d, "xLL[B>x", SpaceToBatch, kAsData},
      {kBatchToSpaceNd, kRealsOrQuant8, kOnly4d, "xL[B>x", BatchToSpace, kAsData},
      {kFill, kReals | kInt32s, kAnyRank, "Lv>x", Fill},
      {kRank, kTensors, kAnyRank, "x>I", Rank},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
