// Known findings, in a JSON file that people edit; specs/schemas/baseline.schema.json has its
// layout.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/finding.h"

namespace lockstep {

inline constexpr int kBaselineSchemaVersion = 1;

// Further findings that have an entry's cause, where one fault shows under many ids. A finding must
// meet each part that is not empty.
struct FindingPattern {
  std::optional<FindingKind> kind;
  // The finding has no operator, and no dtype class, but these.
  std::vector<std::string> ops;
  std::vector<std::string> dtype_classes;
  // It has all of these operators and attributes, and needs all of these passes.
  std::vector<std::string> with_ops;
  std::vector<std::string> attributes;
  std::vector<std::string> passes;
  // This stands in its message, or in what the target printed.
  std::string text;
  // Its reproducer has a tensor of at least this rank, and one with no elements.
  int64_t least_rank = 0;
  bool empty_tensor = false;
  // And it has a tensor of one of these dtypes.
  DTypeSet tensor_dtypes;

  bool operator==(const FindingPattern&) const = default;
};

// An entry written by hand may have only its id and note.
struct BaselineEntry {
  std::string id;
  std::string family;
  std::string title;
  std::string note;
  std::optional<Case> reproducer;
  std::vector<FindingPattern> also;

  // By its id or by a pattern.
  bool Covers(const Finding& finding) const;

  bool operator==(const BaselineEntry&) const = default;
};

struct Baseline {
  std::vector<BaselineEntry> entries;

  bool operator==(const Baseline&) const = default;
};

BaselineEntry EntryFor(const Finding& finding);

// Ids come back in lower case. Errors name the place, and ReadBaseline's name the file too.
Baseline ParseBaseline(std::string_view json);
Baseline ReadBaseline(const std::filesystem::path& path);

// An entry without a note keeps the one that it has in the file. If the file holds anything else
// that would be lost (a comment, another note, text that does not parse), it is first copied to
// PATH.bak, and that path is returned. An older backup moves on to PATH.bak.N.
std::optional<std::filesystem::path> WriteBaseline(const std::filesystem::path& path,
                                                   const Baseline& baseline);

// Throws now what WriteBaseline would throw after a night's work, if the folder is the trouble.
void CheckBaselineWritable(const std::filesystem::path& path);

}  // namespace lockstep
