// Models and cases on disk. A case folder holds model.lsir, input_K.npy and optionally
// output_K.npy and spelling.txt.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "specs/ir/graph.h"

namespace lockstep {

inline constexpr std::string_view kModelFileName = "model.lsir";
inline std::string InputFileName(size_t k) { return StrFormat("input_{}.npy", k); }
inline std::string OutputFileName(size_t k) { return StrFormat("output_{}.npy", k); }

// Errors name the file.
Graph ReadGraphFile(const std::filesystem::path& path);
Tensor ReadTensorFile(const std::filesystem::path& path, const TensorType& type);

// No respellings, if the folder has no spelling.txt.
Spelling ReadSpelling(const std::filesystem::path& folder);

Case ReadCaseFolder(const std::filesystem::path& folder);
void WriteCaseFolder(const std::filesystem::path& folder, const Case& test_case);

}  // namespace lockstep
