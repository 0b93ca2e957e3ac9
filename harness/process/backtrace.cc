#include "harness/process/backtrace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <tuple>

namespace {

constexpr int kMostFrames = 14;
// The handler, and the C library's return from it.
constexpr int kOwnFrames = 2;
// An overflow of the stack leaves the handler no room there.
std::array<char, 1 << 16> handler_stack;

// It must not allocate: the heap may be what is broken.
void PrintFrame(int number, const char* address) {
  Dl_info info = {};
  std::array<char, 200> line;
  if (dladdr(address, &info) == 0) return;
  const int size =
      std::snprintf(line.data(), line.size(), "#%d %.60s+%#tx %.100s\n", number,
                    basename(info.dli_fname), address - static_cast<const char*>(info.dli_fbase),
                    info.dli_sname != nullptr ? info.dli_sname : "");
  std::ignore = write(STDERR_FILENO, line.data(), std::min<size_t>(size, line.size() - 1));
}

void OnCrash(int signal) {
  std::array<void*, kMostFrames> frames;
  const int count = backtrace(frames.data(), kMostFrames);
  for (int i = kOwnFrames; i < count; ++i) {
    PrintFrame(i - kOwnFrames, static_cast<const char*>(frames[i]));
  }
  std::raise(signal);
}

}  // namespace

void LockstepPrintBacktraceOnCrash() {
  // The first call loads the unwinder, which allocates.
  void* frame = nullptr;
  backtrace(&frame, 1);
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = OnCrash;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    // A sanitizer has a handler of its own, which says more.
    struct sigaction earlier = {};
    sigaction(signal, nullptr, &earlier);
    if (earlier.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}
