#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/api/registry.h"
#include "harness/runner/user_model.h"
#include "reference/intervals/bounds.h"
#include "reports/model/report.h"

namespace lockstep {

// For a finding whose reproducer is a user's whole model.
struct WholeModel {
  // If the target was given the user's file.
  std::shared_ptr<const UserModel> file;
  // For one that is only in that model: what each output may be, if they show the fault.
  std::vector<Bounds> allowed;
  // Whether one run of the file leaves something behind for the next.
  bool keeps_state = false;
};

// Writes the findings' folders of one campaign.
struct FindingFolders {
  std::filesystem::path out;
  // By target.
  std::map<std::string, ReproFiles> repro_files;

  // If the finding's target takes files, the folder also gets the very file that it was given, and
  // a script that runs it.
  void Save(const Report& report, const Finding& finding, const WholeModel& whole = {}) const;
};

}  // namespace lockstep
