#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "harness/workers/child_process.h"

namespace lockstep {

// The folder that --out names, held against other runs for as long as this lives.
class OutputFolder {
 public:
  // Creates it. Throws if it cannot be written to, or if another run holds it.
  explicit OutputFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  bool HasReport() const;

  // Moves whichever of these entries exist into a new folder earlier/N, and returns that folder.
  std::optional<std::filesystem::path> SetAside(std::span<const std::string> names) const;
  // The same, for all that a report is made of.
  std::optional<std::filesystem::path> SetReportAside() const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace lockstep
