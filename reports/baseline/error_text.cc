#include "reports/baseline/error_text.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "reports/model/text.h"

namespace lockstep {
namespace {

// A broken heap shows in the C library, whatever broke it. And Python's frames are the same for
// every line of an adapter.
constexpr auto kUntellingLibraries = std::to_array<std::string_view>(
    {" libc.so", " libc_malloc_debug", " python", " libpython", " _ctypes"});

// Each follows the name of a source file, or of a check.
constexpr auto kBeforeLineNumber =
    std::to_array<std::string_view>({".cc:", ".cpp:", ".h:", ".hpp:", " failed at line "});

std::vector<FailedCheck> ChecksIn(const std::string& text) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<FailedCheck> checks;
  for (size_t number = text.find_first_of(kDigits), end = 0; number != std::string::npos;
       number = text.find_first_of(kDigits, end)) {
    end = std::min(text.find_first_not_of(kDigits, number), text.size());
    const std::string_view before = std::string_view(text).substr(0, number);
    const auto* marker = std::ranges::find_if(
        kBeforeLineNumber, [&](std::string_view each) { return before.ends_with(each); });
    if (marker == kBeforeLineNumber.end()) continue;
    const size_t start = text.find_last_of("/ ([\n", number - marker->size() - 1) + 1;
    checks.emplace_back(std::vector{text.substr(start, end - start)},
                        text.substr(start, text.find('\n', end) - start));
  }
  return checks;
}

std::string TopOf(std::string_view stack) {
  constexpr int kFrames = 3;
  std::string top;
  int frames = 0;
  for (const auto line : stack | std::views::split('\n')) {
    const std::string_view frame(line);
    const auto is_in = [&](std::string_view library) { return frame.contains(library); };
    if (!frame.starts_with('#') || std::ranges::any_of(kUntellingLibraries, is_in)) break;
    // One function may stop in any of its loops, so its name is better than the offset.
    const std::string_view name = frame.substr(frame.rfind(' ') + 1);
    top += StrFormat("{}\n", top.empty() && !name.empty() ? name : frame);
    if (!is_in(" libstdc++.so") && ++frames == kFrames) return top;
  }
  return "";
}

}  // namespace

std::optional<FailedCheck> FailedCheckOf(const Finding& finding) {
  if (finding.kind != FindingKind::kRefused) return std::nullopt;
  // The places before the last only passed the error on.
  if (const std::vector checks = ChecksIn(finding.message); !checks.empty()) return checks.back();
  // Any line of a log may be one that the runtime always prints, so all of them count.
  const std::vector logged = ChecksIn(finding.evidence.output);
  if (logged.empty()) return std::nullopt;
  FailedCheck all = logged.front();
  for (const FailedCheck& check : logged) {
    if (!std::ranges::contains(all.places, check.places.front()))
      all.places.append_range(check.places);
  }
  return all;
}

std::vector<std::string> FixedWordsIn(std::string_view message, size_t most) {
  constexpr size_t kShortest = 4;
  std::vector<std::string> stretches;
  for (size_t start = 0, end = 0; start < message.size(); start = end + 1) {
    end = std::min(message.find_first_of("0123456789'\"()[]{}/\n", start), message.size());
    std::string stretch(message.substr(start, end - start));
    if (stretch.size() >= kShortest && !stretch.contains("::") &&
        !std::ranges::contains(stretches, stretch))
      stretches.push_back(std::move(stretch));
  }
  std::ranges::stable_sort(stretches, std::greater(), &std::string::size);
  stretches.resize(std::min(stretches.size(), most));
  return stretches;
}

std::vector<std::string> PlaceOfCrash(std::string_view output) {
  const size_t start = output.rfind("#0 ");
  if (start == std::string_view::npos) return {};
  const size_t abort = output.find(" abort\n", start);
  const bool has_aborted = abort != std::string_view::npos;
  const std::string top = TopOf(output.substr(has_aborted ? output.find('\n', abort) + 1 : start));
  if (top.empty()) return {};
  // All of a runtime's failed checks may end in the same few functions.
  std::vector<std::string> texts;
  if (has_aborted) texts = FixedWordsIn(LastLine(output.substr(0, start)), 1);
  texts.push_back(top);
  return texts;
}

}  // namespace lockstep
