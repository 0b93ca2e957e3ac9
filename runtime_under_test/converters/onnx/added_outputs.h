#pragma once

#include <span>
#include <vector>

#include "runtime_under_test/converters/common/model.h"
#include "specs/io/file_splice.h"

namespace lockstep::runtime {

// What makes these tensors further outputs of the model, and changes nothing else.
std::vector<FileSplice> AddOnnxOutputs(std::span<const std::byte> file,
                                       std::span<const AddedOutput> outputs);

}  // namespace lockstep::runtime
