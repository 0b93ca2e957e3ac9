#include "specs/rules.h"

#include "specs/error.h"

namespace lockstep {

void ThrowBrokenRule(const Rule& rule, std::string_view format, std::format_args args) {
  Fail("breaks rule '{}' ({}): {}", rule.label, rule.text, FormatArguments(format, args));
}

}  // namespace lockstep
