// The types and contents of stored tensors.
#pragma once

#include <optional>
#include <string>

#include "runtime_under_test/converters/common/importer.h"
#include "runtime_under_test/converters/mslite/container.h"

namespace lockstep::runtime::mslite {

// Throws for a TypeId that is no dtype.
DType DTypeOfId(int64_t type_id);

std::string NameOf(const msl::Tensor& tensor);
bool HoldsConstant(const msl::Tensor& tensor);

// The name of its type or encoding, if that cannot be read.
std::optional<std::string> UnsupportedFeature(const msl::Tensor& tensor);

// Of an input or a computed tensor.
DeclaredType DeclaredTypeOf(const msl::Tensor& tensor);

// The file does not store the axis of a per-channel quantisation, and whether its corrections
// apply: both follow from the node that uses the constant.
Tensor DecodeConstant(const msl::Tensor& tensor, int64_t channel_axis, bool weights_only);

}  // namespace lockstep::runtime::mslite
