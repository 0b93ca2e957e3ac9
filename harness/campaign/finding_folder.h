#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "harness/api/registry.h"
#include "reports/model/report.h"

namespace lockstep {

// Writes the findings' folders of one campaign.
struct FindingFolders {
  std::filesystem::path out;
  // By target.
  std::map<std::string, ReproFiles> repro_files;

  // If the finding's target takes files, the folder also gets the very file that it was given, and
  // a script that runs it. That file is `original`, unless this is empty.
  void Save(const Report& report, const Finding& finding,
            std::span<const std::byte> original = {}) const;
};

}  // namespace lockstep
