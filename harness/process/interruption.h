#pragma once

#include <exception>

namespace lockstep {

// Thrown out of any wait for a worker once a stop has been requested.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "it was interrupted"; }
};

// From now on SIGINT and SIGTERM request a stop, and do not end the process.
void StopOnSignals();
bool StopRequested();

}  // namespace lockstep
