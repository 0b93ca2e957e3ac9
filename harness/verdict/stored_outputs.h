#pragma once

#include <span>
#include <string>
#include <vector>

#include "specs/io/stored_output.h"

namespace lockstep {

// One message for each stored output that these outputs do not meet.
std::vector<std::string> UnmetOutputs(std::span<const StoredOutput> stored,
                                      std::span<const Tensor> outputs);

}  // namespace lockstep
