#include "specs/error.h"

namespace lockstep {

void ThrowError(std::string_view format, std::format_args args) {
  throw Error(std::vformat(format, args));
}

}  // namespace lockstep
