#include "harness/runner/spliced_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <vector>

#include "harness/process/descriptor.h"

namespace lockstep {
namespace {

// Bytes of the spliced file, and where they start in it.
struct SplicedPiece {
  size_t position;
  std::span<const std::byte> bytes;
  bool is_inserted;
};

std::vector<SplicedPiece> PiecesOf(std::span<const std::byte> file,
                                   std::span<const FileSplice> splices) {
  std::vector<SplicedPiece> pieces;
  size_t position = 0;
  const auto add = [&](std::span<const std::byte> bytes, bool is_inserted) {
    pieces.push_back({position, bytes, is_inserted});
    position += bytes.size();
  };
  size_t done = 0;
  for (const auto& [offset, removed, inserted] : splices) {
    add(file.subspan(done, offset - done), false);
    add(inserted, true);
    done = offset + removed;
  }
  add(file.subspan(done), false);
  return pieces;
}

std::byte* MapPrivately(void* at, size_t size, int flags, int descriptor, size_t offset) {
  void* start = mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, descriptor,
                     static_cast<off_t>(offset));
  if (start == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(start);
}

}  // namespace

SharedBytes MapSpliced(const std::filesystem::path& path, std::span<const std::byte> file,
                       std::span<const FileSplice> splices) {
  const std::vector<SplicedPiece> pieces = PiecesOf(file, splices);
  const SplicedPiece& longest = *std::ranges::max_element(pieces, {}, [](const SplicedPiece& each) {
    return std::pair(!each.is_inserted, each.bytes.size());
  });
  const size_t size = pieces.back().position + pieces.back().bytes.size();

  // Only whole pages can be mapped, so that stretch must keep its place within its page.
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t offset = longest.bytes.data() - file.data();
  const size_t lead = (offset - longest.position) % page;
  std::byte* const region = MapPrivately(nullptr, lead + size + 1, MAP_ANONYMOUS, -1, 0);
  const std::shared_ptr<void> owner(region, [=](void* all) { munmap(all, lead + size + 1); });
  std::byte* const start = region + lead;
  const Descriptor source(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const size_t in_page = offset % page;
  if (!longest.bytes.empty()) {
    MapPrivately(start + longest.position - in_page, in_page + longest.bytes.size(), MAP_FIXED,
                 source.get(), offset - in_page);
  }
  for (const SplicedPiece& piece : pieces) {
    if (&piece != &longest) std::ranges::copy(piece.bytes, start + piece.position);
  }
  return {owner, {start, size}};
}

}  // namespace lockstep
