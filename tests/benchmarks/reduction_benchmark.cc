// For each planted fault: how soon a default campaign meets it, what it reduces to and how fast,
// and how many entries its failing cases make. Usage: reduction_benchmark [SEED [FAULT...]]
#include <algorithm>
#include <print>

#include "harness/cli/builtin_targets.h"
#include "tests/planted/faults.h"
#include "tests/planted/hunt.h"

int main(int argc, char** argv) try {
  using namespace lockstep;
  using namespace lockstep::planted;
  ServeIfWorker(argc, argv, PlantedTargets());
  const uint64_t seed = argc > 1 ? std::stoull(argv[1]) : 0;
  const std::vector<std::string> chosen(argv + std::min(argc, 2), argv + argc);
  Runner witness((std::string(kWitnessName)));

  std::println("{:30} {:>10} {:>5} {:>8} {:>8} {:>7} {:>7}", "fault", "first case", "nodes",
               "elements", "seconds", "failing", "entries");
  std::vector<double> times;
  int faults = 0;
  int small = 0;
  int single_entry = 0;
  size_t entries = 0;
  for (const PlantedFault& fault : AllFaults()) {
    if (!chosen.empty() && !std::ranges::contains(chosen, fault.name)) continue;
    ++faults;
    const std::vector<Catch> catches =
        Hunt(fault.name, witness, seed, {.cases = 20'000, .failures = 10});
    if (catches.empty()) {
      std::println("{:30} not found", fault.name);
      continue;
    }
    const auto& [first, time] = catches.front();
    const size_t nodes = first.reproducer.graph.nodes().size();
    const int64_t elements = LargestTensor(first.reproducer.graph);
    int64_t failing = 0;
    for (const Catch& other : catches) failing += other.finding.count;
    std::println("{:30} {:10} {:5} {:8} {:8.3f} {:7} {:7}", fault.name, first.first_case, nodes,
                 elements, time.count(), failing, catches.size());
    for (const Catch& other : catches) {
      if (catches.size() > 1)
        std::println("    {} x {}", other.finding.count, Title(other.finding));
    }
    times.push_back(time.count());
    small += nodes <= 3 && (elements <= 64 || fault.needs_large_tensors) ? 1 : 0;
    single_entry += catches.size() == 1 ? 1 : 0;
    entries += catches.size();
  }
  std::ranges::sort(times);
  std::println("{} of {} reduced to 3 nodes and 64 elements, in a median of {:.3f} s", small,
               faults, times.at(times.size() / 2));
  std::println("{} entries; {} faults made just one", entries, single_entry);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
