#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

bool MayUseLargeWinograd(const Accuracy& accuracy, const Shape& weights,
                         const Attributes& attributes);

// Widens the result of a convolution by the errors of Winograd's algorithm on tiles of up to 8 by 8
// pixels, where the contract allows those.
template <class Real>
void AllowForLargeWinograd(Call<Real>& call);

}  // namespace lockstep::reference
