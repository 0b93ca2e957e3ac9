#include "reports/writers/page_parts.h"

namespace lockstep {
namespace {

// clang-format off
constexpr std::string_view kCommonStyle =
#include "page.css.inc"
#include "findings.css.inc"
#include "overview.css.inc"
;
constexpr std::string_view kCommonScript =
#include "dom.js.inc"
#include "graph_layout.js.inc"
#include "graph.js.inc"
;
// clang-format on

// Without a "<", no text can end the script element or open a comment in it.
std::string ForScriptElement(std::string_view json) {
  std::string text;
  for (const char& c : json) text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

}  // namespace

std::string PageFrom(std::string_view skeleton, std::string_view style, const Json& data,
                     std::string_view script) {
  const std::string styles = std::string(kCommonStyle).append(style);
  const std::string text = ForScriptElement(CompactText(data));
  const std::string scripts = std::string(kCommonScript).append(script);
  return FormatArguments(skeleton, std::make_format_args(styles, text, scripts));
}

}  // namespace lockstep
