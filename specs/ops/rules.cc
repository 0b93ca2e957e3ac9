#include "specs/ops/rules.h"

#include "specs/types/error.h"

namespace lockstep {

void ThrowBrokenRule(const Rule& rule, std::string_view format, std::format_args args) {
  Fail("breaks rule '{}' ({}): {}", rule.label, rule.text, FormatArguments(format, args));
}

}  // namespace lockstep
