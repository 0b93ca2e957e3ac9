#include "reports/baseline/causes.h"

#include "reports/baseline/active_entries.h"

#include "specs/io/files.h"
#include "specs/ir/regions.h"
#include "tests/reports/examples.h"
#include "tests/reports/scratch_folder.h"

namespace lockstep {
namespace {

using testing::HasSubstr;

std::string WithEntries(const std::string& entries) {
  return R"({"schema_version": 1, "entries": [)" + entries + "]}";
}

TEST(ParseBaseline, ReadsAFileAsAWindowsEditorSavesIt) {
  const Baseline baseline = ParseBaseline(
      "\xef\xbb\xbf// Ours.\r\n{\r\n\t\"schema_version\": 1,\r\n\t\"entries\": [ /* one */\r\n"
      "\t\t{\"id\": \"00AB00CD00EF\", \"note\": \"see a//b, café\"} // why\r\n\t]\r\n}");
  EXPECT_EQ(baseline, (Baseline{{{.id = "00ab00cd00ef", .note = "see a//b, café"}}}));
}

TEST(ParseBaseline, NamesEachMistake) {
  const std::string start = R"({"id": "00ab00cd00ef")";
  const std::vector<std::array<std::string, 2>> mistakes = {
      {WithEntries(start + R"(, "notes": ""})"), R"(entries[0] has the unknown key "notes")"},
      {R"({"schema_version": 1, "findings": []})", R"(top level has the unknown key "findings")"},
      {WithEntries(start + R"(}, {"id": "00AB00CD00EF"})"),
       "entries[1] repeats the id 00ab00cd00ef of entries[0]"},
      {WithEntries(start + R"(, "note": "a", "note": "b"})"), R"(the key "note" twice)"},
      {WithEntries(start + R"(, "note": 7})"),
       "entries[0].note should be text in double quotes, but is 7"},
      {WithEntries(R"({"id": "00ab"})"),
       R"(id should be twelve hexadecimal digits, but is "00ab")"},
      {WithEntries(R"({"note": ""})"), R"(entries[0] lacks the key "id")"},
      {WithEntries(start + "},\n  "), "bad JSON: parse error at line 2, column 3"},
      {WithEntries(start + R"(, "also": [{"text": "a"}]})"), "also needs a family beside it"},
      {WithEntries(start + R"(, "family": "x", "also": [{"kind": "value"}]})"),
       "entries[0].also[0] would hide nearly every finding"},
      {WithEntries(start + R"(, "family": "x", "also": [{"ops": ["convolve"]}]})"), "convolve"},
      {WithEntries(start + R"(, "family": "x", "also": [{"least_rank": 9}]})"),
       "least_rank should be from 1 to 8"},
      {"", "bad JSON"},
      {"[]", "the top level should be an object"},
      {std::string(100'000, '['), "nested more than"},
      {R"({"entries": []})", R"(lacks the key "schema_version")"},
      {R"({"novel": 1, "schema_version": 3})",
       "format version 3, and this Lockstep reads up to version 2"},
      {WithEntries(start + R"(, "reproducer": {"model_lsir": "0g"}})"), "model_lsir is damaged"},
      {WithEntries(start + R"(, "reproducer": {"model_lsir": "00"}})"),
       "entries[0].reproducer.model_lsir cannot be loaded"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { ParseBaseline(mistake[0]); }, FailsWith(mistake[1]));
  }
}

TEST(BaselineEntry, CoversAFindingThatMeetsEachPartOfAPattern) {
  Finding finding = {.family = "npu", .kind = FindingKind::kRefused};
  finding.ops = {"conv", "relu"};
  finding.dtype_class = "f64";
  finding.attributes = {"bias", "pads"};
  finding.passes = {"optimise", "fuse"};
  finding.message = "no kernel for FusedConv";
  finding.evidence.output = "at fuse.cc:12";
  GraphBuilder builder;
  const ValueId x = builder.AddInput({DType::kF64, {1, 2, 3}});
  finding.reproducer.graph = std::move(builder).Build({x});
  const auto covers = [&](const std::string& patterns, const std::string& family = "npu") {
    const std::string entry =
        StrFormat(R"({{"id": "{}", "family": "{}", "also": [{}]}})", IdOf(1), family, patterns);
    const Baseline baseline = ParseBaseline(WithEntries(entry));
    const auto needs_pass = [&](const std::string& pass) {
      return std::ranges::contains(finding.passes, pass);
    };
    return ActiveEntries({{BaselineUse{&baseline, false, true}}}, {.family = "npu"}, {})
               .Explaining(finding, {Condition::kNaN}, needs_pass) != nullptr;
  };
  for (const char* pattern :
       {R"({"ops": ["relu", "conv", "clamp"]})", R"({"attributes": ["pads"]})",
        R"({"passes": ["fuse"], "kind": "refused", "dtype_classes": ["f32", "f64"]})",
        R"({"least_rank": 3})", R"({"text": "FusedConv"})", R"({"text": "fuse.cc"})",
        R"({"text": "?"}, {"text": "no"})", R"({"tensor_dtypes": ["i4", "f64"]})",
        R"({"with_ops": ["relu"]})", R"({"conditions": ["NaN"]})"}) {
    EXPECT_TRUE(covers(pattern)) << pattern;
    EXPECT_FALSE(covers(pattern, "gpu")) << pattern;
  }
  for (const char* pattern :
       {R"({"ops": ["conv"]})", R"({"attributes": ["pads", "groups"]})",
        R"({"passes": ["fuse", "fold"]})", R"({"passes": ["fuse"], "kind": "value"})",
        R"({"passes": ["fuse"], "dtype_classes": ["f32"]})", R"({"text": "FusedGemm"})",
        R"({"least_rank": 4})", R"({"empty_tensor": true})", R"({"tensor_dtypes": ["i4"]})",
        R"({"with_ops": ["relu", "neg"]})", R"({"conditions": ["NaN", "infinity"]})",
        R"({"id": "00ab00cd00ef"})"}) {
    EXPECT_FALSE(covers(pattern)) << pattern;
  }
  GraphBuilder of_nothing;
  const ValueId nothing = of_nothing.AddInput({DType::kF64, {2, 0}});
  finding.reproducer.graph = std::move(of_nothing).Build({nothing});
  EXPECT_TRUE(covers(R"({"empty_tensor": true})"));
  // One that is grouped by its pass names no operators.
  finding.ops.clear();
  EXPECT_FALSE(covers(R"({"ops": ["conv"]})"));
}

bool Explains(const Finding& accepted, const Finding& later) {
  const Baseline baseline = {{EntryFor(accepted, {})}};
  const ActiveEntries entries({{BaselineUse{&baseline, false, true}}}, {.family = "simd"}, {});
  return entries.Explaining(later, {}, [](const std::string&) { return false; }) != nullptr;
}

TEST(Causes, CrashesWithOneStackAreOneUnlessTheCLibraryFailed) {
  std::vector<Finding> findings;
  const auto crash = [&](const std::string& first_frames, int caller) {
    Finding& finding = findings.emplace_back(CrashFinding());
    finding.id = IdOf(std::ssize(findings));
    finding.flaky = false;
    finding.symptoms = {{finding.id, "", {Conditions()}}};
    finding.evidence.output = StrFormat("{}#4 npu.so+0x4 \n#5 npu.so+0x{} \n#6 npu.so+0x{} \n",
                                        first_frames, caller, findings.size());
  };
  const std::string aborted = "#0 libc.so.6+0x1 abort\n";
  const std::string by_a_check = aborted + "#1 libstdc++.so.6+0x2 \n#3 npu.so+0x3 \n";
  const std::string by_the_heap = aborted + "#1 libc.so.6+0x2 free\n#3 npu.so+0x3 \n";
  const std::string by_its_check = "#0 libc_malloc_debug.so.0+0x2 \n#3 npu.so+0x3 \n";
  for (const std::string& first_frames :
       {std::string("#0 npu.so+0x3 \n"), by_a_check, by_the_heap, by_its_check}) {
    for (int caller : {50, 50, 51}) crash(first_frames, caller);
  }
  GroupByCause(findings);
  EXPECT_THAT(std::vector(std::from_range, findings | std::views::transform(&Finding::cause)),
              testing::ElementsAre("", IdOf(1), "", "", IdOf(4), "", "", "", "", "", "", ""));

  EXPECT_TRUE(Explains(findings[0], findings[1]));
  EXPECT_FALSE(Explains(findings[0], findings[2]));
}

TEST(Causes, CrashesAnywhereInOneFunctionAreOne) {
  const auto crash = [](std::string_view first_frame) {
    Finding finding = CrashFinding();
    finding.id = IdOf(std::hash<std::string_view>()(first_frame));
    finding.flaky = false;
    finding.evidence.output =
        StrFormat("#0 npu.so+{}\n#1 npu.so+0x4 \n#2 npu.so+0x5 \n", first_frame);
    return finding;
  };
  EXPECT_TRUE(Explains(crash("0x10 Pool"), crash("0x20 Pool")));
  EXPECT_FALSE(Explains(crash("0x10 Pool"), crash("0x30 Conv")));
  EXPECT_FALSE(Explains(crash("0x10 "), crash("0x20 ")));
}

TEST(Causes, AbortsInOneFunctionAreToldApartByTheirLastWords) {
  const auto abort_after = [](std::string_view words) {
    Finding finding = CrashFinding();
    finding.id = IdOf(std::hash<std::string_view>()(words));
    finding.flaky = false;
    finding.evidence.output = StrFormat(
        "{}\n#0 libc.so.6+0x1 abort\n#1 npu.so+0x3 \n#2 npu.so+0x4 \n#3 npu.so+0x5 \n", words);
    return finding;
  };
  const Finding known = abort_after("the axis is too long: 70");
  EXPECT_TRUE(Explains(known, abort_after("the axis is too long: 900")));
  EXPECT_FALSE(Explains(known, abort_after("the buffer is too short: 70")));
}

TEST(Causes, ARefusalThatNamesOneOfItsNodesIsOneWhateverItsTags) {
  const auto refusal = [](const std::string& tag, const std::string& message) {
    Finding finding = FusionFinding();
    finding.id = IdOf(std::hash<std::string>()(tag + message));
    finding.kind = FindingKind::kRefused;
    finding.attributes = {"spelling=" + tag};
    finding.passes.clear();
    finding.written_as = {"Conv", "Relu"};
    finding.message = message;
    finding.symptoms = {{finding.id, "", {Conditions()}}};
    return finding;
  };
  const std::string named = "no kernel is left for Conv";
  EXPECT_TRUE(Explains(refusal("synonyms", named), refusal("in_place", named)));
  EXPECT_FALSE(Explains(refusal("synonyms", named), refusal("in_place", "Conv is out of room")));
  EXPECT_FALSE(Explains(refusal("synonyms", "it failed"), refusal("in_place", "it failed")));
}

TEST(Causes, ARefusalAfterANodeWithATagIsOneWhateverReadsThatNode) {
  const auto refusal = [](Op reader, Attr tag, bool is_tagged_first = true) {
    GraphBuilder builder;
    ValueId x = builder.AddInput({DType::kF32, {4}});
    if (!is_tagged_first) x = builder.Add(reader, {x});
    x = builder.Add(Op::kCumSum, {x}, {{Attr::kAxis, int64_t{0}}, {tag, true}});
    if (is_tagged_first) x = builder.Add(reader, {x});
    return Finding{.id = IdOf(std::to_underlying(reader)),
                   .family = "simd",
                   .kind = FindingKind::kRefused,
                   .ops = {"cumsum", std::string(ToString(reader))},
                   .dtype_class = "f32",
                   .attributes = {std::string(SpecOf(tag).name)},
                   .message = StrFormat("{} has a bad operand", reader),
                   .symptoms = {{IdOf(std::to_underlying(reader)), "", {Conditions()}}},
                   .reproducer = {std::move(builder).Build({x})}};
  };
  const Finding accepted = refusal(Op::kAbs, Attr::kReverse);
  Finding later = refusal(Op::kFloor, Attr::kReverse);
  EXPECT_TRUE(Explains(accepted, later));
  EXPECT_FALSE(Explains(accepted, refusal(Op::kFloor, Attr::kExclusive)));
  EXPECT_FALSE(Explains(refusal(Op::kAbs, Attr::kReverse, false), later));
  later.kind = FindingKind::kValue;
  EXPECT_FALSE(Explains(accepted, later));
}

TEST(Causes, WrongValuesBesideControlFlowAreOneWhateverTheOtherNodesAre) {
  const auto wrong_values = [](const std::vector<Op>& chain) {
    const TensorType type = {DType::kF32, {2}};
    GraphBuilder inner;
    const std::vector passed_on = {inner.AddInput(type)};
    const Region branch = AsRegion(std::move(inner).Build(passed_on));
    const Attributes branches = {
        {Attr::kThen, branch}, {Attr::kElse, branch}, {Attr::kResults, TensorTypes{type}}};
    Finding finding = {.family = "simd", .dtype_class = "f32"};
    GraphBuilder builder;
    ValueId x = builder.AddInput(type);
    for (Op op : chain) {
      x = op == Op::kIf ? builder.Add(op, {x, builder.AddInput({DType::kBool})}, branches)
                        : builder.Add(op, {x});
      finding.ops.emplace_back(ToString(op));
    }
    finding.id = IdOf(std::hash<std::string>()(StrFormat("{}", finding.ops)));
    finding.symptoms = {{finding.id, "", {Conditions()}}};
    finding.reproducer = {std::move(builder).Build({x})};
    return finding;
  };
  using enum Op;
  const Finding accepted = wrong_values({kNeg, kIf, kAbs});
  const Finding later = wrong_values({kFloor, kExp, kIf});
  EXPECT_TRUE(Explains(accepted, later));
  EXPECT_FALSE(Explains(accepted, wrong_values({kIf})));
  EXPECT_FALSE(Explains(accepted, wrong_values({kFloor, kIf})));
  EXPECT_FALSE(Explains(accepted, wrong_values({kNeg, kFloor, kAbs})));
  EXPECT_FALSE(Explains(wrong_values({kSin, kIf, kAbs}), later));
}

class BaselineFile : public InScratchFolder {
 protected:
  std::filesystem::path Path(const std::string& suffix = "") const {
    return folder / ("known.json" + suffix);
  }
};

TEST_F(BaselineFile, ReadsBackExactlyAndIsReadable) {
  const Baseline baseline = {{EntryFor(KnownFinding(), {"fast", "1.0", "a processor"}),
                              EntryFor(HostileFinding(), {"fast", "1.0", "a processor"}),
                              EntryFor(CrashFinding(), {"fast", "1.0", "a processor"}),
                              {.id = IdOf(9), .note = "two\nlines"}}};
  EXPECT_EQ(baseline.entries[0].note, KnownFinding().note);
  WriteBaseline(Path(), baseline);
  EXPECT_EQ(ReadBaseline(Path()), baseline);
  EXPECT_THAT(ReadTextFile(Path()), HasSubstr(R"json("%1: i64[3] = cast(%0, to=i64)")json"));
  EXPECT_THAT(ReadTextFile(Path()), HasSubstr(R"("input 0: bf16[3] = [-1, 1, 3]")"));
}

TEST_F(BaselineFile, ErrorsNameTheFile) {
  EXPECT_THAT([&] { ReadBaseline(Path()); }, FailsWith("known.json\": No such file"));
  WriteFile(Path(), "{");
  EXPECT_THAT([&] { ReadBaseline(Path()); }, FailsWith("known.json\": bad JSON"));
}

TEST_F(BaselineFile, ANoteSurvivesRewritingWithNoBackup) {
  WriteFile(Path(), WithEntries(R"({"id": ")" + IdOf(0) + R"(", "note": "a//b /* c */"})"));
  EXPECT_EQ(WriteBaseline(Path(), {{EntryFor(FusionFinding(), {"fast", "1.0", "a processor"})}}),
            std::nullopt);
  EXPECT_EQ(ReadBaseline(Path()).entries.at(0).note, "a//b /* c */");
  EXPECT_FALSE(std::filesystem::exists(Path(".bak")));
}

TEST_F(BaselineFile, PatternsSurviveRewriting) {
  BaselineEntry entry = EntryFor(FusionFinding(), {"fast", "1.0", "a processor"});
  entry.also = {{FindingKind::kValue,
                 {"conv"},
                 {"f32"},
                 {"conv"},
                 {"pads"},
                 {"fuse"},
                 {"text", "more text"},
                 5,
                 true,
                 {DType::kI4}}};
  WriteBaseline(Path(), {{entry}});
  EXPECT_EQ(WriteBaseline(Path(), {{EntryFor(FusionFinding(), {"fast", "1.0", "a processor"})}}),
            std::nullopt);
  EXPECT_EQ(ReadBaseline(Path()), (Baseline{{entry}}));
}

TEST_F(BaselineFile, WhateverWouldBeLostIsBackedUp) {
  const std::array<std::string, 3> earlier = {
      "// Ask before removing.\n" + WithEntries(""),
      WithEntries(R"({"id": "00ab00cd00ef", "note": "Its entry goes."})"), "not a baseline"};
  for (const std::string& text : earlier) {
    WriteFile(Path(), text);
    EXPECT_EQ(WriteBaseline(Path(), {}), Path(".bak"));
  }
  EXPECT_EQ(ReadTextFile(Path(".bak.1")), earlier[0]);
  EXPECT_EQ(ReadTextFile(Path(".bak.2")), earlier[1]);
  EXPECT_EQ(ReadTextFile(Path(".bak")), earlier[2]);
}

}  // namespace
}  // namespace lockstep
