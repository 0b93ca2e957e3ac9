// Models and cases on disk. A case folder holds model.lsir, input_K.npy and optionally
// output_K.npy and spelling.txt. The inputs of its other steps are in before_N/ and after_N/.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "specs/ir/model.h"

namespace lockstep {

inline constexpr std::string_view kModelFileName = "model.lsir";
inline std::string InputFileName(size_t k) { return StrFormat("input_{}.npy", k); }
inline std::string OutputFileName(size_t k) { return StrFormat("output_{}.npy", k); }
inline std::string StepBefore(size_t n) { return StrFormat("before_{}", n); }
inline std::string StepAfter(size_t n) { return StrFormat("after_{}", n); }

// Errors name the file.
Graph ReadGraphFile(const std::filesystem::path& path);
Tensor ReadTensorFile(const std::filesystem::path& path, const TensorType& type);

// No respellings, if the folder has no spelling.txt.
Spelling ReadSpelling(const std::filesystem::path& folder);

// The case as model.lsir holds it.
Bytes EncodeModelOf(const Case& test_case);
// An input of another step, which has sizes of its own.
Tensor DecodeInputOfStep(std::span<const std::byte> npy, const TensorType& own);

// Given the inputs of the case's own step.
Sequence ReadSequence(const std::filesystem::path& folder, std::span<const Tensor> inputs);

Case ReadCaseFolder(const std::filesystem::path& folder);
void WriteCaseFolder(const std::filesystem::path& folder, const Case& test_case);

}  // namespace lockstep
