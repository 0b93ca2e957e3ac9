// What a campaign prints: its progress on standard error, and its summary on standard output.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/campaign/output_folder.h"
#include "harness/campaign/scheduler.h"
#include "harness/campaign/support_check.h"

namespace lockstep::cli {

// A bar on a terminal; otherwise a line every minute. New findings are printed as they come.
Scheduler::Observer ProgressDisplay();
// Silent unless probing takes a while.
ProbeProgress ProbeDisplay();

void PrintSummary(const Report& report, const OutputFolder& out);

// To standard output. A failed write is reported when the command ends.
void Print(std::string_view text);

// As std::println, which would compile the whole formatting library again.
template <class... Args>
void PrintLine(std::format_string<const Args&...> format, const Args&... args) {
  Print(StrFormat(format, args...) + '\n');
}

// To standard error. Unlike std::println it never throws: a full log must not end a campaign, or
// turn an error into an abort.
void Log(std::string line);
void LogSetAside(const std::filesystem::path& earlier);

// What a reader has said of a model.
void LogNotes(const std::filesystem::path& model, std::span<const std::string> notes);

// What to tell a user whose model is not in the format that a target takes.
std::optional<std::string> ConversionNote(const std::string& model_format,
                                          const std::string& target_format);

}  // namespace lockstep::cli
