// Padding, pools and resizes.
#include "runtime_under_test/nnapi/reader/windows.h"

#include <cmath>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"
#include "runtime_under_test/nnapi/reader/operators.h"

namespace lockstep::runtime::nnapi {
namespace {

using Pooling = ValueId(Call& call, ValueId image, const Attributes& window);

template <Op kOp>
ValueId PlainPool(Call& call, ValueId image, const Attributes& window) {
  return Compute(call.to, kOp, {image}, window, call.result);
}

ValueId RootMeanSquare(Call& call, ValueId image, const Attributes& window) {
  Importer& to = call.to;
  const ValueId x = Cast(to, image, DType::kF32);
  const ValueId mean = to.Add(Op::kAvgPool, {to.Add(Op::kMul, {x, x})}, window);
  return call.Narrowed(to.Add(Op::kSqrt, {mean}));
}

template <Pooling kPooling>
std::vector<ValueId> Pool(Call& call) {
  const PaddingInputs padding(call, 1, 5);
  const Ints strides = HeightAndWidth(call, padding.end());
  const Ints kernel = HeightAndWidth(call, padding.end() + 2);
  const size_t fuse = padding.end() + 4;
  const ValueId x = call.Image(fuse + 1);
  const Attributes window = {{Attr::kKernel, kernel},
                             {Attr::kStrides, strides},
                             {Attr::kPads, padding.Pads(call.to.ShapeOf(x), kernel, strides)}};
  return {call.InLayout(call.Fused(kPooling(call, x, window), fuse), fuse + 1)};
}

// Input k is the new length, or a factor that is applied in f32.
int64_t ResizedLength(const Call& call, size_t k, int64_t length) {
  const bool is_length = call.Operand(k).type == OperandCode::kInt32;
  const double resized =
      is_length ? call.Real(k)
                : std::floor(static_cast<float>(length) * static_cast<float>(call.Real(k)));
  if (resized >= 1 && resized <= kMaxElements) return static_cast<int64_t>(resized);
  Fail("cannot resize an axis of {} to {}", length, resized);
}

template <Op kOp>
std::vector<ValueId> Resize(Call& call) {
  const ValueId x = call.Image(3);
  Shape shape = call.to.ShapeOf(x);
  shape[3] = ResizedLength(call, 1, shape[3]);
  shape[2] = ResizedLength(call, 2, shape[2]);
  if (call.Flag(4) && call.Flag(5)) Fail("aligned corners and half pixels exclude each other");
  Coordinates coordinates = Coordinates::kAsymmetric;
  if (call.Flag(4)) coordinates = Coordinates::kAlignCorners;
  if (call.Flag(5)) coordinates = Coordinates::kHalfPixel;
  Attributes attributes = {{Attr::kShape, shape}, {Attr::kCoordinates, coordinates}};
  if (kOp == Op::kResizeNearest && coordinates == Coordinates::kAsymmetric) {
    attributes.Set(Attr::kRounding, Rounding::kFloor);
  }
  return {call.InLayout(Compute(call.to, kOp, {x}, attributes, call.result), 3)};
}

}  // namespace

Ints HeightAndWidth(const Call& call, size_t k) { return {call.Int(k + 1), call.Int(k)}; }

PaddingInputs::PaddingInputs(const Call& call, size_t first, size_t integers)
    : call_(call), first_(first) {
  const size_t after_implicit = first + 1 + integers;
  is_explicit_ = after_implicit < call.inputs.size() &&
                 call.Operand(after_implicit).type == OperandCode::kInt32;
}

bool PaddingInputs::IsSame() const {
  const auto scheme = static_cast<PaddingCode>(call_.Int(first_));
  if (scheme != PaddingCode::kSame && scheme != PaddingCode::kValid) {
    Fail("there is no padding scheme {}", call_.Int(first_));
  }
  return scheme == PaddingCode::kSame;
}

Ints PaddingInputs::Pads(const Shape& image, std::span<const int64_t> kernel, const Ints& strides,
                         const Ints& dilations) const {
  if (is_explicit_) {
    return {call_.Int(first_ + 2), call_.Int(first_), call_.Int(first_ + 3), call_.Int(first_ + 1)};
  }
  return IsSame() ? SamePads(std::span(image).last(2), kernel, strides, dilations) : Ints(4);
}

std::span<const Operator> WindowOperators() {
  using enum OperationCode;
  using enum ResultScale;
  constexpr std::string_view kPool = "xIIIIII[B>x|xIIIIIIIII[B>x";
  static constexpr auto kOperators = std::to_array<Operator>({
      {kAveragePool2d, kRealsOrQuant8, kOnly4d, kPool, Pool<PlainPool<Op::kAvgPool>>, kAsData},
      {kMaxPool2d, kRealsOrQuant8, kOnly4d, kPool, Pool<PlainPool<Op::kMaxPool>>, kAsData},
      {kL2Pool2d, kReals, kOnly4d, kPool, Pool<RootMeanSquare>},
      {kResizeBilinear, kRealsOrQuant8, kOnly4d, "xII[B[B[B>x|xFF[B[B[B>x",
       Resize<Op::kResizeLinear>, kAsData},
      {kResizeNearestNeighbor, kRealsOrQuant8, kOnly4d, "xIIB[B[B>x|xFFB[B[B>x",
       Resize<Op::kResizeNearest>, kAsData},
  });
  return kOperators;
}

}  // namespace lockstep::runtime::nnapi
