#include "harness/formats/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "specs/types/limits.h"

namespace lockstep {
namespace {

template <class T, auto kFree>
using ZipHandle = std::unique_ptr<T, decltype([](T* handle) { kFree(handle); })>;
using ZipArchive = ZipHandle<zip_t, zip_discard>;

[[noreturn]] void RefuseArchive(std::string_view cause) {
  Fail("the archive is truncated or corrupt ({})", cause);
}

ZipArchive OpenArchive(std::span<const std::byte> file) {
  zip_error_t error;
  zip_error_init(&error);
  const ZipHandle<zip_error_t, zip_error_fini> finisher(&error);
  zip_source_t* source = zip_source_buffer_create(file.data(), file.size(), 0, &error);
  // An archive that opens owns its source.
  ZipArchive archive(source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr);
  if (archive) return archive;
  zip_source_free(source);
  RefuseArchive(zip_error_strerror(&error));
}

// Piece by piece, so that a size that is only claimed costs nothing.
Bytes Unpacked(zip_t* archive, const zip_stat_t& entry) {
  const ZipHandle<zip_file_t, zip_fclose> stream(zip_fopen_index(archive, entry.index, 0));
  if (!stream) Fail("cannot unpack {:?}: {}", entry.name, zip_strerror(archive));
  Bytes contents;
  Bytes piece(1 << 16);
  while (const int64_t count = zip_fread(stream.get(), piece.data(), piece.size())) {
    if (count < 0) RefuseArchive(zip_file_strerror(stream.get()));
    contents.append_range(std::span(piece).first(count));
    if (contents.size() > entry.size) RefuseArchive("an entry is longer than it claims");
  }
  return contents;
}

}  // namespace

std::vector<std::pair<std::string, Bytes>> Unzip(std::span<const std::byte> file) {
  const ZipArchive archive = OpenArchive(file);
  std::vector<zip_stat_t> entries(zip_get_num_entries(archive.get(), 0));
  uint64_t total = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (zip_stat_index(archive.get(), i, 0, &entries[i]) != 0) {
      RefuseArchive(zip_strerror(archive.get()));
    }
    total += entries[i].size;
    CheckByteCount(std::max(entries[i].size, total), "the unpacked archive");
  }
  std::vector<std::pair<std::string, Bytes>> contents;
  contents.reserve(entries.size());
  for (const zip_stat_t& entry : entries) {
    contents.emplace_back(entry.name, Unpacked(archive.get(), entry));
  }
  return contents;
}

Bytes Zip(std::span<const std::pair<std::string, std::span<const std::byte>>> entries) {
  // 1 January 1980, as ZIP counts days.
  constexpr uint16_t kFirstDate = 1 << 5 | 1;
  const auto require = [](bool succeeded) {
    if (!succeeded) Fail("the archive cannot be written");
  };
  const ZipHandle<zip_source_t, zip_source_free> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr));
  ZipArchive archive(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr));
  require(archive != nullptr);
  // The archive owns its source too.
  zip_source_keep(buffer.get());
  for (const auto& [name, bytes] : entries) {
    const int64_t index =
        zip_file_add(archive.get(), name.c_str(),
                     zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0), 0);
    require(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(archive.get(), index, 0, kFirstDate, 0) == 0);
  }
  require(zip_close(archive.get()) == 0);
  // Closing it has freed it.
  std::ignore = archive.release();
  zip_stat_t whole;
  require(zip_source_stat(buffer.get(), &whole) == 0 && zip_source_open(buffer.get()) == 0);
  Bytes file(whole.size);
  require(zip_source_read(buffer.get(), file.data(), file.size()) == std::ssize(file));
  return file;
}

}  // namespace lockstep
