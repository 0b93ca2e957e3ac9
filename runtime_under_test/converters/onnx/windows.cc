// Convolutions and pools.
#include "runtime_under_test/converters/onnx/windows.h"

#include <ranges>

#include "runtime_under_test/converters/common/term.h"

namespace lockstep::runtime::onnx_reader {
namespace {

enum class AutoPad : uint8_t { kNotSet, kValid, kSameUpper, kSameLower, kEmpty };

// Where a node's windows lie.
struct Placement {
  Placement(Call& call, const Shape& x, Shape taps)
      : input(SpatialPart(x)),
        kernel(std::move(taps)),
        strides(PerAxis(call, "strides", 1, 1)),
        dilations(PerAxis(call, "dilations", 1, 1)),
        pads(PerAxis(call, "pads", 0, 2)),
        auto_pad(
            call.Choose<AutoPad>("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""})) {
    if (kernel.size() != input.size() || PerAxis(call, "kernel_shape", kernel) != kernel) {
      Fail("the kernel {} does not suit the input {} or the attribute kernel_shape", kernel, x);
    }
  }

  Ints PerAxis(Call& call, std::string_view name, int64_t usual, size_t entries) const {
    return PerAxis(call, name, Ints(entries * input.size(), usual));
  }

  static Ints PerAxis(Call& call, std::string_view name, const Ints& usual) {
    Ints list = call.Find<Ints>(name).value_or(usual);
    const auto in_range = [](int64_t n) { return n >= 0 && n <= kMaxElements; };
    if (list.size() != usual.size() || !std::ranges::all_of(list, in_range)) {
      Fail("{} is {}, where {} sizes are due", name, list, usual.size());
    }
    return list;
  }

  bool IsSame() const { return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower; }

  Attributes Forward() {
    if (IsSame()) pads = SamePads(input, kernel, strides, dilations);
    if (auto_pad == AutoPad::kSameLower)
      std::ranges::rotate(pads, pads.begin() + std::ssize(input));
    return {{Attr::kStrides, strides}, {Attr::kDilations, dilations}, {Attr::kPads, pads}};
  }

  // ONNX's formula for SAME may give a negative amount. Some runtimes then move a pool's windows by
  // half of it, and others do not, so neither result can be called wrong.
  void CheckPoolIsDefined() const {
    if (!IsSame()) return;
    for (const auto& [size, taps, stride, dilation] :
         std::views::zip(input, kernel, strides, dilations)) {
      const int64_t unread = (size - 1) % stride - (taps - 1) * dilation;
      if (unread > 1)
        Fail("auto_pad gives a padding of {}, and ONNX does not say what that means", -unread);
    }
  }

  Shape input;
  Shape kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  AutoPad auto_pad;
};

Values Conv(Call& call) { return {Convolve(call, call.Inputs())}; }

// From ONNX's [C, M / groups, kernel...] to [M, C / groups, kernel...].
ValueId FiltersFirst(Importer& to, ValueId weights, int64_t groups) {
  Shape shape = to.ShapeOf(weights);
  if (groups <= 0 || shape[0] % groups != 0) Fail("{} groups of the weights {}", groups, shape);
  const Shape grouped = {groups, shape[0] / groups, shape[1], ElementCount(SpatialPart(shape))};
  weights = Transpose(to, Reshape(to, weights, grouped), {0, 2, 1, 3});
  shape[0] = groups * grouped[2];
  shape[1] = grouped[1];
  return Reshape(to, weights, shape);
}

Values ConvTranspose(Call& call) {
  Placement p(call, call.shape(), SpatialPart(call.to.ShapeOf(call[1])));
  const size_t axes = p.input.size();
  Ints extra = p.PerAxis(call, "output_padding", 0, 1);
  const Ints wanted = p.PerAxis(call, "output_shape", 0, 1);
  for (size_t i = 0; i < axes; ++i) {
    if (wanted[i] == 0 && !p.IsSame()) continue;
    const int64_t full =
        (p.input[i] - 1) * p.strides[i] + (p.kernel[i] - 1) * p.dilations[i] + 1 + extra[i];
    const int64_t surplus = full - (wanted[i] > 0 ? wanted[i] : p.input[i] * p.strides[i]);
    const int64_t cut = std::max<int64_t>(surplus, 0);
    p.pads[i] = p.auto_pad == AutoPad::kSameUpper ? cut / 2 : cut - cut / 2;
    p.pads[axes + i] = cut - p.pads[i];
    if (wanted[i] > 0) extra[i] += cut - surplus;
  }
  const int64_t groups = call.Int("group", 1);
  Values operands = call.Inputs();
  operands[1] = FiltersFirst(call.to, operands[1], groups);
  return {call.to.Add(Op::kConvTranspose, operands,
                      {{Attr::kStrides, p.strides},
                       {Attr::kDilations, p.dilations},
                       {Attr::kPads, p.pads},
                       {Attr::kOutputPadding, extra},
                       {Attr::kGroups, groups}})};
}

Attributes PoolAttributes(Call& call) {
  Placement placement(call, call.shape(), call.List("kernel_shape", 1));
  Attributes attributes = placement.Forward();
  placement.CheckPoolIsDefined();
  attributes.Set(Attr::kKernel, placement.kernel);
  attributes.Set(Attr::kCeilMode, call.Flag("ceil_mode"));
  return attributes;
}

// [N, C, output..., taps]: the elements of each window, with `fill` where it leaves the input.
Term Taps(Term x, const Window& window, double fill) {
  Importer& to = *x.to;
  const Shape shape = to.ShapeOf(x.id);
  const int64_t rank = std::ssize(shape);
  Ints pads(2 * rank);
  for (const auto& [i, axis] : std::views::enumerate(window)) {
    pads[2 + i] = axis.pad_start;
    pads[rank + 2 + i] = axis.pad_end + axis.overhang;
  }
  ValueId taps = to.Add(Op::kPad, {x.id, x.Number(fill).id}, {{Attr::kPads, pads}});
  for (const auto& [i, axis] : std::views::enumerate(window)) {
    const Term starts(to, Unsqueeze(to, Iota(to, axis.output()), {1}));
    const Term places = starts * static_cast<double>(axis.stride) +
                        Term(to, Iota(to, axis.kernel)) * static_cast<double>(axis.dilation);
    taps = MoveAxis(to, to.Add(Op::kGather, {taps, places.id}, {{Attr::kAxis, 2 + i}}), 3 + i, -1);
  }
  Shape flat = to.ShapeOf(taps);
  flat[rank] = ElementCount(std::span(flat).subspan(rank));
  flat.resize(rank + 1);
  return {to, Reshape(to, taps, flat)};
}

// For each window, the position in all of x of the first element that equals its greatest.
ValueId GreatestPlaces(Term x, Term greatest, const Window& window, bool column_major) {
  Importer& to = *x.to;
  Shape shape = to.ShapeOf(x.id);
  const int64_t rank = std::ssize(shape);
  Ints order = AllAxes(rank);
  if (column_major) {
    std::reverse(order.begin() + 2, order.end());
    std::reverse(shape.begin() + 2, shape.end());
  }
  const ValueId all = Transpose(to, Reshape(to, Iota(to, ElementCount(shape)), shape), order);
  const Term places = Taps({to, all}, window, -1);
  const Term taps = Taps(x, window, 0);
  const Term equal = Apply(Op::kEqual, taps, Term(to, Unsqueeze(to, greatest.id, {rank})));
  const Term wins = Apply(Op::kOr, equal, Apply(Op::kNotEqual, taps, taps));
  const ValueId first = to.Add(Op::kArgMax, {Apply(Op::kAnd, wins, -1 < places).As(DType::kU8).id},
                               {{Attr::kAxis, rank}, {Attr::kKeepDims, true}});
  return Squeeze(to, to.Add(Op::kGatherElements, {places.id, first}, {{Attr::kAxis, rank}}),
                 {rank});
}

Values MaxPool(Call& call) {
  const bool column_major = call.Flag("storage_order");
  const Attributes attributes = PoolAttributes(call);
  const ValueId y = call.to.Add(Op::kMaxPool, {call[0]}, attributes);
  if (call.output_count < 2) return {y};
  const Window window = WindowOf(call.shape(), attributes.List(Attr::kKernel), attributes);
  return {y, GreatestPlaces({call.to, call[0]}, {call.to, y}, window, column_major)};
}

// Our average pool has no dilations.
ValueId DilatedMean(Call& call, Window window, bool count_padding) {
  Importer& to = call.to;
  const auto sum = [&](Term x) {
    return Reduce(Op::kReduceSum, Taps(x, window, 0), {call.rank()}, false);
  };
  const Term total = sum({to, Widened(to, call[0])});
  Shape counted = {1, 1};
  for (WindowAxis& axis : window) {
    if (count_padding)
      axis = {axis.padded(), axis.kernel, axis.stride, axis.dilation, 0, 0, axis.overhang};
    counted.push_back(axis.input);
  }
  return (total / sum({to, BroadcastTo(to, total.Number(1).id, counted)})).As(call.dtype()).id;
}

Values AveragePool(Call& call) {
  const bool count_padding = call.Flag("count_include_pad");
  const Attributes placed = PoolAttributes(call);
  const Window window = WindowOf(call.shape(), placed.List(Attr::kKernel), placed);
  if (std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.dilation != 1; })) {
    return {DilatedMean(call, window, count_padding)};
  }
  Attributes attributes = {{Attr::kCountPadding, count_padding}};
  for (const auto& [attr, value] : placed) {
    if (attr != Attr::kDilations) attributes.Set(attr, value);
  }
  return {call.to.Add(Op::kAvgPool, {call[0]}, attributes)};
}

Values GlobalPool(Call& call) {
  return {Reduce(call.op, {call.to, call[0]}, AllAxes(call.rank(), 2)).id};
}

Term PowersOf(Call& call, double p) {
  const Term x = Apply(Op::kAbs, Term(call.to, Widened(call.to, call[0])));
  return p == 2 ? x * x : Apply(Op::kPow, x, p);
}

Values RootOf(Call& call, Term sums, double p) {
  return {(p == 2 ? Apply(Op::kSqrt, sums) : Apply(Op::kPow, sums, 1 / p)).As(call.dtype()).id};
}

Values LpPool(Call& call) {
  const auto p = static_cast<double>(call.Int("p", 2));
  const Attributes placed = PoolAttributes(call);
  const Window window = WindowOf(call.shape(), placed.List(Attr::kKernel), placed);
  return RootOf(
      call, Reduce(Op::kReduceSum, Taps(PowersOf(call, p), window, 0), {call.rank()}, false), p);
}

Values GlobalLpPool(Call& call) {
  const auto p = static_cast<double>(call.Int("p", 2));
  return RootOf(call, Reduce(Op::kReduceSum, PowersOf(call, p), AllAxes(call.rank(), 2)), p);
}

// Zeros of this shape, into whose last axis the updates are scattered.
ValueId Scattered(Importer& to, const Shape& shape, ValueId updates, ValueId places,
                  Reduction reduction) {
  return to.Add(Op::kScatterElements,
                {BroadcastTo(to, ScalarLike(to, updates, 0), shape), updates,
                 BroadcastTo(to, places, to.ShapeOf(updates))},
                {{Attr::kAxis, std::ssize(shape) - 1}, {Attr::kReduction, reduction}});
}

// Adds each tap of each window to its place. Those in the padding go to one more place, at the end.
Values Col2Im(Call& call) {
  Importer& to = call.to;
  Shape shape = {1, 1};
  shape.append_range(call.List("image_shape", 1));
  ValidateShape(shape);
  const Shape kernel = call.List("block_shape", 2);
  const Window window = WindowOfNode(call, shape, kernel);
  if (call.rank() != 3) Fail("{} is not [N, C * taps, windows]", call.shape());
  const int64_t size = ElementCount(shape);
  const Term places = Taps(Term(to, Iota(to, size)).Reshaped(shape), window, -1);
  const ValueId by_tap = Reshape(to, MoveAxis(to, places.id, -1, 0), {-1});
  shape[0] = call.shape()[0];
  shape[1] = call.shape()[1] / ElementCount(kernel);
  const ValueId columns = Reshape(to, call[0], {shape[0], shape[1], to.ShapeOf(by_tap)[0]});
  const ValueId sums =
      Scattered(to, {shape[0], shape[1], size + 1}, columns, by_tap, Reduction::kAdd);
  return {Reshape(to, SliceAxis(to, sums, 2, {0, size}), shape)};
}

// The indices are places in the least image that pools to x, whatever shape is asked for.
Values MaxUnpool(Call& call) {
  Importer& to = call.to;
  Shape shape = call.shape();
  const Placement p(call, shape, call.List("kernel_shape", 3));
  const size_t axes = p.input.size();
  ValidateShape(p.kernel);
  for (size_t i = 0; i < axes; ++i) {
    shape[i + 2] = (p.input[i] - 1) * p.strides[i] + p.kernel[i] - p.pads[i] - p.pads[axes + i];
  }
  ValidateShape(shape);
  ValueId y = Reshape(to,
                      Scattered(to, {ElementCount(shape)}, Reshape(to, call[0], {-1}),
                                Reshape(to, call[1], {-1}), Reduction::kNone),
                      shape);
  const Shape wanted = call.FindList("output_shape", 2).value_or(shape);
  if (wanted.size() != shape.size()) Fail("the output_shape {} for {}", wanted, shape);
  for (int64_t axis = 0; axis < call.rank(); ++axis) y = WithLength(to, y, axis, wanted[axis]);
  return {y};
}

}  // namespace

