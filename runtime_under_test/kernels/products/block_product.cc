// block_matmul on weights that stay in four bits. A row or two are multiplied by the codes
// themselves. For more, a part of a panel at a time is dequantised for the f32 tiles.
#include <cstring>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/products/finish.h"
#include "runtime_under_test/kernels/products/geometry.h"
#include "runtime_under_test/kernels/products/method.h"
#include "runtime_under_test/kernels/products/product.h"

namespace lockstep::runtime {
namespace {

using simd::BlockPanel;

// The panels of every instruction set divide it.
constexpr int64_t kWidestPanel = 64;
constexpr int64_t kMostRowsOnCodes = 2;
// So many rows of the data stay in the second-level cache from one panel to the next.
constexpr int64_t kRowsPerPass = 192;

int64_t PanelColumns(const InstructionSet& isa) {
  return isa.panel_vectors * isa.vector_bytes / BytesOf(DType::kF32);
}

// Its operands are the codes, the scales and any zero points. Signed codes become unsigned ones.
class BlockPacker {
 public:
  BlockPacker(const Operation& operation, const InstructionSet& isa)
      : filters_(operation.operands[0].shape[0]),
        blocks_(operation.operands[1].shape[1]),
        block_size_(operation.attributes.Int(Attr::kBlockSize)),
        columns_(PanelColumns(isa)),
        bytes_(operation.results[0].byte_size()),
        sign_bits_(operation.operands[0].dtype == DType::kI4 ? 0x88888888 : 0) {}

  void operator()(const Buffers& buffers) const {
    std::memset(buffers.results[0], 0, bytes_);
    const int64_t block_bytes =
        columns_ * static_cast<int64_t>(BlockPanel::ColumnBytes(block_size_));
    for (int64_t filter = 0; filter < filters_; ++filter) {
      std::byte* panel = buffers.results[0] + filter / columns_ * blocks_ * block_bytes;
      for (int64_t block = 0; block < blocks_; ++block) {
        PackColumn(buffers.operands, filter * blocks_ + block, filter % columns_,
                   panel + block * block_bytes);
      }
    }
  }

 private:
  // `index` counts the blocks of all filters.
  void PackColumn(std::span<const std::byte* const> operands, int64_t index, int64_t column,
                  std::byte* to) const {
    const std::byte* codes = operands[0] + index * block_size_ / 2;
    for (int64_t at = 0; at < block_size_ / 2; at += sizeof(uint32_t)) {
      uint32_t lane = 0;
      std::memcpy(&lane, codes + at, sizeof(lane));
      lane ^= sign_bits_;
      std::memcpy(to + column * sizeof(lane), &lane, sizeof(lane));
      to += columns_ * sizeof(lane);
    }
    std::memcpy(to + column * sizeof(float), operands[1] + index * sizeof(float), sizeof(float));
    const std::byte zero =
        operands.size() > 2 ? operands[2][index / 2] >> (index % 2 * 4) : std::byte{0};
    to[columns_ * sizeof(float) + column] =
        (zero ^ static_cast<std::byte>(sign_bits_)) & std::byte{15};
  }

  int64_t filters_;
  int64_t blocks_;
  int64_t block_size_;
  int64_t columns_;
  int64_t bytes_;
  uint32_t sign_bits_;
};

// The threads share out the panels.
class BlockProduct {
 public:
  BlockProduct(const Operation& operation, const InstructionSet& isa)
      : geometry_(operation),
        method_(operation, false, isa),
        finish_(operation, isa),
        routines_(isa.blocks),
        block_size_(operation.block_size),
        blocks_(geometry_.channels / block_size_),
        pieces_(CeilDiv(blocks_, std::max<int64_t>(kBlockDepth / block_size_, 1))),
        parts_(operation.threads),
        part_bytes_(Aligned(CeilDiv(blocks_, pieces_) * block_size_ *
                            method_.StepBytes(method_.panel_columns))) {
    for (int64_t row = 0; row < std::min(geometry_.pixels(), kRowsPerPass); ++row)
      row_starts_.push_back(row * geometry_.channels * BytesOf(DType::kF32));
  }

  int64_t scratch_bytes() const { return parts_ * part_bytes_; }

