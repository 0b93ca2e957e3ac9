// Constants, and the ways in which foreign formats move elements about. An axis may be negative. A
// step that changes nothing adds no node, and one that only rearranges a constant gives a constant.
#pragma once

#include <optional>
#include <vector>

#include "runtime_under_test/converters/common/importer.h"
#include "specs/ops/window.h"

namespace lockstep::runtime {

// Throws unless it is from -rank to rank - 1.
int64_t PositiveAxis(int64_t axis, int64_t rank);
// Sorted, and without repeats.
Ints PositiveAxes(const Ints& axes, int64_t rank);

// Integers wrap; floats are rounded to nearest, and saturate in an integer dtype.
ValueId IntsConstant(Importer& to, const Ints& values, Shape shape, DType dtype);
ValueId RealsConstant(Importer& to, const std::vector<double>& values, Shape shape, DType dtype);
// Of rank 0, with the dtype and quantisation of `like`. `value` is a real number, not a stored one.
ValueId ScalarLike(Importer& to, ValueId like, double value);

ValueId Cast(Importer& to, ValueId x, DType dtype, Overflow overflow = Overflow::kUnspecified);
// The same stored integers under another quantisation, or under none.
ValueId Reinterpret(Importer& to, ValueId x, const std::optional<Quantization>& quantization);

// One size may be -1.
ValueId Reshape(Importer& to, ValueId x, Shape shape);
// Joins with a transpose before it. The axis of a per-axis quantisation moves along.
ValueId Transpose(Importer& to, ValueId x, const Ints& permutation);
ValueId MoveAxis(Importer& to, ValueId x, int64_t from, int64_t place);
inline ValueId ChannelsFirst(Importer& to, ValueId x) { return MoveAxis(to, x, -1, 1); }
inline ValueId ChannelsLast(Importer& to, ValueId x) { return MoveAxis(to, x, 1, -1); }

// With no axes, every one of size 1.
ValueId Squeeze(Importer& to, ValueId x, const Ints& axes);
// The axes are those of the result.
ValueId Unsqueeze(Importer& to, ValueId x, const Ints& axes);
ValueId BroadcastTo(Importer& to, ValueId x, const Shape& shape);
ValueId Tile(Importer& to, ValueId x, const Ints& multiples);
ValueId Reverse(Importer& to, ValueId x, const Ints& axes);
// From 0 to count - 1, in i64. It is computed, since a file may name any count.
ValueId Iota(Importer& to, int64_t count);
// Reverses the start of each batch's sequence, up to that batch's length.
ValueId ReverseSequence(Importer& to, ValueId x, ValueId lengths, int64_t time_axis,
                        int64_t batch_axis);
// Pieces of one size.
std::vector<ValueId> SplitEvenly(Importer& to, ValueId x, int64_t axis, int64_t count);
std::vector<ValueId> Unstack(Importer& to, ValueId x, int64_t axis);

// Python's start:stop:step.
struct AxisSlice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
// Later axes are kept whole.
ValueId Slice(Importer& to, ValueId x, const std::vector<AxisSlice>& slices);
ValueId SliceAxis(Importer& to, ValueId x, int64_t axis, AxisSlice slice);
// A size of -1 reaches to the end.
ValueId SliceBySize(Importer& to, ValueId x, const Ints& starts, Ints sizes);

// TensorFlow's. Bit i of a mask belongs to entry i of the lists.
struct StridedSliceMasks {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t ellipsis = 0;
  int64_t new_axis = 0;
  int64_t shrink = 0;
};
ValueId StridedSlice(Importer& to, ValueId x, const Ints& begin, const Ints& end,
                     const Ints& strides, const StridedSliceMasks& masks);

// From [start, end] for each axis in turn to the order of the attribute `pads`.
Ints PadsFromPairs(const Ints& pairs);
// The pads that make each output ceil(input / stride) long. An odd cell goes at the end. The lists
// have one entry for each spatial axis; `dilations` may be empty.
Ints SamePads(std::span<const int64_t> input, std::span<const int64_t> kernel, const Ints& strides,
              const Ints& dilations = {});

}  // namespace lockstep::runtime
