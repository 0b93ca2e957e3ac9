#pragma once

#include <stdexcept>

namespace lockstep {

// The connection to a target on another machine was lost, or could not be made. That says nothing
// of the target.
class Disconnected : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lockstep
