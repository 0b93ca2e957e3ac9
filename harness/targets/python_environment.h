// When the Python package starts the program, the shipped runtimes and PyTorch are that Python's
// own packages. It describes them in the variable LOCKSTEP_PYTHON_ENVIRONMENT, as JSON with these
// keys.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "harness/api/target.h"

namespace lockstep {

struct PythonEnvironment {
  struct Runtime {
    std::string python;
    std::string site_packages;
    // Empty if it is not known.
    std::string release;
  };

  std::string python;
  // Why there is no cross-check. Empty if there is one.
  std::string without_torch;
  // Those that are installed, by NAME; and by NAME@RELEASE, those in environments of their own.
  std::map<std::string, Runtime> runtimes;
  // By the name of each runtime that cannot run, why not and what to do.
  std::map<std::string, std::string> missing;
  // By name, the command that installs another release, which stands in it as "<release>".
  std::map<std::string, std::string> other_release;
};

// Null if the program was started in another way.
const PythonEnvironment* HostPython();

// For a word of a target file that leads to the Python of a shipped runtime's environment, or to
// its packages: where that is here. The release is empty for the one that NAME alone means.
std::optional<std::string> PathInHostPython(const std::string& word, const std::string& release);

// The witness: the host's torch behind an adapter, which no release of PyTorch's C++ interface ties
// down. Without torch, it is a target that has no version, runs nothing, and notes why.
std::unique_ptr<Target> CreateHostPyTorchTarget(const PythonEnvironment& host);

}  // namespace lockstep
