#include "runtime_under_test/kernels/row_groups.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "runtime_under_test/kernels/factories.h"
#include "runtime_under_test/kernels/loop_nest.h"
#include "runtime_under_test/kernels/products/tiled_product.h"

namespace lockstep::runtime {
namespace {

constexpr size_t kMostMemberOperands = 8;
// Of one tensor's block. A few of them fit in the first-level cache.
constexpr int64_t kRowBlockBytes = 16 << 10;
constexpr int64_t kLeastRowBlockBytes = 1 << 10;
// A multiple of the height of every tile, which repays fetching a matmul's weights.
constexpr int64_t kMatMulBlockRows = 48;

int64_t RowLength(const TensorType& type) { return type.shape.empty() ? 1 : type.shape.back(); }
int64_t RowBytes(const TensorType& type) { return RowLength(type) * BytesOf(type.dtype); }
int64_t RowCount(const TensorType& type) { return type.element_count() / RowLength(type); }

bool IsWeights(const Operation& member, size_t operand) {
  return member.op == Op::kMatMul && operand == 1;
}

// The loops that take an operand along the rows of the result.
LoopNest RowLoops(const Operation& member, size_t operand) {
  const Shape& result = member.results[0].shape;
  Strides strides = BroadcastStrides(member.operands[operand].shape, result.size());
  if (IsWeights(member, operand)) strides[result.size() - 2] = 0;
  return {std::span(result).first(result.size() - 1), std::span(&strides, 1)};
}

bool IsAlongLastAxis(const Operation& operation) {
  const int64_t last = operation.operands[0].rank() - 1;
  if (operation.attributes.Find(Attr::kAxis)) return operation.attributes.Int(Attr::kAxis) == last;
  return operation.attributes.List(Attr::kAxes) == Ints{last} && operation.results[0].rank() > last;
}

// The member for a block of so many rows.
Operation ForRows(Operation member, int64_t rows) {
  const Operation whole = member;
  for (auto [k, type] : std::views::enumerate(member.operands)) {
    if (IsWeights(whole, k)) {
      type.shape.erase(type.shape.begin(), type.shape.end() - 2);
    } else if (k == 0 || RowLoops(whole, k).row().steps[0] != 0) {
      type.shape = {RowLoops(whole, k).row().steps[0] != 0 ? rows : 1, RowLength(type)};
    } else {
      type.shape = {RowLength(type)};
    }
  }
  member.results[0].shape = {rows, RowLength(member.results[0])};
  if (member.attributes.Find(Attr::kAxis)) member.attributes.Set(Attr::kAxis, int64_t{1});
  if (member.attributes.Find(Attr::kAxes)) member.attributes.Set(Attr::kAxes, Ints{1});
  return member;
}

// Where a member finds the block of one of its operands.
struct Source {
  // A position among the group's operands. With none, it is at `starts[0]` in scratch memory.
  std::optional<size_t> operand;
  // In bytes: where each run of so many rows starts, and how far on its next row is.
  Ints starts;
  int64_t run = 1;
  int64_t stride = 0;
};

Source OutsideSource(const Operation& member, size_t k, size_t position) {
  const LoopNest loops = RowLoops(member, k);
  const int64_t size = BytesOf(member.operands[k].dtype);
  Source source = {position, {}, loops.row().count, loops.row().steps[0] * size};
  loops.ForEachRow(
      [&](const LoopNest::Offsets& first) { source.starts.push_back(first[0] * size); });
  return source;
}

class RowGroup {
 public:
  RowGroup(const Operation& group, const InstructionSet& isa, const KernelSelector& select)
      : blocks_(group.members->front().operation),
        parts_(group.threads),
        result_row_bytes_(RowBytes(group.results[0])) {
    for (const Member& member : *group.members) blocks_ = blocks_.With(member.operation);
    PlaceResults(group);
    int64_t of_kernels = 0;
    for (const auto& [member, stage] : std::views::zip(*group.members, stages_)) {
      for (const auto [k, position] : std::views::enumerate(member.operands)) {
        const size_t outside = group.operands.size();
        stage.sources.push_back(position < outside
                                    ? OutsideSource(member.operation, k, position)
                                    : Source{.starts = {stages_[position - outside].result}});
      }
      const int64_t last_height = (blocks_.run() - 1) % blocks_.height() + 1;
      stage.whole = select(Prepared(member.operation, blocks_.height(), isa, stage), isa);
      stage.last = last_height == blocks_.height()
                       ? stage.whole
                       : select(Prepared(member.operation, last_height, isa, stage), isa);
      of_kernels = std::max({of_kernels, stage.whole.scratch_bytes, stage.last.scratch_bytes});
    }
    kernel_scratch_ = scratch_.Reserve(of_kernels);
  }

