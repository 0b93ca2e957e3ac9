#include "harness/runner/user_model.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "specs/io/files.h"

namespace lockstep {
namespace {

// Enough for any vector.
constexpr size_t kConstantAlignment = 64;

size_t NextAligned(size_t offset) {
  return (offset + kConstantAlignment - 1) / kConstantAlignment * kConstantAlignment;
}

[[noreturn]] void FailToShare() {
  Fail("cannot hold the model in shared memory: {}", std::generic_category().message(errno));
}

void WriteAt(const Descriptor& file, size_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0) FailToShare();
    offset += written;
    bytes = bytes.subspan(written);
  }
}

}  // namespace

UserModel::UserModel(std::string format, Bytes file, const Graph& graph, std::string folder)
    : format_(std::move(format)),
      folder_(std::move(folder)),
      file_size_(file.size()),
      descriptor_(memfd_create("lockstep-model", MFD_CLOEXEC)) {
  WriteAt(descriptor_, 0, file);
  // This is when there are the most copies of the weights.
  file = Bytes();
  size_t end = NextAligned(file_size_);
  for (const Value& value : graph.values()) {
    if (!value.constant) continue;
    WriteAt(descriptor_, end, value.constant->bytes());
    end = NextAligned(end + value.constant->bytes().size());
  }
  // An empty file cannot be mapped.
  if (ftruncate(descriptor_.get(), static_cast<off_t>(end + 1)) != 0) FailToShare();
  memory_ = MapFile(path());

  size_t next = NextAligned(file_size_);
  graph_ = graph.WithConstantsIn([&](const Tensor& constant) {
    const size_t size = constant.bytes().size();
    return memory_.Part(std::exchange(next, NextAligned(next + size)), size);
  });
}

std::filesystem::path UserModel::path() const {
  return StrFormat("/proc/{}/fd/{}", getpid(), descriptor_.get());
}

}  // namespace lockstep
