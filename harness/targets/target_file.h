// Targets that a file describes: a user's own, and the shipped ones. See docs/targets.md.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/api/registry.h"

namespace lockstep {

inline constexpr int kTargetFileVersion = 1;

// Gives the target of a name, as --target would.
using FindTarget = std::function<TargetEntry(std::string_view name)>;

// The target "FILE", and "FILE:VARIANT" for each of its variants, with `name` in the place of FILE.
// `find` is for a converter's runtime. `release` is for a shipped runtime in another release than
// its pinned one. Throws an Error that names the file and the place in it.
std::vector<TargetEntry> ReadTargetFile(const std::filesystem::path& path, const std::string& name,
                                        const FindTarget& find, const std::string& release = "");

}  // namespace lockstep
