// What a campaign prints: its progress on standard error, and its summary on standard output.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/campaign/scheduler.h"
#include "harness/campaign/output_folder.h"

namespace lockstep::cli {

// A bar on a terminal; otherwise a line every minute. New findings are printed as they come.
Ledger::Observer ProgressDisplay();

void PrintSummary(const Report& report, const OutputFolder& out);

// To standard error. Unlike std::println it never throws: a full log must not end a campaign, or
// turn an error into an abort.
void Log(std::string line);
void LogSetAside(const std::filesystem::path& earlier);

// Control characters become spaces, so that a target's or a user's text stays on its line.
std::string OneLine(std::string_view text);

// What a reader has said of a model.
void LogNotes(const std::filesystem::path& model, std::span<const std::string> notes);

}  // namespace lockstep::cli