  int64_t scratch_bytes() const { return parts_ * scratch_.bytes(); }

  void operator()(const Buffers& buffers) const {
    const int64_t height = blocks_.height();
    const int64_t per_run = CeilDiv(blocks_.run(), height);
    ThreadPool::ForEachPart(buffers.pool, parts_, [&](int part) {
      const Range share = PartOf(blocks_.rows() / blocks_.run() * per_run, part, parts_);
      for (int64_t i = share.begin; i < share.end; ++i) {
        const Block block = {.row = i / per_run * blocks_.run() + i % per_run * height,
                             .has_new_weights = i == share.begin || i % per_run == 0,
                             .ends_run = (i + 1) % per_run == 0};
        for (const Stage& stage : stages_)
          Run(stage, block, buffers, buffers.scratch + part * scratch_.bytes());
      }
    });
  }

 private:
  struct Stage {
    std::vector<Source> sources;
    // In scratch memory, unless it is the last.
    int64_t result = 0;
    // For a block of the usual height, and for the last of a run.
    Kernel whole;
    Kernel last;
    // A matmul's weights are packed once for all blocks of a run, at this place in scratch memory.
    std::optional<TiledProduct> packer;
    int64_t packed = 0;
  };

  struct Block {
    int64_t row;
    bool has_new_weights;
    bool ends_run;
  };

  // A result takes the place of an operand that nothing reads afterwards, if its kernel allows.
  void PlaceResults(const Operation& group) {
    const std::vector<Member>& members = *group.members;
    const size_t outside = group.operands.size();
    std::vector<size_t> last_reader(outside + members.size());
    for (const auto& [m, member] : std::views::enumerate(members)) {
      for (size_t position : member.operands) last_reader[position] = m;
    }
    stages_.resize(members.size());
    for (size_t m = 0; m + 1 < members.size(); ++m) {
      const auto& [operation, operands] = members[m];
      std::optional<int64_t> place;
      for (const auto [k, position] : std::views::enumerate(operands)) {
        if (position >= outside && last_reader[position] == m && MayOverwrite(operation, k))
          place = stages_[position - outside].result;
      }
      stages_[m].result =
          place ? *place : scratch_.Reserve(blocks_.height() * RowBytes(operation.results[0]));
    }
  }

  Operation Prepared(const Operation& member, int64_t rows, const InstructionSet& isa,
                     Stage& stage) {
    Operation operation = ForRows(member, rows);
    if (operation.op != Op::kMatMul) return operation;
    if (!stage.packer) {
      stage.packed = scratch_.Reserve(stage.packer.emplace(operation, 1, isa).packed_bytes());
    }
    operation.packed_weights =
        std::exchange(operation.operands[1], {DType::kU8, {stage.packer->packed_bytes()}});
    return operation;
  }

  void Run(const Stage& stage, Block block, const Buffers& buffers, std::byte* scratch) const {
    std::array<const std::byte*, kMostMemberOperands> operands = {};
    for (const auto& [k, source] : std::views::enumerate(stage.sources)) {
      operands[k] = source.operand ? buffers.operands[*source.operand] +
                                         source.starts[block.row / source.run] +
                                         block.row % source.run * source.stride
                                   : scratch + source.starts[0];
    }
    if (stage.packer) {
      if (block.has_new_weights) stage.packer->Pack(operands[1], scratch + stage.packed);
      operands[1] = scratch + stage.packed;
    }
    std::byte* result = &stage == &stages_.back()
                            ? buffers.results[0] + block.row * result_row_bytes_
                            : scratch + stage.result;
    (block.ends_run ? stage.last : stage.whole)
        .run({std::span(operands).first(stage.sources.size()),
              {&result, 1},
              scratch + kernel_scratch_});
  }

