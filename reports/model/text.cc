#include "reports/model/text.h"

#include <algorithm>
#include <cctype>

#include "specs/types/error.h"

namespace lockstep {
namespace {

// Moves back to the start of a UTF-8 character, so that a cut there splits none.
size_t CharacterStart(std::string_view text, size_t at) {
  for (int steps = 0; steps < 3 && at > 0 && (text[at] & 0xc0) == 0x80; ++steps) --at;
  return at;
}

}  // namespace

std::string Printable(std::string_view bytes) {
  // The debug format knows Unicode. Of its escapes, these four stand for harmless characters.
  constexpr std::string_view kEscapes = "nt\"\\";
  constexpr std::string_view kHarmless = "\n\t\"\\";
  const std::string quoted = StrFormat("{:?}", bytes);
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && kEscapes.contains(quoted[i + 1])) {
      text += kHarmless[kEscapes.find(quoted[++i])];
    } else {
      text += quoted[i];
    }
  }
  return text;
}

std::string Head(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return std::string(text.substr(0, CharacterStart(text, limit))) + "...";
}

std::string Ends(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return Head(text, limit / 2) +
         std::string(text.substr(CharacterStart(text, text.size() - limit / 2)));
}

std::string OneLine(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return line;
}

std::string LastLine(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

std::vector<std::string> Lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::string Join(std::span<const std::string> items, std::string_view separator, size_t limit) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += separator;
    if (i == limit) return text + std::to_string(items.size() - limit) + " more";
    text += items[i];
  }
  return text;
}

std::string ShellQuote(std::string_view word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+:,./-";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace lockstep
