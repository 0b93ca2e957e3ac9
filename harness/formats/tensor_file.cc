#include "harness/formats/tensor_file.h"

#include <algorithm>

#include "harness/formats/model_file.h"
#include "harness/formats/zip_archive.h"
#include "specs/io/files.h"
#include "specs/io/npy.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

auto NamingSource(const std::string& source, auto load) {
  try {
    return load();
  } catch (const Error& error) {
    Fail("cannot load {}: {}", source, std::string_view(error.what()));
  }
}

Tensor FromRawBytes(const Bytes& bytes, const runtime::DeclaredType& declared) {
  if (!declared.shape || std::ranges::count(*declared.shape, runtime::kOpenSize) > 1) {
    Fail("raw bytes have no shape, and the model leaves it open; give it with --shape");
  }
  TensorType type = {declared.dtype.value_or(DType::kF32), *declared.shape};
  const auto open = std::ranges::find(type.shape, runtime::kOpenSize);
  if (open != type.shape.end()) *open = 1;
  ValidateType(type);
  if (const int64_t bits = type.element_count() * BitsOf(type.dtype);
      open != type.shape.end() && bits > 0) {
    *open = std::max<int64_t>(std::ssize(bytes) * 8 / bits, 1);
  }
  if (type.byte_size() != std::ssize(bytes)) {
    const bool may_be_f64 = type.dtype == DType::kF32 && 2 * type.byte_size() == std::ssize(bytes);
    Fail("it holds {} bytes, but the model needs {}, which takes {}{}", bytes.size(), type,
         type.byte_size(), may_be_f64 ? "; if it is f64, convert it with astype('float32')" : "");
  }
  const auto is_no_truth = [](std::byte byte) { return byte > std::byte{1}; };
  if (type.dtype == DType::kBool && std::ranges::any_of(bytes, is_no_truth)) {
    Fail("the model needs {}, but it holds bytes other than 0 and 1", type);
  }
  return {type, bytes};
}

std::vector<StoredArray> ArraysInArchive(const fs::path& path, ByteView file) {
  const std::string archive = StrFormat("{:?}", path.native());
  std::vector<StoredArray> arrays;
  for (const auto& [entry, bytes] : NamingSource(archive, [&] { return Unzip(file); })) {
    constexpr std::string_view kSuffix = ".npy";
    if (!entry.ends_with(kSuffix)) {
      Fail("cannot load {}: it holds {:?}, which is no array; save them with numpy.savez", archive,
           entry);
    }
    const std::string name = entry.substr(0, entry.size() - kSuffix.size());
    const std::string source = StrFormat("{:?} in {}", name, archive);
    arrays.push_back({source, name, NamingSource(source, [&] { return DecodeNpy(bytes); })});
  }
  if (arrays.empty()) Fail("cannot load {}: it holds no array", archive);
  return arrays;
}

}  // namespace

Tensor StoredArray::Read(const runtime::DeclaredType& type) const {
  if (const auto* array = std::get_if<Tensor>(&contents)) return *array;
  return NamingSource(source, [&] { return FromRawBytes(std::get<Bytes>(contents), type); });
}

Tensor StoredArray::As(const TensorType& type) const {
  const Tensor array = Read({type.dtype, type.shape});
  return NamingSource(source, [&] { return ArrayAs(array, type); });
}

std::vector<StoredArray> ReadArrays(const fs::path& path) {
  const Bytes bytes = ReadFile(path);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::string source = StrFormat("{:?}", path.native());
  if (text.starts_with(kLfsPointerStart)) Fail("cannot load {}: it is {}", source, kLfsPointer);
  const std::string extension = LowerCaseExtension(path);
  if ((extension == ".bin" || extension == ".raw") && !text.starts_with(kNpyMagic)) {
    return {{.source = source, .contents = bytes}};
  }
  if (text.starts_with("PK")) return ArraysInArchive(path, bytes);
  const auto decode = [&] {
    return extension == ".pb" ? FindFormat("onnx").read_tensor(bytes) : DecodeNpy(bytes);
  };
  return {{.source = source, .contents = NamingSource(source, decode)}};
}

std::optional<fs::path> FindTensorFile(const fs::path& folder, std::string_view stem) {
  for (const std::string_view extension : {".npy", ".pb", ".bin", ".raw"}) {
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (file.stem() == stem && LowerCaseExtension(file) == extension) return file;
    }
  }
  return std::nullopt;
}

}  // namespace lockstep