  RowBlocks blocks_;
  int parts_;
  int64_t result_row_bytes_;
  std::vector<Stage> stages_;
  // For one part.
  ScratchLayout scratch_;
  int64_t kernel_scratch_ = 0;
};

}  // namespace

bool WorksByRow(const Operation& operation) {
  using enum Op;
  const auto is_plain = [](const TensorType& type) {
    return type.element_count() > 0 && BitsOf(type.dtype) >= 8 &&
           !(type.quantization && type.quantization->axis);
  };
  if (operation.results[0].rank() < 2 || operation.rescales() ||
      operation.operands.size() > kMostMemberOperands || !is_plain(operation.results[0]) ||
      !std::ranges::all_of(operation.operands, is_plain)) {
    return false;
  }
  if (operation.op == kMatMul) return operation.dtype() == DType::kF32 && !SharesWeights(operation);
  constexpr OpSet kAlongAnAxis = {kReduceSum, kReduceMean, kReduceMax, kReduceMin,
                                  kSoftmax,   kLogSoftmax, kLayerNorm, kRmsNorm};
  if (kAlongAnAxis.contains(operation.op)) return IsAlongLastAxis(operation);
  // These two have no kernel that takes part of a tensor cheaply.
  return operation.is_elementwise() && operation.op != kReinterpret && operation.op != kRequantize;
}

bool TakesRowsOf(const Operation& member, size_t operand, const TensorType& result) {
  const TensorType& taken = member.operands[operand];
  return !IsWeights(member, operand) && RowLength(taken) == RowLength(result) &&
         RowCount(taken) == RowCount(member.results[0]);
}

RowBlocks::RowBlocks(const Operation& member)
    : rows_(RowCount(member.results[0])),
      run_(rows_),
      widest_row_bytes_(RowBytes(member.results[0])),
      has_matmul_(member.op == Op::kMatMul) {
  for (const auto& [k, type] : std::views::enumerate(member.operands)) {
    run_ = std::gcd(run_, RowLoops(member, k).row().count);
    widest_row_bytes_ = std::max(widest_row_bytes_, RowBytes(type));
  }
  // With one row to a matrix, the loop over the matrices would pass for a run.
  if (has_matmul_ && member.results[0].shape.end()[-2] == 1) run_ = 1;
}

RowBlocks RowBlocks::With(const Operation& member) const {
  RowBlocks both(member);
  both.run_ = std::gcd(both.run_, run_);
  both.widest_row_bytes_ = std::max(both.widest_row_bytes_, widest_row_bytes_);
  both.has_matmul_ |= has_matmul_;
  return both;
}

int64_t RowBlocks::height() const {
  const int64_t that_fit = std::max<int64_t>(kRowBlockBytes / widest_row_bytes_, 1);
  return std::min(run_,
                  has_matmul_ ? CeilDiv(that_fit, kMatMulBlockRows) * kMatMulBlockRows : that_fit);
}

bool RowBlocks::AreWorthwhile() const {
  return has_matmul_ || height() * widest_row_bytes_ >= kLeastRowBlockBytes;
}

// Each block of it must be read before the same block of the result is written.
bool GroupMayOverwrite(const Operation& group, size_t operand) {
  const TensorType& result = group.results[0];
  for (const Member& member : *group.members) {
    for (const auto [k, position] : std::views::enumerate(member.operands)) {
      if (position != operand) continue;
      if (!TakesRowsOf(member.operation, k, result) ||
          BitsOf(member.operation.operands[k].dtype) != BitsOf(result.dtype) ||
          (&member == &group.members->back() && !MayOverwrite(member.operation, k))) {
        return false;
      }
    }
  }
  return true;
}

Kernel RowGroupKernel(const Operation& group, const InstructionSet& isa,
                      const KernelSelector& select) {
  return KernelOf(RowGroup(group, isa, select));
}

}  // namespace lockstep::runtime
