#pragma once

#include <filesystem>
#include <span>

#include "specs/types/tensor.h"

namespace lockstep::runtime {

// The size of the tensors that the model keeps in other files.
uint64_t SizeOfExternalData(std::span<const std::byte> file);

// The same model with its external data inside it; byte for byte the same if it has none. Empty if
// that would be past the 2 GiB that Protocol Buffers can hold.
Bytes WithExternalDataInside(std::span<const std::byte> file, const std::filesystem::path& folder);

}  // namespace lockstep::runtime
