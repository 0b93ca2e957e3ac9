#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "harness/process/descriptor.h"

namespace lockstep {

// The folder that --out names, locked against other runs for as long as this lives.
class OutputFolder {
 public:
  using OnSetAside = std::function<void(const std::filesystem::path& earlier)>;

  // Creates it. Throws if it cannot be written to, or if another run holds it.
  OutputFolder(std::filesystem::path path, OnSetAside on_set_aside);

  const std::filesystem::path& path() const { return path_; }
  bool HasReport() const;

  // Shards stop at different cases, so a merged report's count does not say where to resume.
  void MarkMerged(std::span<const std::filesystem::path> shards) const;
  bool IsMerged() const;

  // Moves whichever of these entries exist into a new folder earlier/N.
  void SetAside(std::span<const std::string> names) const;
  // Does the same for the report's files. A report with no cases and no findings is deleted
  // instead.
  void SetReportAside() const;

 private:
  std::filesystem::path path_;
  OnSetAside on_set_aside_;
  Descriptor lock_;
};

}  // namespace lockstep
