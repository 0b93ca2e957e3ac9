#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "specs/types/tensor.h"

namespace lockstep {

// The name and contents of each entry, in order. Throws an Error that names the cause.
std::vector<std::pair<std::string, Bytes>> Unzip(std::span<const std::byte> file);

// Without compression. The same entries always give the same bytes.
Bytes Zip(std::span<const std::pair<std::string, std::span<const std::byte>>> entries);

}  // namespace lockstep
