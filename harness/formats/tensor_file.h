// The files in which people keep tensors: .npy, .npz, ONNX's .pb, and raw .bin or .raw.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime_under_test/converters/common/model.h"

namespace lockstep {

struct StoredArray {
  // For messages, such as `"x" in "inputs.npz"`.
  std::string source;
  // Its key in an archive.
  std::string name;
  // A raw file has only bytes.
  std::variant<Tensor, Bytes> contents;

  // Raw bytes are taken to be of this type, which may leave one size open. An array is as it is.
  Tensor Read(const runtime::DeclaredType& type) const;
  // Throws an Error that names both types and the fix, unless it is of this type.
  Tensor As(const TensorType& type) const;
};

// One, but for a .npz. Throws an Error that names the file and the cause.
std::vector<StoredArray> ReadArrays(const std::filesystem::path& path);

// The file with this stem and an extension of a lone tensor, in either case.
std::optional<std::filesystem::path> FindTensorFile(const std::filesystem::path& folder,
                                                    std::string_view stem);

}  // namespace lockstep
