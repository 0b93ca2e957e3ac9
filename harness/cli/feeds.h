// --feed OUTPUT=INPUT: what one step's output gave is the next step's input.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/formats/loaded_case.h"

namespace lockstep::cli {

// The arrays for the next step, by the names of its inputs. A * in both names stands for the same
// text. Throws if a feed names nothing.
std::vector<StoredArray> FedArrays(std::span<const std::string> feeds, const LoadedCase& loaded,
                                   std::span<const Tensor> outputs);

}  // namespace lockstep::cli
