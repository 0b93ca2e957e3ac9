#pragma once

#include "reference/kernels/kernel.h"

namespace lockstep::reference {

// A kernel on two axes of one length, with no strides or dilations.
bool IsDenseSquareWindow(const Shape& weights, const Attributes& attributes);

bool MayUseWinograd(const Accuracy& accuracy, const Shape& weights, const Attributes& attributes);

// Widens the result of a convolution by the errors of Winograd's F(2x2, 3x3), where the contract
// allows that algorithm.
template <class Real>
void AllowForWinograd(Call<Real>& call);

}  // namespace lockstep::reference
