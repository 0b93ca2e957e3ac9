// What a second thread gains on a model, beside what the machine can give at that moment. The cores
// of a virtual machine may be two halves of one, or share no cache, and that changes within
// seconds. Usage: threads_benchmark MODEL...
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <print>
#include <ranges>

#include "harness/formats/loaded_case.h"
#include "runtime_under_test/plan/runtime.h"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRounds = 25;
constexpr std::chrono::milliseconds kTurn{50};

struct Round {
  double gain;
  // How much more two independent copies of the model get done than one does.
  double two_copies;
  double round_trip_ns;

  // A round trip through a shared cache takes well under 200 ns.
  bool has_two_near_cores() const { return two_copies >= 1.7 && round_trip_ns < 200; }
};

double Median(std::ranges::range auto&& values) {
  std::vector<double> sorted(std::from_range, values);
  std::ranges::sort(sorted);
  return sorted.empty() ? NAN : sorted[sorted.size() / 2];
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double SecondsPerRun(runtime::Plan& plan, const Case& test_case) {
  auto outputs = plan.Run(test_case.inputs);
  std::vector<double> seconds;
  for (const auto end = Clock::now() + kTurn; Clock::now() < end;) {
    const auto start = Clock::now();
    plan.Run(test_case.inputs, outputs);
    seconds.push_back(SecondsSince(start));
  }
  return Median(seconds);
}

std::future<double> OnCore(int core, auto work) {
  return std::async(std::launch::async, [=] {
    cpu_set_t cores = {};
    CPU_SET(core, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0) Fail("cannot run on core {}", core);
    return work();
  });
}

double RoundTripNanoseconds() {
  constexpr int kTrips = 20'000;
  std::atomic<int> turn = 0;
  const auto player = [&](int core) {
    return OnCore(core, [&, core] {
      Clock::time_point start;
      for (int trip = 0; trip <= kTrips; ++trip) {
        while (turn != 2 * trip + core) continue;
        ++turn;
        if (trip == 0) start = Clock::now();
      }
      return 1e9 * SecondsSince(start) / kTrips;
    });
  };
  std::future<double> first = player(0);
  std::future<double> second = player(1);
  return std::max(first.get(), second.get());
}

void Measure(const std::filesystem::path& model) {
  const Case test_case = LoadCases(model, {}).front().test_case;
  runtime::Plan plan(test_case.graph);
  runtime::Plan copy(test_case.graph);
  runtime::Plan shared(test_case.graph, {.threads = 2});
  std::vector<Round> rounds;
  double alone = 0;
  for (int round = 0; round < kRounds; ++round) {
    alone = SecondsPerRun(plan, test_case);
    auto first = OnCore(0, [&] { return SecondsPerRun(plan, test_case); });
    auto second = OnCore(1, [&] { return SecondsPerRun(copy, test_case); });
    const double two_copies = alone / first.get() + alone / second.get();
    const double round_trip = RoundTripNanoseconds();
    rounds.push_back({alone / SecondsPerRun(shared, test_case), two_copies, round_trip});
  }
  auto near = rounds | std::views::filter(&Round::has_two_near_cores);
  std::println("{:36}{:9.2f}{:7.2f}{:12.2f}{:13}{:11.2f}", model.filename().native(), 1e3 * alone,
               Median(rounds | std::views::transform(&Round::gain)),
               Median(rounds | std::views::transform(&Round::two_copies)),
               std::ranges::distance(near), Median(near | std::views::transform(&Round::gain)));
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) try {
  std::println("{:36}       ms   gain  two copies  near rounds  their gain", "");
  for (const char* model : std::span(argv, argc).subspan(1)) lockstep::Measure(model);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
