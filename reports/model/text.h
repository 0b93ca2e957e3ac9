// Makes arbitrary bytes safe to show.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

// Valid UTF-8 with no control character but tab and newline: the rest is spelt \u{1b} or \x{ff}.
std::string Printable(std::string_view bytes);

// `limit` bytes, with "..." where something is left out: the first, or half from each end. A
// sanitizer names the cause first, and an assertion last.
std::string Head(std::string_view text, size_t limit);
std::string Ends(std::string_view text, size_t limit);

// Control characters become spaces, so that a target's or a user's text stays on its line.
std::string OneLine(std::string_view text);

std::vector<std::string> Lines(std::string_view text);
// The last that is not empty.
std::string LastLine(std::string_view text);

// Items past the limit are only counted, as in "a + b + 3 more".
std::string Join(std::span<const std::string> items, std::string_view separator,
                 size_t limit = std::dynamic_extent);

// One word for a POSIX shell.
std::string ShellQuote(std::string_view word);

}  // namespace lockstep
