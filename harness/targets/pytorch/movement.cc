#include <ATen/Functions.h>

#include <algorithm>
#include <array>

#include "harness/targets/pytorch/operators.h"

namespace lockstep::pytorch {
namespace {

at::Tensor PadSources(const at::Tensor& index, int64_t length, PadMode mode) {
  if (mode == PadMode::kWrap) return index.remainder(length);
  at::Tensor edge = index.clamp(0, length - 1);
  if (mode == PadMode::kEdge) return edge;
  const at::Tensor reflected = edge.mul(2).sub(index);
  return mode == PadMode::kReflect ? reflected : reflected.add(index.sub(edge).sign());
}

// A spatial tensor with each axis split in two, and the order that its axes have once the blocks
// have left for the batch or the channels.
struct BlockLayout {
  BlockLayout(const Call& call, int64_t batch, int64_t channels, const Ints& blocks_per_axis)
      : split{batch, channels} {
    const Ints& block = call.attributes.List(Attr::kBlock);
    Ints outer;
    Ints inner;
    for (size_t i = 0; i < block.size(); ++i) {
      outer.push_back(std::ssize(split));
      inner.push_back(std::ssize(split) + 1);
      split.append_range(std::array{blocks_per_axis[i], block[i]});
    }
    order = {0, 1};
    int64_t place = 0;
    if (call.attributes.Find(Attr::kBlocksFirst))
      place = call.attributes.Flag(Attr::kBlocksFirst) ? 1 : 2;
    order.insert_range(order.begin() + place, inner);
    order.append_range(outer);
  }

  Shape split;
  Ints order;
};

bool IsPixelShuffle(const Call& call) {
  const Ints& block = call.attributes.List(Attr::kBlock);
  return call.attributes.Find(Attr::kBlocksFirst) != nullptr &&
         !call.attributes.Flag(Attr::kBlocksFirst) && block.size() == 2 && block[0] == block[1];
}

}  // namespace

at::Tensor Slice(const Call& call) {
  const Ints& steps = call.attributes.List(Attr::kSteps);
  at::Tensor x = call.x();
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    const int64_t step = steps.empty() ? 1 : steps[axis];
    const int64_t size = call.attributes.List(Attr::kSizes)[axis];
    int64_t start = call.attributes.List(Attr::kStarts)[axis];
    if (step < 0) {
      x = x.flip(axis);
      start = x.size(axis) - 1 - start;
    }
    x = x.slice(axis, start, start + size * std::abs(step), std::abs(step));
  }
  return x;
}

at::Tensor Pad(const Call& call) {
  const Ints& pads = call.attributes.List(Attr::kPads);
  const auto mode = call.attributes.Chosen<PadMode>(Attr::kMode);
  at::Tensor x = call.x();
  const int64_t rank = x.dim();
  if (mode == PadMode::kConstant) {
    Ints last_axis_first;
    for (int64_t axis = rank - 1; axis >= 0; --axis) {
      last_axis_first.append_range(std::array{pads[axis], pads[rank + axis]});
    }
    return at::constant_pad_nd(x, last_axis_first, call.in[1].item());
  }
  // PyTorch's own reflecting and replicating pads take only the last axes of some ranks.
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (pads[axis] == 0 && pads[rank + axis] == 0) continue;
    const at::Tensor index = at::arange(-pads[axis], x.size(axis) + pads[rank + axis], at::kLong);
    x = x.index_select(axis, PadSources(index, x.size(axis), mode));
  }
  return x;
}

at::Tensor FromSpace(const Call& call) {
  const Ints& block = call.attributes.List(Attr::kBlock);
  if (IsPixelShuffle(call)) return at::pixel_unshuffle(call.x(), block[0]);
  Shape shape = call.x().sizes().vec();
  for (size_t i = 0; i < block.size(); ++i) shape[i + 2] /= block[i];
  const BlockLayout layout(call, shape[0], shape[1], Ints(shape.begin() + 2, shape.end()));
  shape[call.op == Op::kSpaceToDepth ? 1 : 0] *= ElementCount(block);
  return call.x().reshape(layout.split).permute(layout.order).reshape(shape);
}

at::Tensor ToSpace(const Call& call) {
  const Ints& block = call.attributes.List(Attr::kBlock);
  if (IsPixelShuffle(call)) return at::pixel_shuffle(call.x(), block[0]);
  Shape shape = call.x().sizes().vec();
  shape[call.op == Op::kDepthToSpace ? 1 : 0] /= ElementCount(block);
  const BlockLayout layout(call, shape[0], shape[1], Ints(shape.begin() + 2, shape.end()));
  for (size_t i = 0; i < block.size(); ++i) shape[i + 2] *= block[i];
  const at::Tensor spatial = at::empty(layout.split, call.x().options());
  const at::Tensor moved = spatial.permute(layout.order);
  moved.copy_(call.x().reshape(moved.sizes()));
  return spatial.reshape(shape);
}

}  // namespace lockstep::pytorch
