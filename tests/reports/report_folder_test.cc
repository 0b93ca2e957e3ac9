#include "reports/writers/report_folder.h"

#include <algorithm>

#include "specs/io/files.h"
#include "tests/reports/examples.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class ReportFolder : public InScratchFolder {
 protected:
  void Write(const Report& report) {
    for (const Finding& finding : report.findings) WriteFindingFolder(folder, report, finding);
    WriteReportJson(folder, report);
  }

  // Writes a good report, and reads it after one replacement in one of its files.
  auto ReadAfter(const fs::path& file, std::string_view from, std::string_view to) {
    Write(SmallReport());
    std::string text = ReadTextFile(folder / file);
    WriteFile(folder / file, text.replace(text.find(from), from.size(), to));
    return [this] { ReadReport(folder); };
  }
};

std::vector<std::string> NamesIn(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& path : fs::directory_iterator(folder)) names.push_back(path.filename());
  return names;
}

TEST_F(ReportFolder, ReadsBackExactly) {
  Report shard = SmallReport();
  shard.complete = false;
  shard.config.shard = {2, 3};
  shard.config.cases = std::nullopt;
  shard.config.seconds = 0.1 + 0.2;
  shard.findings[0].evidence.heat_map.wrong_share[0] = 1.0 / 3;
  for (const Report& report : {CleanReport(), SmallReport(), VoidReport(), shard, Report()}) {
    Write(report);
    EXPECT_EQ(ReadReport(folder), report);
  }
}

TEST_F(ReportFolder, ReproducersOfEveryDTypeKeepTheirBits) {
  GraphBuilder builder;
  Finding finding = {.id = IdOf(0)};
  for (DType dtype : kAllDTypes.Members()) {
    Tensor& tensor = finding.reproducer.inputs.emplace_back(TensorType{dtype, {3, 3}});
    std::ranges::fill(tensor.bytes(), dtype == DType::kBool ? std::byte{1} : std::byte{0xff});
    // A minifloat's NaN is stored as that of f32, and comes back as its usual code.
    if (kMinifloats.contains(dtype)) std::ranges::fill(tensor.bytes(), std::byte{0xfb});
    // The last byte of a packed dtype is partly filled.
    if (BitsOf(dtype) < 8) tensor.bytes().back() &= std::byte((1 << BitsOf(dtype)) - 1);
    builder.AddInput(tensor.type());
  }
  finding.reproducer.graph = std::move(builder).Build({0});
  Write({.findings = {finding}});
  const Case read = ReadReport(folder).findings.at(0).reproducer;
  for (size_t k = 0; k < read.inputs.size(); ++k) {
    EXPECT_TRUE(read.inputs[k] == finding.reproducer.inputs[k]) << ToString(read.inputs[k].dtype());
  }
}

TEST_F(ReportFolder, OnlyBytesThatAreNotUtf8Change) {
  Report report = HostileReport();
  Write(report);
  std::string& output = report.findings[0].evidence.output;
  output.replace(output.find("\xff\xc3"), 2, "\ufffd\ufffd");
  EXPECT_EQ(ReadReport(folder), report);
}

TEST_F(ReportFolder, APathThatIsNotUtf8CanBeResumed) {
  const Report report = {.config = {.command = "check", .paths = {"caf\xe9"}}};
  Write(report);
  EXPECT_EQ(Difference(ReadReport(folder).config, report.config), std::nullopt);
}

TEST_F(ReportFolder, EachWriterLeavesOnlyItsOwnFiles) {
  WriteReportJson(folder / "new", SmallReport());
  EXPECT_THAT(NamesIn(folder / "new"), UnorderedElementsAre("report.json"));
  WriteReport(folder / "new", SmallReport());
  EXPECT_THAT(NamesIn(folder / "new"),
              UnorderedElementsAre("report.json", "report.html", "junit.xml"));
}

