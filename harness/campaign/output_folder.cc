#include "harness/campaign/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "reports/writers/report_folder.h"
#include "specs/io/files.h"
#include "specs/types/error.h"

namespace lockstep {

namespace fs = std::filesystem;

constexpr auto kMergedFrom = "merged-from.txt";

OutputFolder::OutputFolder(fs::path path, OnSetAside on_set_aside)
    : path_(std::move(path)), on_set_aside_(std::move(on_set_aside)) {
  CreateFolder(path_);
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock_.get() < 0 || access(path_.c_str(), W_OK) != 0) {
    Fail("cannot write to the folder {:?}: {}", path_.native(),
         std::generic_category().message(errno));
  }
  // Some network file systems have no locks, which is no reason to stop.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    Fail("another run is writing to {:?}; give each run its own --out", path_.native());
  }
}

bool OutputFolder::HasReport() const { return fs::exists(path_ / "report.json"); }

void OutputFolder::MarkMerged(std::span<const fs::path> shards) const {
  std::string lines;
  for (const fs::path& shard : shards) lines += shard.native() + '\n';
  WriteFile(path_ / kMergedFrom, lines);
}

bool OutputFolder::IsMerged() const { return fs::exists(path_ / kMergedFrom); }

void OutputFolder::SetAside(std::span<const std::string> names) const {
  std::optional<fs::path> aside;
  for (const std::string& name : names) {
    if (!fs::exists(fs::symlink_status(path_ / name))) continue;
    for (int n = 1; !aside; ++n) {
      const fs::path candidate = path_ / "earlier" / std::to_string(n);
      if (!fs::exists(candidate)) aside = candidate;
    }
    CreateFolder(*aside);
    fs::rename(path_ / name, *aside / name);
  }
  if (aside) on_set_aside_(*aside);
}

void OutputFolder::SetReportAside() const {
  // report.json goes first, so that no state is ever left to resume from without its findings.
  const std::array<std::string, 5> names = {"report.json", "report.html", "junit.xml", kMergedFrom,
                                            "findings"};
  if (const auto headline = ReadReportHeadline(path_); headline && headline->is_empty) {
    for (const std::string& name : std::span(names).first(4)) fs::remove(path_ / name);
  }
  SetAside(names);
}

}  // namespace lockstep
