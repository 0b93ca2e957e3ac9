// Other projects' models, with the outputs that their own implementations gave.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <print>
#include <ranges>

#include "harness/formats/loaded_case.h"
#include "harness/targets/simd_target.h"
#include "harness/verdict/stored_outputs.h"
#include "reference/evaluation/evaluate.h"
#include "runtime_under_test/plan/runtime.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

using Row = std::vector<std::string>;

// Without the folder of its format.
std::string CaseName(const std::string& path) { return path.substr(path.find('/') + 1); }

// By the case in the first column.
std::map<std::string, Row> ReadTable(const std::string& format, const std::string& suffix) {
  const fs::path path = fs::path(LISTS_FOLDER) / (format + suffix);
  std::map<std::string, Row> rows;
  const std::string text = fs::exists(path) ? ReadTextFile(path) : "";
  for (const auto& line : text | std::views::split('\n')) {
    const auto row = line | std::views::split('\t') | std::ranges::to<Row>();
    if (row.size() > 1 && !row[0].starts_with('#')) {
      rows[row[0].starts_with(format + "/") ? CaseName(row[0]) : row[0]] =
          Row(row.begin() + 1, row.end());
    }
  }
  return rows;
}

// Each node on the reference's own results so far, so that depth does not widen anything.
std::vector<Tensor> RunReference(const Case& test_case, const Contract& contract) {
  const Graph& graph = test_case.graph;
  std::map<ValueId, Tensor> values;
  for (const auto& [id, input] : std::views::zip(graph.inputs(), test_case.inputs)) {
    values.emplace(id, input);
  }
  const auto value_of = [&](ValueId id) {
    return values.contains(id) ? values.at(id) : *graph.values()[id].constant;
  };
  for (const Node& node : graph.nodes()) {
    std::vector<Bounds> points;
    points.reserve(node.operands.size());
    std::vector<const Bounds*> operands;
    operands.reserve(node.operands.size());
    for (ValueId id : node.operands) operands.push_back(&points.emplace_back(value_of(id)));
    const std::vector<Bounds> results = EvaluateOp(node.op, operands, node.attributes, contract);
    for (const auto& [id, result] : std::views::zip(node.results, results)) {
      values.emplace(id, result.Representative());
    }
  }
  return {std::from_range, graph.outputs() | std::views::transform(value_of)};
}

struct Result {
  // "passed", "refused" or "wrong".
  std::string verdict;
  std::string message;
};

Result Compare(LoadedCase& loaded) {
  const Contract contract = SimdTarget("").Describe().contract;
  const Graph& graph = loaded.test_case.graph;
  const std::vector<Tensor> reference = RunReference(loaded.test_case, contract);
  const std::vector<Tensor> simd = runtime::Plan(graph).Run(loaded.test_case.inputs);
  AddOutputsOfOriginal(loaded);
  if (loaded.stored_outputs.empty()) {
    for (size_t k = 0; k < reference.size(); ++k) {
      loaded.stored_outputs.push_back({"the reference's output", k, reference[k]});
    }
  }
  StoredOutputJudge judge(loaded.test_case, contract);
  for (const auto& [name, outputs] : {std::pair("reference", &reference), {"runtime", &simd}}) {
    for (const StoredOutput& stored : loaded.stored_outputs) {
      const auto [mismatch, could_fail] = judge.Judge(stored, (*outputs)[stored.index]);
      if (!mismatch && could_fail) continue;
      return {"wrong", StrFormat("on the {}, {}", name, mismatch.value_or("nothing could fail"))};
    }
  }
  return {"passed"};
}

Result RunCase(const fs::path& path, const Row& shapes) {
  try {
    const InputChoice choice = {{},
                                {std::from_range, shapes | std::views::transform(ParseInputShape)}};
    for (LoadedCase& loaded : LoadCases(path, choice)) {
      if (Result result = Compare(loaded); result.verdict != "passed") return result;
    }
    return {"passed"};
  } catch (const Error& error) {
    return {"refused", error.what()};
  }
}

struct Totals {
  int core = 0;
  int core_passed = 0;
  int later = 0;
  int later_passed = 0;
  // For each operator of a core case, whether any case with it has passed.
  std::map<std::string, bool> operators;

  void Add(bool is_core, bool passed, const std::string& names) {
    ++(is_core ? core : later);
    (is_core ? core_passed : later_passed) += passed ? 1 : 0;
    for (const auto& name : names | std::views::split(',')) {
      if (is_core) operators[std::string(std::from_range, name)] |= passed;
    }
  }
};

void ExpectAsListed(const std::string& name, const Result& result, const Row& listed,
                    bool is_core) {
  if (listed.empty()) {
    EXPECT_TRUE(result.verdict == "passed" || (result.verdict == "refused" && !is_core))
        << name << " " << result.verdict << ": " << result.message;
    return;
  }
  EXPECT_EQ(result.verdict, listed.at(0)) << name << ": " << result.message;
  if (result.verdict == "refused") {
    EXPECT_THAT(result.message, testing::HasSubstr(listed.at(1))) << name;
  }
}

class Corpus : public testing::TestWithParam<std::string> {};

TEST_P(Corpus, PassesOrIsRefusedByName) {
  const char* root = std::getenv("LOCKSTEP_CORPUS");
  if (!root) GTEST_SKIP() << "LOCKSTEP_CORPUS is not set";
  const char* only = std::getenv("CORPUS_CASES");
  auto exceptions = ReadTable(GetParam(), ".tsv");
  auto shapes = ReadTable(GetParam(), ".shapes.tsv");

  Totals totals;
  const std::string index = ReadTextFile(fs::path(root) / "index.tsv");
  for (const auto& line : index | std::views::split('\n')) {
    const auto row = line | std::views::split('\t') | std::ranges::to<Row>();
    if (row.empty() || !row[0].starts_with(GetParam() + "/")) continue;
    if (only && !row[0].contains(only)) continue;
    const fs::path path = fs::path(root) / row[0];
    const std::string name = CaseName(row[0]);
    const Result result = RunCase(path, shapes[name]);
    const bool is_core = row[1] == "core";
    ExpectAsListed(name, result, exceptions[name], is_core);
    totals.Add(is_core, result.verdict == "passed", row[3]);
    if (only) std::println("{} {} {}", name, result.verdict, result.message);
  }
  std::println("{}: {} of {} core cases and {} of {} later ones pass", GetParam(),
               totals.core_passed, totals.core, totals.later_passed, totals.later);
  if (only) return;
  EXPECT_GT(totals.core, 0);
  EXPECT_GE(100 * totals.core_passed, 97 * totals.core);
  if (GetParam() == "onnx") {
    EXPECT_GE(100 * totals.later_passed, 97 * totals.later);
  }
  EXPECT_THAT(totals.operators, testing::Each(testing::Pair(testing::_, true)));
}

INSTANTIATE_TEST_SUITE_P(Of, Corpus,
                         testing::Values("circle", "mslite", "nnapi", "onnx", "tflite",
                                         "torchscript"),
                         [](const auto& format) { return format.param; });

}  // namespace
}  // namespace lockstep
