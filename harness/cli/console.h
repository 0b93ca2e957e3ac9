// What a campaign prints: its progress on standard error, and its summary on standard output.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/campaign/ledger.h"

namespace lockstep::cli {

// A bar on a terminal; otherwise a line every minute. New findings are printed as they come.
Ledger::Observer ProgressDisplay();

void PrintSummary(const Report& report, const std::filesystem::path& out);

// Control characters become spaces, so that a target's or a user's text stays on its line.
std::string OneLine(std::string_view text);

}  // namespace lockstep::cli
