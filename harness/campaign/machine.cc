#include "harness/campaign/machine.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <fstream>

namespace lockstep {
namespace {

std::string CpuField(std::string_view key) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with(key) && line[key.size()] == '\t') return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

// A virtual machine may give several generations of processors one name, or hide some instructions.
std::string CpuName() {
  std::string name = StrFormat("{} (family {}, model {}", CpuField("model name"),
                               CpuField("cpu family"), CpuField("model"));
  const std::string flags = CpuField("flags") + ' ';
  for (std::string_view flag : {"avx2", "avx512f", "avx512_vnni"}) {
    if (flags.contains(StrFormat(" {} ", flag))) name += StrFormat(", {}", flag);
  }
  return name + ')';
}

double InSeconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Environment DescribeEnvironment() {
  utsname system = {};
  uname(&system);
  return {LOCKSTEP_VERSION, LOCKSTEP_COMPILER,
          StrFormat("{} {} {}", system.sysname, system.release, system.machine), CpuName()};
}

double CpuSeconds() {
  double seconds = 0;
  for (auto whose : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage = {};
    getrusage(whose, &usage);
    seconds += InSeconds(usage.ru_utime) + InSeconds(usage.ru_stime);
  }
  return seconds;
}

}  // namespace lockstep
