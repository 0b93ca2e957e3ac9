#include "specs/io/files.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "specs/types/error.h"
#include "specs/types/limits.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

std::string LastError() { return std::generic_category().message(errno); }

template <class Container>
Container ReadAll(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) Fail("cannot read {:?}: {}", path.native(), error.message());
  CheckByteCount(size, StrFormat("{:?}", path.native()));
  Container contents(size, {});
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file || std::fread(contents.data(), 1, size, file.get()) != size) {
    Fail("cannot read {:?}: {}", path.native(), LastError());
  }
  return contents;
}

}  // namespace

std::vector<std::byte> ReadFile(const fs::path& path) {
  return ReadAll<std::vector<std::byte>>(path);
}

SharedBytes MapFile(const fs::path& path) {
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  if (error) Fail("cannot read {:?}: {}", path.native(), error.message());
  const File file(std::fopen(path.c_str(), "rbe"));
  void* start =
      file ? mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fileno(file.get()), 0)
           : MAP_FAILED;
  if (start == MAP_FAILED) Fail("cannot map {:?}: {}", path.native(), LastError());
  return {std::shared_ptr<void>(start, [size](void* mapped) { munmap(mapped, size); }),
          {static_cast<const std::byte*>(start), size}};
}

std::string ReadTextFile(const fs::path& path) { return ReadAll<std::string>(path); }

void CreateFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) Fail("cannot create the folder {:?}: {}", path.native(), error.message());
}

void WriteFile(const fs::path& path, std::span<const std::byte> contents) {
  const std::string partial = path.native() + ".partial";
  const File file(std::fopen(partial.c_str(), "wbe"));
  if (file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
      std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
      std::rename(partial.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string cause = LastError();
  std::remove(partial.c_str());
  Fail("cannot write {:?}: {}", path.native(), cause);
}

void WriteFile(const fs::path& path, std::string_view text) {
  WriteFile(path, std::as_bytes(std::span(text)));
}

}  // namespace lockstep
