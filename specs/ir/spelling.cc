#include "specs/ir/spelling.h"

#include <algorithm>
#include <utility>

#include "specs/types/error.h"

namespace lockstep {

std::vector<std::string> NamesOf(Spelling spelling) {
  std::vector<std::string> names;
  for (Respelling respelling : spelling.Members()) {
    names.emplace_back(kRespellingNames[std::to_underlying(respelling)]);
  }
  return names;
}

Spelling ParseSpelling(std::span<const std::string> names) {
  Spelling spelling;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find(kRespellingNames, name);
    if (known == kRespellingNames.end()) {
      Fail("unknown spelling {:?}; the spellings are {:n:s}", name, kRespellingNames);
    }
    spelling.Insert(static_cast<Respelling>(known - kRespellingNames.begin()));
  }
  return spelling;
}

}  // namespace lockstep
