// Slices, gathers and scatters.
#include <algorithm>
#include <array>
#include <ranges>

#include "reference/converters/mslite/operators.h"
#include "specs/types/scalars.h"

namespace lockstep::mslite {
namespace {

using msl::Operator;

Tensors WriteBox(const Emitter& e) {
  const Ints& starts = e.attributes.List(Attr::kStarts);
  if (e.synonym() == 3 && e.x.rank() == 4 && e.x.dtype == DType::kF32) {
    // Only the shape of the second input counts.
    return {e.Add({Operator::Crop, msl::CreateCropDirect(e.file, 0, &starts)},
                  {e.In(0), e.Constant(Tensor(e.y))})};
  }
  const Ints axes = AllAxes(e.x.rank());
  return {e.Add({Operator::SliceFusion, msl::CreateAxesDirect(e.file, &axes)},
                {e.In(0), e.Integers(starts), e.Integers(SliceSizes(e, starts))})};
}

Tensors WriteStridedSlice(const Emitter& e, const Ints& steps) {
  const bool lists_axes = e.synonym() == 2;
  const bool masks = e.Uses(Respelling::kImpliedSizes) && !lists_axes;
  Ints begin = e.attributes.List(Attr::kStarts);
  Ints end;
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  for (const auto& [axis, step] : std::views::enumerate(steps)) {
    const int64_t length = e.x.shape[axis];
    const int64_t past = begin[axis] + (e.y.shape[axis] - 1) * step + (step > 0 ? 1 : -1);
    // An end of -1 would count from the other side.
    end.push_back(past < 0 ? -length - 1 : past);
    if (masks && begin[axis] == (step > 0 ? 0 : length - 1)) begin_mask |= 1 << axis;
    if (masks && (past < 0 || past == length)) end_mask |= 1 << axis;
    begin[axis] = e.Axis(begin[axis], length);
  }
  Tensors inputs = {e.In(0), e.Integers(begin), e.Integers(end), e.Integers(steps)};
  if (lists_axes) inputs.insert(inputs.begin() + 3, e.Integers(AllAxes(e.x.rank())));
  return {e.Add({Operator::StridedSlice, msl::CreateStridedSlice(e.file, begin_mask, end_mask)},
                inputs)};
}

Tensors WriteSlice(const Emitter& e) {
  if (e.x.rank() == 0) return e.operands;
  Ints steps = StepsOf(e);
  Ints reversed;
  for (auto [axis, step] : std::views::enumerate(steps)) {
    if (e.y.shape[axis] == 1) step = 1;
    if (step < 0) reversed.push_back(axis);
  }
  if (e.synonym() % 2 == 1 && e.x == e.y && !reversed.empty() && kFloatOrInt.contains(e.x.dtype)) {
    return {e.Add({Operator::ReverseV2, msl::CreateAxesDirect(e.file, &reversed)}, e.operands)};
  }
  const bool is_box = std::ranges::count(steps, 1) == e.x.rank();
  return is_box && e.synonym() % 3 == 0 ? WriteBox(e) : WriteStridedSlice(e, steps);
}

Tensors WriteGather(const Emitter& e) {
  const int64_t axis = e.axis();
  const TensorIndex table = DequantizedConstantOf(e, 0)
                                ? e.Weights(0, AllAxes(e.x.rank()), e.IsForBefore(1, 6) ? 0 : axis)
                                : e.In(0);
  const int64_t written = e.Avoids(Workaround::kNegativeGatherAndSoftmaxAxes) ? axis : e.Axis(axis);
  return {e.Add(Operator::Gather, {table, e.In(1), e.Integers({written})})};
}

Tensors WriteGatherElements(const Emitter& e) {
  return {e.Add(Operator::GatherD, {e.In(0), e.Integers({e.Axis(e.axis())}, Shape{}), e.In(1)})};
}

// For the kernels that take no negative index.
TensorIndex PositiveIndices(const Emitter& e, size_t i) {
  const TensorType& type = e.TypeOf(i);
  if (e.ConstantOf(i) != nullptr && std::ranges::min(ReadScalars<double>(*e.ConstantOf(i))) >= 0) {
    return e.In(i);
  }
  const TensorIndex indices = type.dtype == DType::kI32 ? e.In(i) : e.Cast(e.In(i), DType::kI32);
  const Ints lengths(e.x.shape.begin(), e.x.shape.begin() + type.shape.back());
  return e.Add(Operator::FloorMod, {indices, e.Integers(lengths)},
               TensorType{DType::kI32, type.shape});
}

Tensors WriteGatherNd(const Emitter& e) {
  return {e.Add(Operator::GatherNd, {e.In(0), PositiveIndices(e, 1)})};
}

UnsupportedReason CheckScatterNd(const NodeView& v) {
  const auto reduction = v.attributes.Chosen<Reduction>(Attr::kReduction);
  if (reduction != Reduction::kNone && reduction != Reduction::kAdd) return "it replaces or adds";
  return Unless(v.TypeOf(2).rank() > 1, "its indices are a list of rows");
}

Tensors WriteScatterNd(const Emitter& e) {
  const bool adds = e.attributes.Chosen<Reduction>(Attr::kReduction) == Reduction::kAdd;
  return {e.Add(adds ? Operator::TensorScatterAdd : Operator::ScatterNdUpdate,
                {e.In(0), PositiveIndices(e, 2), e.In(1)})};
}

}  // namespace

std::span<const Row> IndexingLowerings() {
  using enum Op;
  static constexpr auto kLowerings = std::to_array<Row>({
      {{kSlice}, kFloatOrInt | kLong | kQuantized, WriteSlice},
      {{kGather}, kReshaped, WriteGather},
      {{kGatherElements}, kFloatOrInt, WriteGatherElements},
      {{kGatherNd}, kFloatOrInt | kBools, WriteGatherNd},
      {{kScatterNd}, kFloatOrInt, WriteScatterNd, CheckScatterNd},
  });
  return kLowerings;
}

}  // namespace lockstep::mslite
