// The ways in for other people's runtimes and converters.
#pragma once

#include <memory>
#include <string>

#include "harness/process/spawn.h"
#include "harness/targets/file_target.h"

namespace lockstep {

// A long-lived command that speaks the adapter protocol.
std::unique_ptr<FileTarget> CreateAdapterTarget(Command command, const Format& format);

// A command that is run for each model, with "{input}" and "{output}" in its words standing for two
// files. `runtime` runs the second.
std::unique_ptr<FileTarget> CreateConverterTarget(Command command, const Format& from,
                                                  std::unique_ptr<FileTarget> runtime);

inline constexpr auto kOnnxRuntimeLevels =
    std::to_array<std::string_view>({"none", "basic", "extended", "all"});

// The level is a position among those above.
std::unique_ptr<FileTarget> CreateOnnxRuntimeTarget(const std::string& library, size_t level);

}  // namespace lockstep
