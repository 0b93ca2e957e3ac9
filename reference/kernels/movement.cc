#include <algorithm>

#include "reference/kernels/kernel.h"
#include "reference/kernels/offsets.h"

namespace lockstep::reference {
namespace {

// Element i of the result is the operand's at offsets[i], or the fill operand if that is negative.
template <class Real>
void Take(Call<Real>& call, const Ints& offsets, size_t result = 0) {
  const int parts = ScalarsPerElement(call.dtype);
  auto y = call.results[result].values.begin();
  for (int64_t offset : offsets) {
    const auto element =
        offset >= 0 ? call.x().values.subspan(offset * parts, parts) : call.operands[1].values;
    for (const Interval<Real>& part : element) *y++ = part;
  }
}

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
  const Ints strides = StridesOf(call.x().shape);
  std::vector<Ints> parts;
  for (int64_t axis : call.attributes.List(Attr::kPermutation)) {
    parts.push_back(Steps(0, call.x().shape[axis], strides[axis]));
  }
  Take(call, SumsOverAxes(parts));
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

template <class Real>
void Gather(Call<Real>& call) {
  const auto& x = call.x();
  const int64_t axis = call.attributes.Int(Attr::kAxis);
  const int64_t length = x.shape[axis];
  const int64_t blocks = ElementCount(std::span(x.shape).first(axis));
  const int64_t inner = std::ssize(x.values) / (blocks * length);
  const Interval<Real> valid = {static_cast<Real>(-length), static_cast<Real>(length - 1)};
  auto y = call.y().values.begin();
  for (int64_t block = 0; block < blocks; ++block) {
    for (const Interval<Real>& index : call.operands[1].values) {
      const std::span<Interval<Real>> slice(y, inner);
      y += inner;
      if (!index.Within(valid)) {
        std::ranges::fill(slice, Interval<Real>::Anything(call.dtype));
        continue;
      }
      for (auto at = static_cast<int64_t>(index.lo); at <= static_cast<int64_t>(index.hi); ++at) {
        const int64_t start = (block * length + (at < 0 ? at + length : at)) * inner;
        for (int64_t i = 0; i < inner; ++i) slice[i].Include(x.values[start + i]);
      }
    }
  }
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
      {Op::kGather, Gather, Gather},
  });
  return kKernels;
}

}  // namespace lockstep::reference
