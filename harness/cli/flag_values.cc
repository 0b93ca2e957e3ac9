#include "harness/cli/flag_values.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <ranges>

#include "harness/cli/builtin_targets.h"

namespace lockstep::cli {
namespace {

template <class Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

void AddTarget(const std::string& name, const TargetFlags& flags, const TargetRegistry& registry,
               JobSettings& settings) {
  const TargetEntry entry = ResolveTarget(registry, name);
  if (!registry.Contains(name) && !entry.has_shipped_baseline) {
    settings.paths[name] = std::filesystem::absolute(name);
  }
  if (!flags.timeout) {
    settings.limits.timeout = std::max(settings.limits.timeout, Seconds(entry.timeout_seconds));
  }
  if (!entry.repro_files) return;
  if (std::optional<ReproFiles> files = entry.repro_files()) settings.repro_files[name] = *files;
}

}  // namespace

uint64_t ParseSeed(std::string_view text) {
  const auto seed = ParseNumber<uint64_t>(text);
  if (!seed) Fail("--seed takes a whole number from 0 to 2^64 - 1, not {:?}", text);
  return *seed;
}

int64_t ParseCount(std::string_view flag, std::string_view text, int64_t most) {
  const int64_t count = ParseNumber<int64_t>(text).value_or(0);
  if (count >= 1 && count <= most) return count;
  Fail("{} takes a whole number from 1 to {}, not {:?}", flag, most, text);
}

Seconds ParseDuration(std::string_view flag, std::string_view text) {
  constexpr std::string_view kUnits = "smhd";
  constexpr std::array kSecondsPerUnit = {1, 60, 60 * 60, 24 * 60 * 60};
  constexpr double kLongest = 1e8;
  const size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  const bool has_unit = unit != std::string_view::npos;
  const double count =
      ParseNumber<double>(text.substr(0, text.size() - (has_unit ? 1 : 0))).value_or(0);
  const double seconds = count * kSecondsPerUnit[has_unit ? unit : 0];
  if (seconds > 0 && seconds <= kLongest) return Seconds(seconds);
  Fail("{} takes a duration such as 30s, 10m or 8h, not {:?}", flag, text);
}

Shard ParseShard(std::string_view text) {
  constexpr int64_t kMostShards = 100'000;
  const size_t slash = std::min(text.find('/'), text.size());
  const auto index = ParseNumber<int64_t>(text.substr(0, slash));
  const auto count = ParseNumber<int64_t>(text.substr(std::min(slash + 1, text.size())));
  if (!index || !count || *index < 0 || *index >= *count || *count > kMostShards) {
    Fail("--shard takes I/N with I from 0 to N - 1 and N at most {}, not {:?}", kMostShards, text);
  }
  return {*index, *count};
}

std::pair<OpSet, DTypeSet> ParsePair(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) Fail("--pair takes OP:DTYPE, as in add:f32, not {:?}", text);
  return {{ParseOp(text.substr(0, colon))}, {ParseDType(text.substr(colon + 1))}};
}

InputChoice ParseInputFlags(const InputFlags& flags) {
  return {.files = flags.files,
          .shapes = {std::from_range, flags.shapes | std::views::transform(ParseInputShape)},
          .signature = flags.signature};
}

JobSettings ApplyTargetFlags(const TargetFlags& flags, const TargetRegistry& registry,
                             JobSettings settings) {
  if (!flags.targets.empty()) settings.targets.clear();
  for (const std::string& target : flags.targets) {
    if (!std::ranges::contains(settings.targets, target)) settings.targets.push_back(target);
  }
  for (const std::string& target : settings.targets) AddTarget(target, flags, registry, settings);
  if (flags.timeout) settings.limits.timeout = ParseDuration("--timeout", *flags.timeout);
  settings.limits.memory_mib = flags.memory_mib.value_or(settings.limits.memory_mib);
  return settings;
}

JobSettings ApplyCampaignFlags(const CampaignFlags& flags, const TargetRegistry& registry,
                               JobSettings settings) {
  settings = ApplyTargetFlags(flags.targets, registry, std::move(settings));
  settings.against = flags.against.value_or(settings.against);
  if (settings.against.empty()) return settings;
  if (settings.targets.size() > 1) Fail("--against compares one --target, not several");
  if (settings.targets.front() == settings.against) {
    Fail("--against names {:?}, which is the target itself", settings.against);
  }
  AddTarget(settings.against, flags.targets, registry, settings);
  return settings;
}

}  // namespace lockstep::cli
