#include "harness/campaign/finding_folder.h"

#include <algorithm>

#include "harness/campaign/repro_script.h"
#include "harness/formats/model_file.h"
#include "reference/evaluation/specialize.h"
#include "reports/writers/report_folder.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

// Empty if the finding is that it cannot be written.
WrittenModel FileOf(const Case& reproducer, const Format& format, const TargetRecord& target) try {
  const WriteOptions options(reproducer.spelling, ParseWorkarounds(target.workarounds));
  return format.write(ModelOf(reproducer), options);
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
  const Case& reproducer = finding.reproducer;
  WrittenModel written = original.empty() ? FileOf(reproducer, format, target)
                                          : WrittenModel{.keeps_state = whole.keeps_state};
  const bool has_spare_input =
      original.empty() && written.bytes.empty() && reproducer.inputs.empty();
  if (has_spare_input)
    written = FileOf({WithSpareInput(reproducer.graph), {}, reproducer.spelling}, format, target);
  if (original.empty() && written.bytes.empty()) return;
  const std::string name =
      StrFormat("{}{}", original.empty() ? "model" : kOriginalStem, format.extensions.front());
  WriteFile(folder / name, original.empty() ? written.bytes : original);
  if (!allowed.empty() && repro_files.contains(target.name)) {
    WriteReproScript(folder, finding,
                     {name, written.keeps_state, written.needs_reloading, has_spare_input},
                     report.config.timeout_seconds, repro_files.at(target.name));
  }
}

}  // namespace lockstep
