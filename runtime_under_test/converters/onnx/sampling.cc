// Operators that read an image at coordinates which another tensor gives.
#include <cmath>
#include <ranges>

#include "runtime_under_test/converters/onnx/interpolation.h"
#include "runtime_under_test/converters/onnx/windows.h"

namespace lockstep::runtime::onnx_reader {
namespace {

enum class Outside : uint8_t { kZeros, kBorder, kReflection };

// Each further axis multiplies the number of corners.
constexpr int64_t kMostSampledAxes = 3;

// The first input, with its channels last.
Term ImagesOf(Call& call) {
  if (call.rank() < 3 || call.rank() > 2 + kMostSampledAxes || ElementCount(call.shape()) == 0) {
    Fail("{} is no image of 1 to {} axes", call.shape(), kMostSampledAxes);
  }
  return {call.to, ChannelsLast(call.to, Widened(call.to, call[0]))};
}

// 0 to count - 1, followed by so many axes of size 1.
Term Counted(Importer& to, int64_t count, size_t trailing = 0) {
  Shape shape(trailing + 1, 1);
  shape.front() = count;
  return Term(to, Iota(to, count)).Reshaped(shape);
}

// The grid goes from -1 to 1: between the centres of the first and the last element, or between
// their outer edges.
std::vector<Tap> GridTaps(Term place, int64_t size, Filter filter, Outside outside, bool centres) {
  const auto last = static_cast<double>(size - 1);
  const double start = centres ? 0 : -0.5;
  const double span = centres ? last : last + 1;
  Term coordinate = (place + 1) * (span / 2) + start;
  if (outside == Outside::kZeros) return WithZerosOutside(TapsAt(filter, coordinate), size);
  if (outside == Outside::kBorder) {
    coordinate = Select(1 < Apply(Op::kAbs, place), Clamp(coordinate, 0, last), coordinate);
  }
  std::vector<Tap> taps = TapsAt(filter, coordinate);
  for (Tap& tap : taps) {
    if (outside == Outside::kReflection && span > 0) {
      const Term phase = Apply(Op::kRemainder, tap.index - start, 2 * span);
      tap.index = span + start - Apply(Op::kAbs, phase - span);
    }
    tap.index = Clamp(tap.index, 0, last);
  }
  return taps;
}

Values GridSample(Call& call) {
  Importer& to = call.to;
  constexpr std::array kFilters = {Filter::kLinear, Filter::kLinear, Filter::kNearest,
                                   Filter::kCubic, Filter::kCubic};
  const Filter filter =
      kFilters[call.Choose<size_t>("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})];
  const auto outside = call.Choose<Outside>("padding_mode", {"zeros", "border", "reflection"});
  const bool centres = call.Flag("align_corners");
  const Term images = ImagesOf(call);
  const Shape shape = call.shape();
  const Shape grid = to.ShapeOf(call[1]);
  const size_t axes = shape.size() - 2;
  if (grid.size() != shape.size() || grid.back() != axes || grid[0] != shape[0]) {
    Fail("the grid {} for {}", grid, shape);
  }
  // The grid lists the last axis first.
  const Values places = Unstack(to, Cast(to, call[1], images.dtype()), -1);
  std::vector<std::vector<Tap>> taps;
  taps.reserve(axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    taps.push_back(
        GridTaps({to, places[axes - 1 - axis]}, shape[axis + 2], filter, outside, centres));
  }
  const Term y = Interpolate(images, Counted(to, shape[0], axes), taps);
  return {Cast(to, ChannelsFirst(to, y.id), call.dtype())};
}

// The samples of each region's bins along one axis, as [regions, bins, samples].
struct RegionSamples {
  std::vector<Tap> taps;
  // How many each region has in a bin, and whether each is one of those.
  Term count;
  Term is_used;
};

RegionSamples SamplesOf(Term start, Term extent, int64_t size, int64_t bins, int64_t ratio) {
  Importer& to = *start.to;
  const Term bin = extent / static_cast<double>(bins);
  const Term count = ratio > 0 ? bin.Number(static_cast<double>(ratio)) : Apply(Op::kCeil, bin);
  double most = 1;
  for (double each : to.KnownReals(count.id)) most = std::max(most, each);
  if (!(most <= kMaxElements)) Fail("a bin has {} samples", most);
  const Term sample = Counted(to, static_cast<int64_t>(most)).As(bin.dtype());
  const Term coordinate = start + Counted(to, bins, 1).As(bin.dtype()) * bin +
                          (sample + 0.5) * bin / Apply(Op::kMaximum, count, 1);
  const Term is_used = sample < count;
  const Term is_near =
      Apply(Op::kEqual, Clamp(coordinate, -1, static_cast<double>(size)), coordinate);
  const auto last = static_cast<double>(size - 1);
  std::vector<Tap> taps = TapsAt(Filter::kLinear, Clamp(coordinate, 0, last));
  for (auto& [index, weight] : taps) {
    index = Apply(Op::kMinimum, index, last);
    weight = Select(Apply(Op::kAnd, is_near, is_used), weight, weight.Number(0));
  }
  return {taps, count, is_used.With(BroadcastTo(to, is_used.id, coordinate.shape()))};
}

// Its maximum is over the weighted corners of the samples, and not over the samples.
Values RoiAlign(Call& call) {
  Importer& to = call.to;
  const Term images = ImagesOf(call);
  const int64_t regions = to.TypeOf(call[2]).element_count();
  if (call.rank() != 4 || to.ShapeOf(call[1]) != Shape{regions, 4}) {
    Fail("the regions {} for {}", to.TypeOf(call[1]), call.shape());
  }
  const bool takes_max = call.Choose<int>("mode", {"avg", "max"}) == 1;
  const bool shifts =
      call.Choose<int>("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"},
                       call.opset < 16 ? 1 : 0) == 0;
  const Term scaled = Term(to, call[1]).As(images.dtype()) * call.Real("spatial_scale", 1);
  const Values corners = Unstack(to, (shifts ? scaled - 0.5 : scaled).id, 1);
  const int64_t ratio = call.Int("sampling_ratio", 0);

  // The samples are laid out as [regions, rows, samples, columns, samples].
  std::vector<std::vector<Tap>> taps;
  Term count = images.Number(1);
  Term is_used = count.As(DType::kBool);
  for (size_t axis = 0; axis < 2; ++axis) {
    const auto corner = [&](size_t k) {
      return Term(to, corners[k - axis]).Reshaped({regions, 1, 1});
    };
    const Term extent = corner(3) - corner(1);
    const int64_t bins = call.Int(axis == 0 ? "output_height" : "output_width", 1);
    RegionSamples samples = SamplesOf(corner(1), shifts ? extent : Apply(Op::kMaximum, extent, 1),
                                      call.shape()[axis + 2], bins, ratio);
    const auto placed = [&](Term x) {
      return x.With(Unsqueeze(to, x.id, axis == 0 ? Ints{3, 4} : Ints{1, 2}));
    };
    for (Tap& tap : samples.taps) tap = {placed(tap.index), placed(tap.weight)};
    taps.push_back(samples.taps);
    count = count * Apply(Op::kMaximum, samples.count, 1);
    is_used = Apply(Op::kAnd, is_used, placed(samples.is_used));
  }
  const Term values = Interpolate(images, Term(to, call[2]).Reshaped({regions, 1, 1, 1, 1}), taps,
                                  takes_max ? Op::kMaximum : Op::kAdd);
  const auto with_channels = [&](Term x) { return x.With(Unsqueeze(to, x.id, {-1})); };
  const Term y =
      takes_max
          ? Reduce(Op::kReduceMax, Select(with_channels(is_used), values, values.Number(-HUGE_VAL)),
                   {2, 4}, false)
          : Reduce(Op::kReduceSum, values, {2, 4}, false) / with_channels(count);
  return {Cast(to, ChannelsFirst(to, y.id), call.dtype())};
}

// Where each tap of each window lies on one axis, as [taps, windows].
Term UsualPlaces(Importer& to, const Window& window, size_t axis) {
  Shape all;
  for (const WindowAxis& each : window) all.push_back(each.kernel);
  const int64_t taps = ElementCount(all);
  for (const WindowAxis& each : window) all.push_back(each.output());
  const WindowAxis& own = window[axis];
  const size_t later = window.size() - 1 - axis;
  const Term places =
      Counted(to, own.kernel, window.size() + later) * static_cast<double>(own.dilation) +
      Counted(to, own.output(), later) * static_cast<double>(own.stride) -
      static_cast<double>(own.pad_start);
  return places.With(BroadcastTo(to, places.id, all)).Reshaped({taps, -1});
}

// A 1x1 convolution, over the samples of each channel's taps.
Values DeformConv(Call& call) {
  Importer& to = call.to;
  const Term x = ImagesOf(call);
  const Shape shape = call.shape();
  const Shape weights = to.ShapeOf(call[1]);
  const Window window = WindowOfNode(call, shape, SpatialPart(weights));
  const int64_t axes = std::ssize(window);
  const int64_t taps = ElementCount(SpatialPart(weights));
  const int64_t groups = call.Int("offset_group", 1);
  if (groups <= 0 || shape[1] % groups != 0)
    Fail("{} offset groups of {} channels", groups, shape[1]);

  // Each group of channels is an image of its own.
  const int64_t count = shape[0] * groups;
  Shape grouped = shape;
  grouped[0] = count;
  grouped[1] /= groups;
  const Term images = x.With(ChannelsLast(to, Reshape(to, Widened(to, call[0]), grouped)));
  const Values offsets = Unstack(to, Reshape(to, Widened(to, call[2]), {count, taps, axes, -1}), 2);
  std::vector<std::vector<Tap>> by_axis;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Term place = UsualPlaces(to, window, axis).As(x.dtype()) + x.With(offsets[axis]);
    by_axis.push_back(WithZerosOutside(TapsAt(Filter::kLinear, place), shape[axis + 2]));
  }
  Term samples = Interpolate(images, Counted(to, count, 2), by_axis);
  if (call.Has(4)) samples = samples * x.With(Widened(to, call[4])).Reshaped({count, taps, -1, 1});

  Values operands = {Reshape(to, ChannelsFirst(to, samples.id), {shape[0], shape[1] * taps, -1}),
                     Reshape(to, Widened(to, call[1]), {weights[0], weights[1] * taps, 1})};
  if (call.Has(3)) operands.push_back(Widened(to, call[3]));
  Shape result = {shape[0], weights[0]};
  for (const WindowAxis& axis : window) result.push_back(axis.output());
  const ValueId y = to.Add(Op::kConv, operands, {{Attr::kGroups, call.Int("group", 1)}});
  return {Cast(to, Reshape(to, y, result), call.dtype())};
}

}  // namespace

std::span<const Operator> SamplingOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"GridSample", 16, 2, 2, kFloats, GridSample},
      {"com.microsoft.GridSample", 0, 2, 2, kFloats, GridSample},
      {"RoiAlign", 10, 3, 3, kFloats, RoiAlign},
      {"DeformConv", 19, 3, 5, kFloats, DeformConv},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
