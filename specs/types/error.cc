#include "specs/types/error.h"

namespace lockstep {

std::string FormatArguments(std::string_view format, std::format_args args) {
  return std::vformat(format, args);
}

void ThrowError(std::string_view format, std::format_args args) {
  throw Error(FormatArguments(format, args));
}

}  // namespace lockstep