TEST_F(ReportFolder, AFindingsFolderLosesOnlyStaleInputs) {
  const Finding finding = FusionFinding();
  const fs::path own = folder / DirectoryOf(finding);
  CreateFolder(own);
  for (const char* name : {"model.lsir.partial", "input_0.npy", "input_1.npy", "input_12.npy",
                           "input_1.txt", "notes"}) {
    WriteFile(own / name, "old");
  }
  Write({.findings = {finding}});
  EXPECT_THAT(NamesIn(own), UnorderedElementsAre("model.lsir", "input_0.npy", "finding.json",
                                                 "finding.md", "input_1.txt", "notes"));
  EXPECT_EQ(ReadReport(folder).findings.at(0), finding);
}

TEST_F(ReportFolder, TheTextForABugTrackerHasTheEvidence) {
  WriteFindingFolder(folder, {}, FusionFinding());
  const std::string text = ReadTextFile(folder / DirectoryOf(FusionFinding()) / "finding.md");
  EXPECT_THAT(text, HasSubstr("# simd: wrong values from conv + relu on f32 with dilations\n"));
  EXPECT_THAT(text, HasSubstr("at fault: node 0 (conv), node 1 (relu)\n"));
  EXPECT_THAT(text, HasSubstr("[0, 0, 1, 8]  [4.9999986, 5.0000014]  5        2       wrong\n"));
}

TEST_F(ReportFolder, TheTextStaysShortWhenReductionFailed) {
  Finding finding = UnreducedFinding();
  finding.evidence.output = std::string(1'000'000, 'x') + "last words";
  WriteFindingFolder(folder, {}, finding);
  const std::string text = ReadTextFile(folder / DirectoryOf(finding) / "finding.md");
  EXPECT_LT(text.size(), 10'000);
  EXPECT_THAT(text, HasSubstr("762 more lines"));
  EXPECT_THAT(text, HasSubstr("last words"));
}

TEST_F(ReportFolder, AMissingReportOrFolderIsNamed) {
  EXPECT_THAT([&] { ReadReport(folder); }, FailsWith("report.json\": No such file"));
  WriteReportJson(folder, SmallReport());
  EXPECT_THAT([&] { ReadReport(folder); }, FailsWith(IdOf(0) + "/model.lsir\": No such file"));
}

TEST_F(ReportFolder, DamageIsNamed) {
  const std::vector<std::array<std::string, 3>> faults = {
      {R"("schema_version": 1)", R"("schema_version": 2)", "format version 2, and this Lockstep"},
      {R"("complete": true,)", R"("complete": tr)", "report.json\": bad JSON: parse error at line"},
      {R"("compared")", R"("compares")", R"(summary lacks the key "compared")"},
      {R"("count": 412)", R"("count": -4)", "findings[0].count should be a whole number from 0 up"},
      {R"("kind": "crash")", R"("kind": "x")", R"(findings[2].kind should be one of "value")"},
      {R"("index": 0)", R"("index": 1)", "config.shard has an index that is not below its count"},
      {"18446744073709551613", "18446744073709551616", "config.seed has"},
      {IdOf(0), "../../escape", "findings[0].id is not twelve hexadecimal digits"},
  };
  for (const auto& [from, to, cause] : faults) {
    EXPECT_THAT(ReadAfter("report.json", from, to), FailsWith(cause));
  }
}

TEST_F(ReportFolder, EvidenceMustFitTheModel) {
  const std::string file = DirectoryOf(FusionFinding()) + "/finding.json";
  EXPECT_THAT(ReadAfter(file, "0,", "2,"), FailsWith("finding.json\": it blames node 2"));
  EXPECT_THAT(ReadAfter(file, R"(value": 4)", R"(value": 5)"), FailsWith("it blames %5"));
  EXPECT_THAT(ReadAfter(file, R"(rows": 6)", R"(rows": 7)"), FailsWith("7 by 9 has 54 cells"));
}

}  // namespace
}  // namespace lockstep
