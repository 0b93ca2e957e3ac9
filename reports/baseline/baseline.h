// Known findings, in a JSON file that people edit; specs/schemas/baseline.schema.json has its
// layout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/baseline/pattern.h"
#include "reports/model/support_record.h"

namespace lockstep {

inline constexpr int kBaselineSchemaVersion = 2;

// Where an entry's wrong outputs were recorded.
struct Platform {
  // As in TargetRecord.
  std::string variant;
  std::string version;
  std::string cpu;

  bool operator==(const Platform&) const = default;
};

// An entry written by hand may have only its id and note. See docs/baselines.md.
struct BaselineEntry {
  std::string id;
  std::string family;
  std::string title;
  std::string note;
  std::optional<Case> reproducer;
  std::vector<FindingPattern> also;
  // Whether the reproducer passes on some runs, so that passing does not show a fix.
  bool flaky = false;
  // What a failure with the entry's id must meet. Absent in version 1, and then taken from the
  // reproducer.
  std::optional<Conditions> conditions;
  // As in Finding. The outputs are as .npy files hold them.
  std::vector<Tensor> wrong_outputs;
  std::vector<Case> near_misses;
  std::optional<Platform> platform;
  // For the lists of shipped runtimes' faults: the releases on which the reproducer fails.
  std::vector<std::string> releases;

  bool operator==(const BaselineEntry&) const = default;
};

struct Baseline {
  std::vector<BaselineEntry> entries;
  SupportRecords support;

  bool operator==(const Baseline&) const = default;
};

// Ids come back in lower case. Errors name the place, and ReadBaseline's name the file too.
Baseline ParseBaseline(std::string_view json);
Baseline ReadBaseline(const std::filesystem::path& path);

// An entry without a note keeps the one that it has in the file, unless its reproducer has changed.
// If the file holds anything else that would be lost (a comment, another note, text that does not
// parse), it is first copied to PATH.bak, and that path is returned. An older backup moves on to
// PATH.bak.N.
std::optional<std::filesystem::path> WriteBaseline(const std::filesystem::path& path,
                                                   const Baseline& baseline);

// Throws now what WriteBaseline would throw after a night's work, if the folder is the trouble.
void CheckBaselineWritable(const std::filesystem::path& path);

}  // namespace lockstep
