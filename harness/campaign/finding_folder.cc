#include "harness/campaign/finding_folder.h"

#include <algorithm>

#include "harness/formats/model_file.h"
#include "reports/writers/report_folder.h"
#include "specs/io/files.h"

namespace lockstep {

void SaveFinding(const std::filesystem::path& out, const Finding& finding, const Config& config,
                 std::span<const std::byte> original) {
  WriteFindingFolder(out, finding);
  const auto target = std::ranges::find(config.targets, finding.target, &TargetRecord::name);
  if (target == config.targets.end() || target->format.empty()) return;
  const Format& format = FindFormat(target->format);
  if (!format.write) return;
  const auto path_of = [&](std::string_view stem) {
    return out / DirectoryOf(finding) / StrFormat("{}{}", stem, format.extensions.front());
  };
  if (!original.empty()) {
    WriteFile(path_of(kOriginalStem), original);
    return;
  }
  Bytes bytes;
  try {
    const WriteOptions options(finding.reproducer.spelling, ParseWorkarounds(target->workarounds));
    bytes = format.write(finding.reproducer.graph, options).bytes;
  } catch (const std::exception&) {
    // Then the finding is that it cannot be written.
    return;
  }
  WriteFile(path_of("model"), bytes);
}

}  // namespace lockstep
