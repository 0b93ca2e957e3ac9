// ONNX Runtime's own operators on quantised values.
#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/onnx/scaling.h"

namespace lockstep::runtime::onnx_reader {
namespace {

DType UnsignedOf(int64_t bits) {
  if (bits != 2 && bits != 4 && bits != 8) Fail("unsupported bits {}", bits);
  return ParseDType(StrFormat("u{}", bits));
}

// The codes in the bytes of each row, from the low bits up.
ValueId UnpackedRows(Importer& to, ValueId bytes, DType dtype) {
  if (to.DTypeOf(bytes) != DType::kU8 || to.RankOf(bytes) == 0)
    Fail("{} is not packed", to.TypeOf(bytes));
  const int bits = BitsOf(dtype);
  Shape shape = to.ShapeOf(bytes);
  shape.back() *= 8 / bits;
  if (bits == 8) return bytes;
  if (to.IsConstant(bytes))
    return to.Constant(Tensor({dtype, shape}, to.Known(bytes).bytes()), to.NameOf(bytes));
  const Term shifts = Term(to, Iota(to, 8 / bits)).As(DType::kU8) * bits;
  const Term codes = Apply(Op::kShiftRight, Term(to, Unsqueeze(to, bytes, {-1})), shifts);
  return codes.As(dtype).Reshaped(shape).id;
}

// For unsigned codes: packed like them with each row on whole bytes, or else their middle.
ValueId ZeroPointsOf(Call& call, size_t input, DType dtype, const Shape& shape) {
  Importer& to = call.to;
  if (!call.Has(input)) {
    return BroadcastTo(to, IntsConstant(to, {1 << (BitsOf(dtype) - 1)}, {}, dtype), shape);
  }
  if (kFloats.contains(to.DTypeOf(call[input]))) return Reshape(to, call[input], shape);
  Shape rows = shape;
  rows.back() = (rows.back() * BitsOf(dtype) + 7) / 8;
  return SliceAxis(to, UnpackedRows(to, Reshape(to, call[input], rows), dtype), -1,
                   {0, shape.back()});
}

// So that a writer finds the operand to be a constant.
ValueId Folded(Importer& to, ValueId x) {
  return to.IsFixed(x) && !to.IsConstant(x) ? to.Constant(to.Known(x)) : x;
}

Values MatMulNBits(Call& call) {
  Importer& to = call.to;
  call.Refuse(4, "g_idx");
  call.Expect("weight_prepacked", 0);
  const DType dtype = UnsignedOf(call.Int("bits", 4));
  const int64_t depth = call.Int("K");
  const int64_t rows = call.Int("N");
  const int64_t block = call.Int("block_size");
  ValidateShape({rows, depth});
  if (block < 16 || block > kMaxElements || block % 8 != 0) Fail("the block_size is {}", block);
  const Shape by_block = {rows, (depth + block - 1) / block};
  const ValueId bytes = Reshape(to, call[1], {rows, by_block[1] * block * BitsOf(dtype) / 8});
  const ValueId codes = SliceAxis(to, UnpackedRows(to, bytes, dtype), 1, {0, depth});
  // From level 2 on, it may compute in less than f32. Eight bits are the coarsest.
  return AddComposite(
      to, Op::kBlockMatMul,
      {call[0], Folded(to, codes), Reshape(to, call[2], by_block),
       Folded(to, ZeroPointsOf(call, 3, dtype, by_block)), call.Optional(5)},
      {{Attr::kBlockSize, block}, {Attr::kRoundsData, call.Int("accuracy_level", 0) > 1}});
}

Values GatherBlockQuantized(Call& call) {
  Importer& to = call.to;
  const int64_t gathered = PositiveAxis(call.Int("gather_axis", 0), call.rank());
  const int64_t axis = PositiveAxis(call.Int("quantize_axis", 1), call.rank());
  const int64_t block = call.Int("block_size", 128);
  const DType in_bytes = UnsignedOf(call.Int("bits", 4));
  ValueId codes = call[0];
  std::optional<ValueId> zero_points = call.Optional(3);
  if (call.dtype() == DType::kU8) {
    codes = UnpackedRows(to, codes, in_bytes);
    zero_points =
        Folded(to, ZeroPointsOf(call, 3, in_bytes, to.ShapeOf(WithRank(to, call[2], call.rank()))));
  }
  if (call.rank() == 2 && gathered == 0 && axis == 1 && BitsOf(to.DTypeOf(codes)) > 2) {
    return AddComposite(to, Op::kBlockGather, {codes, call[2], call[1], zero_points},
                        {{Attr::kBlockSize, block}});
  }
  const ValueId table = AddComposite(to, Op::kDequantizeBlocks, {codes, call[2], zero_points},
                                     {{Attr::kAxis, axis}, {Attr::kBlockSize, block}})[0];
  return {to.Add(Op::kGather, {table, call[1]}, {{Attr::kAxis, gathered}})};
}

Values DynamicQuantizeMatMul(Call& call) {
  Importer& to = call.to;
  const auto list = [&](ValueId x) { return Reshape(to, x, {to.TypeOf(x).element_count()}); };
  return AddComposite(
      to, Op::kDynamicMatMul,
      {call[0], call[1], list(call[2]), call.Optional(3).transform(list), call.Optional(4)});
}

Values MatMulIntegerToFloat(Call& call) {
  Importer& to = call.to;
  const Term sums(to, MatMul(to, Centred(call, 0, 4, -2), Centred(call, 1, 5, -1)));
  const Term step = Along(to, call[2], -2).As(DType::kF32) * Along(to, call[3], -1).As(DType::kF32);
  Term y = sums.As(DType::kF32) * step;
  if (call.Has(6)) y = y + y.With(call[6]).As(DType::kF32);
  return {y.As(to.DTypeOf(call[2])).id};
}

// An input that is followed by its scale and zero point.
ValueId RealInput(Call& call, size_t input) {
  const TensorType type = call.to.TypeOf(call[input]);
  return Scaling(call, input + 1, type.shape, type.dtype).Dequantize(call[input]);
}

Values Stored(Call& call, ValueId real, size_t scale, DType dtype) {
  return {Scaling(call, scale, call.to.ShapeOf(real), dtype).Quantize(real)};
}

Values QGemm(Call& call) {
  Importer& to = call.to;
  const bool transposes = call.Flag("transB");
  const ValueId a =
      Transpose(to, Centred(call, 0, 2, -1), call.Flag("transA") ? Ints{1, 0} : Ints{0, 1});
  const ValueId b = Transpose(to, Centred(call, 3, 5, transposes ? -2 : -1),
                              transposes ? Ints{1, 0} : Ints{0, 1});
  Term sums = Term(to, to.Add(Op::kMatMul, {a, b})).As(DType::kF64);
  if (call.Has(6)) sums = sums + sums.With(call[6]).As(DType::kF64);
  const Term step = Along(to, call[1], -1).As(DType::kF64) * Along(to, call[4], -1).As(DType::kF64);
  const Term real = (sums * (step * call.Real("alpha", 1))).As(DType::kF32);
  return call.Has(7) ? Stored(call, real.id, 7, to.DTypeOf(call[8])) : Values{real.id};
}

// The operator between a dequantize and a quantize.
Values QLinearPair(Call& call) {
  return Stored(call, call.to.Add(call.op, {RealInput(call, 0), RealInput(call, 3)}), 6,
                call.dtype());
}

Values QLinearAs(Call& call, std::string_view name) {
  Importer& to = call.to;
  const bool channels_last = call.Flag("channels_last");
  const ValueId x = RealInput(call, 0);
  const ValueId y = call.As(name, {channels_last ? ChannelsFirst(to, x) : x}).front();
  return Stored(call, channels_last ? ChannelsLast(to, y) : y, 3, call.dtype());
}

Values QLinearSigmoid(Call& call) { return QLinearAs(call, "Sigmoid"); }
Values QLinearLeakyRelu(Call& call) { return QLinearAs(call, "LeakyRelu"); }
Values QLinearAveragePool(Call& call) { return QLinearAs(call, "AveragePool"); }
Values QLinearGlobalAveragePool(Call& call) { return QLinearAs(call, "GlobalAveragePool"); }
Values QLinearReduceMean(Call& call) { return QLinearAs(call, "ReduceMean"); }

Values QLinearSoftmax(Call& call) {
  call.opset = call.Int("opset");
  if (call.opset < 13 && !call.Peek("axis"))
    Fail("unsupported: opset {} without an axis", call.opset);
  return QLinearAs(call, "Softmax");
}

Values QLinearConcat(Call& call) {
  Values pieces;
  for (size_t input = 2; input < call.input_count(); input += 3)
    pieces.push_back(RealInput(call, input));
  return Stored(call, call.As("Concat", pieces).front(), 0, call.to.DTypeOf(call[2]));
}

Values QLinearWhere(Call& call) {
  const ValueId y = call.to.Add(Op::kWhere, {call[0], RealInput(call, 1), RealInput(call, 4)});
  return Stored(call, y, 7, call.to.DTypeOf(call[1]));
}

Values AsChannelsFirst(Call& call, std::string_view name) {
  Values inputs = call.Inputs();
  inputs[0] = ChannelsFirst(call.to, inputs[0]);
  return {ChannelsLast(call.to, call.As(name, inputs).front())};
}

Values RuntimeQLinearConv(Call& call) {
  return call.Flag("channels_last") ? AsChannelsFirst(call, "QLinearConv")
                                    : call.As("QLinearConv", call.Inputs());
}

Values NhwcMaxPool(Call& call) { return AsChannelsFirst(call, "MaxPool"); }

}  // namespace

std::span<const Operator> RuntimeQuantizedOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"com.microsoft.MatMulNBits", 0, 3, 6, kFloats, MatMulNBits},
      {"com.microsoft.GatherBlockQuantized", 0, 3, 4, kFourBitIntegers | DTypeSet{DType::kU8},
       GatherBlockQuantized},
      {"com.microsoft.DynamicQuantizeMatMul", 0, 3, 5, {DType::kF32}, DynamicQuantizeMatMul},
      {"com.microsoft.MatMulIntegerToFloat", 0, 4, 7, kBytes, MatMulIntegerToFloat},
      {"com.microsoft.QGemm", 0, 6, 9, kBytes, QGemm},
      {"com.microsoft.QLinearAdd", 0, 7, 8, kBytes, QLinearPair, Op::kAdd},
      {"com.microsoft.QLinearMul", 0, 7, 8, kBytes, QLinearPair, Op::kMul},
      {"com.microsoft.QLinearSigmoid", 0, 4, 5, kBytes, QLinearSigmoid},
      {"com.microsoft.QLinearLeakyRelu", 0, 4, 5, kBytes, QLinearLeakyRelu},
      {"com.microsoft.QLinearSoftmax", 0, 4, 5, kBytes, QLinearSoftmax},
      {"com.microsoft.QLinearAveragePool", 0, 4, 5, kBytes, QLinearAveragePool},
      {"com.microsoft.QLinearGlobalAveragePool", 0, 5, 5, kBytes, QLinearGlobalAveragePool},
      {"com.microsoft.QLinearReduceMean", 0, 4, 5, kBytes, QLinearReduceMean},
      {"com.microsoft.QLinearConcat", 0, 5, kAnyNumber, {DType::kF32}, QLinearConcat},
      {"com.microsoft.QLinearWhere", 0, 9, 9, kBools, QLinearWhere},
      {"com.microsoft.QLinearConv", 0, 8, 9, kBytes, RuntimeQLinearConv},
      {"com.microsoft.NhwcMaxPool", 0, 1, 1, kBytes, NhwcMaxPool},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
