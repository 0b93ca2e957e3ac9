// Convolutions and matrix products.
#include <algorithm>
#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"
#include "runtime_under_test/nnapi/reader/windows.h"

namespace lockstep::runtime::nnapi {
namespace {

// Input 2. Beside quantised data it counts in steps of the products, and must declare so.
ValueId Bias(const Call& call) {
  if (!call.to.IsQuantized(call[0])) return call[2];
  const OperandSpec& bias = call.Operand(2);
  // Weights with a scale for each channel declare 0, and so does their bias.
  const double step = double{call.Operand(0).scale} * call.Operand(1).scale;
  if (bias.zero_point != 0 || !(std::abs(bias.scale - step) <= 1e-6 * step)) {
    Fail("the bias has the scale {} and the zero point {}, where {} and 0 are due", bias.scale,
         bias.zero_point, step);
  }
  return call[2];
}

// Input 1 as [filters, channels, height, width].
ValueId Filters(const Call& call, bool depthwise = false) {
  const TensorType type = call.to.TypeOf(call[1]);
  const int64_t filter_axis = depthwise ? 3 : 0;
  if (type.rank() != 4 || (depthwise && type.shape[0] != 1)) {
    Fail("the filter has the shape {}", type.shape);
  }
  if (type.quantization && type.quantization->axis.value_or(filter_axis) != filter_axis) {
    Fail("the filter has its scales on axis {}, not {}", *type.quantization->axis, filter_axis);
  }
  return Transpose(call.to, call[1], {filter_axis, 3 - filter_axis, 1, 2});
}

std::vector<ValueId> Convolve(Call& call) {
  Importer& to = call.to;
  const bool plain = call.operation.type == OperationCode::kConv2d;
  const bool depthwise = call.operation.type == OperationCode::kDepthwiseConv2d;
  // After the strides, the others have a multiplier or a number of groups.
  const size_t integers = plain ? 3 : 4;
  const PaddingInputs padding(call, 3, integers);
  const size_t layout = padding.end() + integers;
  const ValueId x = call.Image(layout);
  const ValueId weights = Filters(call, depthwise);
  const Shape image = to.ShapeOf(x);
  const Shape filters = to.ShapeOf(weights);

  int64_t groups = plain ? 1 : call.Int(padding.end() + 2);
  if (depthwise) {
    if (groups * image[1] != filters[0]) {
      Fail("{} channels times the multiplier {} are not {} filters", image[1], groups, filters[0]);
    }
    groups = image[1];
  }
  const Ints strides = HeightAndWidth(call, padding.end());
  const Ints dilations = call.Has(layout + 1) ? HeightAndWidth(call, layout + 1) : Ints{};
  const Attributes attributes = {
      {Attr::kStrides, strides},
      {Attr::kDilations, dilations},
      {Attr::kPads, padding.Pads(image, std::span(filters).last(2), strides, dilations)},
      {Attr::kGroups, groups}};
  const ValueId y = Compute(to, Op::kConv, {x, weights, Bias(call)}, attributes, call.result);
  return {call.InLayout(call.Fused(y, layout - 1), layout)};
}

// The pads of the convolution that this one is the transpose of. The last may be negative.
Ints TransposedSamePads(const Call& call, size_t layout, const Shape& filters,
                        const Ints& strides) {
  const Ints shape = call.List(3);
  if (shape.size() != 4) Fail("the output shape {} is not that of an image", shape);
  const std::span output = std::span(shape).subspan(call.Flag(layout) ? 2 : 1, 2);
  Ints pads = SamePads(output, std::span(filters).last(2), strides);
  for (size_t i = 0; i < 2; ++i) {
    const int64_t last_start = (output[i] - 1) / strides[i] * strides[i];
    pads[2 + i] = last_start + filters[2 + i] - output[i] - pads[i];
  }
  return pads;
}

std::vector<ValueId> ConvolveTransposed(Call& call) {
  const bool has_shape = IsTensor(call.Operand(3).type);
  const PaddingInputs padding(call, has_shape ? 4 : 3, 3);
  const size_t layout = padding.end() + 3;
  const ValueId x = call.Image(layout);
  const ValueId weights = Filters(call);
  const Shape filters = call.to.ShapeOf(weights);
  const Ints strides = HeightAndWidth(call, padding.end());

  Ints pads;
  Ints overhang(2);
  if (has_shape && padding.IsSame()) {
    pads = TransposedSamePads(call, layout, filters, strides);
    for (size_t i = 0; i < 2; ++i) {
      overhang[i] = std::max<int64_t>(-pads[2 + i], 0);
      pads[2 + i] += overhang[i];
    }
  } else {
    pads = padding.Pads(call.to.ShapeOf(x), std::span(filters).last(2), strides);
  }
  const ValueId y =
      Compute(call.to, Op::kConvTranspose, {x, weights, Bias(call)},
              {{Attr::kStrides, strides}, {Attr::kPads, pads}, {Attr::kOutputPadding, overhang}},
              call.result);
  return {call.InLayout(call.Fused(y, layout - 1), layout)};
}

std::vector<ValueId> FullyConnect(Call& call) {
  Importer& to = call.to;
  const Shape weights = to.ShapeOf(call[1]);
  if (weights.size() != 2) Fail("the weights have the shape {}", weights);
  const ValueId rows = Reshape(to, call[0], {-1, weights[1]});
  const ValueId columns = Transpose(to, call[1], {1, 0});
  return {call.Fused(Compute(to, Op::kMatMul, {rows, columns, Bias(call)}, {}, call.result), 3)};
}

std::vector<ValueId> MultiplyBatches(Call& call) {
  Importer& to = call.to;
  const Shape a = to.ShapeOf(call[0]);
  const Shape b = to.ShapeOf(call[1]);
  if (a.size() != b.size() || !std::equal(a.begin(), a.end() - 2, b.begin())) {
    Fail("the batches of {} and {} differ", a, b);
  }
  const auto matrix = [&](size_t k) {
    return call.Flag(2 + k) ? MoveAxis(to, call[k], -1, -2) : call[k];
  };
  return {Compute(to, Op::kMatMul, {matrix(0), matrix(1)}, {}, call.result)};
}

}  // namespace

std::span<const Operator> ProductOperators() {
  using enum OperationCode;
  constexpr OperandCodes kMultipliable = kNumbers - OperandCodes{OperandCode::kTensorQuant8Asymm};
  static constexpr auto kOperators = std::to_array<Operator>({
      {kConv2d, kRealsOrQuant8, kOnly4d, "xwbIIII[B[II>x|xwbIIIIIII[B[II>x", Convolve},
      {kDepthwiseConv2d, kRealsOrQuant8, kOnly4d, "xwbIIIII[B[II>x|xwbIIIIIIII[B[II>x", Convolve},
      {kGroupedConv2d, kRealsOrQuant8, kOnly4d, "xwbIIIIIB>x|xwbIIIIIIIIB>x", Convolve},
      {kTransposeConv2d, kRealsOrQuant8, kOnly4d, "xwbLIIIIB>x|xwbIIIIIIIB>x", ConvolveTransposed},
      {kFullyConnected, kRealsOrQuant8, {2, 4}, "xxbI>x", FullyConnect},
      {kBatchMatmul, kMultipliable, {2, 4}, "xxBB>x", MultiplyBatches},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
