#include "specs/types/error.h"

namespace lockstep {

std::string FormatArguments(std::string_view format, std::format_args args) {
  return std::vformat(format, args);
}

std::format_context::iterator FormatText(const std::formatter<std::string_view>& formatter,
                                         std::string_view text, std::format_context& context) {
  return formatter.format(text, context);
}

void ThrowError(std::string_view format, std::format_args args) {
  throw Error(FormatArguments(format, args));
}

}  // namespace lockstep
