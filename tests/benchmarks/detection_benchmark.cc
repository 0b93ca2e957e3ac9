// For each planted fault and seed: how many default cases it takes Lockstep to see the fault, and
// how many it takes rtol 1e-2 and atol 1e-3 against PyTorch on final outputs. That test counts only
// where the runtime without the fault passes it. Usage: detection_benchmark SEED...
#include <algorithm>
#include <cmath>
#include <deque>
#include <future>
#include <print>
#include <ranges>

#include "generators/cases/campaign_case.h"
#include "harness/cli/builtin_targets.h"
#include "harness/verdict/judge.h"
#include "reference/evaluation/evaluate.h"
#include "specs/types/scalars.h"
#include "tests/planted/faults.h"

namespace lockstep::planted {
namespace {

constexpr int64_t kMostCases = 20'000;
constexpr int64_t kNever = kMostCases + 1;
constexpr Seconds kLimit{3};

struct CasesNeeded {
  int64_t lockstep = kNever;
  int64_t tolerance = kNever;
};

bool IsClose(Scalar x, Scalar expected) {
  return x == expected || (std::isnan(x) && std::isnan(expected)) ||
         (std::isfinite(expected) && std::abs(x - expected) <= 1e-3 + 1e-2 * std::abs(expected));
}

bool AllClose(const RunResult& run, const RunResult& expected) {
  return run && expected &&
         std::ranges::equal(run->first(), expected->first(), [](const Tensor& a, const Tensor& b) {
           return a.dtype() == b.dtype() && a.shape() == b.shape() &&
                  std::ranges::equal(ReadScalars(a), ReadScalars(b), IsClose);
         });
}

bool FailsTolerance(Runner& faulty, Runner& witness, const Case& test_case,
                    const RunResult& right) {
  const RunResult run = faulty.Run(test_case);
  if (run && run->first() == right.value().first()) return false;
  const RunResult expected = witness.Run(test_case);
  return !AllClose(run, expected) && AllClose(right, expected);
}

// By fault.
std::vector<CasesNeeded> Detect(uint64_t seed) {
  const RunLimits limits = {kLimit};
  Runner witness(std::string(kWitnessName), limits);
  Runner clean("simd", limits);
  const std::vector<PlantedFault> faults = AllFaults();
  std::deque<Runner> faulty;
  for (const PlantedFault& fault : faults) faulty.emplace_back(fault.name, limits);
  std::vector<CasesNeeded> needed(faulty.size());

  for (int64_t cases = 1; cases <= kMostCases; ++cases) {
    const TracedCase traced =
        TracedCase::Original(CampaignCase({.seed = seed}, cases - 1).test_case);
    const auto& [graph, inputs, spelling, sequence] = traced.test_case;
    const RunResult right = clean.Run(traced.test_case);
    std::vector<Bounds> bounds;
    NodeMemo memo;
    for (auto [fault, worker, so_far] : std::views::zip(faults, faulty, needed)) {
      if (so_far.lockstep == kNever) {
        if (bounds.empty()) bounds = EvaluateGraph(graph, inputs, clean.info().contract);
        const RunPlan plan = DrawRunPlan(seed, cases - 1, graph);
        worker.BeginCase();
        const auto failure = Judge(worker, traced, bounds, {&plan, 1}, memo,
                                   DrawSampledChecks(seed, cases - 1).per_node)
                                 .failure;
        if (failure && failure->fault.kind == fault.kind) so_far.lockstep = cases;
      }
      if (so_far.tolerance == kNever && FailsTolerance(worker, witness, traced.test_case, right))
        so_far.tolerance = cases;
    }
  }
  return needed;
}

std::string Cell(int64_t cases) { return cases == kNever ? "never" : std::to_string(cases); }

void Summarise(std::string_view name, const std::vector<std::vector<CasesNeeded>>& by_seed,
               int64_t CasesNeeded::* test) {
  std::vector<int64_t> worst(by_seed.front().size());
  for (const std::vector<CasesNeeded>& needed : by_seed) {
    for (size_t i = 0; i < worst.size(); ++i) worst[i] = std::max(worst[i], needed[i].*test);
  }
  const auto within = [&](int64_t limit) {
    return std::ranges::count_if(worst, [&](int64_t cases) { return cases <= limit; });
  };
  std::ranges::sort(worst);
  std::println(
      "{}: on every seed, {} of {} faults within {} cases, {} within 500, and 90% within {}", name,
      within(kMostCases), worst.size(), kMostCases, within(500),
      Cell(worst[(worst.size() * 9 - 1) / 10]));
}

void Run(std::span<char*> seeds) {
  if (seeds.empty()) Fail("usage: detection_benchmark SEED...");
  std::vector<std::future<std::vector<CasesNeeded>>> jobs;
  for (const char* seed : seeds)
    jobs.push_back(std::async(std::launch::async, Detect, std::stoull(seed)));
  std::vector<std::vector<CasesNeeded>> by_seed(jobs.size());
  std::ranges::transform(jobs, by_seed.begin(), [](auto& job) { return job.get(); });

  std::println("{:36}cases for Lockstep / for the tolerance, by seed", "fault");
  for (const auto& [i, fault] : AllFaults() | std::views::enumerate) {
    std::print("{:36}", fault.name);
    for (const std::vector<CasesNeeded>& needed : by_seed) {
      std::print("{:>5} / {:7}", Cell(needed[i].lockstep), Cell(needed[i].tolerance));
    }
    std::println();
  }
  Summarise("Lockstep", by_seed, &CasesNeeded::lockstep);
  Summarise("Tolerance", by_seed, &CasesNeeded::tolerance);
}

}  // namespace
}  // namespace lockstep::planted

int main(int argc, char** argv) try {
  lockstep::ServeIfWorker(argc, argv, lockstep::planted::PlantedTargets());
  lockstep::planted::Run(std::span(argv, argc).subspan(1));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
