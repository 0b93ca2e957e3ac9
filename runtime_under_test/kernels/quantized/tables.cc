// The activations and softmax, which look up a function of each stored integer.
#include <algorithm>
#include <numeric>

#include "runtime_under_test/kernels/aligned_bytes.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/quantized/steps.h"
#include "runtime_under_test/kernels/reduction.h"

namespace lockstep::runtime {
namespace {

// Dequantises, applies the function if there is one, and quantises unless the result is f32.
Kernel ThroughFloats(const TensorType& from, const std::optional<ElementFunction>& function,
                     const TensorType& to, Ties ties, const InstructionSet& isa) {
  std::optional<Scaling> quantize;
  if (to.quantization) quantize = Scaling::Quantizing(to, ties, isa);
  return {[=, dequantize = Scaling::Dequantizing(from, isa),
           count = from.element_count()](const Buffers& buffers) {
            std::byte* floats = quantize ? buffers.scratch : buffers.results[0];
            dequantize(buffers.operands[0], floats);
            if (function) (*function)({{{floats}}}, floats, count);
            if (quantize) (*quantize)(floats, buffers.results[0]);
          },
          quantize ? PlainAs(DType::kF32, from).byte_size() : 0};
}

template <class Key, class Entry>
void LookUp(const std::byte* table, const std::byte* keys, std::byte* result, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Key key = reinterpret_cast<const Key*>(keys)[i];
    reinterpret_cast<Entry*>(result)[i] = reinterpret_cast<const Entry*>(table)[key];
  }
}

// The same, from a table. A table of 16-bit keys is only filled for a tensor at least as long.
template <class Key>
Kernel TabulatedBy(const TensorType& from, const std::optional<ElementFunction>& function,
                   const TensorType& to, Ties ties, const InstructionSet& isa) {
  constexpr int64_t kEntries = int64_t{1} << 8 * sizeof(Key);
  const int64_t count = from.element_count();
  if (sizeof(Key) > 1 && count < kEntries) return ThroughFloats(from, function, to, ties, isa);

  std::vector<Key> keys(kEntries);
  std::ranges::iota(keys, Key{0});
  std::vector<std::byte> table(kEntries * BytesOf(to.dtype));
  const Kernel fill =
      ThroughFloats(from.WithShape({kEntries}), function, to.WithShape({kEntries}), ties, isa);
  fill.run({std::array{std::as_bytes(std::span(keys)).data()}, std::array{table.data()},
            AllocateAligned(fill.scratch_bytes).get()});

  static constexpr std::array kBySize = {LookUp<Key, uint8_t>, LookUp<Key, uint16_t>,
                                         LookUp<Key, float>};
  return {[count, table = std::move(table),
           look_up = kBySize[BytesOf(to.dtype) / 2]](const Buffers& buffers) {
    look_up(table.data(), buffers.operands[0], buffers.results[0], count);
  }};
}

Kernel Tabulated(const TensorType& from, const std::optional<ElementFunction>& function,
                 const TensorType& to, Ties ties, const InstructionSet& isa) {
  return (BitsOf(from.dtype) == 8 ? TabulatedBy<uint8_t> : TabulatedBy<uint16_t>)(from, function,
                                                                                  to, ties, isa);
}

// Takes each element's distance below the greatest, in steps, to e^-(scale * distance).
Kernel Exponentials(const TensorType& x, const InstructionSet& isa) {
  // Dequantising with the negated scale gives the exponent.
  const TensorType distances = {BitsOf(x.dtype) == 8 ? DType::kU8 : DType::kU16, x.shape,
                                Quantization{{-x.quantization->scales[0]}, {0}}};
  return Tabulated(distances, ElementFunction(Op::kExp, {}, DType::kF32, isa),
                   PlainAs(DType::kF32, x), Ties::kUnspecified, isa);
}

}  // namespace

Kernel LookupKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& x = operation.operands[0];
  const TensorType& y = operation.results[0];
  if (operation.op == Op::kRequantize) {
    return Tabulated(x, std::nullopt, y, operation.attributes.Chosen<Ties>(Attr::kTies), isa);
  }
  return Tabulated(x, ElementFunction(operation.op, operation.attributes, DType::kF32, isa), y,
                   Ties::kUnspecified, isa);
}

// The result's buffer holds the distances meanwhile. They wrap as signed integers, and are right as
// unsigned ones.
Kernel QuantizedSoftmaxKernel(const Operation& operation, const InstructionSet& isa) {
  using enum DType;
  const AroundAxis x(operation.operands[0].shape, operation.attributes.Int(Attr::kAxis));
  const DType dtype = operation.dtype();
  const TensorMap subtract(isa.maps.Find("sub", dtype), {FoldOf(x, dtype), WholeOf(x, dtype)},
                           WholeOf(x, dtype));
  const TensorMap divide(isa.maps.Find("div", kF32), {WholeOf(x, kF32), FoldOf(x, kF32)},
                         WholeOf(x, kF32));
  const int64_t powers_bytes = Aligned(WholeOf(x, kF32).byte_size());
  return {[=, greatest = isa.folds.Find("maximum", dtype), sum = isa.folds.Find("add", kF32),
           exponentials = Exponentials(operation.operands[0], isa),
           quantize = Scaling::Quantizing(operation.results[0], Ties::kUnspecified, isa)](
              const Buffers& buffers) {
            std::byte* y = buffers.results[0];
            std::byte* powers = buffers.scratch;
            std::byte* folds = buffers.scratch + powers_bytes;
            FoldAxis(greatest, x, BytesOf(dtype), buffers.operands[0], folds);
            subtract({folds, buffers.operands[0]}, y);
            exponentials.run({std::array<const std::byte*, 1>{y}, std::array{powers}});
            FoldAxis(sum, x, BytesOf(kF32), powers, folds);
            divide({powers, folds}, powers);
            quantize(powers, y);
          },
          powers_bytes + FoldOf(x, kF32).byte_size()};
}

}  // namespace lockstep::runtime
