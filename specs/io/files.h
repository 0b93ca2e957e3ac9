#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "specs/types/tensor.h"

namespace lockstep {

// Each throws an Error that names the path and the cause.
std::vector<std::byte> ReadFile(const std::filesystem::path& path);
std::string ReadTextFile(const std::filesystem::path& path);
// Read-only, and without a copy. The file must not be empty, and must not shrink meanwhile.
SharedBytes MapFile(const std::filesystem::path& path);
void CreateFolder(const std::filesystem::path& path);

// Atomic and durable: after any failure the file is whole, with either its old or its new contents.
void WriteFile(const std::filesystem::path& path, std::span<const std::byte> contents);
void WriteFile(const std::filesystem::path& path, std::string_view text);

}  // namespace lockstep
