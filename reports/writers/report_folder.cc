#include "reports/writers/report_folder.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "reports/model/report_json.h"
#include "reports/writers/finding_text.h"
#include "reports/writers/junit.h"
#include "reports/writers/page.h"
#include "specs/io/case_folder.h"
#include "specs/io/files.h"
#include "specs/io/npy.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kReportFileName = "report.json";
constexpr std::string_view kEvidenceFileName = "finding.json";
constexpr std::string_view kForBaseline = "for_baseline";

auto ParseFile(const fs::path& path, auto parse) {
  const std::string text = ReadTextFile(path);
  try {
    return parse(text);
  } catch (const Error& error) {
    Fail("cannot load {:?}: {}", path.native(), error.what());
  }
}

void RemoveStaleInputs(const fs::path& folder, size_t inputs) {
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(folder, error)) {
    const std::string name = path.filename();
    size_t k = 0;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), k);
    if (k >= inputs && name == InputFileName(k) && !fs::remove(path, error)) break;
  }
  if (error) Fail("cannot clear old inputs from {:?}: {}", folder.native(), error.message());
}

constexpr std::string_view kFusedNearMissFolder = "fused_near_miss";

fs::path NearMissFolder(const fs::path& folder, size_t k) {
  return folder / StrFormat("near_miss_{}", k);
}

void WriteForBaseline(const fs::path& folder, const Finding& finding) {
  fs::remove_all(folder);
  for (size_t k = 0; k < finding.near_misses.size(); ++k) {
    WriteCaseFolder(NearMissFolder(folder, k), finding.near_misses[k]);
  }
  if (finding.fused_near_miss)
    WriteCaseFolder(folder / kFusedNearMissFolder, *finding.fused_near_miss);
  for (size_t k = 0; k < finding.wrong_outputs.size(); ++k) {
    CreateFolder(folder);
    WriteFile(folder / OutputFileName(k), EncodeNpy(finding.wrong_outputs[k]));
  }
}

void ReadForBaseline(const fs::path& folder, Finding& finding) {
  for (size_t k = 0; fs::exists(NearMissFolder(folder, k)); ++k) {
    finding.near_misses.push_back(ReadCaseFolder(NearMissFolder(folder, k)));
  }
  if (fs::exists(folder / kFusedNearMissFolder))
    finding.fused_near_miss = ReadCaseFolder(folder / kFusedNearMissFolder);
  for (size_t k = 0; fs::exists(folder / OutputFileName(k)); ++k) {
    finding.wrong_outputs.push_back(DecodeNpy(ReadFile(folder / OutputFileName(k))));
  }
}

}  // namespace

void WriteFindingFolder(const fs::path& out, const Report& report, const Finding& finding) {
  if (!IsFindingId(finding.id)) Fail("{:?} is not a finding's id", finding.id);
  const fs::path folder = out / DirectoryOf(finding);
  WriteCaseFolder(folder, finding.reproducer);
  RemoveStaleInputs(folder, finding.reproducer.inputs.size());
  WriteFile(folder / kEvidenceFileName, EvidenceText(finding.evidence));
  WriteFile(folder / "finding.md", Markdown(report, finding));
  WriteForBaseline(folder / kForBaseline, finding);
}

void WriteReportJson(const fs::path& out, const Report& report) {
  CreateFolder(out);
  WriteFile(out / kReportFileName, ReportText(report));
}

void WriteReport(const fs::path& out, const Report& report) {
  WriteReportJson(out, report);
  WriteFile(out / "report.html", PageText(report));
  WriteFile(out / "junit.xml", JUnitText(report));
}

std::optional<ReportHeadline> ReadReportHeadline(const fs::path& out) try {
  const Json json = ParseJson(ReadTextFile(out / kReportFileName));
  const JsonInput input(json);
  return ReportHeadline{input["exit_status"].Count() == 0, input["summary"]["cases"].Count() == 0 &&
                                                               input["findings"].Items().empty()};
} catch (const Error&) {
  return std::nullopt;
}

Report ReadReport(const fs::path& out) {
  Report report = ParseFile(out / kReportFileName, ParseReport);
  for (Finding& finding : report.findings) {
    const fs::path folder = out / DirectoryOf(finding);
    finding.reproducer = ReadCaseFolder(folder);
    finding.evidence = ParseFile(folder / kEvidenceFileName, [&](std::string_view text) {
      return ParseEvidence(text, finding.reproducer.graph);
    });
    ReadForBaseline(folder / kForBaseline, finding);
  }
  return report;
}

}  // namespace lockstep
