#include "runtime_under_test/nnapi/reader/call.h"

#include <limits>

#include "runtime_under_test/converters/common/arithmetic.h"
#include "runtime_under_test/converters/common/movement.h"

namespace lockstep::runtime::nnapi {

ValueId Call::operator[](size_t k) const {
  if (!Has(k)) Fail("input {} is not optional", k);
  return *inputs[k];
}

Ints Call::List(size_t k) const {
  const ValueId list = (*this)[k];
  if (to.RankOf(list) != 1) Fail("input {} is {}, not a list", k, to.TypeOf(list));
  return to.KnownInts(list);
}

Ints Call::Pads(size_t k, int64_t axes) const {
  const ValueId pairs = (*this)[k];
  if (to.ShapeOf(pairs) != Shape{axes, 2}) {
    Fail("the amounts of padding have the shape {}, not [{}, 2]", to.ShapeOf(pairs), axes);
  }
  return PadsFromPairs(to.KnownInts(pairs));
}

int64_t Call::Axis(size_t k) const {
  return PositiveAxis(Has(k) ? Int(k) : -1, to.RankOf((*this)[0]));
}

ValueId Call::Fused(ValueId y, size_t k) const {
  const int64_t code = Int(k);
  if (static_cast<FuseCode>(code) == FuseCode::kNone) return y;
  if (to.DTypeOf(y) == DType::kI32) Fail("TENSOR_INT32 cannot have a fused activation");
  // clang-format off
  switch (static_cast<FuseCode>(code)) {
    case FuseCode::kRelu: return Clamped(to, y, 0, std::numeric_limits<double>::infinity());
    case FuseCode::kRelu1: return Clamped(to, y, -1, 1);
    case FuseCode::kRelu6: return Clamped(to, y, 0, 6);
    default: Fail("there is no fuse code {}", code);
  }
  // clang-format on
}

ValueId Call::Image(size_t k) const { return Flag(k) ? (*this)[0] : ChannelsFirst(to, (*this)[0]); }

ValueId Call::InLayout(ValueId y, size_t k) const { return Flag(k) ? y : ChannelsLast(to, y); }

ValueId Call::Widened(size_t k) const { return Cast(to, RealValue(to, (*this)[k]), DType::kF32); }

ValueId Call::Narrowed(ValueId y) const {
  return result.quantization ? Represented(to, y, result) : Cast(to, y, *result.dtype);
}

}  // namespace lockstep::runtime::nnapi
