#include "harness/api/stopwatch.h"

#include <malloc.h>

#include <fstream>

namespace lockstep {
namespace {

int64_t PeakResidentBytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes << 10;
}

}  // namespace

void Stopwatch::StartLoading() {
  constexpr int kResetPeak = 5;
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << kResetPeak;
  bytes_before_loading = PeakResidentBytes();
}

void Stopwatch::Time(const std::function<void()>& infer) {
  using Clock = std::chrono::steady_clock;
  infer();
  const auto end = Clock::now() + duration;
  timing.seconds.clear();
  do {
    const auto start = Clock::now();
    infer();
    timing.seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  } while (Clock::now() < end);
  timing.peak_bytes = PeakResidentBytes() - bytes_before_loading;
}

}  // namespace lockstep
