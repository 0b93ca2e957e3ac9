#include "runtime_under_test/kernels/matmul.h"

#include "runtime_under_test/kernels/conversion.h"
#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/gemm.h"
#include "runtime_under_test/kernels/loop_nest.h"

namespace lockstep::runtime {
namespace {

std::span<const int64_t> BatchOf(const TensorType& type) {
  return std::span(type.shape).first(type.rank() - 2);
}

// If all batches share one B, they are only more rows of A.
bool SharesWeights(const Operation& operation) {
  return operation.packed_weights || ElementCount(BatchOf(operation.operands[1])) == 1;
}

Gemm::Sizes MatMulSizes(const Operation& operation) {
  const TensorType& c = operation.results[0];
  const int64_t columns = c.shape.back();
  const int64_t rows =
      SharesWeights(operation) ? c.element_count() / columns : c.shape[c.rank() - 2];
  return {rows, columns, operation.operands[0].shape.back()};
}

// Counts whole matrices of A and B.
LoopNest BatchLoops(const Operation& operation) {
  if (SharesWeights(operation)) return LoopNest({}, {});
  const std::span<const int64_t> batch = BatchOf(operation.results[0]);
  return LoopNest(batch,
                  std::array{BroadcastStrides(BatchOf(operation.operands[0]), batch.size()),
                             BroadcastStrides(BatchOf(operation.operands[1]), batch.size())});
}

class MatMul {
 public:
  MatMul(const Operation& operation, const InstructionSet& isa)
      : gemm_(operation, MatMulSizes(operation), isa),
        batches_(BatchLoops(operation)),
        size_(BytesOf(operation.dtype())),
        prepacked_(operation.packed_weights) {}

  int64_t scratch_bytes() const { return gemm_.scratch_bytes(); }

  void operator()(const Buffers& buffers) const {
    std::byte* c = buffers.results[0];
    if (prepacked_) {
      gemm_.Multiply({buffers, buffers.operands[0], c}, buffers.operands[1]);
      return;
    }
    const auto [rows, columns, depth] = gemm_.sizes();
    const auto& [count, steps] = batches_.row();
    batches_.ForEachRow([&](const LoopNest::Offsets& first) {
      for (int64_t i = 0; i < count; ++i, c += rows * columns * size_) {
        const std::byte* a = buffers.operands[0] + (first[0] + i * steps[0]) * rows * depth * size_;
        const std::byte* b =
            buffers.operands[1] + (first[1] + i * steps[1]) * depth * columns * size_;
        gemm_.PackAndMultiply({buffers, a, c}, [&](int64_t k, Range part) {
          return b + (k * columns + part.begin) * size_;
        });
      }
    });
  }

 private:
  Gemm gemm_;
  LoopNest batches_;
  int64_t size_;
  bool prepacked_;
};

}  // namespace

Kernel MatMulKernel(const Operation& operation, const InstructionSet& isa) {
  return KernelOf(MatMul(operation, isa));
}

PackedWeights PackWeights(const TensorType& type, const std::byte* weights,
                          const InstructionSet& isa) {
  const int64_t depth = type.shape[0];
  const int64_t columns = type.shape[1];
  const DType dtype = kHalves.contains(type.dtype) ? DType::kF32 : type.dtype;
  const PanelLayout layout(dtype, depth, isa);
  const Conversion widen(type.dtype, dtype, isa);
  const AlignedBytes row = AllocateAligned(columns * BytesOf(dtype));
  PackedWeights packed = {{dtype, layout.ShapeFor(columns), type.quantization},
                          AllocateAligned(layout.BytesFor(columns))};
  for (int64_t k = 0; k < depth; ++k) {
    widen(weights + k * columns * BytesOf(type.dtype), row.get(), columns);
    layout.Pack(row.get(), k, columns, packed.bytes.get());
  }
  return packed;
}

}  // namespace lockstep::runtime
