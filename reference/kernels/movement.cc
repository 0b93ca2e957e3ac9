#include <algorithm>
#include <array>

#include "reference/intervals/offsets.h"
#include "reference/kernels/kernel.h"
#include "reference/kernels/take.h"

namespace lockstep::reference {
namespace {

Ints SliceOffsets(const Shape& shape, const Ints& starts, const Ints& sizes, const Ints& steps) {
  const Ints strides = StridesOf(shape);
  std::vector<Ints> parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t step = steps.empty() ? 1 : steps[axis];
    parts.push_back(Steps(starts[axis] * strides[axis], sizes[axis], step * strides[axis]));
  }
  return SumsOverAxes(parts);
}

template <class Real>
void Copy(Call<Real>& call) {
  std::ranges::copy(call.x().values, call.y().values.begin());
}

template <class Real>
void Transpose(Call<Real>& call) {
  Take(call, TransposedOffsets(call.x().shape, call.attributes.List(Attr::kPermutation)));
}

template <class Real>
void Broadcast(Call<Real>& call) {
  Take(call, BroadcastOffsets(call.x().shape, call.y().shape));
}

template <class Real>
void Slice(Call<Real>& call) {
  Take(call, SliceOffsets(call.x().shape, call.attributes.List(Attr::kStarts), call.y().shape,
                          call.attributes.List(Attr::kSteps)));
}

template <class Real>
void Split(Call<Real>& call) {
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  Ints starts(call.x().shape.size(), 0);
  for (size_t piece = 0; piece < call.results.size(); ++piece) {
    const Shape& sizes = call.results[piece].shape;
    Take(call, SliceOffsets(call.x().shape, starts, sizes, {}), piece);
    starts[axis] += sizes[axis];
  }
}

template <class Real>
void Concat(Call<Real>& call) {
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  const int64_t blocks = ElementCount(std::span(call.y().shape).first(axis));
  auto y = call.y().values.begin();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const auto& piece : call.operands) {
      const size_t size = piece.values.size() / blocks;
      y = std::ranges::copy(piece.values.subspan(block * size, size), y).out;
    }
  }
}

// Where a padded index reads from, or -1 for the fill.
int64_t PadSource(int64_t index, int64_t length, PadMode mode) {
  if (index >= 0 && index < length) return index;
  if (mode == PadMode::kConstant) return -1;
  if (mode == PadMode::kWrap) return (index + length) % length;
  if (mode == PadMode::kSymmetric) return (index < 0 ? 0 : 2 * length) - 1 - index;
  const int64_t edge = index < 0 ? 0 : length - 1;
  return mode == PadMode::kEdge ? edge : 2 * edge - index;
}

template <class Real>
void Pad(Call<Real>& call) {
  const Shape& shape = call.x().shape;
  const Ints strides = StridesOf(shape);
  const auto mode = call.attributes.template Chosen<PadMode>(Attr::kMode);
  std::vector<Ints> parts;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    parts.push_back(Steps(-call.attributes.List(Attr::kPads)[axis], call.y().shape[axis], 1));
    for (int64_t& at : parts.back()) {
      const int64_t source = PadSource(at, shape[axis], mode);
      at = source < 0 ? kOutside : source * strides[axis];
    }
  }
  Take(call, SumsOverAxes(parts));
}

// For each element of a tensor whose blocks have left space for the batch (0) or the channels (1),
// its offset in the spatial one.
Ints BlockOffsets(const Shape& spatial, const Attributes& attributes, int64_t to_axis) {
  const Ints& block = attributes.List(Attr::kBlock);
  Shape split = {spatial[0], spatial[1]};
  Ints permutation = {0, 1};
  Ints within_block;
  for (size_t i = 0; i < block.size(); ++i) {
    permutation.push_back(std::ssize(split));
    within_block.push_back(std::ssize(split) + 1);
    split.append_range(std::array{spatial[i + 2] / block[i], block[i]});
  }
  const bool blocks_first = to_axis == 0 || attributes.Flag(Attr::kBlocksFirst);
  permutation.insert_range(permutation.begin() + to_axis + (blocks_first ? 0 : 1), within_block);
  return TransposedOffsets(split, permutation);
}

template <int64_t kAxis, class Real>
void FromSpace(Call<Real>& call) {
  Take(call, BlockOffsets(call.x().shape, call.attributes, kAxis));
}

template <int64_t kAxis, class Real>
void ToSpace(Call<Real>& call) {
  const Ints forwards = BlockOffsets(call.y().shape, call.attributes, kAxis);
  Ints backwards(forwards.size());
  for (int64_t i = 0; i < std::ssize(forwards); ++i) backwards[forwards[i]] = i;
  Take(call, backwards);
}

}  // namespace

std::span<const Kernel> MovementKernels() {
  static constexpr auto kKernels = std::to_array<Kernel>({
      {Op::kReinterpret, Copy, Copy},
      {Op::kReshape, Copy, Copy},
      {Op::kTranspose, Transpose, Transpose},
      {Op::kBroadcast, Broadcast, Broadcast},
      {Op::kSlice, Slice, Slice},
      {Op::kSplit, Split, Split},
      {Op::kConcat, Concat, Concat},
      {Op::kPad, Pad, Pad},
      {Op::kSpaceToDepth, FromSpace<1>, FromSpace<1>},
      {Op::kDepthToSpace, ToSpace<1>, ToSpace<1>},
      {Op::kSpaceToBatch, FromSpace<0>, FromSpace<0>},
      {Op::kBatchToSpace, ToSpace<0>, ToSpace<0>},
  });
  return kKernels;
}

}  // namespace lockstep::reference
