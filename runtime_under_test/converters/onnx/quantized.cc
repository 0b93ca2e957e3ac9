// ONNX's quantised values are plain integers, and its operators take scales as inputs. They round
// to nearest, ties to even, so none of them becomes one of our fixed-point operators.
#include <algorithm>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/composites.h"
#include "runtime_under_test/converters/onnx/scaling.h"
#include "runtime_under_test/converters/onnx/windows.h"

namespace lockstep::runtime::onnx_reader {
namespace {

DType TypeNamed(Call& call, std::string_view attribute, DType usual) {
  const int64_t code = call.Int(attribute, 0);
  return code == 0 ? usual : ElementType(code);
}

DType OutputType(Call& call, DType usual) { return TypeNamed(call, "output_dtype", usual); }

int64_t BlockSize(Call& call) {
  const int64_t block = call.Int("block_size", 0);
  const TensorType scale = call.to.TypeOf(call[1]);
  if (block == 0 && scale.rank() > 1 && scale.element_count() > 1)
    Fail("the scale {} has several axes, but there is no block_size", scale);
  return block;
}

// Whether the node is one of our composites, which have a scale for each block.
bool IsByBlocks(Call& call, int64_t block, DType codes) {
  return block > 0 && SpecOf(Op::kDequantizeBlocks).dtypes.contains(codes) &&
         call.to.RankOf(call[1]) == call.rank();
}

// A minifloat has no zero point but 0.
Values ByBlocks(Call& call, Op op, int64_t axis, int64_t block, Attributes attributes = {}) {
  attributes.Set(Attr::kAxis, PositiveAxis(axis, call.rank()));
  attributes.Set(Attr::kBlockSize, block);
  const bool has_zero_points = call.Has(2) && kIntegers.contains(call.to.DTypeOf(call[2]));
  return AddComposite(call.to, op,
                      {call[0], call[1], has_zero_points ? call.Optional(2) : std::nullopt},
                      attributes);
}

Values QuantizeLinear(Call& call) {
  const DType of_scale = call.to.DTypeOf(call[1]);
  // The quotient is rounded to nearest, so that of integers is no integer division.
  DType precision = TypeNamed(call, "precision", of_scale);
  if (!kFloats.contains(precision)) precision = DType::kF32;
  const DType dtype = OutputType(call, call.Has(2) ? call.to.DTypeOf(call[2]) : DType::kU8);
  const int64_t axis = call.Int("axis", 1);
  const int64_t block = BlockSize(call);
  if (IsByBlocks(call, block, dtype) && call.dtype() == precision && of_scale == precision &&
      precision != DType::kF64 && call.Peek("saturate") != Setting(int64_t{0})) {
    call.Ignore({"saturate"});
    return ByBlocks(call, Op::kQuantizeBlocks, axis, block, {{Attr::kTo, dtype}});
  }
  const Scaling scaling(call, 1, call.shape(), dtype, axis, block);
  if (kMinifloats.contains(dtype))
    return {ToMinifloat(call, scaling.Quotient(call[0], precision).id, dtype)};
  call.Ignore({"saturate"});
  if (!kQuantizable.contains(dtype)) Fail("it cannot give {}", dtype);
  return {scaling.Quantize(call[0], precision)};
}

Values DequantizeLinear(Call& call) {
  const DType of_scale = call.to.DTypeOf(call[1]);
  const DType usual = of_scale == DType::kF8E8M0 ? DType::kF32 : of_scale;
  const DType dtype = OutputType(call, usual);
  const int64_t axis = call.Int("axis", 1);
  const int64_t block = BlockSize(call);
  if (IsByBlocks(call, block, call.dtype()) && dtype == usual) {
    return ByBlocks(call, Op::kDequantizeBlocks, axis, block);
  }
  return {Cast(call.to,
               Scaling(call, 1, call.shape(), call.dtype(), axis, block).Dequantize(call[0]),
               dtype)};
}

Values DynamicQuantizeLinear(Call& call) {
  const Term x(call.to, call[0]);
  const Ints axes = AllAxes(call.rank());
  const Term low = Apply(Op::kMinimum, Reduce(Op::kReduceMin, x, axes, false), 0);
  const Term high = Apply(Op::kMaximum, Reduce(Op::kReduceMax, x, axes, false), 0);
  const Term scale = Select(low < high, (high - low) / 255, x.Number(1));
  const Term zero = Apply(Op::kRound, (0 - low) / scale);
  const auto stored = [&](Term y) { return Cast(call.to, y.id, DType::kU8, Overflow::kSaturate); };
  return {stored(Apply(Op::kRound, x / scale) + zero), scale.id, stored(zero)};
}

int64_t FiltersFromEnd(Call& call) { return -std::max<int64_t>(call.rank(), 2); }

Values MatMulInteger(Call& call) {
  return {MatMul(call.to, Centred(call, 0, 2, -2), Centred(call, 1, 3, -1))};
}

Values ConvInteger(Call& call) {
  return {Convolve(call, {Centred(call, 0, 2, -1), Centred(call, 1, 3, FiltersFromEnd(call))})};
}

// In f64 the product of two scales is exact, so the real value is rounded to f32 only once.
Values Requantized(Call& call, ValueId sums, int64_t data_axis, int64_t weights_axis) {
  Importer& to = call.to;
  const Term step = Along(to, call[1], data_axis).As(DType::kF64) *
                    Along(to, call[4], weights_axis).As(DType::kF64);
  const Term real = Term(to, sums).As(DType::kF64) * step;
  return {Scaling(call, 6, to.ShapeOf(sums), to.DTypeOf(call[7])).Quantize(real.id)};
}

Values QLinearMatMul(Call& call) {
  const ValueId sums = MatMul(call.to, Centred(call, 0, 2, -2), Centred(call, 3, 5, -1));
  return Requantized(call, sums, call.to.RankOf(call[3]) == 1 ? -1 : -2, -1);
}

Values QLinearConv(Call& call) {
  Values operands = {Centred(call, 0, 2, -1), Centred(call, 3, 5, FiltersFromEnd(call))};
  if (call.Has(8)) operands.push_back(call[8]);
  return Requantized(call, Convolve(call, operands), -1, FiltersFromEnd(call) + 1);
}

}  // namespace

std::span<const Operator> QuantizedOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"QuantizeLinear", 10, 2, 3, kFloats | DTypeSet{DType::kI32}, QuantizeLinear},
      {"DequantizeLinear", 10, 2, 3, kQuantizable | kMinifloats, DequantizeLinear},
      {"com.microsoft.QuantizeLinear", 0, 2, 3, kFloats, QuantizeLinear},
      {"com.microsoft.DequantizeLinear", 0, 2, 3, kQuantizable, DequantizeLinear},
      {"DynamicQuantizeLinear", 11, 1, 1, {DType::kF32}, DynamicQuantizeLinear},
      {"MatMulInteger", 10, 2, 4, kBytes, MatMulInteger},
      {"ConvInteger", 10, 2, 4, kBytes, ConvInteger},
      {"QLinearMatMul", 10, 8, 8, kBytes, QLinearMatMul},
      {"QLinearConv", 10, 8, 9, kBytes, QLinearConv},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
