// The encodings of a constant's data.
#pragma once

#include <optional>
#include <string>

#include "runtime_under_test/converters/mslite/container.h"
#include "specs/types/tensor.h"

namespace lockstep::runtime::mslite {

// The name of the encoding, if it cannot be read.
std::optional<std::string> UnsupportedCompression(const msl::Tensor& tensor);

// The tensor's data, as it is or expanded. The type has no quantisation.
Tensor StoredElements(const msl::Tensor& tensor, const TensorType& type);

}  // namespace lockstep::runtime::mslite
