// Where Lockstep's other files are. A build folder is laid out as an installation is.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace lockstep {

// The folder above the bin or lib that holds this code.
const std::filesystem::path& InstallPrefix();

// Holds the shipped targets' files, adapters and baselines, and the adapters' Python module.
inline std::filesystem::path ShippedFolder() { return InstallPrefix() / "share/lockstep"; }

// Those in that folder whose names end so, in order. None if the folder is missing.
std::vector<std::filesystem::path> ShippedFiles(std::string_view ending);

// This release of ONNX Runtime is among Lockstep's own libraries, and so needs no environment.
inline constexpr std::string_view kBundledOnnxRuntime = "1.24.2";

// Holds an environment for each shipped runtime that is a Python package. It is libexec/lockstep,
// or what the variable LOCKSTEP_ENVIRONMENTS names. Releases other than the pinned one are in a
// subfolder, such as @2.3.0.
std::filesystem::path EnvironmentsFolder(const std::string& release);

}  // namespace lockstep
