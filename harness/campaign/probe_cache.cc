#include "harness/campaign/probe_cache.h"

#include <cstdlib>
#include <sstream>

#include "harness/campaign/machine.h"
#include "reports/model/text.h"
#include "specs/io/files.h"

namespace lockstep {
namespace {

constexpr std::string_view kRefusedSpelling = "refuses";

std::filesystem::path CacheFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "lockstep";
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::filesystem::path(home) / ".cache/lockstep" : "";
}

std::string LinesOf(const Support& support) {
  std::string text;
  for (Op op : OpSet::All().Members()) {
    for (DType dtype : support[op].Members()) text += StrFormat("{} {}\n", op, dtype);
  }
  return text;
}

}  // namespace

ProbeCache::ProbeCache(const Runner& runner, const Support& asked) {
  const TargetInfo& info = runner.info();
  const size_t question = std::hash<std::string>()(runner.target() + LinesOf(asked));
  if (!CacheFolder().empty()) file_ = CacheFolder() / StrFormat("probe-{:016x}.txt", question);
  // Another build of Lockstep may write other files, whatever its version.
  const auto built = std::filesystem::last_write_time("/proc/self/exe").time_since_epoch().count();
  key_ = OneLine(StrFormat("{} {} {} {} on {}, by Lockstep {} of {}", runner.target(), info.version,
                           info.workarounds, NamesOf(info.unknown_spellings),
                           DescribeEnvironment().cpu, LOCKSTEP_VERSION, built));
}

std::optional<ProbeResult> ProbeCache::Read() const try {
  std::istringstream text(ReadTextFile(file_));
  std::string key;
  if (!std::getline(text, key) || key != key_) return std::nullopt;
  ProbeResult result;
  for (std::string first, second; text >> first >> second;) {
    if (first == kRefusedSpelling) {
      result.refused_spellings = result.refused_spellings | ParseSpelling({&second, 1});
    } else {
      result.support[ParseOp(first)].Insert(ParseDType(second));
    }
  }
  return result;
} catch (const Error&) {
  return std::nullopt;
}

void ProbeCache::Write(const ProbeResult& result) const try {
  if (file_.empty()) return;
  std::string text = key_ + '\n' + LinesOf(result.support);
  for (const std::string& name : NamesOf(result.refused_spellings)) {
    text += StrFormat("{} {}\n", kRefusedSpelling, name);
  }
  CreateFolder(file_.parent_path());
  WriteFile(file_, text);
} catch (const Error&) {
  return;  // The next campaign probes again.
}

}  // namespace lockstep
