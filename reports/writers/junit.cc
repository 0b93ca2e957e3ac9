#include "reports/writers/junit.h"

#include <algorithm>

#include "reports/model/text.h"
#include "reports/writers/finding_text.h"

namespace lockstep {
namespace {

enum class Result : uint8_t { kPassed, kFailure, kError, kSkipped };
// The element that marks each result. A passed test has only its output.
constexpr auto kResultTags =
    std::to_array<std::string_view>({"system-out", "failure", "error", "skipped"});

struct TestCase {
  std::string group;
  std::string name;
  Result result;
  std::string message;
  std::string details;
};

// Fit for both an element's text and an attribute's value.
std::string Xml(std::string_view text) {
  constexpr std::string_view kSpecial = "<>&\"";
  constexpr auto kEntities = std::to_array<std::string_view>({"&lt;", "&gt;", "&amp;", "&quot;"});
  std::string xml;
  for (const char& c : Printable(text)) {
    xml += kSpecial.contains(c) ? kEntities[kSpecial.find(c)] : std::string_view(&c, 1);
  }
  return xml;
}

TestCase RunTest(const Report& report) {
  const Outcomes& outcomes = report.tally.outcomes;
  const std::string counts =
      StrFormat("{} of {} cases were compared; {} unsupported, {} inconclusive", outcomes.compared,
                outcomes.cases(), outcomes.unsupported, outcomes.inconclusive);
  TestCase test = {report.config.command, "cases were compared", Result::kPassed, counts};
  const std::vector<std::string> reasons = ReasonsForNoVerdict(report);
  if (reasons.empty()) return test;
  test.result = Result::kError;
  test.message = reasons.front();
  test.details = Join(reasons, "\n") + "\n" + counts;
  return test;
}

TestCase FindingTest(const Config& config, const Finding& finding) {
  TestCase test = {finding.family, finding.id + " " + Title(finding), Result::kFailure,
                   finding.message, PlainText(finding)};
  if (Decides(config, finding)) return test;
  test.result = Result::kSkipped;
  test.message = finding.known ? "known" : "only the witness showed it";
  if (finding.change && finding.change != Change::kRegression) {
    test.message = StrFormat("{}, against {}", kChangeNames[std::to_underlying(*finding.change)],
                             config.against.empty() ? "the unconverted model" : config.against);
  }
  if (!finding.note.empty()) test.message += ": " + finding.note;
  return test;
}

std::vector<TestCase> TestsOf(const Report& report) {
  std::vector<TestCase> tests = {RunTest(report)};
  for (const Finding& finding : report.findings) {
    tests.push_back(FindingTest(report.config, finding));
  }
  for (const auto& [path, target, message] : report.unmet_outputs) {
    tests.push_back({target, "stored output " + path, Result::kFailure, message, message});
  }
  for (const Replay& replay : report.replays) {
    if (!replay.fixed) continue;
    tests.push_back({replay.target, replay.id + " " + replay.title, Result::kPassed,
                     "fixed: the baseline's reproducer passes"});
  }
  return tests;
}

std::string ToXml(const TestCase& test) {
  const bool passed = test.result == Result::kPassed;
  return StrFormat(
      "    <testcase classname=\"lockstep.{0}\" name=\"{1}\">\n"
      "      <{2}{3}>{4}</{2}>\n"
      "    </testcase>\n",
      Xml(test.group), Xml(test.name), kResultTags[static_cast<size_t>(test.result)],
      passed ? "" : " message=\"" + Xml(test.message) + '"',
      Xml(passed ? test.message : test.details));
}

}  // namespace

std::string JUnitText(const Report& report) {
  const std::vector<TestCase> tests = TestsOf(report);
  const auto count = [&](Result result) {
    return std::ranges::count(tests, result, &TestCase::result);
  };
  std::string cases;
  for (const TestCase& test : tests) cases += ToXml(test);
  return StrFormat(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="lockstep {}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}">
{}  </testsuite>
</testsuites>
)",
                   Xml(report.config.command), tests.size(), count(Result::kFailure),
                   count(Result::kError), count(Result::kSkipped), report.wall_seconds, cases);
}

}  // namespace lockstep
