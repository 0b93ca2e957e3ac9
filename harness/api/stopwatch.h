#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace lockstep {

struct OperatorTime {
  std::string name;
  // What distinguishes it from other steps of that name, such as its shapes.
  std::string detail;
  double seconds = 0;
};

struct Timing {
  // Of each run.
  std::vector<double> seconds;
  // How far resident memory rose while the model was loaded and run.
  int64_t peak_bytes = 0;
  std::vector<OperatorTime> profile;
  // Whether the target ignored the stopwatch, so that the times are of whole calls to it.
  bool from_outside = false;
};

// Under `bench`, a target hands this the part of its work that is inference.
struct Stopwatch {
  // Forgets the memory that this process has used so far.
  void StartLoading();
  // Calls it once, and then again and again for the duration.
  void Time(const std::function<void()>& infer);

  std::chrono::duration<double> duration{};
  int threads = 1;
  Timing timing;
  int64_t bytes_before_loading = 0;
};

}  // namespace lockstep
