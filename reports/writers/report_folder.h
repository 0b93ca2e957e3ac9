// The folder that --out names. Each function creates it if need be, and replaces files atomically.
#pragma once

#include <filesystem>
#include <optional>

#include "reports/model/report.h"

namespace lockstep {

// Writes findings/ID: a case folder, with the evidence in finding.json and a text for a bug tracker
// in finding.md. Safe to repeat over a half-written folder.
void WriteFindingFolder(const std::filesystem::path& out, const Report& report,
                        const Finding& finding);

// Writes only report.json, the checkpoint. Write its findings' folders first.
void WriteReportJson(const std::filesystem::path& out, const Report& report);

// Writes report.json, report.html and junit.xml, but not the findings' folders.
void WriteReport(const std::filesystem::path& out, const Report& report);

// What the report.json in a folder says of its run, whichever release wrote it.
struct ReportHeadline {
  bool passed;
  // Whether the run ended before its first case, and without a finding.
  bool is_empty;
};
// Nothing if there is none that can be read.
std::optional<ReportHeadline> ReadReportHeadline(const std::filesystem::path& out);

// Reads report.json and its findings' folders. Bytes that were not UTF-8 come back as U+FFFD.
Report ReadReport(const std::filesystem::path& out);

}  // namespace lockstep
