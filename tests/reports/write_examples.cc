// Writes the example reports, each with a baseline of its findings, into the folder given.
#include <cstdio>
#include <filesystem>

#include "reports/baseline/causes.h"
#include "reports/writers/report_folder.h"
#include "tests/reports/examples.h"

namespace lockstep {
namespace {

void Write(const std::filesystem::path& out, const Report& report, bool with_folders = true) {
  std::filesystem::remove_all(out);
  WriteReport(out, report);
  if (!with_folders) return;
  Baseline baseline = {{{.id = IdOf(9), .note = "Written by hand."}}};
  for (const Finding& finding : report.findings) {
    WriteFindingFolder(out, report, finding);
    baseline.entries.push_back(EntryFor(finding, {}));
  }
  WriteBaseline(out / "baseline.json", baseline);
}

void WriteAll(const std::filesystem::path& root) {
  Write(root / "clean", CleanReport());
  Write(root / "small", SmallReport());
  Write(root / "large", LargeReport(), /*with_folders=*/false);
  Write(root / "hostile", HostileReport());
  Write(root / "void", VoidReport());
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: write_examples FOLDER\n", stderr);
    return 2;
  }
  lockstep::WriteAll(argv[1]);
}
