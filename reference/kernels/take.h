#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// Element i of the result is the operand's at offsets[i], or the fill operand if that is negative.
template <class Real>
void Take(Call<Real>& call, const Ints& offsets, size_t result = 0) {
  const int parts = ScalarsPerElement(call.dtype);
  auto y = call.results[result].values.begin();
  for (int64_t offset : offsets) {
    const auto element =
        offset >= 0 ? call.x().values.subspan(offset * parts, parts) : call.operands[1].values;
    for (const Interval<Real>& part : element) *y++ = part;
  }
}

}  // namespace lockstep::reference