Shape SpatialPart(const Shape& shape) {
  if (shape.size() < 3) Fail("the shape {} has no spatial axes", shape);
  return {shape.begin() + 2, shape.end()};
}

Window WindowOfNode(Call& call, const Shape& x, const Shape& kernel) {
  ValidateShape(kernel);
  return WindowOf(x, kernel, Placement(call, x, kernel).Forward());
}

ValueId Convolve(Call& call, Values operands) {
  Importer& to = call.to;
  Attributes attributes =
      Placement(call, to.ShapeOf(operands[0]), SpatialPart(to.ShapeOf(operands[1]))).Forward();
  attributes.Set(Attr::kGroups, call.Int("group", 1));
  return to.Add(Op::kConv, std::move(operands), std::move(attributes));
}

std::span<const Operator> WindowOperators() {
  static constexpr auto kTable = std::to_array<Operator>({
      {"Conv", 1, 2, 3, kFloats, Conv},
      {"ConvTranspose", 1, 2, 3, kFloats, ConvTranspose},
      {"MaxPool", 1, 1, 1, kFloats | DTypeSet{DType::kI8, DType::kU8}, MaxPool},
      {"AveragePool", 1, 1, 1, kFloats, AveragePool},
      {"GlobalMaxPool", 1, 1, 1, kFloats, GlobalPool, Op::kReduceMax},
      {"GlobalAveragePool", 1, 1, 1, kFloats, GlobalPool, Op::kReduceMean},
      {"LpPool", 2, 1, 1, kFloats, LpPool},
      {"GlobalLpPool", 2, 1, 1, kFloats, GlobalLpPool},
      {"Col2Im", 18, 3, 3, kNumeric, Col2Im},
      {"MaxUnpool", 9, 2, 3, kFloats, MaxUnpool},
  });
  return kTable;
}

}  // namespace lockstep::runtime::onnx_reader