  void operator()(const Buffers& buffers) const {
    const int64_t columns = method_.panel_columns;
    ThreadPool::ForEachPart(buffers.pool, parts_, [&](int part) {
      const Range panels = PartOf(CeilDiv(geometry_.filters, columns), part, parts_);
      for (int64_t first = 0; first < geometry_.pixels(); first += kRowsPerPass) {
        const Range rows = {first, std::min(first + kRowsPerPass, geometry_.pixels())};
        for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
          const Range filters = {panel * columns,
                                 std::min((panel + 1) * columns, geometry_.filters)};
          Multiply(buffers, rows, filters, buffers.scratch + part * part_bytes_);
          finish_.Complete(buffers, rows, filters);
        }
      }
    });
  }

 private:
  BlockPanel WeightsOf(const Buffers& buffers, Range filters, Range blocks) const {
    const int64_t before = filters.begin * blocks_ + blocks.begin * method_.panel_columns;
    return {buffers.operands[1] + before * BlockPanel::ColumnBytes(block_size_),
            static_cast<size_t>(blocks.size()), static_cast<size_t>(block_size_)};
  }

  void Multiply(const Buffers& buffers, Range rows, Range filters, std::byte* scratch) const {
    static constexpr std::array<int64_t, 1> kOneRun = {0};
    const auto* data =
        reinterpret_cast<const float*>(buffers.operands[0]) + rows.begin * geometry_.channels;
    const Finish::Orders orders = finish_.OrdersFor(buffers, rows.begin);
    simd::PanelProduct product = {
        .row_starts = std::span(row_starts_).first(rows.size()),
        .runs = kOneRun,
        .panel = scratch,
        .c = buffers.results[0] + rows.begin * geometry_.filters * sizeof(float),
        .c_stride = static_cast<size_t>(geometry_.filters),
        .first_column = static_cast<size_t>(filters.begin),
        .columns = static_cast<size_t>(filters.size())};
    if (rows.size() <= kMostRowsOnCodes) {
      for (int64_t row = 0; row < rows.size(); ++row) {
        routines_.multiply_row(data + row * geometry_.channels,
                               WeightsOf(buffers, filters, {0, blocks_}), row,
                               orders.GivenTo(product));
      }
      return;
    }
    for (int64_t piece = 0; piece < pieces_; ++piece) {
      const Range blocks = PartOf(blocks_, piece, pieces_);
      routines_.dequantize(WeightsOf(buffers, filters, blocks), reinterpret_cast<float*>(scratch),
                           CeilDiv(filters.size(), method_.lanes));
      product.a = reinterpret_cast<const std::byte*>(data + blocks.begin * block_size_);
      product.run_length = blocks.size() * block_size_;
      product.add_to_c = piece > 0;
      method_.routine(piece + 1 == pieces_ ? orders.GivenTo(product) : product);
    }
  }

  Geometry geometry_;
  Method method_;
  Finish finish_;
  simd::BlockRoutines routines_;
  int64_t block_size_;
  // Those of one filter, and into how many pieces they are cut for dequantising.
  int64_t blocks_;
  int64_t pieces_;
  int parts_;
  int64_t part_bytes_;
  Ints row_starts_;
};

}  // namespace

bool HasBlockKernel(const Operation& block_matmul) {
  const std::vector<TensorType>& operands = block_matmul.operands;
  const TensorType& codes = operands[1];
  const int64_t block_size = block_matmul.attributes.Int(Attr::kBlockSize);
  return operands[0].dtype == DType::kF32 && operands[2].dtype == DType::kF32 &&
         BitsOf(codes.dtype) == 4 && codes.element_count() > 0 &&
         block_size % BlockPanel::kCodesInLane == 0 && codes.shape[1] % block_size == 0 &&
         (!block_matmul.attributes.Flag(Attr::kZeroPoints) || operands[3].dtype == codes.dtype);
}

int64_t PackedBlockBytes(const Operation& block_matmul) {
  const Shape& scales = block_matmul.operands[2].shape;
  return CeilDiv(scales[0], kWidestPanel) * kWidestPanel * scales[1] *
         static_cast<int64_t>(
             BlockPanel::ColumnBytes(block_matmul.attributes.Int(Attr::kBlockSize)));
}

Kernel PackBlocksKernel(const Operation& operation, const InstructionSet& isa) {
  return {BlockPacker(operation, isa)};
}

Kernel BlockProductKernel(const Operation& operation, const InstructionSet& isa) {
  return KernelOf(BlockProduct(operation, isa));
}

}  // namespace lockstep::runtime
