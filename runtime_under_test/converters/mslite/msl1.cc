// The operators of the older schema. They differ from MSL2's in how they store their attributes.
#include <array>

#include "mslite_msl1_generated.h"
#include "runtime_under_test/converters/mslite/operators.h"
#include "runtime_under_test/converters/mslite/tensors.h"

namespace lockstep::runtime::mslite {
namespace {

WindowOptions OldWindow(const auto& window, Ints dilations = {}) {
  using enum msl1::PadMode;
  if (window.padding() == SameLower) Fail("SAME_LOWER padding is not supported");
  return {{window.kernel_h(), window.kernel_w()},
          {window.stride_h(), window.stride_w()},
          std::move(dilations),
          window.padding() == SameUpper ? msl::WindowPadding::Same : msl::WindowPadding::Explicit,
          {window.top(), window.bottom(), window.left(), window.right()},
          window.activation()};
}

Values ReadOldConv(Call& call) {
  const auto& conv = call.Get<msl1::Conv2D>();
  return {Convolve(call, OldWindow(conv, {conv.dilation_h(), conv.dilation_w()}), conv.groups())};
}

Values ReadOldDepthwiseConv(Call& call) {
  const auto& conv = call.Get<msl1::DepthwiseConv2D>();
  return {Convolve(call, OldWindow(conv, {conv.dilation_h(), conv.dilation_w()}),
                   call.to.ShapeOf(call.Image(0))[1])};
}

Values ReadOldPooling(Call& call) {
  const auto& pool = call.Get<msl1::Pooling>();
  if (pool.counts_padding() != 0) Fail("a mean that counts padding is not supported");
  return {Pool(call, pool.averages() ? Op::kAvgPool : Op::kMaxPool, OldWindow(pool), pool.global(),
               pool.round_mode())};
}

Values ReadOldFullConnection(Call& call) {
  const auto& layer = call.Get<msl1::FullConnection>();
  return {ConnectFully(call, layer.use_axis() ? std::optional(layer.axis()) : std::nullopt,
                       layer.activation())};
}

Values ReadOldActivation(Call& call) {
  const auto& a = call.Get<msl1::Activation>();
  return {Activate(call, {a.type(), a.alpha(), a.low(), a.high()})};
}

template <class Table>
Values ReadOldAlongAxis(Call& call) {
  return {AlongAxis(call, call.Get<Table>().axis())};
}

Values ReadOldReshape(Call& call) {
  const Shape shape =
      call.operand_count() == 2 ? call.Integers(1) : ListOf(call.Get<msl1::Reshape>().shape());
  return {ReshapeAs(call.to, call.Operand(0), shape)};
}

Values ReadToNchw(Call& call) { return {call.Image(0)}; }

Values ReadToNhwc(Call& call) { return {Transpose(call.to, call.Operand(0), {0, 2, 3, 1})}; }

Values ReadOldCast(Call& call) {
  const auto& cast = call.Get<msl1::Cast>();
  const DType source = DTypeOfId(std::to_underlying(cast.source()));
  const DType destination = DTypeOfId(std::to_underlying(cast.destination()));
  const ValueId x = call.Stored(0);
  if (call.to.DTypeOf(x) != source) {
    Fail("its srcT is {}, but its input is {}", source, call.to.DTypeOf(x));
  }
  // Converters of the time labelled the output with the input's type.
  if (DeclaredType& result = call.results.front();
      result.dtype == source && source != destination) {
    call.to.Note(StrFormat("The file labels the output of a Cast {}; it is read as its dstT, {}.",
                           source, destination));
    result = {destination, result.shape};
  }
  return {Cast(call.to, x, destination, Overflow::kWrap)};
}

}  // namespace

OperatorTable Msl1Operators() {
  using enum msl1::Operator;
  static constexpr auto kTable = std::to_array<OperatorReader>({
      {Activation, 1, 1, ReadOldActivation},
      {Add, 2, 2, ReadFused, Op::kAdd},
      {BiasAdd, 2, 2, ReadPlain, Op::kAdd},
      {Cast, 1, 1, ReadOldCast, Op::kCast},
      {Concat, 1, kAnyNumber, ReadOldAlongAxis<msl1::Concat>, Op::kConcat},
      {Conv2D, 2, 3, ReadOldConv},
      {DepthwiseConv2D, 2, 3, ReadOldDepthwiseConv},
      {Div, 2, 2, ReadFused, Op::kDiv},
      {FullConnection, 2, 3, ReadOldFullConnection},
      {Mul, 2, 2, ReadFused, Op::kMul},
      {Nchw2Nhwc, 1, 1, ReadToNhwc},
      {Nhwc2Nchw, 1, 1, ReadToNchw},
      {Pooling, 1, 1, ReadOldPooling},
      {Reshape, 1, 2, ReadOldReshape},
      {SoftMax, 1, 1, ReadOldAlongAxis<msl1::SoftMax>, Op::kSoftmax},
      {Sub, 2, 2, ReadFused, Op::kSub},
  });
  return kTable;
}

}  // namespace lockstep::runtime::mslite
