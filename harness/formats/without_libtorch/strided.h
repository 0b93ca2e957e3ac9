// PyTorch stores a tensor as a view into a flat storage.
#pragma once

#include "runtime_under_test/converters/pytorch/libtorch.h"

namespace lockstep::runtime::pytorch {

using aten::StridedLayout;

Ints RowMajorStrides(const Shape& shape);

// Throws unless the view lies within the storage.
Tensor Gathered(FileBytes storage, const aten::StridedLayout& layout);

// False too where PyTorch might take it for channels last. The layout must be valid.
bool IsRowMajor(const aten::StridedLayout& layout);

}  // namespace lockstep::runtime::pytorch
