// Chooses the kernel of a matmul or conv.
#include "runtime_under_test/kernels/products/product.h"

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/products/winograd.h"

namespace lockstep::runtime {
namespace {

bool IsTiled(const Operation& operation) {
  if (operation.op != Op::kMatMul) return operation.channels_last;
  return !operation.rescales() || TilesRequantize(operation);
}

template <class Product>
Kernel SharedWeightsKernel(const Operation& operation, const InstructionSet& isa) {
  const int parts = operation.threads;
  Product product(operation, parts, isa);
  const bool packs = !operation.packed_weights;
  const int64_t packed_bytes = packs ? Aligned(product.packed_bytes()) : 0;
  const int64_t part_bytes = product.scratch_bytes();
  return {[=, product = std::move(product)](const Buffers& buffers) {
            if (packs) product.Pack(buffers.operands[1], buffers.scratch);
            ThreadPool::ForEachPart(buffers.pool, parts, [&](int part) {
              product({buffers, buffers.operands[0], packs ? buffers.scratch : buffers.operands[1],
                       buffers.scratch + packed_bytes + part * part_bytes},
                      part);
            });
          },
          packed_bytes + parts * part_bytes};
}

// For each matrix of the result, where that operand's matrix starts.
Ints MatrixOffsets(const TensorType& operand, const TensorType& result) {
  const auto batch_of = [](const TensorType& type) {
    return std::span(type.shape).first(type.rank() - 2);
  };
  const int64_t bytes = ElementCount(std::span(operand.shape).last(2)) * BytesOf(operand.dtype);
  const Strides strides = BroadcastStrides(batch_of(operand), result.rank() - 2);
  const LoopNest nest(batch_of(result), std::span(&strides, 1));
  Ints offsets;
  nest.ForEachRow([&](const LoopNest::Offsets& first) {
    for (int64_t i = 0; i < nest.row().count; ++i)
      offsets.push_back((first[0] + i * nest.row().steps[0]) * bytes);
  });
  return offsets;
}

// The threads share out the matrices.
Kernel BatchedKernel(const Operation& operation, const InstructionSet& isa) {
  const TensorType& c = operation.results[0];
  const int parts = operation.threads;
  TiledProduct product(operation, 1, isa);
  const int64_t packed_bytes = Aligned(product.packed_bytes());
  const int64_t part_bytes = packed_bytes + product.scratch_bytes();
  return {
      [=, product = std::move(product), a = MatrixOffsets(operation.operands[0], c),
       b = MatrixOffsets(operation.operands[1], c),
       rows = c.shape[c.rank() - 2]](const Buffers& buffers) {
        ThreadPool::ForEachPart(buffers.pool, parts, [&](int part) {
          std::byte* packed = buffers.scratch + part * part_bytes;
          const Range batches = PartOf(std::ssize(a), part, parts);
          for (int64_t i = batches.begin; i < batches.end; ++i) {
            product.Pack(buffers.operands[1] + b[i], packed);
            product({buffers, buffers.operands[0] + a[i], packed, packed + packed_bytes, i * rows});
          }
        });
      },
      parts * part_bytes};
}

}  // namespace

bool SuitsChannelsLast(const Operation& conv) {
  const TensorType& x = conv.operands[0];
  const bool has_tiles =
      conv.rescales() ? TilesRequantize(conv) : x.dtype == DType::kF32 || kHalves.contains(x.dtype);
  if (!has_tiles || x.rank() > 4 || x.element_count() == 0) return false;
  const Geometry geometry(conv);
  // Vectors run along the filters of a group, and padding is written out.
  const bool fills_vectors = geometry.is_depthwise() || geometry.filters >= 4 * geometry.groups;
  const int64_t area = geometry.height.input * geometry.width.input + geometry.pixels();
  return fills_vectors && geometry.height.padded() <= 64 * area / geometry.width.padded();
}

bool TakesQuantize(const Operation& product, const InstructionSet& isa) {
  return product.zero_points && Finish(product, isa).in_registers();
}

bool TakesPackedWeights(const Operation& operation) {
  return !operation.packed_weights && operation.results[0].element_count() > 0 &&
         IsTiled(operation) && (operation.op != Op::kMatMul || SharesWeights(operation));
}

PackedWeights PackWeights(Operation operation, const std::byte* weights,
                          const InstructionSet& isa) {
  const TensorType& stored = operation.operands[1];
  AlignedBytes widened;
  if ((kHalves | kPacked).contains(stored.dtype)) {
    const DType wide = WideDType(stored.dtype);
    widened = AllocateAligned(stored.element_count() * BytesOf(wide));
    Conversion(stored.dtype, wide, isa)(weights, widened.get(), stored.element_count());
    weights = widened.get();
  }
  if (kHalves.contains(operation.dtype())) operation.operands[0].dtype = DType::kF32;
  const auto pack = [&](const auto& product) {
    PackedWeights packed = {product.packed_bytes(), AllocateAligned(product.packed_bytes())};
    product.Pack(weights, packed.bytes.get());
    return packed;
  };
  operation.epilogue.clear();
  return operation.winograd ? pack(WinogradProduct(operation, 1, isa))
                            : pack(TiledProduct(operation, 1, isa));
}

Kernel ProductKernel(const Operation& operation, const InstructionSet& isa) {
  if (operation.block_size > 0) return BlockProductKernel(operation, isa);
  if (!IsTiled(operation))
    return (operation.rescales() ? CentredProductKernel : PlanarConvKernel)(operation, isa);
  if (operation.winograd) return SharedWeightsKernel<WinogradProduct>(operation, isa);
  const bool batched = operation.op == Op::kMatMul && !SharesWeights(operation);
  return (batched ? BatchedKernel : SharedWeightsKernel<TiledProduct>)(operation, isa);
}

}  // namespace lockstep::runtime
