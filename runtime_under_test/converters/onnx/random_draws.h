#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "specs/types/tensor.h"

namespace lockstep::runtime {

// The model with a constant for each random node of its main graph whose result is among these, by
// name. Nothing if it has no such node.
std::optional<std::vector<std::byte>> WithOnnxDraws(std::span<const std::byte> file,
                                                    const std::map<std::string, Tensor>& results);

}  // namespace lockstep::runtime
