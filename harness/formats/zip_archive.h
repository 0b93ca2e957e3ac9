#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "specs/types/tensor.h"

namespace lockstep {

// The name and contents of each entry, in order. Throws an Error that names the cause.
std::vector<std::pair<std::string, Bytes>> Unzip(std::span<const std::byte> file);

}  // namespace lockstep
