#include "generators/native/onnx_rules.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <ranges>

#include "reference/converters/onnx/model.h"

namespace lockstep::onnx_native {
namespace {

// ---- Numbers and texts.

Array Vector(const auto& values) { return {{std::ssize(values)}, {values.begin(), values.end()}}; }

template <int kLow, int kHigh>
Drawn Between(Draft& d) {
  return One(d.random.Between(kLow, kHigh));
}

template <double... kChoices>
Drawn OneOf(Draft& d) {
  return One(d.random.Pick({kChoices...}));
}

Drawn Never(Draft& /*d*/) { return Absent(); }

Array Constant(Array array) {
  array.is_constant = true;
  return array;
}

struct Choice {
  std::string_view text;
  int since = 0;
  int until = std::numeric_limits<int>::max();
};

Drawn Choose(Draft& d, std::vector<Choice> choices) {
  std::erase_if(choices, [&](Choice each) { return d.opset < each.since || d.opset > each.until; });
  return Texts{std::string(d.random.Pick(choices).text)};
}

Drawn AnyDType(Draft& d) {
  return One(
      onnx_writer::CodeOf(d.random.Pick((kAllDTypes - kPacked - kLowBit - kComplexes).Members())));
}

int64_t DivisorOf(Draft& d, int64_t number) {
  int64_t divisor = d.random.Between(1, number);
  while (number % divisor != 0) --divisor;
  return divisor;
}

// ---- Axes and indices. They may count from the end since opset 11.

int64_t Lowest(const Draft& d, int64_t count) { return d.opset >= 11 ? -count : 0; }

Drawn AxisAmong(Draft& d, int64_t count) {
  return count == 0 ? Drawn() : One(d.random.Between(Lowest(d, count), count - 1));
}

Ints Permutation(Draft& d, int64_t count) {
  Ints order(count);
  std::ranges::iota(order, 0);
  d.random.Shuffle(order);
  return order;
}

Array SomeOf(Draft& d, Ints axes, int64_t rank, int64_t least = 1) {
  const int64_t most = std::ssize(axes);
  axes.resize(d.random.Between(std::min(least, most), most));
  for (int64_t& axis : axes) axis += d.random.Chance(0.3) ? Lowest(d, rank) : 0;
  return Vector(axes);
}

int64_t AxisOf(Draft& d, int64_t otherwise) {
  const int64_t axis = d.Int("axis", otherwise);
  return std::clamp<int64_t>(axis < 0 ? axis + d.rank() : axis, 0,
                             std::max<int64_t>(d.rank() - 1, 0));
}

int64_t LengthOfAxis(Draft& d, int64_t otherwise) {
  return d.x.empty() ? 1 : d.x[AxisOf(d, otherwise)];
}

// Of the axes that `axes` lists, or else of all.
Shape LengthsOfAxes(Draft& d) {
  if (!d.Has("axes")) return d.x;
  Shape lengths;
  for (int64_t axis : d.List("axes")) lengths.push_back(d.x[axis < 0 ? axis + d.rank() : axis]);
  return lengths;
}

Array ForEachAxis(Draft& d, const std::function<Scalar(int64_t length)>& draw) {
  return Vector(std::vector(std::from_range, LengthsOfAxes(d) | std::views::transform(draw)));
}

Drawn SliceBounds(Draft& d) {
  return ForEachAxis(d, [&](int64_t length) -> Scalar {
    if (d.random.Chance(0.75)) return d.random.Between(-length - 2, length + 2);
    return d.random.Pick({-0x1p63L, -0x1p31L, 0x1p31L - 1, 0x1p63L - 1, 0x1p63L - 1});
  });
}

Drawn IndicesOfElements(Draft& d) {
  Shape shape;
  for (int64_t length : d.x) shape.push_back(d.random.Between(1, length));
  return Indices(d, shape, Lowest(d, LengthOfAxis(d, 0)), LengthOfAxis(d, 0) - 1);
}

Drawn IndicesOfSlices(Draft& d) {
  const int64_t batch = std::min(d.Int("batch_dims", 0), d.rank() - 1);
  const int64_t depth = d.random.Between(1, d.rank() - batch);
  Array tuples = {
      Joined(Before(d.x, batch), Sizes(d.random, d.random.Below(3), 1, 2), {depth}), {}, false};
  for (int64_t k = 0; k < ElementCount(tuples.shape); ++k) {
    const int64_t length = d.x[batch + k % depth];
    tuples.values.push_back(d.random.Between(-length, length - 1));
  }
  return tuples;
}

Drawn UpdatesOfSlices(Draft& d) {
  const Shape tuples = d.ShapeOf("indices");
  return Data(d, Joined(Before(tuples, std::ssize(tuples) - 1), From(d.x, tuples.back())));
}

// ---- Shapes as operands.

Drawn NewShape(Draft& d) {
  Shape shape = Sizes(d.random, d.random.Between(d.x.empty() ? 0 : 1, 4), 1, 1);
  for (int64_t length : d.x) shape[d.random.Below(std::ssize(shape))] *= length;
  for (auto [size, length] : std::views::zip(shape, d.x)) {
    if (size == length && d.random.Chance(0.5)) size = 0;
  }
  if (!shape.empty() && d.random.Chance(0.4)) shape[d.random.Below(std::ssize(shape))] = -1;
  return Vector(shape);
}

Drawn ExpandedShape(Draft& d) {
  Shape shape = Sizes(d.random, d.random.Below(2));
  for (int64_t length : d.x)
    shape.push_back(length == 1 ? d.random.Between(1, 3) : d.random.Pick({length, int64_t{1}}));
  return Vector(From(shape, d.random.Below(2)));
}

Drawn SqueezedAxes(Draft& d) {
  Ints axes = Permutation(d, d.rank());
  std::erase_if(axes, [&](int64_t axis) { return d.x[axis] != 1; });
  return axes.empty() ? Drawn() : SomeOf(d, axes, d.rank());
}

Drawn UnsqueezedAxes(Draft& d) {
  const int64_t added = d.random.Between(1, 2);
  return SomeOf(d, Before(Permutation(d, d.rank() + added), added), d.rank() + added, added);
}

Drawn SplitSizes(Draft& d) {
  Ints sizes(d.random.Between(1, 3));
  for (int64_t left = LengthOfAxis(d, 0); left > 0; --left)
    ++sizes[d.random.Below(std::ssize(sizes))];
  return Vector(sizes);
}

// The last part may be smaller, but ONNX does not say that it may be empty.
Drawn SplitCount(Draft& d) {
  if (d.Has("split")) return Absent();
  const int64_t length = LengthOfAxis(d, 0);
  const int64_t part = d.random.Between(1, length);
  const int64_t count = (length + part - 1) / part;
  return One(count);
}

// ONNX does not say whether a mode repeats what a negative amount has cut off.
Drawn PadAmounts(Draft& d) {
  const int64_t least = d.Text("mode", "constant") == "constant" ? -1 : 0;
  return Vector(Sizes(d.random, 2 * std::ssize(LengthsOfAxes(d)), least, 5));
}

Drawn ConcatOperand(Draft& d) {
  Shape shape = d.x;
  shape[AxisOf(d, 0)] = d.random.Between(1, 3);
  return Data(d, shape);
}

Drawn Blocks(Draft& d) {
  Shape shape = {d.x[0], d.x[1], 1 + d.x[2] % 3, 1 + d.x[3] % 3};
  const int64_t block = d.Int("blocksize", 1);
  shape[d.op == "DepthToSpace" ? 1 : 2] *= block;
  shape[d.op == "DepthToSpace" ? 1 : 3] *= block;
  return Data(d, shape);
}

// ---- Windows.

Ints Ones(const Draft& d) { return Ints(d.kernel.size(), 1); }

Drawn Steps(Draft& d) { return Vector(Sizes(d.random, std::ssize(d.kernel), 1, 3)); }

// With longer strides, ONNX's formula for SAME gives negative padding, which some runtimes apply.
Drawn PoolStrides(Draft& d) {
  Ints strides = Sizes(d.random, std::ssize(d.kernel), 1, 3);
  for (auto [stride, size] : std::views::zip(strides, d.kernel)) {
    if (d.Text("auto_pad").starts_with("SAME")) stride = std::min(stride, size);
  }
  return Vector(strides);
}

// ONNX gives no value to a window that lies wholly in the padding.
Drawn WindowPads(Draft& d) {
  if (d.Text("auto_pad", "NOTSET") != "NOTSET") return Absent();
  Ints pads;
  for (int64_t size : Joined(d.kernel, d.kernel)) pads.push_back(d.random.Below(size));
  return Vector(pads);
}

// On each axis: what the padding adds, less what a window spans beyond one element.
Ints Margins(Draft& d) {
  const Ints pads = d.List("pads", Ints(2 * d.kernel.size()));
  const Ints dilations = d.List("dilations", Ones(d));
  Ints margins;
  for (size_t k = 0; k < d.kernel.size(); ++k)
    margins.push_back(pads[k] + pads[k + d.kernel.size()] - dilations[k] * (d.kernel[k] - 1));
  return margins;
}

Shape WindowCounts(Draft& d) {
  Shape counts;
  const Ints margins = Margins(d);
  for (auto [size, margin, stride] :
       std::views::zip(From(d.x, 2), margins, d.List("strides", Ones(d))))
    counts.push_back(std::max<int64_t>(size + margin - 1, 0) / stride + 1);
  return counts;
}

Shape TransposedSizes(Draft& d) {
  Shape sizes;
  const Ints margins = Margins(d);
  for (auto [size, margin, stride] :
       std::views::zip(From(d.x, 2), margins, d.List("strides", Ones(d))))
    sizes.push_back(std::max<int64_t>((size - 1) * stride - margin + 1, 1));
  return sizes;
}

Drawn Filters(Draft& d) {
  const int64_t groups = d.Int("group", 1);
  const int64_t per_group = d.random.Between(1, 3);
  const Shape channels = d.op == "ConvTranspose" ? Shape{d.x[1], per_group}
                                                 : Shape{per_group * groups, d.x[1] / groups};
  return Data(d, Joined(channels, d.kernel));
}

int64_t FilterCount(Draft& d) {
  const Shape filters = d.ShapeOf(d.Has("W") ? "W" : "w");
  return d.op == "ConvTranspose" ? filters[1] * d.Int("group", 1) : filters[0];
}

Drawn OutputPadding(Draft& d) {
  Ints amounts = d.List("strides", Ones(d));
  for (int64_t& amount : amounts) amount = d.random.Below(amount);
  return Vector(amounts);
}

Drawn SmallerOutput(Draft& d) {
  if (d.Has("pads")) return Absent();
  Shape sizes = TransposedSizes(d);
  for (int64_t& size : sizes) size = std::max<int64_t>(1, size - d.random.Below(3));
  return Vector(sizes);
}

Drawn UnpooledPositions(Draft& d) {
  const int64_t room = ElementCount(Joined(Before(d.x, 2), TransposedSizes(d)));
  if (room < ElementCount(d.x)) return Absent();
  return Array{d.x, {std::from_range, Before(Permutation(d, room), ElementCount(d.x))}, false};
}

template <int kPerTap, int kLow, int kHigh>
Drawn ForEachTap(Draft& d) {
  const int64_t taps = d.Int("offset_group", 1) * ElementCount(d.kernel) * kPerTap;
  return Data(d, Joined({d.x[0], taps}, WindowCounts(d)), kLow, kHigh);
}

// ---- Sampling.

bool Crops(Draft& d) { return d.Text("coordinate_transformation_mode") == "tf_crop_and_resize"; }

// Opset 11 has an empty tensor where later ones leave the operand out.
Drawn Unused(const Draft& d) { return d.opset == 11 ? Drawn(Array{{0}}) : Drawn(); }

// Most runtimes scale only the axes of an image.
bool Stays(Draft& d, int64_t position) {
  return !d.Has("axes") && d.rank() > 2 && position < 2 && d.random.Chance(0.95);
}

Drawn Scales(Draft& d) {
  if (d.Has("sizes")) return Unused(d);
  int64_t position = 0;
  return ForEachAxis(d, [&](int64_t /*length*/) {
    if (Stays(d, position++)) return 1.0;
    // Before opset 11, ONNX does not say where an element comes from if a scale is no whole number.
    if (d.opset < 11) return d.random.Pick({1.0, 2.0, 3.0});
    if (d.random.Chance(0.6)) return d.random.Pick({1.0, 1.25, 1.5, 2.0, 3.0});
    return d.random.Pick({0.25, 0.5, 0.75});
  });
}

Drawn ResizedSizes(Draft& d) {
  int64_t position = 0;
  return ForEachAxis(
      d, [&](int64_t length) { return Stays(d, position++) ? length : d.random.Between(1, 9); });
}

Drawn Region(Draft& d) {
  if (!Crops(d)) return Unused(d);
  const int64_t axes = std::ssize(LengthsOfAxes(d));
  Array region = {{2 * axes}, std::vector<Scalar>(2 * axes)};
  for (int64_t k = 0; k < axes; ++k) {
    const bool is_whole = Stays(d, k);
    region.values[k] = is_whole ? 0 : d.random.Pick({-0.25, 0.0, 0.125, 0.375});
    region.values[axes + k] = is_whole ? 1 : d.random.Pick({0.5, 0.875, 1.0, 1.25});
  }
  return region;
}

// A box of no size has no samples, and ONNX gives it no value.
Drawn Boxes(Draft& d) {
  Array boxes = Data(d, {d.random.Between(1, 2), 4}, 0, 4);
  for (size_t k = 0; k < boxes.values.size(); ++k) {
    if (k % 4 >= 2) boxes.values[k] += boxes.values[k - 2] + 0.125L;
  }
  return boxes;
}

// ---- Products and quantisation.

Drawn RightFactor(Draft& d) {
  if (d.random.Chance(0.15)) return Data(d, {d.x.back()});
  const Shape batch = Broadcasting(d, Before(d.x, std::max<int64_t>(d.rank() - 2, 0))).shape;
  return Data(d, Joined(batch, {d.x.back(), d.random.Between(1, 4)}));
}

Drawn GemmFactor(Draft& d) {
  Shape shape = {d.x[d.Int("transA", 0) != 0 ? 0 : 1], d.random.Between(1, 4)};
  if (d.Int("transB", 0) != 0) std::ranges::reverse(shape);
  return Data(d, shape);
}

Drawn GemmAddend(Draft& d) {
  return Broadcasting(d, {d.x[d.Int("transA", 0)], d.ShapeOf("B")[1 - d.Int("transB", 0)]});
}

// One number, or one for each row of a matrix, each column, or each filter.
Shape PerRow(Draft& d) { return d.rank() == 2 && d.random.Chance(0.3) ? Shape{d.x[0]} : Shape(); }

Shape PerColumn(Draft& d) {
  const Shape right = d.ShapeOf(d.Has("B") ? "B" : "b");
  return right.size() == 2 && d.random.Chance(0.5) ? Shape{right[1]} : Shape();
}

Shape PerFilter(Draft& d) { return d.random.Chance(0.5) ? Shape{FilterCount(d)} : Shape(); }

bool HasQuantizedAxis(Draft& d) { return d.opset >= 13 && (d.Has("axis") || d.rank() > 1); }

Shape PerAxisOrBlock(Draft& d) {
  if (!HasQuantizedAxis(d)) return {};
  const int64_t block = d.Int("block_size", 0);
  if (block == 0) return d.random.Chance(0.5) ? Shape{LengthOfAxis(d, 1)} : Shape();
  Shape shape = d.x;
  shape[AxisOf(d, 1)] = (LengthOfAxis(d, 1) + block - 1) / block;
  return shape;
}

Array ScalesIn(Draft& d, const Shape& shape) {
  Array scales = {shape, std::vector<Scalar>(ElementCount(shape))};
  for (Scalar& scale : scales.values) scale = d.random.Pick({0.125, 0.25, 0.5, 2.0});
  return scales;
}

Array ZeroPointsIn(Draft& d, const Shape& shape) { return Constant(Indices(d, shape, -3, 9)); }

// ---- Recurrent layers.

int64_t Directions(Draft& d) { return d.Text("direction") == "bidirectional" ? 2 : 1; }
int64_t Hidden(Draft& d) { return d.Int("hidden_size", 1); }
int64_t Gates(const Draft& d) {
  if (d.op == "RNN") return 1;
  return d.op == "GRU" ? 3 : 4;
}
int64_t GateRows(Draft& d) { return Hidden(d) * Gates(d); }
bool IsBatchFirst(Draft& d) { return d.Int("layout", 0) != 0; }

Drawn InitialState(Draft& d) {
  const Shape outer = IsBatchFirst(d) ? Shape{d.x[0], Directions(d)} : Shape{Directions(d), d.x[1]};
  return Data(d, Joined(outer, {Hidden(d)}), -1, 1);
}

Drawn Activations(Draft& d) {
  Texts names(Directions(d) * std::max<int64_t>(Gates(d) - 1, 1));
  for (std::string& name : names) {
    name = d.random.Pick(
        {"Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Elu", "Softsign", "Softplus"});
  }
  return names;
}

// ---- The table.

struct Row {
  // Lists, with spaces between the words. No operator stands for all.
  std::string_view ops;
  std::string_view names;
  Rule rule;
};

#define DRAW(...) [](Draft& d) -> Drawn { return __VA_ARGS__; }

constexpr std::string_view kRecurrent = "GRU LSTM RNN";
constexpr std::string_view kConvolutions = "Conv ConvInteger ConvTranspose DeformConv QLinearConv";
constexpr std::string_view kLosses = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss";

// The first row that fits decides.
// clang-format off
constexpr auto kRules = std::to_array<Row>({
    // Axes and shapes.
    {"Flatten OneHot", "axis", DRAW(AxisAmong(d, d.rank() + 1))},
    {"DFT", "axis", OneOf<1.0, -2.0>},
    {"", "axis", DRAW(AxisAmong(d, d.rank()))},
    {"Squeeze", "axes", SqueezedAxes},
    {"Unsqueeze", "axes", UnsqueezedAxes},
    // An empty list means all axes or none, but only as an operand.
    {"", "axes", DRAW(SomeOf(d, Permutation(d, d.rank()), d.rank(), d.op.starts_with("Reduce") && d.opset >= 18 ? 0 : 1))},
    {"Transpose", "perm", DRAW(Vector(Permutation(d, d.rank())))},
    {"Slice", "starts ends", SliceBounds},
    {"Slice", "steps", DRAW(ForEachAxis(d, [&](int64_t) { return d.random.Pick({1, 2, 3, -1, -1, -2}); }))},
    {"Shape", "start end", DRAW(One(d.random.Between(-d.rank() - 1, d.rank() + 1)))},
    {"Reshape", "shape", NewShape},
    {"Expand", "shape", ExpandedShape},
    {"CenterCropPad", "shape", DRAW(ForEachAxis(d, [&](int64_t) { return d.random.Between(1, 6); }))},
    {"ConstantOfShape", "input", DRAW(Vector(d.x))},
    {"Tile", "repeats", DRAW(Vector(Sizes(d.random, d.rank(), 1, 3)))},
    {"Concat", "inputs", ConcatOperand},
    {"Split", "split", SplitSizes},
    {"Split", "num_outputs", SplitCount},
    {"Split", kOutputCount, DRAW(One(d.Has("split") ? std::ssize(d.List("split")) : d.Int("num_outputs", d.random.Between(1, 3))))},
    {"Pad", "pads", PadAmounts},
    {"Pad", "mode", DRAW(Choose(d, {{"constant"}, {"reflect"}, {"edge"}, {"wrap", 19}}))},
    {"Pad", "constant_value", DRAW(Data(d, {}))},
    {"DepthToSpace SpaceToDepth", "input", Blocks},
    {"DepthToSpace SpaceToDepth", "mode", DRAW(Choose(d, {{"DCR"}, {"CRD"}}))},
    {"", "blocksize", Between<1, 3>},

    // Indexing and selection.
    {"Gather", "indices", DRAW(Indices(d, Sizes(d.random, d.random.Below(3)), Lowest(d, LengthOfAxis(d, 0)), LengthOfAxis(d, 0) - 1))},
    {"GatherElements Scatter ScatterElements", "indices", IndicesOfElements},
    {"Scatter ScatterElements", "updates", DRAW(Data(d, d.ShapeOf("indices")))},
    {"GatherND ScatterND", "indices", IndicesOfSlices},
    {"ScatterND", "updates", UpdatesOfSlices},
    {"ScatterElements ScatterND", "reduction", DRAW(Choose(d, {{"none"}, {"add"}, {"mul"}, {"min", 18}, {"max", 18}}))},
    {"OneHot", "indices", DRAW(Indices(d, d.x, Lowest(d, 5), 5))},
    {"OneHot", "depth", Between<1, 4>},
    {"OneHot", "values", DRAW(Data(d, {2}))},
    {"Compress", "condition", DRAW(Indices(d, {d.random.Between(1, d.Has("axis") ? LengthOfAxis(d, 0) : ElementCount(d.x))}, 0, 1))},
    {"NonZero Unique", "X", DRAW(Indices(d, d.x, -1, 2))},
    {"TopK", "k K", DRAW(Vector(Ints{d.random.Between(1, LengthOfAxis(d, -1))}))},
    {"EyeLike Trilu", "k", Between<-4, 4>},
    {"ReverseSequence", "time_axis", DRAW(d.Has("batch_axis") ? One(1 - d.Int("batch_axis", 1)) : Drawn())},
    {"ReverseSequence", "batch_axis", Between<0, 1>},
    {"ReverseSequence", "sequence_lens", DRAW(Indices(d, {d.x[d.Int("batch_axis", 1)]}, 0, d.x[1 - d.Int("batch_axis", 1)]))},
    {kLosses, "target labels", DRAW(Indices(d, Joined({d.x[0]}, From(d.x, 2)), 0, d.x[1] - 1))},
    {kLosses, "weight weights", DRAW(Data(d, {d.x[1]}, 1, 3))},
    {kLosses, "reduction", DRAW(Choose(d, {{"none"}, {"sum"}, {"mean"}}))},

    // Windows.
    {"", "kernel_shape block_shape", DRAW(Vector(d.kernel))},
    {"AveragePool LpPool MaxPool", "strides", PoolStrides},
    {"", "strides dilations", Steps},
    {"", "pads", WindowPads},
    {"", "auto_pad", DRAW(Choose(d, {{"NOTSET"}, {"VALID"}, {"SAME_UPPER"}, {"SAME_LOWER"}}))},
    {"", "group offset_group num_groups", DRAW(One(DivisorOf(d, d.x[1])))},
    {kConvolutions, "W w", Filters},
    {kConvolutions, "B", DRAW(Data(d, {FilterCount(d)}))},
    {"ConvTranspose", "output_padding", OutputPadding},
    {"ConvTranspose", "output_shape", SmallerOutput},
    {"DeformConv", "offset", ForEachTap<2, -2, 2>},
    {"DeformConv", "mask", ForEachTap<1, 0, 1>},
    {"Col2Im", "input", DRAW(Data(d, {d.x[0], d.x[1] * ElementCount(d.kernel), ElementCount(WindowCounts(d))}))},
    {"Col2Im", "image_shape", DRAW(Vector(From(d.x, 2)))},
    {"MaxUnpool", "I", UnpooledPositions},
    // ONNX does not say which shape the indices then count in.
    {"MaxUnpool", "output_shape", Never},
    {"LpNormalization", "p", Between<1, 2>},
    {"", "p", Between<1, 3>},

    // Sampling.
    {"Resize Upsample", "mode", DRAW(Choose(d, {{"nearest"}, {"linear"}, {"cubic", 11}}))},
    {"Resize", "coordinate_transformation_mode", DRAW(Choose(d, {{"half_pixel"}, {"half_pixel_symmetric", 19}, {"pytorch_half_pixel"}, {"align_corners"}, {"asymmetric"}, {"tf_half_pixel_for_nn", 11, 12}, {"tf_crop_and_resize"}}))},
    {"Resize", "nearest_mode", DRAW(Choose(d, {{"round_prefer_floor"}, {"round_prefer_ceil"}, {"floor"}, {"ceil"}}))},
    {"Resize", "keep_aspect_ratio_policy", DRAW(d.Has("sizes") ? Choose(d, {{"stretch"}, {"not_larger"}, {"not_smaller"}}) : Drawn())},
    {"Resize", "cubic_coeff_a", OneOf<-0.5, -0.75, -1.0>},
    {"Resize", "roi", Region},
    {"Resize", "sizes", ResizedSizes},
    {"Resize Upsample", "scales", Scales},
    {"GridSample", "grid", DRAW(Data(d, Joined({d.x[0]}, Sizes(d.random, d.rank() - 2, 1, 3), {d.rank() - 2}), -2, 2))},
    {"GridSample", "mode", DRAW(Choose(d, {{"nearest"}, {"bilinear", 16, 19}, {"bicubic", 16, 19}, {"linear", 20}, {"cubic", 20}}))},
    {"GridSample", "padding_mode", DRAW(Choose(d, {{"zeros"}, {"border"}, {"reflection"}}))},
    {"AffineGrid", "theta", DRAW(Data(d, {d.x[0], d.rank() - 2, d.rank() - 1}))},
    // One element cannot lie on both corners.
    {"AffineGrid", "align_corners", DRAW(One(std::ranges::min(From(d.x, 2)) > 1 ? 1 : 0))},
    {"AffineGrid", "size", DRAW(Vector(d.x))},
    {"RoiAlign", "rois", Boxes},
    {"RoiAlign", "batch_indices", DRAW(Indices(d, {d.ShapeOf("rois")[0]}, 0, d.x[0] - 1))},
    // For "max", ONNX's text and its evaluator differ, and runtimes follow either.
    {"RoiAlign", "mode", DRAW(Choose(d, {{"avg"}}))},
    {"RoiAlign", "coordinate_transformation_mode", DRAW(Choose(d, {{"half_pixel"}, {"output_half_pixel"}}))},
    {"RoiAlign", "output_height output_width sampling_ratio", Between<1, 3>},

    // Products and quantisation.
    {"MatMul MatMulInteger QLinearMatMul", "B b", RightFactor},
    {"Gemm", "B", GemmFactor},
    {"Gemm", "C", GemmAddend},
    {"Det", "X", DRAW(Data(d, Joined(Before(d.x, d.rank() - 1), {d.x[d.rank() - 2]})))},
    {"MatMulInteger", "a_zero_point", DRAW(ZeroPointsIn(d, PerRow(d)))},
    {"MatMulInteger", "b_zero_point", DRAW(ZeroPointsIn(d, PerColumn(d)))},
    {"ConvInteger", "w_zero_point", DRAW(ZeroPointsIn(d, PerFilter(d)))},
    {"DequantizeLinear QuantizeLinear", "x_scale y_scale", DRAW(ScalesIn(d, PerAxisOrBlock(d)))},
    {"", "block_size", DRAW(HasQuantizedAxis(d) ? Between<1, 3>(d) : Drawn())},
    {"", "a_scale", DRAW(ScalesIn(d, PerRow(d)))},
    {"", "b_scale", DRAW(ScalesIn(d, PerColumn(d)))},
    {"", "w_scale", DRAW(ScalesIn(d, PerFilter(d)))},
    {"", "x_scale y_scale", DRAW(ScalesIn(d, {}))},
    {"", "a_zero_point", DRAW(ZeroPointsIn(d, d.ShapeOf("a_scale")))},
    {"", "b_zero_point", DRAW(ZeroPointsIn(d, d.ShapeOf("b_scale")))},
    {"", "w_zero_point", DRAW(ZeroPointsIn(d, d.ShapeOf("w_scale")))},
    {"", "x_zero_point", DRAW(ZeroPointsIn(d, d.ShapeOf("x_scale")))},
    {"", "y_zero_point", DRAW(ZeroPointsIn(d, d.ShapeOf("y_scale")))},
    {"", "to dtype output_dtype output_datatype precision", AnyDType},

    // Recurrent layers.
    {kRecurrent, "hidden_size", Between<1, 3>},
    {kRecurrent, "direction", DRAW(Choose(d, {{"forward"}, {"reverse"}, {"bidirectional"}}))},
    {kRecurrent, "activations", Activations},
    {kRecurrent, "W", DRAW(Data(d, {Directions(d), GateRows(d), d.x[2]}, -1, 1))},
    {kRecurrent, "R", DRAW(Data(d, {Directions(d), GateRows(d), Hidden(d)}, -1, 1))},
    {kRecurrent, "B", DRAW(Data(d, {Directions(d), 2 * GateRows(d)}, -1, 1))},
    {kRecurrent, "P", DRAW(Data(d, {Directions(d), 3 * Hidden(d)}, -1, 1))},
    {kRecurrent, "initial_h initial_c", InitialState},
    {kRecurrent, "sequence_lens", DRAW(Indices(d, {d.x[IsBatchFirst(d) ? 0 : 1]}, 1, d.x[IsBatchFirst(d) ? 1 : 0]))},

    // Norms.
    {"BatchNormalization", "var input_var", DRAW(Data(d, {d.x[1]}, 1, 4))},
    {"BatchNormalization GroupNormalization InstanceNormalization", "scale B bias mean input_mean", DRAW(Data(d, {d.x[1]}))},
    {"LayerNormalization RMSNormalization", "Scale scale B", DRAW(Broadcasting(d, From(d.x, AxisOf(d, -1))))},
    {"", "epsilon", OneOf<0.001, 0.25>},
    {"", "stash_type spatial", OneOf<1.0>},
    {"LRN", "size", Between<1, 5>},

    // Signals.
    {"DFT", "dft_length", Between<1, 20>},
    {"STFT", "onesided", Between<0, 1>},
    {"STFT", "frame_step", Between<1, 4>},
    {"STFT", "frame_length", DRAW(One(d.random.Between(1, d.x[1])))},
    {"STFT", "window", DRAW(Data(d, {d.Int("frame_length", d.random.Between(1, d.x[1]))}, 0, 1))},
    {"BlackmanWindow HammingWindow HannWindow", "size", Between<2, 12>},

    // The rest.
    {"Range", "start limit", DRAW(Constant(Data(d, {})))},
    {"Range", "delta", OneOf<-2.0, -0.75, 1.0, 1.5, 3.0>},
    {"BitShift", "direction", DRAW(Choose(d, {{"LEFT"}, {"RIGHT"}}))},
    {"BitShift", "X Y", DRAW(Broadcasting(d, d.x, 0, 7))},
    // Only since opset 13 does ONNX say what bounds in the wrong order give.
    {"Clip", "min", DRAW(Data(d, {}, -4, d.opset < 13 ? 0 : 4))},
    {"Clip", "max", DRAW(Data(d, {}, d.opset < 13 ? 0 : -4, 4))},
    // A negative power of the integer 0 has no value.
    {"Pow", "Y", DRAW(Broadcasting(d, d.x, 0, 3))},
    {"Gelu", "approximate", DRAW(Choose(d, {{"none"}, {"tanh"}}))},
    {"Max Mean Min Sum", "data_0", DRAW(d.opset < 8 ? Data(d, d.x) : Broadcasting(d, d.x))},
    // Before opset 12, ONNX does not say what the mask is outside training.
    {"Dropout", kOutputCount, DRAW(One(d.opset < 12 ? 1 : d.random.Between(1, 2)))},
    {"Dropout", "ratio", OneOf<0.0, 0.25>},
    {"Dropout", "training_mode", OneOf<0.0>},
    {"Log ReduceLogSum Sqrt", "input data X", DRAW(Data(d, d.x, 1, 4))},
    {"Acosh", "input", DRAW(Data(d, d.x, 1, 4))},
    {"Acos Asin Atanh", "input", DRAW(Data(d, d.x, -1, 1))},
});
// clang-format on

#undef DRAW

}  // namespace

Rule FindRule(std::string_view op, std::string_view name) {
  const auto* row = std::ranges::find_if(kRules, [&](const Row& each) {
    return (each.ops.empty() || Lists(each.ops, op)) && Lists(each.names, name);
  });
  return row == kRules.end() ? nullptr : row->rule;
}

bool IsUsual(std::string_view op, std::string_view name) {
  return (op == "Resize" && Lists("roi scales", name)) ||
         Lists("hidden_size num_outputs time_axis", name);
}

DTypeSet DTypesOfData(std::string_view op) {
  // ONNX does not say how it rounds the logarithm of an integer.
  return op.starts_with("ReduceLogSum") ? kFloats : kAllDTypes;
}

bool IsDrawn(std::string_view op) {
  // Graphs have each of these whole, with all that it takes.
  constexpr std::string_view kInGraphs =
      "Attention CausalConvWithState Einsum If LinearAttention Loop NonMaxSuppression "
      "RotaryEmbedding Scan TensorScatter";
  // Their results are random, strings or sequences, or the reader lacks them.
  constexpr std::string_view kNotRead =
      "Bernoulli ImageDecoder MaxRoiPool Multinomial OptionalGetElement OptionalHasElement "
      "RandomNormalLike "
      "RandomUniformLike SequenceConstruct SplitToSequence TfIdfVectorizer";
  // Its bins are rounded down from logarithms, so no one result is the right one.
  return !Lists(kInGraphs, op) && !Lists(kNotRead, op) && op != "MelWeightMatrix";
}

}  // namespace lockstep::onnx_native
