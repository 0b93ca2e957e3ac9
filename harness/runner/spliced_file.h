#pragma once

#include <filesystem>
#include <span>

#include "specs/io/file_splice.h"

namespace lockstep {

// `file` with the splices made, which must be in order and within it. It is the start of what the
// path holds. Its longest unchanged stretch is mapped from there, so the weights are not copied.
SharedBytes MapSpliced(const std::filesystem::path& path, std::span<const std::byte> file,
                       std::span<const FileSplice> splices);

}  // namespace lockstep
