// i64, u64, f64 and c128 in half the bits, as mobile converters have them.
#pragma once

#include "runtime_under_test/converters/common/model.h"

namespace lockstep::runtime {

// Constants are converted, and the notes list what was narrowed. Throws an Error that names each
// integer constant that does not fit.
Model Narrow(const Graph& graph);

// The stored numbers in another dtype. Integers wrap.
Tensor Converted(const Tensor& tensor, DType dtype);

}  // namespace lockstep::runtime
