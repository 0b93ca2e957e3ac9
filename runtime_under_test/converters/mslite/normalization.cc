#include <algorithm>
#include <array>
#include <cmath>

#include "runtime_under_test/converters/mslite/operators.h"

namespace lockstep::runtime::mslite {
namespace {

Values ReadSoftmax(Call& call) {
  const Ints axes = ListOf(call.Get<msl::Axes>().axes());
  if (axes.size() != 1) Fail("it has the axes {}, and takes one", axes);
  return {AlongAxis(call, axes.front())};
}

Values ReadLogSoftmax(Call& call) { return {AlongAxis(call, call.Get<msl::Axis>().axis())}; }

// The inputs after the first, as vectors.
Values ChannelParameters(Call& call) {
  Values parameters;
  for (size_t i = 1; i < call.operand_count(); ++i) {
    parameters.push_back(Reshape(call.to, call.Real(i), {-1}));
  }
  return parameters;
}

Values Normalized(Call& call, Values operands, const Attributes& attributes, bool channels_last) {
  Importer& to = call.to;
  const ValueId x = call.Real(0);
  operands.insert(operands.begin(), channels_last ? ChannelsFirst(to, x) : x);
  const ValueId result = to.Add(call.op, std::move(operands), attributes);
  return {channels_last ? ChannelsLast(to, result) : result};
}

Attributes WithEpsilon(float epsilon) { return {{Attr::kEpsilon, double{epsilon}}}; }

Values ReadFusedBatchNorm(Call& call) {
  return Normalized(call, ChannelParameters(call),
                    WithEpsilon(call.Get<msl::FusedBatchNorm>().epsilon()), true);
}

// It has a mean and a variance, but no scale or bias.
Values ReadBatchNorm(Call& call) {
  Values parameters = ChannelParameters(call);
  const ValueId mean = parameters.front();
  for (double neutral : {0, 1}) {
    parameters.insert(parameters.begin(), FullLike(call.to, mean, neutral));
  }
  return Normalized(call, parameters, WithEpsilon(call.Get<msl::Epsilon>().epsilon()), true);
}

// This is the only kernel that follows the layout which its input tensor declares.
Values ReadInstanceNorm(Call& call) {
  return Normalized(call, ChannelParameters(call), WithEpsilon(call.Get<msl::Epsilon>().epsilon()),
                    call.LayoutOf(0) != msl::Layout::NCHW);
}

Values ReadGroupNorm(Call& call) {
  const auto& norm = call.Get<msl::GroupNorm>();
  Attributes attributes = WithEpsilon(norm.epsilon());
  attributes.Set(Attr::kGroups, norm.groups());
  return Normalized(call, ChannelParameters(call), attributes, false);
}

Values ReadLrn(Call& call) {
  const auto& norm = call.Get<msl::LRN>();
  const int64_t size = 2 * std::clamp(norm.radius(), -kMaxElements, kMaxElements) + 1;
  return Normalized(call, {},
                    {{Attr::kSize, size},
                     {Attr::kAlpha, norm.alpha() * static_cast<double>(size)},
                     {Attr::kBeta, double{norm.beta()}},
                     {Attr::kBias, double{norm.bias()}}},
                    true);
}

// The scale and the bias span the axes from their own first one, which need not be the norm's.
Values ReadLayerNorm(Call& call) {
  Importer& to = call.to;
  const auto& norm = call.Get<msl::LayerNorm>();
  const ValueId x = call.Real(0);
  const Shape shape = to.ShapeOf(x);
  const int64_t axis = PositiveAxis(norm.axis(), std::ssize(shape));
  const int64_t parameter_axis = PositiveAxis(norm.parameter_axis(), std::ssize(shape));
  const Shape spanned(shape.begin() + parameter_axis, shape.end());
  const ValueId scale = Reshape(to, call.Real(1), spanned);
  const ValueId bias = Reshape(to, call.Real(2), spanned);
  Attributes attributes = WithEpsilon(norm.epsilon());
  attributes.Set(Attr::kAxis, axis);
  if (axis == parameter_axis) return {to.Add(Op::kLayerNorm, {x, scale, bias}, attributes)};
  const ValueId standard = to.Add(Op::kLayerNorm, {x}, attributes);
  return {to.Add(Op::kAdd, {to.Add(Op::kMul, {standard, scale}), bias})};
}

// Its epsilon bounds the sum of squares, and the runtime raises it to a millionth.
Values ReadL2Norm(Call& call) {
  const auto& norm = call.Get<msl::L2Norm>();
  const ValueId x = call.Real(0);
  const Ints axes = PositiveAxes(ListOf(norm.axes()), call.to.RankOf(x));
  if (axes.size() != 1) Fail("it has the axes {}, and only one is supported", axes);
  const double epsilon = std::sqrt(double{std::max(norm.epsilon(), 1e-6F)});
  return {call.Activated(
      call.to.Add(Op::kL2Norm, {x}, {{Attr::kAxis, axes.front()}, {Attr::kEpsilon, epsilon}}),
      norm.activation())};
}

}  // namespace

OperatorTable NormalizationOperators() {
  using enum msl::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {LogSoftmax, 1, 1, ReadLogSoftmax, Op::kLogSoftmax},
      {Softmax, 1, 1, ReadSoftmax, Op::kSoftmax},
      {BatchNorm, 3, 3, ReadBatchNorm, Op::kBatchNorm},
      {FusedBatchNorm, 5, 5, ReadFusedBatchNorm, Op::kBatchNorm},
      {GroupNormFusion, 3, 3, ReadGroupNorm, Op::kGroupNorm},
      {InstanceNorm, 3, 3, ReadInstanceNorm, Op::kInstanceNorm},
      {L2NormalizeFusion, 1, 1, ReadL2Norm},
      {LayerNormFusion, 3, 3, ReadLayerNorm},
      {LRN, 1, 1, ReadLrn, Op::kLocalResponseNorm},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
