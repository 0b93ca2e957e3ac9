// What a runtime's own words say of where it failed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/model/finding.h"

namespace lockstep {

struct FailedCheck {
  // In the runtime's source, such as "pooling.cpp:212".
  std::vector<std::string> places;
  // The rest of the line that has the first.
  std::string words;
};

// Nothing unless the finding is a refusal that names one.
std::optional<FailedCheck> FailedCheckOf(const Finding& finding);

// The longest stretches of the message between its numbers, slashes, quotes and brackets. Those
// mark what differs from one case to the next: sizes, paths and names. C++ signatures are left out.
std::vector<std::string> FixedWordsIn(std::string_view message, size_t most = 8);

// Texts that every crash at the same place prints: the first three frames of its stack, after any
// call of abort, and then also what it last said. None if the stack does not tell.
std::vector<std::string> PlaceOfCrash(std::string_view output);

}  // namespace lockstep
