// The parameters that convolutions and pools share. NNAPI lists the width first.
#pragma once

#include "reference/converters/nnapi/emitter.h"
#include "specs/ops/window.h"

namespace lockstep::nnapi::client {

Arguments WidthAndHeight(const Window& window, int64_t WindowAxis::* field);
// Left, right, top and bottom, with `overhang_sign` times the overhang added to each end.
Arguments PaddingAmounts(const Window& window, int64_t overhang_sign);
// The amounts, or a scheme if the spelling asks for one. Not for a transposed convolution.
Arguments Padding(const Emitter& e, const Window& window);

bool IsDilated(const Window& window);
// Android refuses padding that is as long as the window.
bool PadsWithinWindow(const Window& window);

}  // namespace lockstep::nnapi::client
