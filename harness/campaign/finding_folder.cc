#include "harness/campaign/finding_folder.h"

#include <algorithm>

#include "harness/campaign/repro_script.h"
#include "harness/formats/model_file.h"
#include "reports/writers/report_folder.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

// Empty if the finding is that it cannot be written.
Bytes FileOf(const Case& reproducer, const Format& format, const TargetRecord& target) try {
  const WriteOptions options(reproducer.spelling, ParseWorkarounds(target.workarounds));
  return format.write(reproducer.graph, options).bytes;
} catch (const std::exception&) {
  return {};
}

}  // namespace

void FindingFolders::Save(const Report& report, const Finding& finding,
                          const WholeModel& whole) const {
  const ByteView original = whole.file ? whole.file->file() : ByteView();
  WriteFindingFolder(out, report, finding);
  const std::filesystem::path folder = out / DirectoryOf(finding);
  const TargetRecord& target = RecordOf(report.config, finding.target);
  const std::vector<Bounds> allowed = IsOnlyInModel(finding)
                                          ? whole.allowed
                                          : AllowedOutputsOf(finding.reproducer, target.contract);
  WriteExpectedOutputs(folder, allowed);
  if (target.format.empty() || !FindFormat(target.format).write) return;

  const Format& format = FindFormat(target.format);
  const Bytes written = original.empty() ? FileOf(finding.reproducer, format, target) : Bytes();
  if (original.empty() && written.empty()) return;
  const std::string name =
      StrFormat("{}{}", original.empty() ? "model" : kOriginalStem, format.extensions.front());
  WriteFile(folder / name, original.empty() ? written : original);
  if (!allowed.empty() && repro_files.contains(target.name)) {
    WriteReproScript(folder, finding, name, report.config.timeout_seconds,
                     repro_files.at(target.name));
  }
}

}  // namespace lockstep
