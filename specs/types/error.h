#pragma once

#include <format>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lockstep {

// Input that Lockstep refuses. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void ThrowError(std::string_view format, std::format_args args);

template <class... Args>
[[noreturn]] void Fail(std::format_string<const Args&...> format, const Args&... args) {
  ThrowError(format.get(), std::make_format_args(args...));
}

std::string FormatArguments(std::string_view format, std::format_args args);

// As std::format, which would compile the whole formatting library again in each file that calls
// it.
template <class... Args>
std::string StrFormat(std::format_string<const Args&...> format, const Args&... args) {
  return FormatArguments(format.get(), std::make_format_args(args...));
}

// Not inline, for the same reason.
std::format_context::iterator FormatText(const std::formatter<std::string_view>& formatter,
                                         std::string_view text, std::format_context& context);

// Lets StrFormat print any of our types that has a ToString.
template <class T>
struct ToStringFormatter : std::formatter<std::string_view> {
  template <class Context>
  Context::iterator format(const T& value, Context& context) const {
    return FormatText(*this, ToString(value), context);
  }
};

}  // namespace lockstep
